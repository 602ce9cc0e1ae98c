"""From the user's words to lessons."""
