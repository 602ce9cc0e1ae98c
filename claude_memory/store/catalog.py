"""Reads patterns and rules from the cache, merged into one view for each id."""

from __future__ import annotations

import json

from claude_memory import clock, standing
from claude_memory.core import force
from claude_memory.errors import BadInput, NotFound
from claude_memory.store.cache import DELIVERABLE, PATTERNS, RULES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from claude_memory.models import Pattern, View
    from claude_memory.store.home import Store

# rules.json alone says what a rule is, so these never come from the pattern behind it.
_RULE_DECIDES = ("guard", "paths", "pinned", "left_out", "status", "waive")
DOC = "CAST(coalesce(doc, raw) AS TEXT)"
# A rule whose pattern is in the store is listed through that pattern.
ONE_PER_ID = (
    f"(source = '{PATTERNS}' OR NOT EXISTS (SELECT 1 FROM items p WHERE p.id = items.id AND p.source = '{PATTERNS}'))"
)
IS_RULE = f"source != '{PATTERNS}'"


def literal(text: str) -> str:
    return f"CAST(x'{text.encode(errors='replace').hex()}' AS TEXT)"


class Clash:
    def __init__(self, view: View, other: View, other_is_later: bool) -> None:
        self.view, self.other = view, other
        self.other_is_later = other_is_later  # in the file, which breaks a tie

    @property
    def is_lost(self) -> bool:
        """Whether `view` gives way to the other."""
        mine, theirs = force.precedence(self.view), force.precedence(self.other)
        return self.other_is_later if mine == theirs else mine < theirs


