"""The Overview page, which shows what a session is sent, and the Rules page, which shows if each correction stopped."""

from claude_memory.audit import curate, delivered, in_force, report, status
from claude_memory.clients.claude_code import plugin_check
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.filters import ACTIVE_ONLY
from claude_memory.store.store import Store
from claude_memory.text import plain
from claude_memory.web.pagination import paginate
from claude_memory.web.rendering import TemplateVariables, render_page, site


@site.get("/")
def overview_page() -> str:
    return render_page("overview.html", _load_overview_page)


def _load_overview_page(store: Store) -> TemplateVariables:
    """Return the status, the text that a new session is sent, and the totals that the Overview page shows."""
    current_status = status.gather_status(store)
    session_start = delivered.texts_for_new_session(store)
    texts_sent = [session_start.brief, *(block.text for block in session_start.blocks)]
    return {
        "status": current_status,
        "session_start": session_start,
        "is_installed": plugin_check.is_installed_and_enabled(),
        "token_count": sum(plain.estimate_tokens(text) for text in texts_sent),
        "pattern_count": len(Catalog(store).select(ACTIVE_ONLY)),
        "review_count": len(curate.review_queue(store)),
        "weeks": report.weekly_counts(store),
    }


@site.get("/rules")
def rules_page() -> str:
    return render_page("rules.html", _load_rules_page)


def _load_rules_page(store: Store) -> TemplateVariables:
    """Return one page of rules with their verdicts. The last page also lists the rules that are not in force."""
    # Every rule is judged before the list is cut into pages, so that the broken ones come first.
    report_rows, pager = paginate(report.build_report(store).rules)
    memories = Catalog(store).get_many(row.id for row in report_rows)

    not_in_force = []
    if pager.page_number == pager.page_count:
        not_in_force = in_force.list_rules_here(store).not_in_force
    return {
        "report_rows": report_rows,
        "pager": pager,
        "patterns_by_id": {memory.id: memory for memory in memories},
        "not_in_force": not_in_force,
    }
