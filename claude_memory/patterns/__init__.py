"""The second tier, after the diary: adding, editing, linking, muting and retiring patterns."""