class Catalog:
    def __init__(self, store: Store, all_projects: bool = False) -> None:
        store.refresh()
        self.store, self.cache = store, store.cache
        names = [literal(name) for name, _, _ in store.sources]
        self._sources = f"+source IN ({', '.join(names)})"
        self.rule_sources = f"source IN ({', '.join(names[1:])})"
        scopes = ", ".join(map(literal, store.scopes))
        self.visible = self._sources if all_projects else f"{self._sources} AND scope IN ({scopes})"
        self._local = ", ".join([*map(literal, store.scopes[1:]), *names[2:]]) or "NULL"
        self._now = clock.now().timestamp()

    def pattern(self, identifier: str) -> Pattern | None:
        sql = f"SELECT {DOC} FROM items JOIN docs USING (n) WHERE id = ? AND source = ?"
        doc = self.cache.one(sql, identifier, PATTERNS)
        return json.loads(doc) if doc else None

    def item(self, n: int) -> Pattern:
        return json.loads(self.cache.one(f"SELECT {DOC} FROM docs WHERE n = ?", n))  # type: ignore[no-any-return]

    def get(self, identifier: str) -> View | None:
        return next(iter(self.views([identifier])), None)

    def resolve(self, prefix: str) -> View:
        """The record with this id, or with the one id that starts so."""
        prefix = prefix.strip().encode(errors="replace").decode()
        if exact := self.get(prefix):
            return exact
        sql = f"SELECT DISTINCT id FROM items WHERE id >= ?1 AND id < ?1 || char(1114111) AND {self._sources} LIMIT 6"
        ids = (
            [row[0] for row in (self.cache.rows(sql, prefix) or self.cache.rows(sql, prefix.lower()))] if prefix else []
        )
        if len(ids) > 1:
            raise BadInput(f"{prefix} starts several ids ({', '.join(ids)}). Give more of it.")
        if not ids or not (view := self.get(ids[0])):
            raise NotFound(f"No pattern has the id {prefix!r}. Find it with `claude-memory query TEXT`.")
        return view

    def ids(self, where: str, *values: object, joined: str = "", order: str = "n") -> list[str]:
        tables = f"{joined} CROSS JOIN items USING (n)" if joined else "items"
        sql = f"SELECT id FROM {tables} WHERE {where} AND {self.visible} ORDER BY {order}"
        return list(dict.fromkeys(row[0] for row in self.cache.rows(sql, *values)))

    def views(self, ids: list[str]) -> list[View]:
        sql = (
            f"SELECT items.id, source, {DOC} FROM json_each(?) CROSS JOIN items ON items.id = value "
            f"JOIN docs USING (n) WHERE {self._sources} ORDER BY source DESC"
        )
        found: dict[str, dict[str, Any]] = {}
        for identifier, source, doc in self.cache.rows(sql, json.dumps(ids)):
            found.setdefault(identifier, {})[source] = json.loads(doc)
        merged = {
            identifier: self._merge(docs.pop(PATTERNS, None), next(iter(docs.items()), None))
            for identifier, docs in found.items()
        }
        return [merged[identifier] for identifier in ids if identifier in merged]

    def to_brief(self, claims: bool, said_since: float, at_a_time: int) -> Iterator[list[str]]:
        """Pinned first; then those said lately; this project's before global ones; then the most often needed.

        Each group is read from an index in order, so the cost follows what is taken and not the size of the store.
        """
        wanted = f"is_claim = {claims} AND briefing"
        groups = [f"INDEXED BY pinned WHERE pinned AND reach IN ({self._local}, '')"]
        for when in (f"said_at >= {said_since}", f"said_at < {said_since}"):
            groups += [f"INDEXED BY to_brief WHERE {when} AND reach IN ({reach})" for reach in (self._local, "''")]
        given: set[str] = set()
        for group in groups:
            rows = self.cache.db.execute(
                f"SELECT id FROM items {group} AND {wanted} ORDER BY sessions DESC, said_at DESC"
            )
            while batch := rows.fetchmany(at_a_time):
                ids = [identifier for (identifier,) in dict.fromkeys(batch) if identifier not in given]
                given.update(ids)
                yield ids

    def count_to_brief(self, claims: bool) -> int:
        sql = f"SELECT count(*) FROM items INDEXED BY to_brief WHERE reach IN ({self._local}, '') AND is_claim = ?"
        return int(self.cache.one(f"{sql} AND briefing = {DELIVERABLE}", claims))

    def clashes(self, views: list[View], clear: bool = True, scopes: list[str] | None = None) -> list[Clash]:
        """What contradicts each of these, here or in `scopes`: clearly, or else doubtfully."""
        visible = f"{self._sources} AND scope IN ({', '.join(map(literal, scopes))})" if scopes else self.visible
        others = f"SELECT 1 FROM items WHERE n = theirs.n AND {visible}"
        sql = (
            "SELECT mine.id, theirs.id, max(theirs.n > mine.n) FROM json_each(?) CROSS JOIN items mine "
            "ON mine.id = value CROSS JOIN clashes USING (n) CROSS JOIN items theirs ON theirs.n = other "
            f"WHERE clear = ? AND EXISTS ({others}) AND {self._says_it('mine')} AND {self._says_it('theirs')} "
            "GROUP BY 1, 2"
        )
        by_id = {view["id"]: view for view in views}
        if not self.cache.one("SELECT 1 FROM clashes LIMIT 1"):
            return []
        return [
            Clash(by_id[mine], other, bool(is_later))
            for mine, theirs, is_later in self.cache.rows(sql, json.dumps(list(by_id)), clear)
            if (other := self.get(theirs)) and force.may_clash(by_id[mine], other)
        ]

    def citing(self, sources: list[str]) -> list[View]:
        sql = "SELECT DISTINCT items.id FROM json_each(?) CROSS JOIN triggers t ON t.kind = 'source' AND needle = value"
        return self.views([row[0] for row in self.cache.rows(f"{sql} CROSS JOIN items USING (n)", json.dumps(sources))])

    def of_project(self, project: str) -> list[View]:
        """What is live in that project, global records included."""
        sql = f"SELECT DISTINCT id FROM items WHERE live AND kind != 'todo' AND scope IN ('', ?) AND {self._sources}"
        return self.views([row[0] for row in self.cache.rows(sql, project)])

    def replaced_by(self, identifier: str) -> list[View]:
        return self.views(self.ids("t.kind = 'successor' AND needle = ?", identifier, joined="triggers t"))

    def _says_it(self, row: str) -> str:
        """A rule's wording stands in for its pattern's."""
        has_rule = f"SELECT 1 FROM items r WHERE r.id = {row}.id AND r.{self.rule_sources}"
        return f"({row}.source != '{PATTERNS}' OR NOT EXISTS ({has_rule}))"

    def rule_ids(self, limit: int = -1) -> list[str]:
        return self.ids(self.rule_sources, order=f"confidence DESC, occurrences DESC, id LIMIT {limit}")

    def overdue(self, limit: int = -1) -> list[View]:
        """Records whose review date has passed, the oldest first."""
        due = "t.kind = 'review' AND needle < ? AND live"
        return self.views(self.ids(due, clock.today(), joined="triggers t", order=f"needle LIMIT {limit}"))

    def projects(self) -> list[str]:
        """Every project that has a pattern or a private rule, visible from here or not."""
        return [row[0] for row in self.cache.rows("SELECT DISTINCT scope FROM items WHERE scope != ''")]

    def scan(self, where: str = "1", *values: object, order: str = "n") -> Iterator[View]:
        """Every visible record that meets `where`, which may use `doc_text` and the columns of `items`."""
        sql = f"SELECT id, source, {DOC} FROM items JOIN docs USING (n) WHERE {self.rule_sources} ORDER BY source"
        rules = {identifier: (source, doc) for identifier, source, doc in self.cache.rows(sql)}
        sql = (
            f"SELECT id, source, {DOC} AS doc_text, activity, warm_days FROM items JOIN docs USING (n) "
            f"WHERE {self.visible} AND {ONE_PER_ID} AND ({where}) ORDER BY {order}"
        )
        for identifier, source, doc, activity, warm_days in self.cache.db.execute(sql, values):
            pattern = json.loads(doc) if source == PATTERNS else None
            if rule := rules.get(identifier):
                if pattern or rule[0] == source:
                    yield self._merge(pattern, (rule[0], json.loads(rule[1])))
            elif pattern:
                yield self._merge(pattern, None, standing.tier_of(activity, warm_days, self._now))

    def worded(self, text: str, scopes: list[str]) -> list[View]:
        """The records in `scopes` that are the same pattern as `text`, active ones first."""
        from claude_memory.store import indexing
        from claude_memory.text import sameness

        key = sameness.key(text)
        sql = (
            f"SELECT id, source, scope, {DOC} FROM wordings CROSS JOIN items USING (n) JOIN docs USING (n) "
            f"WHERE crc = ? AND {self._sources}"
        )
        owners = {member.rules_file: member.key for member in self.store.members}
        ids = [
            identifier
            for identifier, source, scope, doc in self.cache.rows(sql, indexing.crc(key))
            if owners.get(source, scope) in scopes and key in indexing.keys(json.loads(doc))
        ]
        # A rule that was reworded in review no longer says what its pattern does.
        views = [view for view in self.views(list(dict.fromkeys(ids))) if key in indexing.keys(view)]
        return sorted(views, key=lambda view: (not view["active"], not view["promoted"]))

    def _merge(self, pattern: Any, found: tuple[str, Any] | None, tier: str | None = None) -> View:
        view: Any = pattern or {}
        if found:
            source, rule = found
            view = rule | {key: value for key, value in view.items() if key not in _RULE_DECIDES}
            if pattern and pattern.get("status", "claim") != "claim":
                view["status"] = pattern["status"]
            view |= {key: rule[key] for key in ("pattern", "why", "cues", "promoted_at") if key in rule}
            view["active"], view["checked_in"] = True, source != RULES
            here = self.store.project and source == self.store.project.rules_file
            view["in_block"] = "left_out" not in rule and bool(here or (source == RULES and "project" not in rule))
            view.pop("private", None)
            tier = standing.rule_tier(view if pattern else None, rule.get("left_out"))
        view["promoted"] = bool(found)
        view["tier"] = tier or standing.tier(view)
        if "tags" in view:
            view["confidence"] = standing.confidence(view)
        return view  # type: ignore[no-any-return]
