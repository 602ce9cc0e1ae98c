"""Finding patterns by words and by meaning."""
