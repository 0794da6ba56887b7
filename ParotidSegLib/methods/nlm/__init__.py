"""Wachinger's descriptor non-local means."""
