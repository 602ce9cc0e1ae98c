"""Operations that reach across the tiers: undo, purge, compact, relocate and configure."""
