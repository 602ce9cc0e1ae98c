"""The third tier, after patterns: rules files, and the blocks in CLAUDE.md that are rendered from them."""
