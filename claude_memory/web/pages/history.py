"""Every change, with its Undo."""

from claude_memory.upkeep import undo
from claude_memory.web.rendering import page, paged, site


@site.get("/history")
def history() -> str:
    return page("history.html", lambda store: paged(undo.past(store)))
