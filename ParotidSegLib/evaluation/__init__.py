"""Measuring a model, or several settings, against contoured cases."""
