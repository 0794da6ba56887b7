"""The module panel, one section a file."""
