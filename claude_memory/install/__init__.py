"""`init`, `uninstall`, `doctor` and `demo`: setting claude-memory up for each agent, checking it, and showing it."""
