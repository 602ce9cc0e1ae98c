"""Looks up patterns and rules, as one Memory for each id. A row that the actor may not see does not exist here."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import islice

from claude_memory.core import clock
from claude_memory.core.errors import BadInput, NotFound
from claude_memory.core.memory import Memory, may_clash
from claude_memory.core.places import PATTERNS
from claude_memory.light_typing import TYPE_CHECKING, Any
from claude_memory.store.index import freshness
from claude_memory.store.index.database import DOC, literal
from claude_memory.store.index.visibility import Visibility
from claude_memory.store.store import Store
from claude_memory.text import globs, plain

if TYPE_CHECKING:
    from claude_memory.store.index.filters import Filter

_ORDERS = {"added": "live DESC, n", "category": "category, n", "least used": "activity", "newest": "n DESC"}
_BATCH = 500


class Clash:
    def __init__(self, memory: Memory, other: Memory, other_is_later: bool) -> None:
        self.memory, self.other = memory, other
        self._other_is_later = other_is_later  # in the file, which breaks a tie

    @property
    def is_lost(self) -> bool:
        """Whether `memory` gives way to the other."""
        mine, theirs = self.memory.precedence, self.other.precedence
        return self._other_is_later if mine == theirs else mine < theirs


class Catalog:
    def __init__(self, store: Store, all_projects: bool = False) -> None:
        self.store, self.db = store, freshness.current(store)
        self.sees = Visibility(store, all_projects)

    def get(self, identifier: str) -> Memory | None:
        return next(iter(self.memories([identifier])), None)

    def memories(self, ids: list[str]) -> list[Memory]:
        sql = (
            f"SELECT items.id, source, {DOC} FROM json_each(?) CROSS JOIN items ON items.id = value "
            f"JOIN docs USING (n) WHERE {self.sees.by_id} ORDER BY source DESC"
        )
        found: dict[str, dict[str, Any]] = {}
        for identifier, source, doc in self.db.rows(sql, json.dumps(ids)) if ids else ():
            found.setdefault(identifier, {})[source] = json.loads(doc)
        return [self._merged(found[identifier]) for identifier in dict.fromkeys(ids) if identifier in found]

    def _merged(self, by_source: dict[str, Any]) -> Memory:
        source = next((name for name in by_source if name != PATTERNS), PATTERNS)
        rule = None if source == PATTERNS else by_source[source]
        return Memory(by_source.get(PATTERNS), rule, self.store.held(source), self.store.scopes)

    def resolve(self, name: str) -> Memory:
        """The record with this id, or with the one id that starts so, or else the one here whose text holds this."""
        prefix = name.strip().encode(errors="replace").decode()
        if exact := self.get(prefix):
            return exact
        if prefix.isdigit() and len(prefix) <= 3:
            raise BadInput(f"{prefix} may be a place in a list. Give the id that stands beside it.")
        sql = f"SELECT DISTINCT id FROM items WHERE id >= ?1 AND id < ?1 || char(1114111) AND {self.sees.by_id} LIMIT 6"
        ids = (self.db.column(sql, prefix) or self.db.column(sql, prefix.lower())) if prefix else []
        if len(ids) > 1:
            raise BadInput(f"{prefix} starts several ids ({', '.join(ids)}). Give more of it.")
        if ids:
            return self.memories(ids)[0]
        # A mistyped id must not land on a pattern that happens to mention it.
        is_like_an_id = len(prefix) >= 6 and not prefix.lower().strip("0123456789abcdef-") and not prefix.isalpha()
        found = [] if is_like_an_id or not prefix else self._holding(prefix)
        if len(found) > 1:
            listed = "".join(f"\n  {memory.short}  {plain.line(memory.text, 70)}" for memory in found[:5])
            raise BadInput(f"{len(found):,} patterns hold {prefix!r}. Give an id, or more of the text:{listed}")
        if not found:
            raise NotFound(f"No pattern has the id or text {prefix!r}. Find it with `claude-memory query TEXT`.")
        return found[0]

    def _holding(self, text: str) -> list[Memory]:
        """The records whose text holds this. Active ones win over retired ones, and then a whole text over a part."""
        wanted = _folded(text)
        sql = f"SELECT id, json_extract({DOC}, '$.pattern') FROM items JOIN docs USING (n) WHERE {self.sees.here}"
        ids = [identifier for identifier, own in self.db.rows(sql) if wanted in _folded(own)]
        found = [memory for memory in self.memories(ids) if wanted in _folded(memory.text)]
        found = [memory for memory in found if memory.is_active] or found
        return [memory for memory in found if _folded(memory.text) == wanted] or found

    def _where(self, where: str, *values: object, order: str = "n", limit: int = -1) -> list[Memory]:
        sql = f"SELECT id FROM items WHERE {where} AND {self.sees.here} ORDER BY {order} LIMIT {limit}"
        return self.memories(self.db.column(sql, *values))

    def _triggered(self, kind: str, where: str, *values: object, order: str = "n", limit: int = -1) -> list[Memory]:
        sql = (
            f"SELECT id FROM triggers t CROSS JOIN items USING (n) WHERE t.kind = '{kind}' AND {where} "
            f"ORDER BY {order} LIMIT {limit}"
        )
        return self.memories(self.db.column(sql, *values))

    def select(self, wanted: Filter, order: str = "added", limit: int = -1, offset: int = 0) -> Iterator[Memory]:
        sql = f"SELECT id FROM items WHERE {self._listed(wanted)} ORDER BY {_ORDERS[order]} LIMIT ? OFFSET ?"
        ids = iter(dict.fromkeys(self.db.column(sql, limit, offset)))
        while batch := list(islice(ids, _BATCH)):
            # A temporary pattern's confidence fades, which the index does not know.
            yield from (memory for memory in self.memories(batch) if memory.confidence >= wanted.min_confidence)

    def count(self, wanted: Filter) -> int:
        return int(self.db.one(f"SELECT count(*) FROM items WHERE {self._listed(wanted)}"))

    def _listed(self, wanted: Filter) -> str:
        return f"{wanted.sql()} AND {self.sees.here} AND {self.sees.one_per_id}"

    def rule_ids(self, limit: int = -1) -> list[str]:
        sql = f"SELECT id FROM items WHERE {self.sees.rule_sources} AND {self.sees.here} "
        return list(
            dict.fromkeys(self.db.column(f"{sql} ORDER BY confidence DESC, occurrences DESC, id LIMIT ?", limit))
        )

    def open_todos(self, limit: int) -> tuple[list[Memory], int]:
        """The newest, and how many there are in all."""
        where = "kind = 'todo' AND live"
        total = self.db.one(f"SELECT count(*) FROM items WHERE {where} AND {self.sees.here}")
        return self._where(where, order="n DESC", limit=limit) if total else [], total

    def unconfirmed(self) -> list[Memory]:
        """The claims here that seemed to be the user's word, or that an agent has verified."""
        fields = f"SELECT 1 FROM docs, json_each({DOC}) WHERE docs.n = items.n AND key IN ('doubt', 'inferred')"
        return [one for one in self._where(f"is_claim AND live AND EXISTS ({fields})") if not one.is_rule]

    def left_out_for_conflict(self, limit: int) -> list[Memory]:
        return self._where(f"{self.sees.rule_sources} AND left_out = 'conflict'", limit=limit)

    def overdue(self, limit: int = -1) -> list[Memory]:
        """Records whose review date has passed, the oldest first."""
        where = f"literal < ? AND live AND {self.sees.here}"
        return self._triggered("review", where, clock.today(), order="literal", limit=limit)

    def citing(self, sources: list[str]) -> list[Memory]:
        where = f"literal IN (SELECT value FROM json_each(?)) AND {self.sees.anywhere}"
        return self._triggered("source", where, json.dumps(sources))

    def replaced_by(self, identifier: str) -> list[Memory]:
        return self._triggered("successor", f"literal = ? AND {self.sees.anywhere}", identifier)

    def about_path(self, path: str) -> list[Memory]:
        """Those whose own `paths` cover this one, given from the repository's root."""
        sql = (
            "SELECT id, expression FROM triggers t CROSS JOIN items USING (n) WHERE t.kind = 'path' "
            f"AND instr(?, literal) AND briefing AND {self.sees.here} AND {self.sees.has_its_say()}"
        )
        rows = self.db.rows(sql, path.encode(errors="replace").decode())
        found = self.memories([identifier for identifier, expression in rows if re.match(expression, path)])
        return [
            one for one in found if not any(globs.excluding(one.reach.paths) + one.reach.gaps) or one.reach.covers(path)
        ]

    def with_paths(self, named_in: str | None = None) -> list[Memory]:
        """The live ones here that have paths of their own. With a text, those whose paths it may name."""
        where = f"instr(coalesce(?, literal), literal) AND live AND {self.sees.here}"
        return self._triggered("path", where, named_in and named_in.encode(errors="replace").decode())

    def exceptions_to(self, ids: list[str]) -> list[Memory]:
        where = f"literal IN (SELECT value FROM json_each(?)) AND live AND {self.sees.here}"
        return self._triggered("exception", where, json.dumps(ids))

    def moved_away(self) -> list[Memory]:
        """Those that left this project with another checkout, when that changed its remote."""
        where = f"literal = ?1 AND live AND scope != ?1 AND {self.sees.anywhere}"
        return self._triggered("moved", where, self.store.project_key or "")

    def perhaps_off(self) -> list[Memory]:
        """Those here that have an end or a mute, that an exception names, or that are rules in a conflict."""
        limited = "SELECT n FROM triggers WHERE kind = 'limit'"
        excepted = "SELECT items.n FROM triggers t CROSS JOIN items ON id = literal WHERE t.kind = 'exception'"
        clashing = f"SELECT n FROM items WHERE {self.sees.rule_sources} AND n IN (SELECT n FROM clashes WHERE clear)"
        return self._where(f"n IN ({limited} UNION {excepted} UNION {clashing}) AND live")

    def naming_files(self, source: str | None = None, limit: int = -1) -> list[Memory]:
        """A project's records that rely on a file, script or make target. With `source`, those in its block."""
        names = "EXISTS (SELECT 1 FROM triggers t WHERE t.n = items.n AND +t.kind = 'mention')"
        own = f"source = {literal(source)} AND left_out = ''" if source else "reach != '' AND live AND kind != 'todo'"
        return self._where(f"{own} AND {names}", limit=limit)

    def mentions(self, ids: list[str]) -> dict[str, list[tuple[str, str]]]:
        """By id, the name and the kind of each thing that a record relies on."""
        sql = (
            "SELECT items.id, literal, expression FROM json_each(?) CROSS JOIN items ON items.id = value "
            "CROSS JOIN triggers t USING (n) WHERE +t.kind = 'mention'"
        )
        found: dict[str, list[tuple[str, str]]] = {}
        for identifier, name, kind in self.db.rows(sql, json.dumps(ids)):
            found.setdefault(identifier, []).append((name, kind))
        return found

    def of_project(self, project: str) -> list[Memory]:
        """What is live in that project, global records included."""
        sql = f"SELECT id FROM items WHERE live AND kind != 'todo' AND scope IN ('', ?) AND {self.sees.anywhere}"
        return self.memories(self.db.column(sql, project))

    def projects(self) -> list[str]:
        """Every project that has a pattern or a private rule."""
        return self.db.column(f"SELECT DISTINCT scope FROM items WHERE scope != '' AND {self.sees.anywhere}")

    def worded(self, text: str, scopes: list[str]) -> list[Memory]:
        """The records in `scopes` that are the same pattern as `text`, active ones first."""
        from claude_memory.store.index import derived
        from claude_memory.text import sameness

        # A rule that was reworded in review no longer says what its pattern does.
        found = [
            one for one in self.memories(self._worded(text, scopes)) if sameness.key(text) in derived.keys(one.fields)
        ]
        return sorted(found, key=lambda memory: (not memory.is_active, not memory.is_rule))

    def hides_wording(self, text: str, scopes: list[str]) -> bool:
        """Whether this is a pattern that the actor may not see, so that saving it again would make it public."""
        return any(not self.get(identifier) for identifier in self._worded(text, scopes))

    def _worded(self, text: str, scopes: list[str]) -> list[str]:
        from claude_memory.store.index import derived
        from claude_memory.text import sameness

        key = sameness.key(text)
        owners = {member.rules_file: member.key for member in self.store.members}
        sources = [source.name for source in self.store.sources]
        tables = "wordings CROSS JOIN items USING (n) JOIN docs USING (n)"
        sql = f"SELECT id, source, scope, {DOC} FROM {tables} WHERE crc = ?"
        return [
            identifier
            for identifier, source, scope, doc in self.db.rows(sql, derived.crc(key))
            if source in sources and owners.get(source, scope) in scopes and key in derived.keys(json.loads(doc))
        ]

    def to_brief(self, claims: bool, said_since: float, at_a_time: int) -> Iterator[list[Memory]]:
        """Pinned first; then those said lately; this project's before global ones; then the most often needed.

        Each group is read from an index in order, so the cost follows what is taken and not the size of the store.
        """
        local = self.sees.local_reaches or "NULL"
        groups = [f"INDEXED BY pinned WHERE pinned AND reach IN ({local}, '')"]
        for when in (f"said_at >= {said_since}", f"said_at < {said_since}"):
            groups += [f"INDEXED BY to_brief WHERE {when} AND reach IN ({reach})" for reach in (local, "''")]
        given: set[str] = set()
        for group in groups:
            sql = f"SELECT id FROM items {group} AND is_claim = ? AND briefing ORDER BY sessions DESC, said_at DESC"
            rows = self.db.connection.execute(sql, (claims,))
            while batch := rows.fetchmany(at_a_time):
                ids = [identifier for (identifier,) in batch if identifier not in given]
                given.update(ids)
                yield self.memories(ids)

    def count_to_brief(self, claims: bool) -> int:
        reach = f"reach IN ({self.sees.local_reaches or 'NULL'}, '')"
        briefed = f"{reach} AND is_claim = ?1 AND briefing"
        # A rule and its pattern are two rows. There are far fewer rules to look at.
        has_pattern = f"SELECT 1 FROM items WHERE id = r.id AND source = '{PATTERNS}' AND {briefed}"
        twice = f"SELECT count(*) FROM items r WHERE {self.sees.rule_sources} AND {briefed} AND EXISTS ({has_pattern})"
        return int(self.db.one(f"SELECT count(*) - ({twice}) FROM items INDEXED BY to_brief WHERE {briefed}", claims))

    def clashes(self, memories: list[Memory], clear: bool = True, scope: str | None = None) -> list[Clash]:
        """What contradicts each of these, here or else in `scope`: clearly, or else doubtfully."""
        if not memories or not self.db.one("SELECT 1 FROM clashes LIMIT 1"):
            return []
        visible = self.sees.here if scope is None else f"{self.sees.anywhere} AND scope = {literal(scope)}"
        sql = (
            "SELECT mine.id, theirs.id, max(theirs.n > mine.n) FROM json_each(?) CROSS JOIN items mine "
            "ON mine.id = value CROSS JOIN clashes USING (n) CROSS JOIN items theirs ON theirs.n = other "
            f"WHERE clear = ? AND EXISTS (SELECT 1 FROM items WHERE n = theirs.n AND {visible}) "
            f"AND {self.sees.has_its_say('mine')} AND {self.sees.has_its_say('theirs')} GROUP BY 1, 2"
        )
        by_id = {memory.id: memory for memory in memories}
        return [
            Clash(by_id[mine], other, bool(is_later))
            for mine, theirs, is_later in self.db.rows(sql, json.dumps(list(by_id)), clear)
            if (other := self.get(theirs)) and may_clash(by_id[mine].fields, other.fields)
        ]

    def opposing(self, text: str, identifier: str = "") -> list[Memory]:
        """What contradicts a text here, clearly or doubtfully. The text need not be stored."""
        from claude_memory.store.index import clashes
        from claude_memory.text import conflicts

        rows = clashes.opposing(self.db, conflicts.stance(text), identifier)
        return self._where(
            f"n IN (SELECT value FROM json_each(?)) AND {self.sees.has_its_say()}", json.dumps(list(rows))
        )

    def all_clashes(self, clear: bool) -> list[Clash]:
        """Each pair once, with the one that gives way as its `memory`."""
        involved = self._where("n IN (SELECT n FROM clashes WHERE clear = ?)", clear)
        return [clash for clash in self.clashes(involved, clear) if clash.is_lost and self._meet(clash)]

    def _meet(self, clash: Clash) -> bool:
        """Whether both sides of a clash can hold at once. Two projects may disagree, unless both hold here."""
        owners = {clash.memory.project, clash.other.project} - {None}
        return len(owners) < 2 or owners <= set(self.store.scopes)


def _folded(text: str) -> str:
    return " ".join(text.casefold().replace("`", "").split()).rstrip(".") or text
