"""The second tier: adding, changing and retiring patterns."""
