"""Past sessions, and the timeline of one."""

from typing import Any

from flask import request

from claude_memory.diary import browsing
from claude_memory.index.diary import Diary
from claude_memory.recall import given
from claude_memory.store.store import Store
from claude_memory.web.paging import SIZE, paged
from claude_memory.web.rendering import page, site


@site.get("/sessions")
def sessions() -> str:
    def work(store: Store) -> dict[str, Any]:
        if text := request.args.get("q", "").strip():
            return paged(list(dict.fromkeys(found.where for found in browsing.search(store, text, SIZE))))
        return paged(sorted(browsing.entries(store), key=lambda one: one.updated, reverse=True))

    return page("sessions.html", work)


@site.get("/sessions/<path:name>")
def session(name: str) -> str:
    def work(store: Store) -> dict[str, Any]:
        timeline, diary = browsing.timeline(store, name), Diary(store)
        lines = sorted(diary.read(diary.resolve(name).name).lines, key=lambda line: line.at)
        return {
            "timeline": timeline,
            "lines": [{"at": line.at, "kind": line.kind, "text": line.text} for line in lines],
            "given": given.to_session(store, timeline.entry.session),
        }

    return page("session.html", work)
