from claude_memory.store.index.entries import PrivateLines

__all__ = ["PrivateLines"]
