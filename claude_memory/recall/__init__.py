"""Choosing what reaches the model, and when."""
