"""`Catalog` looks up patterns and rules. The index finds the records, and `evaluate_rules` gives each its state."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import islice

from claude_memory.core import clock, holding, known_projects
from claude_memory.core.errors import BadInput, NotFound
from claude_memory.core.holding import StoredRecords
from claude_memory.core.memory import Memory
from claude_memory.core.places import PATTERNS_SOURCE, RULES_SOURCE, RuleLocation
from claude_memory.light_typing import TYPE_CHECKING, NamedTuple
from claude_memory.store.index import freshness
from claude_memory.store.index.database import RECORD_JSON, sql_literals
from claude_memory.store.store import Store
from claude_memory.text import plain

if TYPE_CHECKING:
    from claude_memory.core.models import Pattern
    from claude_memory.rules.rules_file import RulesFile
    from claude_memory.store.index.derived import LookupKeyKind
    from claude_memory.store.index.filters import MemoryFilter

RecordsBySource = dict[str, dict[str, "Pattern"]]  # by the name of the source, and then by id
_MAX_BATCH_SIZE = 500
_MAX_LIST_POSITION_DIGITS = 3
_MIN_ID_LENGTH = 6
# An SQL condition: the row names a project, or comes from a repository's rules file.
_BELONGS_TO_A_PROJECT = f"(scope != '' OR source NOT IN ('{PATTERNS_SOURCE}', '{RULES_SOURCE}'))"


class ContradictingPair(NamedTuple):
    """Two memories that may contradict each other."""

    earlier: Memory
    later: Memory
    is_clear: bool  # their wording is plainly opposed


class Catalog:
    """Looks up patterns and rules, and returns them as memories.

    Lookups differ in how much they return:
    - "listed" memories are those that the actor may see and that apply here, or anywhere with `all_projects`;
    - "visible" memories are those of any project that the actor may see;
    - the few lookups that also return hidden memories say so.
    """

    def __init__(
        self, store: Store, all_projects: bool = False, unsaved_rules_files: Mapping[str, RulesFile] | None = None
    ) -> None:
        """`unsaved_rules_files` are those of a change in progress, whose edits are not in the index yet."""
        self.store = store
        self.db = freshness.current_index(store)
        self.all_projects = all_projects
        if unsaved_rules_files is None:
            unsaved_rules_files = {}
        self._unsaved_rules_files = unsaved_rules_files

        # Two SQL conditions on `items`. A unary + stops SQLite from choosing the index on that column.
        self._source_condition = f"+source IN ({sql_literals(*(source.name for source in store.sources))})"
        # This only spares a query the rows of other projects. `_is_listed` decides what is shown.
        self.scope_condition = self._source_condition
        if not all_projects:
            self.scope_condition += f" AND +scope IN ({sql_literals(*store.scopes)})"

    # By id

    def get(self, identifier: str) -> Memory | None:
        """Return the memory with exactly this id, or None. An agent gets only one that it may see."""
        memories = self.get_many([identifier])
        if not memories:
            return None
        return memories[0]

    def get_many(self, ids: Iterable[str]) -> list[Memory]:
        """Return the memories with these ids, from any project. An agent gets only those that it may see.

        A person also gets those of an excluded project, so that they can name one in order to erase it.
        """
        if self.store.actor.is_agent:
            return self.get_visible(ids)
        return self.get_including_hidden(ids)

    def get_visible(self, ids: Iterable[str]) -> list[Memory]:
        """Return the memories with these ids that the actor may see, from any project."""
        return [memory for memory in self.get_including_hidden(ids) if self.store.may_show(memory)]

    def get_listed(self, ids: Iterable[str]) -> list[Memory]:
        """Return the memories with these ids that the actor may see and that belong to the projects being listed."""
        return [memory for memory in self.get_including_hidden(ids) if self._is_listed(memory)]

    def _is_listed(self, memory: Memory) -> bool:
        """True if the actor may see the memory, and either it applies here or all projects are being listed."""
        if not self.store.may_show(memory):
            return False
        return self.all_projects or self.store.is_in_scope(memory)

    def get_including_hidden(self, ids: Iterable[str]) -> list[Memory]:
        """Return the memories with these ids in the same order, including those that the actor may not see."""
        unique_ids = list(dict.fromkeys(ids))
        if not unique_ids:
            return []
        memories_by_id = self._memories_from_records(self.load_records_with_links(unique_ids))
        return [memories_by_id[memory_id] for memory_id in unique_ids if memory_id in memories_by_id]

    def load_records_with_links(self, ids: Iterable[str]) -> RecordsBySource:
        """Return the stored records with these ids, and all records that link to them, directly or indirectly."""
        # One concatenated JSON text is parsed several times faster than a text for each row.
        sql = (
            f"SELECT source, group_concat({RECORD_JSON}) FROM json_each(?) CROSS JOIN items ON items.id = value "
            f"JOIN docs USING (n) WHERE {self._source_condition} GROUP BY source"
        )
        records_by_source: RecordsBySource = {}
        loaded_ids: set[str] = set()
        ids_to_load = list(ids)
        while ids_to_load:
            loaded_ids.update(ids_to_load)
            link_targets = set(ids_to_load)
            for source_name, joined_json in self.db.rows(sql, json.dumps(ids_to_load)):
                for record in json.loads(f"[{joined_json}]"):
                    records_by_source.setdefault(source_name, {})[record["id"]] = record
                    link_targets.update(record.get("supersedes", ()))

            linking_ids = self._ids_with_key_value("link", link_targets)
            ids_to_load = [record_id for record_id in linking_ids if record_id not in loaded_ids]

        for file in self._unsaved_rules_files.values():
            records_by_source[file.source.name] = file.as_patterns(loaded_ids)
        return records_by_source

    def _memories_from_records(self, records_by_source: RecordsBySource) -> dict[str, Memory]:
        """Return a memory for each record, by id. A record of another project gets the state that it has there."""
        store = self.store
        today = clock.local_today()
        patterns = records_by_source.get(PATTERNS_SOURCE, {})
        rules = [
            (store.rule_location_of(source.name), records_by_source.get(source.name, {}))
            for source in store.rules_sources
        ]
        memories_by_id = holding.evaluate_rules(StoredRecords(patterns, rules), store.place, today)

        ids_by_other_project: dict[str, list[str]] = {}
        for memory in memories_by_id.values():
            if memory.off_reason == "elsewhere":
                ids_by_other_project.setdefault(memory.fields["project"], []).append(memory.id)
        if not ids_by_other_project:
            return memories_by_id

        linking_ids = [memory.id for memory in memories_by_id.values() if memory.linked_ids]
        users_rules = [
            (rule_location, rules_by_id)
            for rule_location, rules_by_id in rules
            if rule_location is RuleLocation.USER_FILE
        ]
        users_records = StoredRecords(patterns, users_rules)
        for project, ids in ids_by_other_project.items():
            relevant_records = users_records.filter_by_ids([*ids, *linking_ids])
            memories_in_project = holding.evaluate_rules(relevant_records, store.place_of_project(project), today)
            for memory_id in ids:
                memories_by_id[memory_id] = memories_in_project[memory_id]
        return memories_by_id

    # By what the user typed

    def resolve(self, name: str) -> Memory:
        """Return the one memory that the user means by a full id, the start of an id, or a piece of its text.

        Raise NotFound if no memory matches, and BadInput if several do.
        """
        query = name.strip().encode(errors="replace").decode()
        exact_match = self.get(query)
        if exact_match:
            return exact_match
        if query.isdigit() and len(query) <= _MAX_LIST_POSITION_DIGITS:
            raise BadInput(f"{query} may be a place in a list. Give the rule's id, or a part of its text.")

        prefix_matches = []
        if query:
            prefix_matches = self._find_by_id_prefix(query) or self._find_by_id_prefix(query.lower())
        if len(prefix_matches) > 1:
            ids = ", ".join(memory.id for memory in prefix_matches[:6])
            raise BadInput(f"{query} starts several ids ({ids}). Give more of it.")
        if prefix_matches:
            return prefix_matches[0]

        text_matches = []
        # A mistyped id must not select a pattern whose text happens to mention it.
        if query and not _looks_like_an_id(query):
            text_matches = self._find_containing_text(query)
        if len(text_matches) > 1:
            choices = "".join(f"\n  {_format_as_choice(memory)}" for memory in text_matches[:5])
            raise BadInput(f"{len(text_matches):,} rules contain {query!r}. Give an id, or more of the text:{choices}")
        if not text_matches:
            raise NotFound(f"No rule has the id or text {query!r}. Find it with `claude-memory search TEXT`.")
        return text_matches[0]

    def _find_by_id_prefix(self, prefix: str) -> list[Memory]:
        # 1114111 is the highest code point. Unlike LIKE, a range can use the index on `id`.
        sql = "SELECT DISTINCT id FROM items WHERE id >= ?1 AND id < ?1 || char(1114111)"
        return self.get_many(self.db.column(sql, prefix))

    def _find_containing_text(self, text: str) -> list[Memory]:
        """Return the listed memories whose text contains this text. Prefer active ones, and then exact matches."""
        needle = _normalise_text(text)
        sql = (
            f"SELECT id, json_extract({RECORD_JSON}, '$.pattern') FROM items JOIN docs USING (n) "
            f"WHERE {self.scope_condition}"
        )
        ids = [record_id for record_id, record_text in self.db.rows(sql) if needle in _normalise_text(record_text)]
        matches = [memory for memory in self.get_listed(ids) if needle in _normalise_text(memory.text)]

        active_matches = [memory for memory in matches if memory.is_active and memory.off_reason != "replaced"]
        candidates = active_matches or matches
        exact_matches = [memory for memory in candidates if _normalise_text(memory.text) == needle]
        return exact_matches or candidates

    # Listings

    def all_listed(self) -> list[Memory]:
        """Return all listed memories, in the order in which they were added. The list is cached: do not modify it."""

        def load_listed_memories() -> list[Memory]:
            memories_by_id = self._memories_from_records(self._load_all_records_in_scope())
            return [memory for memory in memories_by_id.values() if self._is_listed(memory)]

        return self._cached_until_next_write("everything", load_listed_memories)

    def _load_all_records_in_scope(self) -> RecordsBySource:
        """Return every stored pattern and rule of the projects being listed, and the pattern behind each such rule."""
        records_sql = (
            f"SELECT {RECORD_JSON} AS doc FROM items JOIN docs USING (n) "
            f"WHERE +source = ? AND {self.scope_condition} ORDER BY n"
        )
        records_by_source: RecordsBySource = {}
        for source in self.store.sources:
            joined_json = self.db.scalar(f"SELECT group_concat(doc) FROM ({records_sql})", source.name) or ""
            records_by_source[source.name] = {record["id"]: record for record in json.loads(f"[{joined_json}]")}
        for file in self._unsaved_rules_files.values():
            records_by_source[file.source.name] = file.as_patterns(file.rules)

        # The pattern behind a rule that applies here may be stored under another project.
        patterns = records_by_source[PATTERNS_SOURCE]
        ids_without_pattern = []
        for records in records_by_source.values():
            ids_without_pattern += [record_id for record_id in records if record_id not in patterns]
        patterns.update(self.load_records_with_links(ids_without_pattern).get(PATTERNS_SOURCE, {}))
        return records_by_source

    def _cached_until_next_write(self, list_name: str, load: Callable[[], list[Memory]]) -> list[Memory]:
        """Return the result of `load()`, which is cached under `list_name` until the index is next written.

        Callers share the list, and must not modify it.
        """
        if self._unsaved_rules_files:
            return load()

        write_count = self.db.connection.total_changes
        cache_key = (list_name, self.all_projects, write_count)
        if cache_key not in self.db.cached_lists:
            still_valid = {key: memories for key, memories in self.db.cached_lists.items() if key[-1] == write_count}
            self.db.cached_lists = still_valid | {cache_key: load()}
        return self.db.cached_lists[cache_key]

    def memories_needing_full_load(self) -> list[Memory]:
        """Return the active listed memories that can't be ranked from the index's columns alone.

        These are in a block, have a condition, are the target of a link, or were shared and have no rule here.
        """
        is_link_target = "id IN (SELECT literal FROM lookup_keys WHERE kind = 'link')"
        has_rule = (
            f"EXISTS (SELECT 1 FROM items WHERE id = item.id AND source != '{PATTERNS_SOURCE}' "
            f"AND {self._source_condition})"
        )
        sql = (
            f"SELECT id FROM items item WHERE {self.scope_condition} AND live "
            f"AND (NOT ordinary OR {is_link_target} OR (was_shared AND NOT {has_rule})) ORDER BY n"
        )
        return self._cached_until_next_write("special", lambda: self.get_listed(self.db.column(sql)))

    def ranking_facts_of_unconditional_records(self) -> list[tuple[str, bool, float, int]]:
        """Return the facts needed to rank each unconditional record here, without loading it, newest first.

        A row holds the id, whether the record has a project, when it was last said, and how often it was needed.
        """
        scopes = [scope for scope in self.store.scopes if not self.store.is_excluded(scope)]
        applies_here = f"{self._source_condition} AND +scope IN ({sql_literals(*scopes)})"
        # If a rule has a pattern, its usage is counted there.
        has_pattern = (
            f"EXISTS (SELECT 1 FROM items WHERE id = item.id AND source = '{PATTERNS_SOURCE}' "
            f"AND live AND {applies_here})"
        )
        sql = (
            f"SELECT id, {_BELONGS_TO_A_PROJECT}, said_at, needed FROM items item WHERE ordinary AND {applies_here} "
            f"AND (source = '{PATTERNS_SOURCE}' OR NOT {has_pattern}) ORDER BY n DESC"
        )
        special_ids = {memory.id for memory in self.memories_needing_full_load()}
        return [row for row in self.db.rows(sql) if row[0] not in special_ids]

    def select(self, memory_filter: MemoryFilter) -> list[Memory]:
        """Return the listed memories that match a filter."""
        memory_filter = memory_filter.normalised()
        return [memory for memory in self.all_listed() if memory_filter.matches(memory)]

    def first_matching(self, ranked_ids: Iterable[str], memory_filter: MemoryFilter, limit: int) -> list[Memory]:
        """Return the first `limit` memories among a search's ranked ids that are listed and match a filter.

        The ids are loaded in growing batches, so that few more are read than are needed.
        """
        remaining_ids = iter(ranked_ids)
        memory_filter = memory_filter.normalised()
        matches: dict[str, Memory] = {}
        batch_size = min(limit, _MAX_BATCH_SIZE)
        while len(matches) < limit:
            batch = list(islice(remaining_ids, batch_size))
            if not batch:
                break
            matches |= {memory.id: memory for memory in self.get_listed(batch) if memory_filter.matches(memory)}
            batch_size = min(2 * batch_size, _MAX_BATCH_SIZE)
        return list(matches.values())[:limit]

    def rules(self) -> list[Memory]:
        """Return the listed memories that are in a rules file, the most confident first."""
        source_names = sql_literals(*(source.name for source in self.store.rules_sources))
        rules = self.get_listed(self.db.column(f"SELECT id FROM items WHERE source IN ({source_names})"))
        return sorted(rules, key=lambda rule: (-rule.fields["confidence"], -rule.fields["occurrences"], rule.id))

    def find_in_projects(self, projects: Collection[str]) -> list[Memory]:
        """Return the memories of these projects that the actor may see. The name "" stands for global memory."""
        sql = f"SELECT id FROM items WHERE scope IN ({sql_literals(*projects)}) AND {self._source_condition} ORDER BY n"
        return self.get_visible(self.db.column(sql))

    def project_names(self) -> list[str]:
        """Return the name of each project that has a pattern, or a rule in the user's file, and is not excluded."""
        sql = "SELECT DISTINCT scope FROM items WHERE source IN (?, ?) AND scope > ''"
        return [name for name in self.db.column(sql, PATTERNS_SOURCE, RULES_SOURCE) if not self.store.is_excluded(name)]

    # By lookup key. `derived.lookup_keys` says which keys a record has.

    def _ids_with_key(self, kind: LookupKeyKind, sql_condition: str = "") -> list[str]:
        """Return the ids of the records with a lookup key of this kind, by default in the projects being listed."""
        sql = (
            "SELECT id FROM lookup_keys lookup CROSS JOIN items USING (n) WHERE lookup.kind = ? "
            f"AND {sql_condition or self.scope_condition} ORDER BY n"
        )
        return self.db.column(sql, kind)

    def _ids_with_key_value(self, kind: LookupKeyKind, values: Collection[str]) -> list[str]:
        """Return the ids of the records, in any project, that have a lookup key of this kind with one of the values."""
        sql = (
            f"SELECT id FROM lookup_keys lookup CROSS JOIN items USING (n) WHERE lookup.kind = ?1 "
            f"AND {self._source_condition} AND literal IN (SELECT value FROM json_each(?2)) ORDER BY n"
        )
        return self.db.column(sql, kind, json.dumps(list(values)))

    def open_todos(self) -> list[Memory]:
        """Return the listed todos that are still open, newest first."""
        return self.get_listed(reversed(self._ids_with_key("todo")))

    def claims(self) -> list[Memory]:
        """Return the active listed memories, other than todos, that the user has neither said nor confirmed."""
        memories = self.get_listed(self._ids_with_key("claim"))
        return [memory for memory in memories if not memory.is_users_own and memory.fields.get("kind") != "todo"]

    def claims_to_confirm(self) -> list[Memory]:
        """Return the claims worth asking the user about: those shared, those in doubt, and those an agent verified."""
        return [claim for claim in self.claims() if claim.is_rule or claim.fields.keys() & {"doubt", "inferred"}]

    def find_flagged_as_contradicting(self) -> list[Memory]:
        """Return the listed memories that were saved with `may_contradict`. The question may be resolved by now."""
        return self.get_listed(self._ids_with_key("question"))

    def overdue_for_review(self) -> list[Memory]:
        """Return the active listed memories whose review date has passed, the most overdue first."""
        sql = (
            "SELECT id FROM lookup_keys lookup CROSS JOIN items USING (n) WHERE lookup.kind = 'review' AND literal < ? "
            f"AND {self.scope_condition} ORDER BY literal"
        )
        return [memory for memory in self.get_listed(self.db.column(sql, clock.utc_today())) if memory.is_active]

    def find_citing_sources(self, sources: list[str]) -> list[Memory]:
        """Return the visible memories that were learned from any of these diary entries or sessions."""
        return self.get_visible(self._ids_with_key_value("source", sources))

    def cited_sources(self) -> set[str]:
        """Return the name of every diary entry and session that any record cites as a source."""
        return set(self.db.column("SELECT DISTINCT literal FROM lookup_keys WHERE kind = 'source'"))

    def find_superseded_by(self, identifier: str) -> list[Memory]:
        """Return the visible memories that the memory with this id has superseded."""
        return self.get_visible(self._ids_with_key_value("successor", [identifier]))

    def superseded(self) -> list[Memory]:
        """Return the listed memories that were retired because another superseded them."""
        return [memory for memory in self.get_listed(self._ids_with_key("successor")) if not memory.is_active]

    def linking_to(self, target_id: str) -> list[Memory]:
        """Return the memories that supersede, or are exceptions to, the target: of any project, and hidden ones too."""
        memories = self.get_including_hidden(self._ids_with_key_value("link", [target_id]))
        return [memory for memory in memories if target_id in memory.linked_ids]

    def find_moved_to_other_project(self) -> list[Memory]:
        """Return the active memories that moved out of the current project when another checkout changed its remote."""
        this_project = self.store.project_key or ""
        memories = self.get_visible(self._ids_with_key_value("moved", [this_project]))
        return [memory for memory in memories if memory.is_active and memory.project != this_project]

    def find_covering_path(self, path: str) -> list[Memory]:
        """Return the deliverable memories whose `paths` cover this path, which is relative to the repository's root."""
        sql = (
            "SELECT id, detail FROM lookup_keys lookup CROSS JOIN items USING (n) WHERE lookup.kind = 'path' "
            f"AND instr(?, literal) AND {self.scope_condition}"
        )
        rows = self.db.rows(sql, path.encode(errors="replace").decode())
        candidates = self.get_listed(record_id for record_id, path_regex in rows if re.match(path_regex, path))
        # A line of the user's own instruction file reaches the agent through that file.
        deliverable = [memory for memory in candidates if memory.is_delivered and "written_in" not in memory.fields]
        return [memory for memory in deliverable if _reach_covers_matched_path(memory, path)]

    def find_with_guard_mentioned_in(self, text: str) -> list[Memory]:
        """Return the visible memories whose guard may stop a command or path that this text mentions."""
        sql = (
            "SELECT id FROM lookup_keys lookup CROSS JOIN items USING (n) WHERE lookup.kind = 'guard' "
            f"AND instr(?, literal) AND {self._source_condition}"
        )
        return self.get_visible(self.db.column(sql, text.lower().encode(errors="replace").decode()))

    def find_mentioning_files(self, source: str | None = None) -> list[Memory]:
        """Return the active project memories, other than todos, whose text mentions a file, script or make target.

        With `source`, look only in that rules file.
        """
        if source:
            sql_condition = f"source = {sql_literals(source)}"
        else:
            sql_condition = f"{self.scope_condition} AND {_BELONGS_TO_A_PROJECT}"
        memories = self.get_listed(self._ids_with_key("mention", sql_condition))
        return [memory for memory in memories if memory.is_active and memory.fields.get("kind") != "todo"]

    def file_mentions_by_id(self, ids: list[str]) -> dict[str, list[tuple[str, str]]]:
        """Return, by record id, the name and kind of each file, script or make target that the record mentions."""
        sql = (
            "SELECT items.id, literal, detail FROM json_each(?) CROSS JOIN items ON items.id = value "
            "CROSS JOIN lookup_keys lookup USING (n) WHERE +lookup.kind = 'mention'"
        )
        mentions_by_id: dict[str, list[tuple[str, str]]] = {}
        for record_id, name, kind in self.db.rows(sql, json.dumps(ids)):
            mentions_by_id.setdefault(record_id, []).append((name, kind))
        return mentions_by_id

    # Duplicates

    def find_with_same_wording(self, text: str, scopes: list[str]) -> list[Memory]:
        """Return the memories in these projects that have the same wording as `text`: active ones first, then rules."""
        from claude_memory.store.index import derived
        from claude_memory.text import sameness

        wording_key = sameness.duplicate_key(text)
        candidates = self.get_many(self._ids_with_same_wording(text, scopes))
        # A rule that was reworded in review no longer says what its pattern says.
        duplicates = [memory for memory in candidates if wording_key in derived.wording_keys(memory.fields)]
        return sorted(duplicates, key=lambda memory: (not memory.is_active, not memory.is_rule))

    def has_hidden_duplicate(self, text: str, scopes: list[str]) -> bool:
        """True if a record that the actor may not see has this wording, so that saving the text would reveal it."""
        return any(not self.get(record_id) for record_id in self._ids_with_same_wording(text, scopes))

    def _ids_with_same_wording(self, text: str, scopes: list[str]) -> list[str]:
        """Return the ids of the records in these projects, hidden ones too, that have the same wording as `text`."""
        from claude_memory.store.index import derived
        from claude_memory.text import sameness

        wording_key = sameness.duplicate_key(text)
        project_by_rules_file = {checkout.rules_file: checkout.key for checkout in self.store.workspace_checkouts}
        sql = (
            f"SELECT id, source, scope, {RECORD_JSON} FROM wordings CROSS JOIN items USING (n) JOIN docs USING (n) "
            f"WHERE crc = ? AND {self._source_condition}"
        )
        ids = []
        for record_id, source_name, scope, record_json in self.db.rows(sql, derived.wording_crc(wording_key)):
            project = project_by_rules_file.get(source_name, scope)
            if project in scopes and wording_key in derived.wording_keys(json.loads(record_json)):
                ids.append(record_id)
        return ids

    def duplicates_across_projects(self) -> list[list[Memory]]:
        """Return each group of active patterns that have the same wording in several projects, with no global one."""
        sql = (
            "SELECT json_group_array(id) FROM wordings CROSS JOIN items USING (n) WHERE source = ? AND live "
            "AND crc IN (SELECT crc FROM wordings GROUP BY crc HAVING count(*) > 1) "
            "GROUP BY crc HAVING count(DISTINCT scope) > 1"
        )
        groups = []
        for ids_json in self.db.column(sql, PATTERNS_SOURCE):
            memories = self.get_visible(json.loads(ids_json))
            duplicates = [memory for memory in memories if memory.fields.get("kind") != "todo"]
            projects = {memory.project for memory in duplicates}
            if len(projects) > 1 and None not in projects:
                groups.append(duplicates)
        return groups

    # Contradictions

    def find_contradicting(self, text: str, ignored_id: str = "") -> list[Memory]:
        """Return the visible memories whose wording seems to contradict a text. The text need not be stored."""
        from claude_memory.store.index import clashes
        from claude_memory.text import conflicts, stances

        stance = stances.parse_stance(text)
        row_ids = list(clashes.find_contradicting_rows(self.db, stance, ignored_id))
        if not row_ids:
            return []

        sql = "SELECT id FROM items WHERE n IN (SELECT value FROM json_each(?))"
        candidates = self.get_visible(self.db.column(sql, json.dumps(row_ids)))
        # A row may belong to a pattern whose rule has been reworded, so the current text is compared again.
        return [
            memory for memory in candidates if conflicts.grade_contradiction(stance, stances.parse_stance(memory.text))
        ]

    def contradicting_pairs(self) -> Iterator[ContradictingPair]:
        """Yield each pair of listed memories whose wordings seem to contradict each other, once."""
        sql = (
            "SELECT earlier.id, later.id, clear, earlier.source, later.source FROM clashes "
            "CROSS JOIN items earlier USING (n) CROSS JOIN items later ON later.n = other WHERE other > clashes.n"
        )
        rows = self.db.rows(sql)
        ids = []
        for first_id, second_id, *_ in rows:
            ids += [first_id, second_id]
        memories_by_id = {memory.id: memory for memory in self.get_listed(ids)}

        yielded_pairs = set()
        for first_id, second_id, is_clear, first_source, second_source in rows:
            first = memories_by_id.get(first_id)
            second = memories_by_id.get(second_id)
            pair = frozenset((first_id, second_id))
            if not first or not second or pair in yielded_pairs:
                continue
            if self._is_text_from_source(first, first_source) and self._is_text_from_source(second, second_source):
                yielded_pairs.add(pair)
                earlier, later = sorted((first, second), key=_recency_sort_key)
                yield ContradictingPair(earlier, later, bool(is_clear))

    def _is_text_from_source(self, memory: Memory, source_name: str) -> bool:
        """True if the memory's current text can come from this file. A rule's never comes from patterns.jsonl."""
        if source_name == PATTERNS_SOURCE:
            return not memory.is_rule
        return any(source.name == source_name for source in self.store.rules_sources)

    def can_apply_in_same_project(self, old: Memory, new: Memory) -> bool:
        """True if both memories can apply in the same project, among the projects being listed."""
        if self.store.is_in_scope(old) and self.store.is_in_scope(new):
            return True
        if not old.is_project_scoped:
            return True
        if not new.is_project_scoped:
            # Saving a global rule is not held up by a rule of a project in which the user is not working.
            return self.all_projects
        if old.is_checked_in or new.is_checked_in:
            return False
        known = known_projects.load()
        return known.current_name(old.fields["project"]) == known.current_name(new.fields["project"])


