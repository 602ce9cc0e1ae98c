"""What a command line would do, read without running it."""
