"""The page that lists and searches patterns, and the page that shows and edits one pattern."""

import re

from flask import redirect, request, url_for
from werkzeug import Response

from claude_memory.audit import report
from claude_memory.core import known_projects
from claude_memory.core.errors import BadInput, NotFound
from claude_memory.core.memory import Memory
from claude_memory.diary.diary import Diary
from claude_memory.guards import replay
from claude_memory.patterns import listing
from claude_memory.recall import search
from claude_memory.store import change
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.filters import MemoryFilter
from claude_memory.store.store import Store
from claude_memory.upkeep import opening
from claude_memory.web import current_project
from claude_memory.web.pagination import paginate
from claude_memory.web.rendering import TemplateVariables, render_page, site

_MAX_CATEGORIES_IN_MENU = 50
# Six or more hexadecimal digits or dashes. A shorter run is more likely a word, such as "add".
_ID_PREFIX = r"(?i)[0-9a-f-]{6,}"


@site.get("/patterns")
def pattern_list_page() -> str:
    return render_page("patterns.html", _load_pattern_list_page)


def _load_pattern_list_page(store: Store) -> TemplateVariables:
    """Return one page of the patterns that match the request's search text and filters."""
    pattern_filter = _filter_from_request()
    all_projects = bool(request.args.get("all"))
    search_text = request.args.get("q", "").strip()

    change.apply_inbox_events(store)
    catalog = Catalog(store, all_projects)
    categories = list(listing.count_by_category(catalog))[:_MAX_CATEGORIES_IN_MENU]

    if search_text:
        matches = _find_patterns_by_id(catalog, search_text)
        if not matches:
            max_results = len(catalog.all_listed()) or 1
            matches = search.rank_patterns(catalog, search_text, max_results, pattern_filter)
    else:
        matches = listing.list_patterns(store, pattern_filter, all_projects)

    page_of_matches, pager = paginate(matches)
    patterns = current_project.reload_from_own_projects(store, page_of_matches)
    return {"patterns": patterns, "pager": pager, "categories": categories}


def _filter_from_request() -> MemoryFilter:
    """Return the pattern filter that the URL's arguments describe. Inactive patterns match only if asked for."""
    status = request.args.get("status") or None
    return MemoryFilter(
        category=request.args.get("category") or None,
        kind=request.args.get("kind") or None,
        status=status,
        tier=request.args.get("tier") or None,
        active_only=status not in ("retired", "superseded"),
    )


def _find_patterns_by_id(catalog: Catalog, search_text: str) -> list[Memory]:
    """Return a list of the one pattern whose id is the search text or starts with it, or else an empty list."""
    if not re.fullmatch(_ID_PREFIX, search_text):
        return catalog.get_many([search_text])

    try:
        memory = catalog.resolve(search_text)
    except (BadInput, NotFound):
        return []
    if not memory.id.startswith(search_text.lower()):
        return []  # The search text matched the pattern's text, not its id.
    return [memory]


@site.get("/patterns/<path:pattern_id>")
def pattern_page(pattern_id: str) -> str | Response:
    """Render a pattern's page. If the pattern belongs to another project, redirect to its page in that project."""
    request_store = current_project.store_for_request()
    other_project = opening.run_with_upkeep(request_store, lambda store: _find_other_owning_project(store, pattern_id))
    if other_project:
        return redirect(url_for("site.pattern_page", pattern_id=pattern_id, project=other_project))
    return render_page("pattern.html", lambda store: _load_pattern_page(store, pattern_id))


def _find_other_owning_project(store: Store, pattern_id: str) -> str | None:
    """Return the key of the pattern's project, if that project is on this machine and is not the one being viewed."""
    recorded_key = Catalog(store).resolve(pattern_id).project
    if not recorded_key or recorded_key in store.scopes:
        return None

    project_key = known_projects.load().current_name(recorded_key)
    if project_key == request.args.get("project"):
        return None
    if project_key not in current_project.list_local_projects(store):
        return None
    return project_key


def _load_pattern_page(store: Store, pattern_id: str) -> TemplateVariables:
    """Return a pattern with its history, its verdict, its guard's trial, and which of its sources are in the diary."""
    memory, history = listing.pattern_detail(store, pattern_id)

    report_row = None
    if memory.is_rule or memory.is_in_force:
        report_row = report.build_report(store, only=[memory.id]).rules[0]

    guard_trial = None
    if memory.active_guards:
        guard_trial = replay.try_new_guard(store, memory)

    diary = Diary(store)
    sources = [sighting.get("source") for sighting in memory.fields.get("sightings", ())]
    sources += memory.fields.get("source_diaries", ())
    return {
        "pattern": memory,
        "history": history,
        "report_row": report_row,
        "guard_trial": guard_trial,
        "sources_in_diary": [source for source in sources if source and diary.find(source)],
    }