def _recency_sort_key(memory: Memory) -> tuple[bool, float]:
    """Return a key that sorts global memories before a project's, and then by when each was last said.

    A project's rule counts as the later one, so that it is the one offered as the exception.
    """
    said_at = memory.fields.get("last_seen") or memory.fields.get("promoted_at")
    return memory.is_project_scoped, clock.epoch_seconds(said_at)


def _reach_covers_matched_path(memory: Memory, path: str) -> bool:
    """True if a memory applies to a path, given that a glob in its pattern or its rule is known to match the path.

    In most cases that match is enough, which avoids loading the glob library.
    """
    globs = memory.reach.paths
    has_exclusions = memory.holes or any(glob.startswith("!") for glob in globs)
    pattern_has_same_globs = memory.stored_pattern is None or memory.stored_pattern.get("paths") == globs
    if pattern_has_same_globs and not has_exclusions:
        return True
    return bool(globs) and memory.reach.covers(path)


def _looks_like_an_id(text: str) -> bool:
    """True if a text is long enough for an id, has only hex digits and hyphens, and is no word like "facade"."""
    has_only_id_characters = not text.lower().strip("0123456789abcdef-")
    return len(text) >= _MIN_ID_LENGTH and has_only_id_characters and not text.isalpha()


def _normalise_text(text: str) -> str:
    """Return a text in lower case without backticks, extra spaces or a final full stop, unless nothing is left."""
    words = text.casefold().replace("`", "").split()
    return " ".join(words).rstrip(".") or text


def _format_as_choice(memory: Memory) -> str:
    """Return a line with a memory's short id, text and scope, for a list from which the user is to choose."""
    if memory.is_checked_in:
        scope = "checked in"
    else:
        scope = memory.project or "global"
    return f"{memory.short_id}  {plain.one_line(memory.text, 70)} ({scope})"
