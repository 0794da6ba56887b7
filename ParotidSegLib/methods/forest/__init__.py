"""Fritscher's two-stage random patch forests."""
