"""Finding patterns, and choosing which reach the model and when."""
