"""The one way to write, and the record of what was written."""
