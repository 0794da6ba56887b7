"""The commands that rebuild the files in `data/`."""
