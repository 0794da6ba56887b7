"""The small convolutional network of the built-in model, run in numpy."""
