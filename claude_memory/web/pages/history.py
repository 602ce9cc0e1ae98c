"""The History page, which lists every change with a button to undo it."""

from claude_memory.store.store import Store
from claude_memory.upkeep import undo
from claude_memory.web.pagination import paginate
from claude_memory.web.rendering import TemplateVariables, render_page, site


@site.get("/history")
def history_page() -> str:
    return render_page("history.html", _load_history_page)


def _load_history_page(store: Store) -> TemplateVariables:
    changes, pager = paginate(undo.list_past_changes(store))
    return {"changes": changes, "pager": pager}
