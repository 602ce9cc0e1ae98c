"""What a session should know at its start, in about a thousand tokens."""

from __future__ import annotations

import os

from claude_memory import clock, limits
from claude_memory.claude_code import locations
from claude_memory.errors import Unusable
from claude_memory.recall import delivery
from claude_memory.store import files
from claude_memory.store.cache import RULES
from claude_memory.store.catalog import Catalog, literal
from claude_memory.store.diary import DONE, Diary
from claude_memory.text import plain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.models import View
    from claude_memory.store.home import Store

    Item = tuple[str, str | None]  # a line, and the id of its pattern

MAX_BYTES = 4_000
_OMISSION_BYTES = 200
_MAX_RULES = 80
_GIT_SECONDS = 0.3
_ACTIVE_MINUTES = 30
_MANY_ENTRIES, _OLD_DAYS = 5, 7


class Brief:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.ids: list[str] = []
        self.matched: list[str] = []
        self.left_out: dict[str, int] = {}
        self._room = MAX_BYTES - _OMISSION_BYTES

    def add(self, title: str, noun: str, items: list[Item], share: float = 1.0, unseen: int = 0) -> None:
        """Takes the whole items that fit in `share` of the room."""
        room, opened = min(self._room, int(MAX_BYTES * share)), False
        for line, identifier in items:
            added = [line] if opened else [title, line]
            size = sum(len(one.encode(errors="replace")) + 1 for one in added)
            if size > room:
                unseen += 1
                continue
            room, self._room, opened = room - size, self._room - size, True
            self.lines += added
            self.ids += [identifier] if identifier else []
        if unseen:
            self.left_out[noun] = self.left_out.get(noun, 0) + unseen

    @property
    def text(self) -> str:
        omitted = ", ".join(plain.count(number, noun) for noun, number in self.left_out.items())
        closing = [f"Left out for size: {omitted}. Search with `claude-memory query TEXT`."] if omitted else []
        return delivery.framed(self.lines + closing) if self.lines or closing else ""


def compose(
    store: Store,
    session: str | None = None,
    *,
    resumed: bool = False,
    subagent: bool = False,
    reads_claude_md: bool = True,
) -> Brief:
    status = ("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules")
    read_status = store.project.git_meanwhile(*status, timeout=_GIT_SECONDS) if store.project else str
    try:
        catalog, brief = Catalog(store), Brief()
        diary = None if subagent else Diary(store)
        said = _instructions(store) if reads_claude_md else ""
        rules, unseen = _rules(catalog, said, reads_claude_md)
    finally:
        # What follows the last NUL may be cut short.
        changed = [line[3:] for line in read_status().split("\0")[:-1]]
    if diary and resumed:
        brief.add("Where this session stood:", "checkpoint line", _checkpoint(diary, session), 0.35)
    fitting = [view for view in _fitting(catalog, changed) if view["id"] not in {rule["id"] for rule in rules}]
    brief.matched = [view["id"] for view in fitting]
    fitting = [view for view in fitting if not _is_said(view, said)]
    brief.add("The user's rules here:", "rule", _items(store, rules), 0.7, unseen)
    brief.add("Remembered notes that may fit this branch and its changes:", "note", _items(store, fitting), 0.25)
    if diary:
        todos, unseen = _todos(catalog)
        brief.add("Open todos:", "todo", todos, 0.2, unseen)
        brief.add(
            "Memory that needs the user's attention (`claude-memory drift`):", "finding", _findings(catalog), 0.15
        )
        brief.add("Sessions:", "session note", [] if resumed else _sessions(diary, session), 0.2)
    return brief


def _items(store: Store, views: list[View]) -> list[Item]:
    return list(zip(delivery.lines(store, views), (view["id"] for view in views), strict=True))


def _instructions(store: Store) -> str:
    """What the CLAUDE.md files say, flattened for comparing."""
    paths = [os.path.join(locations.config_folder(), "CLAUDE.md")]
    if here := store.project:
        names = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
        paths += [os.path.join(here.root, name) for name in names if here.relative(name) is not None]
    texts = []
    for path in paths:
        try:
            texts.append((files.read(path, limits.TARGET_BYTES) or b"").decode(errors="replace"))
        except (OSError, Unusable):
            continue
    return _flat("\n".join(texts))


def _flat(text: str) -> str:
    lines = (
        " ".join(line.split()).lstrip("-*+ \ufeff").partition(" (in `")[0].removesuffix(" (unverified)").rstrip(".")
        for line in text.split("\n")
    )
    return "\n" + "\n".join(lines).replace("\\", "").replace("&lt;", "<").replace("&gt;", ">").casefold() + "\n"


def _is_said(view: View, said: str) -> bool:
    return _flat(plain.line(view["pattern"])) in said


