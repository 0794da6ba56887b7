"""From a folder of contoured cases to checked examples and a trained model."""
