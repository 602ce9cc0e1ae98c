"""What the tests of several modules share. conftest.py loads the fixtures."""
