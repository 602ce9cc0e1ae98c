from claude_memory.core.places import path, template, text

__all__ = ["path", "template", "text"]
