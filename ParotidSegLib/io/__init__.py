"""Scans, atlas folders and label files."""
