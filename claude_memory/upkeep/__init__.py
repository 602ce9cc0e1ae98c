"""Operations that affect the diary, the patterns and the rules alike: undo, purge, compact, relocate and configure."""
