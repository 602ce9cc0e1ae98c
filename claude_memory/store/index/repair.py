from claude_memory.store.index.database import run

__all__ = ["run"]
