"""The page that lists and searches past sessions, and the page that shows one session's timeline."""

from flask import request

from claude_memory.audit import delivered
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import to_timestamp
from claude_memory.recall import diary_search
from claude_memory.store.store import Store
from claude_memory.web.pagination import paginate
from claude_memory.web.rendering import TemplateVariables, render_page, site

# Timestamps are sorted as text, and start with a year.
_AFTER_EVERY_TIMESTAMP = "9"


@site.get("/sessions")
def session_list_page() -> str:
    return render_page("sessions.html", _load_session_list_page)


def _load_session_list_page(store: Store) -> TemplateVariables:
    """Return one page of the diary entries that match the request's search text, or else of all, the newest first."""
    search_text = request.args.get("q", "").strip()
    if search_text:
        entries = diary_search.find_matching_entries(store, search_text)
    else:
        entries = sorted(diary_search.list_entries(store), key=lambda entry: entry.updated, reverse=True)

    page_of_entries, pager = paginate(entries)
    return {"entries": page_of_entries, "pager": pager}


@site.get("/sessions/<path:entry_name>")
def session_page(entry_name: str) -> str:
    return render_page("session.html", lambda store: _load_session_page(store, entry_name))


def _load_session_page(store: Store, entry_name: str) -> TemplateVariables:
    """Return a diary entry's timeline, its lines in order of time, and the texts that were sent to its session."""
    timeline = diary_search.build_timeline(store, entry_name)

    diary = Diary(store)
    entry = diary.read(diary.resolve(entry_name).name)
    lines = sorted(entry.lines, key=lambda line: to_timestamp(line.at) or _AFTER_EVERY_TIMESTAMP)
    return {
        "timeline": timeline,
        "lines": [{"at": to_timestamp(line.at), "kind": line.kind, "text": line.text} for line in lines],
        "deliveries": delivered.texts_given_to_session(store, timeline.entry.session),
    }
