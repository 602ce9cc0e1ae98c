"""The interface for agents' hooks. `dispatch` reads an event, and `session`, `prompt`, `tool` or `turn` handles it."""
