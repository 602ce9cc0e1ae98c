"""Past sessions, and the timeline of one."""

from typing import Any

from flask import request

from claude_memory.audit import delivered
from claude_memory.diary.diary import Diary
from claude_memory.diary.entry import moment
from claude_memory.recall import diary_search
from claude_memory.store.store import Store
from claude_memory.web.rendering import page, paged, site


@site.get("/sessions")
def sessions() -> str:
    def work(store: Store) -> dict[str, Any]:
        if text := request.args.get("q", "").strip():
            return paged(diary_search.entries_about(store, text))
        return paged(sorted(diary_search.entries(store), key=lambda one: one.updated, reverse=True))

    return page("sessions.html", work)


@site.get("/sessions/<path:name>")
def session(name: str) -> str:
    def work(store: Store) -> dict[str, Any]:
        timeline, diary = diary_search.timeline(store, name), Diary(store)
        lines = sorted(diary.read(diary.resolve(name).name).lines, key=lambda line: moment(line.at) or "9")
        return {
            "timeline": timeline,
            "lines": [{"at": moment(line.at), "kind": line.kind, "text": line.text} for line in lines],
            "given": delivered.to_session(store, timeline.entry.session),
        }

    return page("session.html", work)
