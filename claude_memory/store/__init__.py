"""The only code that reads or writes the store's files."""
