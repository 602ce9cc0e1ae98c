"""Looks up patterns and rules. The index finds the records, and `what_holds` says how each stands."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import islice

from claude_memory.core import clock, holding, known_projects
from claude_memory.core.errors import BadInput, NotFound
from claude_memory.core.holding import StoredRecords
from claude_memory.core.memory import Memory
from claude_memory.core.places import PATTERNS, RULES, Held
from claude_memory.light_typing import TYPE_CHECKING, NamedTuple
from claude_memory.store.index import freshness
from claude_memory.store.index.database import DOC, literal
from claude_memory.store.store import Store
from claude_memory.text import plain

if TYPE_CHECKING:
    from claude_memory.core.models import Pattern
    from claude_memory.rules.rules_file import RulesFile
    from claude_memory.store.index.filters import Filter

BySource = dict[str, dict[str, "Pattern"]]  # by the name of the source, and then by id
_LARGEST_BATCH = 500
_OF_A_PROJECT = f"(scope != '' OR source NOT IN ('{PATTERNS}', '{RULES}'))"


class Clash(NamedTuple):
    """Two records that may contradict each other."""

    earlier: Memory
    later: Memory
    is_clear: bool  # their wording is plainly opposed


class Catalog:
    """A record that the actor may not see does not exist here."""

    def __init__(
        self, store: Store, all_projects: bool = False, unsaved: Mapping[str, RulesFile] | None = None
    ) -> None:
        """`unsaved` holds the rules files of a change that is under way."""
        self.store, self.db, self.all_projects = store, freshness.current(store), all_projects
        self._unsaved = {} if unsaved is None else unsaved
        self._in_sources = f"+source IN ({literal(*(source.name for source in store.sources))})"
        # Spares a search the rows of other projects. `listed` decides what is shown.
        self.searched_rows = self._in_sources
        if not all_projects:
            self.searched_rows += f" AND +scope IN ({literal(*store.scopes)})"

    def get(self, identifier: str) -> Memory | None:
        return next(iter(self.memories([identifier])), None)

    def memories(self, ids: Iterable[str]) -> list[Memory]:
        """Of any project. A person can still name a pattern of an excluded one, in order to erase it."""
        return self.shown(ids) if self.store.actor.is_agent else self.with_hidden(ids)

    def shown(self, ids: Iterable[str]) -> list[Memory]:
        """Those of any project that the actor may be shown without having named them."""
        return list(filter(self.store.may_show, self.with_hidden(ids)))

    def listed(self, ids: Iterable[str]) -> list[Memory]:
        """Those that a listing or a search here may show."""
        return list(filter(self._is_listed, self.with_hidden(ids)))

    def _is_listed(self, memory: Memory) -> bool:
        return self.store.may_show(memory) and (self.all_projects or self.store.is_here(memory))

    def with_hidden(self, ids: Iterable[str]) -> list[Memory]:
        wanted = list(dict.fromkeys(ids))
        if not wanted:
            return []
        judged = self._judged(self.records(wanted))
        return [judged[identifier] for identifier in wanted if identifier in judged]

    def records(self, ids: Iterable[str]) -> BySource:
        """The records with these ids, and all that link to them."""
        # One text is parsed several times faster than its rows are.
        sql = (
            f"SELECT source, group_concat({DOC}) FROM json_each(?) CROSS JOIN items ON items.id = value "
            f"JOIN docs USING (n) WHERE {self._in_sources} GROUP BY source"
        )
        found: BySource = {}
        seen: set[str] = set()
        wanted = list(ids)
        while wanted:
            seen.update(wanted)
            names = set(wanted)
            for source, docs in self.db.rows(sql, json.dumps(wanted)):
                for record in json.loads(f"[{docs}]"):
                    found.setdefault(source, {})[record["id"]] = record
                    names.update(record.get("supersedes", ()))
            linking = self._keyed("link", names, among=self._in_sources)
            wanted = [identifier for identifier in linking if identifier not in seen]
        for file in self._unsaved.values():
            found[file.source.name] = file.as_patterns(seen)
        return found

    def _judged(self, found: BySource) -> dict[str, Memory]:
        """A record of another project stands as it does in that project."""
        store, day = self.store, clock.local_day()
        rules = [(store.held(source.name), found.get(source.name, {})) for source in store.rules_sources]
        records = StoredRecords(found.get(PATTERNS, {}), rules)
        judged = holding.what_holds(records, store.place, day)
        by_project: dict[str, list[str]] = {}
        for memory in judged.values():
            if memory.off == "elsewhere":
                by_project.setdefault(memory.fields["project"], []).append(memory.id)
        linking = [memory.id for memory in judged.values() if memory.links] if by_project else []
        for project, ids in by_project.items():
            own = StoredRecords(records.patterns, [pair for pair in rules if pair[0] is Held.BY_USER])
            at_home = holding.what_holds(own.only([*ids, *linking]), store.place_of(project), day)
            judged.update((identifier, at_home[identifier]) for identifier in ids)
        return judged

    def everything(self) -> list[Memory]:
        """All that is listed here, in the order in which it was added."""
        return self._until_next_write(
            "everything", lambda: list(filter(self._is_listed, self._judged(self._all_records()).values()))
        )

    def special(self) -> list[Memory]:
        """The active records here that are in a block, have a condition, are named by a link, or lack their rule."""
        is_named = "id IN (SELECT literal FROM triggers WHERE kind = 'link')"
        rule = f"SELECT 1 FROM items WHERE id = own.id AND source != '{PATTERNS}' AND {self._in_sources}"
        sql = (
            f"SELECT id FROM items own WHERE {self.searched_rows} AND live "
            f"AND (NOT ordinary OR {is_named} OR (was_shared AND NOT EXISTS ({rule}))) ORDER BY n"
        )
        return self._until_next_write("special", lambda: self.listed(self.db.column(sql)))

    def use_of_ordinary(self) -> list[tuple[str, bool, float, int]]:
        """For the other records here, the newest first: the id, whether it is local, `said_at` and `times_needed`."""
        scopes = [scope for scope in self.store.scopes if not self.store.excludes(scope)]
        here = f"{self._in_sources} AND +scope IN ({literal(*scopes)})"
        # A rule's use is in its pattern, if it has one.
        pattern = f"SELECT 1 FROM items WHERE id = own.id AND source = '{PATTERNS}' AND live AND {here}"
        sql = (
            f"SELECT id, {_OF_A_PROJECT}, said_at, needed FROM items own WHERE ordinary AND {here} "
            f"AND (source = '{PATTERNS}' OR NOT EXISTS ({pattern})) ORDER BY n DESC"
        )
        special = {memory.id for memory in self.special()}
        return [row for row in self.db.rows(sql) if row[0] not in special]

    def _until_next_write(self, name: str, work: Callable[[], list[Memory]]) -> list[Memory]:
        """The list is shared, so do not change it."""
        if self._unsaved:
            return work()
        key = name, self.all_projects, self.db.connection.total_changes
        if key not in self.db.listings:
            current = {other: kept for other, kept in self.db.listings.items() if other[-1] == key[-1]}
            self.db.listings = current | {key: work()}
        return self.db.listings[key]

    def _all_records(self) -> BySource:
        found: BySource = {}
        for source in self.store.sources:
            docs = f"SELECT {DOC} AS doc FROM items JOIN docs USING (n) WHERE +source = ? AND {self.searched_rows}"
            joined = self.db.one(f"SELECT group_concat(doc) FROM ({docs} ORDER BY n)", source.name)
            found[source.name] = {record["id"]: record for record in json.loads(f"[{joined or ''}]")}
        for file in self._unsaved.values():
            found[file.source.name] = file.as_patterns(file.rules)
        patterns = found[PATTERNS]
        # The pattern of a rule here may be filed under another project.
        others = [identifier for records in found.values() for identifier in records if identifier not in patterns]
        patterns |= self.records(others).get(PATTERNS, {})
        return found

    def select(self, wanted: Filter) -> list[Memory]:
        return list(filter(wanted.checked().matches, self.everything()))

    def first(self, ranked: Iterable[str], wanted: Filter, limit: int) -> list[Memory]:
        """The first of a search's ids that are listed here and wanted. No more are read than that takes."""
        ids, wanted = iter(ranked), wanted.checked()
        found: dict[str, Memory] = {}
        size = min(limit, _LARGEST_BATCH)
        while len(found) < limit and (batch := list(islice(ids, size))):
            found |= {memory.id: memory for memory in self.listed(batch) if wanted.matches(memory)}
            size = min(2 * size, _LARGEST_BATCH)
        return list(found.values())[:limit]

    def resolve(self, name: str) -> Memory:
        """The record with this id, or with the one id that starts so, or else the one here whose text holds this."""
        prefix = name.strip().encode(errors="replace").decode()
        if exact := self.get(prefix):
            return exact
        if prefix.isdigit() and len(prefix) <= 3:
            raise BadInput(f"{prefix} may be a place in a list. Give the id that stands beside it.")
        started = (self._starting_with(prefix) or self._starting_with(prefix.lower())) if prefix else []
        if len(started) > 1:
            ids = ", ".join(memory.id for memory in started[:6])
            raise BadInput(f"{prefix} starts several ids ({ids}). Give more of it.")
        if started:
            return started[0]
        # A mistyped id must not land on a pattern that happens to mention it.
        is_like_an_id = len(prefix) >= 6 and not prefix.lower().strip("0123456789abcdef-") and not prefix.isalpha()
        found = [] if is_like_an_id or not prefix else self._holding(prefix)
        if len(found) > 1:
            listed = "".join(f"\n  {_as_a_choice(memory)}" for memory in found[:5])
            raise BadInput(f"{len(found):,} patterns hold {prefix!r}. Give an id, or more of the text:{listed}")
        if not found:
            raise NotFound(f"No pattern has the id or text {prefix!r}. Find it with `claude-memory query TEXT`.")
        return found[0]

    def _starting_with(self, prefix: str) -> list[Memory]:
        sql = "SELECT DISTINCT id FROM items WHERE id >= ?1 AND id < ?1 || char(1114111)"
        return self.memories(self.db.column(sql, prefix))

    def _holding(self, text: str) -> list[Memory]:
        """The records whose text holds this. Active ones win over retired ones, and then a whole text over a part."""
        wanted = _folded(text)
        sql = f"SELECT id, json_extract({DOC}, '$.pattern') FROM items JOIN docs USING (n) WHERE {self.searched_rows}"
        ids = [identifier for identifier, own in self.db.rows(sql) if wanted in _folded(own)]
        found = [memory for memory in self.listed(ids) if wanted in _folded(memory.text)]
        found = [memory for memory in found if memory.is_active and memory.off != "replaced"] or found
        return [memory for memory in found if _folded(memory.text) == wanted] or found

    def _keyed(self, kind: str, names: Collection[str] | None = None, among: str = "") -> list[str]:
        """The ids under a key of this kind, with one of these names or with any. See `derived.triggers`."""
        sql = (
            f"SELECT id FROM triggers t CROSS JOIN items USING (n) WHERE t.kind = ?1 AND {among or self.searched_rows}"
        )
        if names is None:
            return self.db.column(f"{sql} ORDER BY n", kind)
        sql += " AND literal IN (SELECT value FROM json_each(?2)) ORDER BY n"
        return self.db.column(sql, kind, json.dumps(list(names)))

    def _anywhere(self, kind: str, names: Collection[str]) -> list[Memory]:
        return self.shown(self._keyed(kind, names, self._in_sources))

    def rules(self) -> list[Memory]:
        """The most confident first."""
        sources = literal(*(source.name for source in self.store.rules_sources))
        found = self.listed(self.db.column(f"SELECT id FROM items WHERE source IN ({sources})"))
        return sorted(found, key=lambda rule: (-rule.fields["confidence"], -rule.fields["occurrences"], rule.id))

    def open_todos(self) -> list[Memory]:
        """The newest first."""
        return self.listed(reversed(self._keyed("todo")))

    def claims(self) -> list[Memory]:
        """The active records here that are not the user's word."""
        found = self.listed(self._keyed("claim"))
        return [memory for memory in found if not memory.is_users_own and memory.fields.get("kind") != "todo"]

    def unconfirmed(self) -> list[Memory]:
        """The claims here that seemed to be the user's word, that an agent has verified, or that were shared."""
        return [claim for claim in self.claims() if claim.is_rule or claim.fields.keys() & {"doubt", "inferred"}]

    def questioned(self) -> list[Memory]:
        """Those here that raised a question when they were saved. It may have been settled since."""
        return self.listed(self._keyed("question"))

    def overdue(self) -> list[Memory]:
        """Records whose review date has passed, the oldest first."""
        sql = (
            "SELECT id FROM triggers t CROSS JOIN items USING (n) WHERE t.kind = 'review' AND literal < ? "
            f"AND {self.searched_rows} ORDER BY literal"
        )
        return [memory for memory in self.listed(self.db.column(sql, clock.today())) if memory.is_active]

    def citing(self, sources: list[str]) -> list[Memory]:
        return self._anywhere("source", sources)

    def replaced_by(self, identifier: str) -> list[Memory]:
        return self._anywhere("successor", [identifier])

    def superseded(self) -> list[Memory]:
        return [memory for memory in self.listed(self._keyed("successor")) if not memory.is_active]

    def linking_to(self, identifier: str) -> list[Memory]:
        """Of every project, hidden ones too."""
        found = self.with_hidden(self._keyed("link", [identifier], self._in_sources))
        return [memory for memory in found if identifier in memory.links]

    def moved_away(self) -> list[Memory]:
        """Those that left this project with another checkout, when that changed its remote."""
        here = self.store.project_key or ""
        return [memory for memory in self._anywhere("moved", [here]) if memory.is_active and memory.project != here]

    def about_path(self, path: str) -> list[Memory]:
        """Those that sessions are told, and whose own `paths` cover this one, given from the repository's root."""
        sql = (
            "SELECT id, expression FROM triggers t CROSS JOIN items USING (n) WHERE t.kind = 'path' "
            f"AND instr(?, literal) AND {self.searched_rows}"
        )
        rows = self.db.rows(sql, path.encode(errors="replace").decode())
        found = self.listed(identifier for identifier, expression in rows if re.match(expression, path))
        # A line of the user's own instruction file reaches the agent through that file.
        told = [memory for memory in found if memory.is_told and "written_in" not in memory.fields]
        return [memory for memory in told if _covers(memory, path)]

    def guarding(self, text: str) -> list[Memory]:
        """Those with a guard that may stop something which this text names."""
        sql = (
            "SELECT id FROM triggers t CROSS JOIN items USING (n) WHERE t.kind = 'guard' AND instr(?, literal) "
            f"AND {self._in_sources}"
        )
        return self.shown(self.db.column(sql, text.lower().encode(errors="replace").decode()))

    def naming_files(self, source: str | None = None) -> list[Memory]:
        """A project's active records that rely on a file, script or make target. With `source`, those of that file."""
        among = f"source = {literal(source)}" if source else f"{self.searched_rows} AND {_OF_A_PROJECT}"
        found = self.listed(self._keyed("mention", among=among))
        return [memory for memory in found if memory.is_active and memory.fields.get("kind") != "todo"]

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

    def of_projects(self, projects: Collection[str]) -> list[Memory]:
        """All that the actor may see of these projects. The empty name stands for global records."""
        sql = f"SELECT id FROM items WHERE scope IN ({literal(*projects)}) AND {self._in_sources} ORDER BY n"
        return self.shown(self.db.column(sql))

    def projects(self) -> list[str]:
        """Every project that has a pattern or a private rule, but for excluded ones."""
        names = self.db.column(
            "SELECT DISTINCT scope FROM items WHERE source IN (?, ?) AND scope > ''", PATTERNS, RULES
        )
        return [name for name in names if not self.store.excludes(name)]

    def worded(self, text: str, scopes: list[str]) -> list[Memory]:
        """The records in `scopes` that are the same pattern as `text`, active ones first."""
        from claude_memory.store.index import derived
        from claude_memory.text import sameness

        key = sameness.key(text)
        # A rule that was reworded in review no longer says what its pattern does.
        found = [memory for memory in self.memories(self._worded(text, scopes)) if key in derived.keys(memory.fields)]
        return sorted(found, key=lambda memory: (not memory.is_active, not memory.is_rule))

    def hides_wording(self, text: str, scopes: list[str]) -> bool:
        """Whether this is a pattern that the actor may not see, so that saving it again would make it public."""
        return any(not self.get(identifier) for identifier in self._worded(text, scopes))

    def _worded(self, text: str, scopes: list[str]) -> list[str]:
        from claude_memory.store.index import derived
        from claude_memory.text import sameness

        key = sameness.key(text)
        owners = {member.rules_file: member.key for member in self.store.members}
        tables = "wordings CROSS JOIN items USING (n) JOIN docs USING (n)"
        sql = f"SELECT id, source, scope, {DOC} FROM {tables} WHERE crc = ? AND {self._in_sources}"
        return [
            identifier
            for identifier, source, scope, doc in self.db.rows(sql, derived.crc(key))
            if owners.get(source, scope) in scopes and key in derived.keys(json.loads(doc))
        ]

    def opposing(self, text: str, identifier: str = "") -> list[Memory]:
        """The records of any project whose wording looks opposed to a text. The text need not be stored."""
        from claude_memory.store.index import clashes
        from claude_memory.text import conflicts

        stance = conflicts.stance(text)
        rows = clashes.opposing(self.db, stance, identifier)
        sql = "SELECT id FROM items WHERE n IN (SELECT value FROM json_each(?))"
        found = self.shown(self.db.column(sql, json.dumps(list(rows))) if rows else [])
        # The row may be that of a pattern whose rule has been reworded.
        return [memory for memory in found if conflicts.clash(stance, conflicts.stance(memory.text))]

    def clashes(self) -> Iterator[Clash]:
        """Each pair here whose wording looks opposed, once."""
        sql = (
            "SELECT earlier.id, later.id, clear, earlier.source, later.source FROM clashes "
            "CROSS JOIN items earlier USING (n) CROSS JOIN items later ON later.n = other WHERE other > clashes.n"
        )
        rows = self.db.rows(sql)
        by_id = {memory.id: memory for memory in self.listed(identifier for row in rows for identifier in row[:2])}
        seen = set()
        for first, second, is_clear, *sources in rows:
            if first not in by_id or second not in by_id or frozenset((first, second)) in seen:
                continue
            pair = by_id[first], by_id[second]
            if all(map(self._is_owner, sources, pair)):
                seen.add(frozenset((first, second)))
                earlier, later = sorted(pair, key=_said_at)
                yield Clash(earlier, later, bool(is_clear))

    def share_a_project(self, old: Memory, new: Memory) -> bool:
        """Whether both can hold in one of the projects that it lists."""
        if self.store.is_here(old) and self.store.is_here(new):
            return True
        if not old.is_local or not new.is_local:
            # A global save is not held up by a project in which the user is not working.
            return not old.is_local or self.all_projects
        if old.is_checked_in or new.is_checked_in:
            return False
        known = known_projects.load()
        return known.current(old.fields["project"]) == known.current(new.fields["project"])

    def _is_owner(self, source: str, memory: Memory) -> bool:
        """Whether the row of this source gives the memory's text."""
        if source == PATTERNS:
            return not memory.is_rule
        return any(known.name == source for known in self.store.rules_sources)


def _said_at(memory: Memory) -> tuple[bool, float]:
    """A project's own counts as later than a global one, so that it is the one offered as the exception."""
    return memory.is_local, clock.seconds(memory.fields.get("last_seen") or memory.fields.get("promoted_at"))


def _covers(memory: Memory, path: str) -> bool:
    """For a memory of which one record has a glob that matches. Most need no more, which spares the glob library."""
    paths = memory.reach.paths
    is_that_enough = not memory.holes and not any(glob.startswith("!") for glob in paths)
    if is_that_enough and (memory.pattern is None or memory.pattern.get("paths") == paths):
        return True
    return bool(paths) and memory.reach.covers(path)


def _folded(text: str) -> str:
    return " ".join(text.casefold().replace("`", "").split()).rstrip(".") or text


def _as_a_choice(memory: Memory) -> str:
    scope = "checked in" if memory.is_checked_in else memory.project or "global"
    return f"{memory.short}  {plain.line(memory.text, 70)} ({scope})"
