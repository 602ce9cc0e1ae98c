"""One module for each command, named after the command. cli/command.py describes how such a module is laid out."""
