- id: claude-memory-check
  name: claude-memory check
  description: Checks the checked-in rules and the blocks rendered from them.
  entry: claude-memory check
  language: python
  pass_filenames: false
  always_run: true
