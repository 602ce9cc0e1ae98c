"""All that is derived from the files, and all SQL. It decides who sees a row."""
