"""Types and the policies that they own."""
