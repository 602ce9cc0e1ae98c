"""The door for agents' hooks."""
