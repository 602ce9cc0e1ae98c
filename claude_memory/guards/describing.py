"""A guard in words."""

from claude_memory.core.models import Guard
from claude_memory.text.needles import listed


def describe(guard: Guard) -> str:
    def either(values: str | list[str] | None) -> str:
        return " or ".join(f"`{value}`" for value in listed(values))

    verb = {"deny": "Blocks", "ask": "Asks before", "pause": "Pauses Claude before", "remind": "Reminds Claude on"}[
        guard["mode"]
    ]
    if guard.get("command"):
        text = f"{verb} running {either(guard['command'])}"
        text += f" without {either(guard['unless'])}" if guard.get("unless") else ""
        return text + (f" until `{guard['requires']}` has passed since the last edit." if "requires" in guard else ".")
    what = f" text that matches `{guard['content']}`" if "content" in guard else ""
    return f"{verb} writing{what} to {either(guard.get('paths')) or 'any file'}."
