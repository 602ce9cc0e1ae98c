"""The command-line interface. commands/ has a module for each command, and the other modules hold what they share."""
