"""Outline the parotid glands on head-and-neck planning CT."""

__version__ = "0.1.0"
