"""Reports on whether memory is true and working."""