def _rules(catalog: Catalog, said: str, reads_claude_md: bool) -> tuple[list[View], int]:
    """This project's private rules, and any rule meant for a block that the reader has not seen."""
    store = catalog.store
    private = f"source = '{RULES}' AND scope IN ({', '.join(map(literal, store.scopes[1:]))})"
    ids = catalog.ids(private, order=f"confidence DESC, activity DESC LIMIT {_MAX_RULES}")
    unseen = catalog.cache.one(f"SELECT count(*) FROM items WHERE {private}") - len(ids)
    shared = [name for name, _, root in store.sources if root or (name == RULES and not reads_claude_md)]
    if shared:
        meant = f"source IN ({', '.join(map(literal, shared))}) AND scope = '' AND left_out = ''"
        ids += catalog.ids(meant, order=f"confidence DESC LIMIT {_MAX_RULES}")
    views = [
        view
        for view in catalog.views(list(dict.fromkeys(ids)))
        if not _is_said(view, said) and delivery.applies_here(store, view)
    ]
    return sorted(views, key=lambda view: (not view.get("pinned"), view["tier"] == "cold")), unseen


def _fitting(catalog: Catalog, changed: list[str]) -> list[View]:
    here = catalog.store.project
    if not here or not catalog.cache.one("SELECT 1 FROM items LIMIT 1"):
        return []
    changed = [path for path in changed if not path.startswith((".claude/", "CLAUDE.md"))][:40]
    branch = "" if here.branch in ("main", "master", "develop", "trunk") else here.branch
    if not changed and not branch:
        return []
    from claude_memory.recall import relevance, triggers

    text = " ".join([branch, *(os.path.splitext(path)[0] for path in changed)]).translate(str.maketrans("/-_", "   "))
    views = [view for path in changed for view in triggers.for_path(catalog, "path", path)]
    views += [match.view for match in relevance.matches(catalog, text, 5)]
    return list({view["id"]: view for view in views}.values())[:12]


def _todos(catalog: Catalog) -> tuple[list[Item], int]:
    ids = catalog.ids("kind = 'todo' AND live", order="n DESC")
    urgency = ("critical", "high", "medium", "low")
    views = sorted(
        catalog.views(ids[:50]), key=lambda view: (view.get("due", "9"), urgency.index(view.get("severity", "medium")))
    )
    items: list[Item] = []
    for view in views:
        facts = (view["id"][:8], view.get("severity"), view.get("owner"), "due" in view and f"due {view['due'][:10]}")
        if not view.get("private"):
            items.append((delivery.item(f"{view['pattern']} [{', '.join(fact for fact in facts if fact)}]"), None))
    return items, len(ids) - len(views)


def _findings(catalog: Catalog) -> list[Item]:
    """The kinds of drift that cost next to nothing to find."""
    store = catalog.store
    findings = [(view, f"review was due {view.get('review_by', '')[:10]}") for view in catalog.overdue(3)]
    conflicting = catalog.ids(f"{catalog.rule_sources} AND left_out = 'conflict'", order="n LIMIT 2")
    findings += [(view, "conflicts with another rule") for view in catalog.views(conflicting)]
    if store.project:
        naming = (
            "source = ? AND left_out = '' AND EXISTS (SELECT 1 FROM "
            "triggers t WHERE t.n = items.n AND +t.kind = 'mention')"
        )
        shown = catalog.views(catalog.ids(naming, store.project.rules_file, order="n LIMIT 40"))
        reasons = delivery.stale(store, shown)
        findings += [(view, f"may be stale: {reasons[view['id']]}") for view in shown if view["id"] in reasons]
    return [
        (delivery.item(f"{plain.line(view['pattern'], 100)} [{view['id'][:8]}; {what}]"), None)
        for view, what in findings
        if not view.get("private")
    ]


def _checkpoint(diary: Diary, session: str | None) -> list[Item]:
    known = (
        diary.of_session(session)
        if session
        else diary.listed("project = ?", diary.store.project_key or "", order="updated DESC LIMIT 1")
    )
    state = known[0].get("checkpoint", {}) if known else {}
    parts = {
        "Task": state.get("task"),
        "Next": state.get("next"),
        "Done": "; ".join(state.get("done", ())),
        "Files": ", ".join(state.get("files", ())),
        "Latest request": state.get("latest_request"),
    }
    return (
        []
        if state.get("finished")
        else [(delivery.item(f"{name}: {plain.line(text, 400)}"), None) for name, text in parts.items() if text]
    )


def _sessions(diary: Diary, session: str | None) -> list[Item]:
    lines = []
    here = diary.store.project_key
    # Outside a project, sessions in unrelated folders share one scope, and the last says nothing about this one.
    recent = (
        diary.listed("project = ? AND session != ?", here, session or "-", order="updated DESC LIMIT 6") if here else []
    )
    active = [one for one in recent if one.get("open") and clock.days_since(one["updated"]) * 1440 < _ACTIVE_MINUTES]
    if last := next((one for one in recent if one not in active and one["title"]), None):
        step = "" if last["checkpoint"].get("finished") else last["checkpoint"].get("next")
        lines.append(
            f"Last session ({last['updated'][:10]}, diary/{last['name']}): {last['title']}"
            + (f" Next: {step}" if step else "")
        )
    lines += [f"Also active in this project now ({one['session'][:8]}): {one['title']}" for one in active]
    ((count, oldest),) = diary.cache.rows(
        f"SELECT count(*), min(updated) FROM entries WHERE {diary.visible()} AND reflected != '{DONE}'"
    )
    if count >= _MANY_ENTRIES or (oldest and clock.days_since(oldest) > _OLD_DAYS):
        lines.append(
            f"Awaiting /reflect: {plain.count(count, 'diary entry', 'diary entries')}, the oldest from {oldest[:10]}."
        )
    return [(delivery.item(line), None) for line in lines]
