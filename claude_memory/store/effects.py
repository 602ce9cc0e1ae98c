"""Computes the effect of a change, by comparing what holds before and after it in each project that it can affect."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Iterator, Mapping

from claude_memory.core import clock, effect, holding, known_projects, projects
from claude_memory.core.effect import Difference
from claude_memory.core.holding import Place, StoredRecords
from claude_memory.core.memory import Memory, linked_ids_of
from claude_memory.core.places import PATTERNS_SOURCE, RULES_SOURCE, RuleLocation
from claude_memory.light_typing import TYPE_CHECKING, NamedTuple
from claude_memory.store.index.catalog import Catalog, RecordsBySource

if TYPE_CHECKING:
    from claude_memory.core.actor import Actor
    from claude_memory.core.models import Pattern
    from claude_memory.rules.rules_file import RulesFile

_BATCH_SIZE = 2_000  # so that a large import is never held in memory whole
_ANY_OTHER_PROJECT = None  # stands for every project that no record names


class _RuleVersions(NamedTuple):
    """One rule in one project, before and after a change. Either is None if the rule does not exist then."""

    before: Memory | None
    after: Memory | None


_VersionsByProject = dict[str | None, _RuleVersions]


class EffectCalculator:
    """Finds how each rule differs, in each project, between before and after one change."""

    def __init__(
        self,
        catalog: Catalog,
        patterns_before: Mapping[str, bytes | None],
        rules_files: Collection[RulesFile],
        reader: Actor,
    ) -> None:
        """`catalog` shows the records after the change. `patterns_before` has the old JSON of each edited pattern.

        The text of a rule is left out of the result if `reader` may not see it.
        """
        self._catalog = catalog
        self._store = catalog.store
        self._reader = reader
        self._patterns_before = patterns_before
        self._rules_files = rules_files
        self._known_projects = known_projects.load()
        self._today = clock.local_today()
        self._hidden_ids: set[str] = set()  # of the rules that the actor may not see
        self._this_project = self._store.project_key

        roots = {source.name: source.root for source in self._store.rules_sources}
        roots |= {file.source.name: file.root for file in rules_files}
        # Maps the source name of each checked-in rules file to the project of its repository.
        self._project_by_source = {name: projects.key_for_folder(root) for name, root in roots.items() if root}

    def differences(self, own_projects: Collection[str | None]) -> list[Difference]:
        """Return each difference that the change makes to a rule. The actor works in `own_projects`."""
        changed_ids = self._changed_ids()
        # Every batch needs these records as they were, and the index no longer finds a link that was removed.
        formerly_linking_ids = [record_id for record_id in changed_ids if self._had_links_before(record_id)]
        actor_projects = {self._current_project_name(project) for project in own_projects}

        by_id_and_place: dict[tuple[str, str], Difference] = {}
        for start in range(0, len(changed_ids), _BATCH_SIZE):
            batch = changed_ids[start : start + _BATCH_SIZE]
            for difference in self._differences_in_batch(batch, formerly_linking_ids, actor_projects):
                by_id_and_place[difference.id, difference.where] = difference

        differences = []
        for difference in by_id_and_place.values():
            if difference.id in self._hidden_ids:
                differences.append(difference.with_rule_hidden())
            else:
                differences.append(difference)
        return differences

    def _changed_ids(self) -> list[str]:
        """Return the ids of the patterns and rules that the change edited, without repeats."""
        ids = list(self._patterns_before)
        for file in self._rules_files:
            ids += file.changed_ids
        return list(dict.fromkeys(ids))

    def _had_links_before(self, record_id: str) -> bool:
        """True if, before the change, the pattern or rule with this id superseded or made an exception to another."""
        pattern_json = self._patterns_before.get(record_id)
        if pattern_json and linked_ids_of(json.loads(pattern_json)):
            return True
        return any(
            record_id in file.original_rules and linked_ids_of(file.original_rules[record_id])
            for file in self._rules_files
        )

    def _differences_in_batch(
        self, changed_ids: list[str], formerly_linking_ids: list[str], actor_projects: set[str | None]
    ) -> Iterator[Difference]:
        """Yield the differences in the changed rules, and in every rule that their links lead to."""
        affected_ids: dict[str, None] = {}  # an ordered set
        new_ids = changed_ids
        # When a rule is restored or superseded, its own links start or stop counting, so they are followed too.
        while new_ids:
            affected_ids |= dict.fromkeys(new_ids)
            before, after = self._load_records_before_and_after([*affected_ids, *formerly_linking_ids])

            target_ids = _link_targets((before, after), new_ids)
            # A successor takes over the exceptions to the rule that it supersedes.
            successor_ids = []
            for target_id in target_ids:
                successor_ids += [memory.id for memory in self._catalog.linking_to(target_id)]
            reached_ids = dict.fromkeys([*target_ids, *successor_ids])
            new_ids = [rule_id for rule_id in reached_ids if rule_id not in affected_ids]

        versions_by_id = self._versions_in_each_project(before, after, list(affected_ids))
        for rule_id in affected_ids:
            yield from self._differences_of_rule(versions_by_id.get(rule_id, {}), actor_projects)

    def _load_records_before_and_after(self, ids: list[str]) -> tuple[RecordsBySource, RecordsBySource]:
        """Return the records with these ids, and those that link to them, before the change and after it."""
        after = self._catalog.load_records_with_links(ids)
        loaded_ids = set(ids)
        for records in after.values():
            loaded_ids.update(records)

        old_patterns = dict(after.get(PATTERNS_SOURCE, {}))
        for pattern_id in loaded_ids & self._patterns_before.keys():
            pattern_json = self._patterns_before[pattern_id]
            if pattern_json:
                old_patterns[pattern_id] = json.loads(pattern_json)
            else:
                old_patterns.pop(pattern_id, None)

        old_rules = {file.source.name: file.original_rules_as_patterns(loaded_ids) for file in self._rules_files}
        before = after | old_rules | {PATTERNS_SOURCE: old_patterns}
        return before, after

    def _versions_in_each_project(
        self, before: RecordsBySource, after: RecordsBySource, rule_ids: list[str]
    ) -> dict[str, _VersionsByProject]:
        """Return, by id and then by project, each rule's state before and after the change."""
        snapshots = (before, after)
        linking_ids = _ids_of_records_with_links(snapshots)
        target_ids = set(_link_targets(snapshots, linking_ids))
        projects_with_links: set[str | None] = set()
        for linking_id in linking_ids:
            projects_with_links |= self._projects_named_by_rule(linking_id, snapshots)

        ids_by_project: dict[str | None, list[str]] = {}
        for rule_id in rule_ids:
            affected_projects = self._projects_named_by_rule(rule_id, snapshots)
            may_have_holes = rule_id in target_ids or rule_id in linking_ids
            if may_have_holes:
                affected_projects |= projects_with_links
            for project in affected_projects:
                ids_by_project.setdefault(project, []).append(rule_id)

        versions_by_id: dict[str, _VersionsByProject] = {}
        for project, ids in ids_by_project.items():
            old_memories = self._evaluate_rules_in_project(before, [*ids, *linking_ids], project)
            new_memories = self._evaluate_rules_in_project(after, [*ids, *linking_ids], project)
            for rule_id in ids:
                versions = _RuleVersions(old_memories.get(rule_id), new_memories.get(rule_id))
                versions_by_id.setdefault(rule_id, {})[project] = versions
        return versions_by_id

    def _projects_named_by_rule(self, rule_id: str, snapshots: Iterable[RecordsBySource]) -> set[str | None]:
        """Return the projects that a rule belongs to or is muted in. The set holds None if the rule is global."""
        named_projects: set[str | None] = set()
        for snapshot in snapshots:
            for source_name, records in snapshot.items():
                record = records.get(rule_id)
                if not record:
                    continue
                repository_project = self._project_by_source.get(source_name)
                named_projects.add(repository_project or self._current_project_name(record.get("project")))
                named_projects.update(map(self._current_project_name, record.get("muted", ())))
                if "tags" in record and _ANY_OTHER_PROJECT in named_projects:
                    # A global rule's tags may ask for a stack that this project does not use.
                    named_projects.add(self._this_project)
        return named_projects

    def _current_project_name(self, project: str | None) -> str | None:
        """Return the name that a project has after any renames, or None if no project is given."""
        if not project:
            return _ANY_OTHER_PROJECT
        return self._known_projects.current_name(project)

    def _evaluate_rules_in_project(
        self, snapshot: RecordsBySource, ids: list[str], project: str | None
    ) -> dict[str, Memory]:
        """Return, by id, the state that these rules have in one project, according to the records in `snapshot`."""
        rules = [(RuleLocation.USER_FILE, snapshot.get(RULES_SOURCE, {}))]
        if project is _ANY_OTHER_PROJECT:
            place = Place()
        elif project == self._this_project:
            place = Place(self._store.scopes, fits_tags=self._store.place.fits_tags)
            rules += [
                (RuleLocation.THIS_REPOSITORY, snapshot.get(source.name, {}))
                for source in self._store.rules_sources
                if source.root
            ]
        else:
            place = Place(self._known_projects.all_names(project))

        # A rule that the change wrote into another checkout counts in that checkout's project.
        for source_name, source_project in self._project_by_source.items():
            if source_project == project:
                rules.append((RuleLocation.THIS_REPOSITORY, snapshot.get(source_name, {})))

        records = StoredRecords(snapshot.get(PATTERNS_SOURCE, {}), rules)
        return holding.evaluate_rules(records.filter_by_ids(ids), place, self._today)

    def _differences_of_rule(
        self, versions_by_project: _VersionsByProject, actor_projects: set[str | None]
    ) -> Iterator[Difference]:
        """Yield a rule's difference for all projects together, then for each project where it changes otherwise."""
        special_cases = _projects_that_differ_from_the_rest(versions_by_project)

        if _ANY_OTHER_PROJECT in versions_by_project:
            if special_cases:
                where = effect.EVERY_OTHER_PROJECT
            else:
                where = effect.EVERY_PROJECT
            versions = versions_by_project[_ANY_OTHER_PROJECT]
            yield from self._compare_versions(versions, where, is_own_project=_ANY_OTHER_PROJECT in actor_projects)

        for project in sorted(special_cases):
            where = self._project_label(project)
            yield from self._compare_versions(special_cases[project], where, is_own_project=project in actor_projects)

    def _project_label(self, project: str) -> str:
        """Return the words that name a project to the user, without revealing the name of an excluded project."""
        if project == self._this_project:
            return effect.THIS_PROJECT
        if self._store.is_excluded(project):
            return "an excluded project"
        return project

    def _compare_versions(self, versions: _RuleVersions, where: str, *, is_own_project: bool) -> Iterator[Difference]:
        """Yield the difference between a rule's two versions, if any. Mark it hidden if the reader may not see it."""
        difference = effect.compare_rule_versions(versions.before, versions.after, where, is_own_project)
        if not difference:
            return
        if not all(self._store.may_show_to(self._reader, memory.fields) for memory in versions if memory):
            self._hidden_ids.add(difference.id)
        yield difference


