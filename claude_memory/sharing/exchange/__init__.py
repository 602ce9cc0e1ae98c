"""`export` and `import`: backups, tables and pages to read, instruction files, notes, and other tools' memory.

An import first parses its source into a `ParsedSource` (source_files.py picks the parser), and then stores that
(importing.py, and restoring.py for a backup).
"""
