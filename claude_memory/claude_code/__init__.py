"""All that is known of the client's folders and formats."""
