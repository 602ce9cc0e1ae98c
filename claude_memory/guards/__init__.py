"""Everything about guards: checks on what Claude is about to do."""