def _projects_that_differ_from_the_rest(versions_by_project: _VersionsByProject) -> dict[str, _RuleVersions]:
    """Return the projects in which a rule's state, before or after a change, is not its state in all other projects."""
    usual_versions = versions_by_project.get(_ANY_OTHER_PROJECT, _RuleVersions(None, None))
    usual_before = effect.noticeable_state(usual_versions.before)
    usual_after = effect.noticeable_state(usual_versions.after)
    stops_everywhere = usual_before is not None and usual_after is None

    special_cases = {}
    for project, versions in versions_by_project.items():
        if not project:
            continue
        state_before = effect.noticeable_state(versions.before)
        state_after = effect.noticeable_state(versions.after)
        if state_before == usual_before and state_after == usual_after:
            continue
        if stops_everywhere and state_after is None:
            continue  # Once a rule has stopped everywhere, its former mute in one project is not worth reporting.
        special_cases[project] = versions
    return special_cases


def _ids_of_records_with_links(snapshots: Iterable[RecordsBySource]) -> set[str]:
    """Return the ids of the records that supersede, or are an exception to, another rule."""
    ids: set[str] = set()
    for snapshot in snapshots:
        for records in snapshot.values():
            ids.update(record_id for record_id, record in records.items() if linked_ids_of(record))
    return ids


def _link_targets(snapshots: Iterable[RecordsBySource], ids: Collection[str]) -> list[str]:
    """Return the ids of the rules that the records with these ids supersede or are exceptions to, without repeats."""
    target_ids = []
    for snapshot in snapshots:
        for record in _records_with_ids(snapshot, ids):
            target_ids += linked_ids_of(record)
    return list(dict.fromkeys(target_ids))


def _records_with_ids(snapshot: RecordsBySource, ids: Iterable[str]) -> Iterator[Pattern]:
    """Yield the records that have these ids, from every source."""
    for record_id in ids:
        for records in snapshot.values():
            if record_id in records:
                yield records[record_id]
