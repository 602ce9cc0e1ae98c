"""Searches patterns and the diary, and chooses which patterns are sent to the model, and when."""
