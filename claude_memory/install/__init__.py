"""Setting up, checking and demonstrating the product."""
