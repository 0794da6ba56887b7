"""A plan's dose, and what a gland receives of it."""
