"""A stand-in for the Slicer application around the real `slicer-core`: python -m host --help."""
