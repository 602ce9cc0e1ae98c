"""Works out the effect of a change: `what_holds` before and after it, in each project that it can concern."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Iterator, Mapping

from claude_memory.core import clock, effect, holding, known_projects, projects
from claude_memory.core.effect import Difference
from claude_memory.core.holding import Place, StoredRecords
from claude_memory.core.memory import Memory, links_of
from claude_memory.core.places import PATTERNS, RULES, Held
from claude_memory.light_typing import TYPE_CHECKING
from claude_memory.store.index.catalog import BySource, Catalog

if TYPE_CHECKING:
    from claude_memory.rules.rules_file import RulesFile

_AT_A_TIME = 2_000  # so that a large import is never held whole
_ANY_OTHER = None  # in place of a project: one that no record names


class Comparison:
    def __init__(
        self, catalog: Catalog, patterns_before: Mapping[str, bytes | None], rules_files: Collection[RulesFile]
    ) -> None:
        """`catalog` shows the records after the change. `patterns_before` has the JSON of each pattern that it put."""
        self._catalog, self._store = catalog, catalog.store
        self._patterns_before, self._rules_files = patterns_before, rules_files
        self._known, self._day = known_projects.load(), clock.local_day()
        self._hidden: set[str] = set()  # the ids of the rules that the actor may not see
        self._here = self._store.project_key
        # By the name of its source, the project of each checked-in rules file.
        roots = {source.name: source.root for source in self._store.rules_sources}
        roots |= {file.source.name: file.root for file in rules_files}
        self._repositories = {name: projects.key_for(root) for name, root in roots.items() if root}

    def differences(self, own_projects: Collection[str | None]) -> list[Difference]:
        """`own_projects` are those in which the actor works."""
        changed = [*self._patterns_before, *(key for file in self._rules_files for key in file.changed_ids)]
        changed = list(dict.fromkeys(changed))
        # Each batch needs these as they were, and the index no longer finds a link that was removed.
        formerly_linking = [key for key in changed if any(map(links_of, self._versions_before(key)))]
        own = {self._current(project) for project in own_projects}
        found: dict[tuple[str, str], Difference] = {}
        for start in range(0, len(changed), _AT_A_TIME):
            for difference in self._in_batch(changed[start : start + _AT_A_TIME], formerly_linking, own):
                found[difference.id, difference.where] = difference
        return [
            difference.without_text() if key in self._hidden else difference for (key, _), difference in found.items()
        ]

    def _versions_before(self, identifier: str) -> Iterator[Mapping[str, object]]:
        if doc := self._patterns_before.get(identifier):
            yield json.loads(doc)
        for file in self._rules_files:
            if identifier in file.before:
                yield file.before[identifier]

    def _in_batch(self, changed: list[str], linking: list[str], own: set[str | None]) -> Iterator[Difference]:
        subjects: dict[str, None] = {}
        unread = changed
        # A rule that comes back or gives way takes its own links with it, so those are followed too.
        while unread:
            subjects |= dict.fromkeys(unread)
            before, after = self._sides([*subjects, *linking])
            records = [*_records(before, unread), *_records(after, unread)]
            named = dict.fromkeys(name for record in records for name in links_of(record))
            # A successor takes over the exceptions to the rule that it names.
            heirs = [heir.id for name in named for heir in self._catalog.linking_to(name)]
            unread = [name for name in dict.fromkeys([*named, *heirs]) if name not in subjects]
        pairs = self._by_project(before, after, list(subjects))
        for identifier in subjects:
            yield from self._of_rule(pairs.get(identifier, {}), own)

    def _sides(self, ids: list[str]) -> tuple[BySource, BySource]:
        after = self._catalog.records(ids)
        fetched = {*ids, *(identifier for records in after.values() for identifier in records)}
        patterns = dict(after.get(PATTERNS, {}))
        for identifier in fetched & self._patterns_before.keys():
            if doc := self._patterns_before[identifier]:
                patterns[identifier] = json.loads(doc)
            else:
                patterns.pop(identifier, None)
        rules = {file.source.name: file.as_patterns(fetched, as_before=True) for file in self._rules_files}
        return after | rules | {PATTERNS: patterns}, after

    def _by_project(
        self, before: BySource, after: BySource, subjects: list[str]
    ) -> dict[str, dict[str | None, tuple[Memory | None, Memory | None]]]:
        """By id and then by project, how each subject stood before and after."""
        sides = before, after
        linking = {key for side in sides for records in side.values() for key in records if links_of(records[key])}
        of_links = {project for key in linking for project in self._projects_of(key, sides)}
        named = {name for side in sides for record in _records(side, linking) for name in links_of(record)}
        concerned: dict[str | None, list[str]] = {}
        for identifier in subjects:
            may_have_holes = identifier in named or identifier in linking
            for project in self._projects_of(identifier, sides) | (of_links if may_have_holes else set()):
                concerned.setdefault(project, []).append(identifier)
        pairs: dict[str, dict[str | None, tuple[Memory | None, Memory | None]]] = {}
        for project, ids in concerned.items():
            old, new = (self._holding(side, [*ids, *linking], project) for side in sides)
            for identifier in ids:
                pairs.setdefault(identifier, {})[project] = old.get(identifier), new.get(identifier)
        return pairs

    def _projects_of(self, identifier: str, sides: Iterable[BySource]) -> set[str | None]:
        """Those that its records name."""
        found: set[str | None] = set()
        for side in sides:
            for source, records in side.items():
                if record := records.get(identifier):
                    found.add(self._repositories.get(source) or self._current(record.get("project")))
                    found.update(map(self._current, record.get("muted", ())))
                    if "tags" in record and None in found:
                        found.add(self._here)  # Its tags may ask for another stack than this one.
        return found

    def _current(self, project: str | None) -> str | None:
        return self._known.current(project) if project else _ANY_OTHER

    def _holding(self, side: BySource, ids: list[str], project: str | None) -> dict[str, Memory]:
        rules = [(Held.BY_USER, side.get(RULES, {}))]
        if project is _ANY_OTHER:
            place = Place()
        elif project == self._here:
            place = Place(self._store.scopes, fits_tags=self._store.place.fits_tags)
            rules += [(Held.HERE, side.get(source.name, {})) for source in self._store.rules_sources if source.root]
        else:
            place = Place(self._known.names(project))
        # A rule that the change wrote into another checkout counts in that checkout's project.
        rules += [(Held.HERE, side.get(name, {})) for name, owner in self._repositories.items() if owner == project]
        return holding.what_holds(StoredRecords(side.get(PATTERNS, {}), rules).only(ids), place, self._day)

    def _of_rule(
        self, pairs: dict[str | None, tuple[Memory | None, Memory | None]], own: set[str | None]
    ) -> Iterator[Difference]:
        """What holds for every project is said once. A project is named where it differs from that."""
        usual = [effect.state_of(memory) for memory in pairs.get(_ANY_OTHER, (None, None))]
        apart = {project: pair for project, pair in pairs.items() if list(map(effect.state_of, pair)) != usual}
        if _ANY_OTHER in pairs:
            before, after = pairs[_ANY_OTHER]
            # Where it has stopped for all, a mute in one project is no news.
            apart = {project: pair for project, pair in apart.items() if not _stops_as_usual(pair, usual)}
            where = effect.EVERY_OTHER_PROJECT if apart else effect.EVERY_PROJECT
            yield from self._shown(effect.difference(before, after, where, _ANY_OTHER in own), before, after)
        for project in sorted(filter(None, apart)):
            before, after = apart[project]
            yield from self._shown(effect.difference(before, after, self._name(project), project in own), before, after)

    def _name(self, project: str) -> str:
        if project == self._here:
            return effect.THIS_PROJECT
        return "an excluded project" if self._store.excludes(project) else project

    def _shown(self, difference: Difference | None, *sides: Memory | None) -> Iterator[Difference]:
        if difference:
            if not all(self._store.may_show(memory) for memory in sides if memory):
                self._hidden.add(difference.id)
            yield difference


def _stops_as_usual(pair: tuple[Memory | None, Memory | None], usual: list[tuple[object, ...] | None]) -> bool:
    return usual[0] is not None and usual[1] is None and effect.state_of(pair[1]) is None


def _records(side: BySource, ids: Iterable[str]) -> list[Mapping[str, object]]:
    return [records[identifier] for identifier in ids for records in side.values() if identifier in records]
