"""Pure functions on text: English, search terms, contradictions, Markdown, path globs, secrets and escaping."""
