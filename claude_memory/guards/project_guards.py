"""Loads the guards that hold in one project, and finds the projects whose guards apply to one tool call."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable

from claude_memory.core import projects
from claude_memory.guards.cache import GuardCache
from claude_memory.guards.shell import skim
from claude_memory.guards.triggers import TriggerKind, TriggerMatcher
from claude_memory.light_typing import TYPE_CHECKING
from claude_memory.store.store import Store

if TYPE_CHECKING:
    from claude_memory.core.memory import Memory
    from claude_memory.core.projects import Checkout
    from claude_memory.store.index.catalog import Catalog

_MAX_FOLDER_CHANGES = 20


class ProjectGuards:
    """The guards that hold in one project, read from the guard cache of each of the store's source files."""

    def __init__(self, store: Store, *, is_call_project: bool = True) -> None:
        self.store = store
        # False for a project that a command only enters, or that encloses another. Global guards don't act for those.
        self.is_call_project = is_call_project
        self._caches = [GuardCache(store, source) for source in store.sources]

    @property
    def problems(self) -> list[str]:
        """A message for each file of the project's guards that is damaged or can't be read."""
        return [cache.problem for cache in self._caches if cache.problem]

    def trigger_texts(self, kind: TriggerKind) -> list[str]:
        """Return the text of every trigger of this kind that the project's guards and notes have."""
        texts = []
        for cache in self._caches:
            for scope in self.store.scopes:
                texts += cache.trigger_texts(scope, kind)
        return texts

    def has_matching_trigger(self, matcher: TriggerMatcher, *kinds: TriggerKind) -> bool:
        """True if the matcher's tool call matches any of the project's triggers of these kinds."""
        for kind in kinds:
            if any(matcher.matches(kind, text) for text in self.trigger_texts(kind)):
                return True
        return False

    def guarded_rules(
        self, trigger_filter: Callable[[TriggerKind, str], bool] = lambda kind, text: True
    ) -> list[Memory]:
        """Return the rules that have a guard in force here, and a trigger that passes the filter.

        The rules hold only the fields that a guard needs.
        """
        from claude_memory.core import clock, holding

        triggered_ids: dict[str, None] = {}  # an ordered set
        for cache in reversed(self._caches):
            cache.preload_globs()
            for rule_id, triggers in cache.body["triggers"].items():
                if any(trigger_filter(kind, text) for kind, text in triggers):
                    triggered_ids[rule_id] = None

        # Whether a rule is in force also depends on the rules that replace it or make exceptions to it.
        needed_ids = self._with_linked_ids(triggered_ids)
        patterns_cache, *rules_caches = self._caches
        rules_by_file = [
            (self.store.rule_location_of(cache.source.name), cache.rules_by_id(needed_ids)) for cache in rules_caches
        ]
        records = holding.StoredRecords(patterns_cache.body["records"], rules_by_file).filter_by_ids(needed_ids)
        memory_by_id = holding.evaluate_rules(records, self.store.place, clock.local_today())

        memories = [memory_by_id[rule_id] for rule_id in triggered_ids if rule_id in memory_by_id]
        return [memory for memory in memories if memory.active_guards]

    def _with_linked_ids(self, rule_ids: Iterable[str]) -> list[str]:
        """Return the ids, followed transitively by those of the rules that link to them or that they supersede."""
        all_ids = dict.fromkeys(rule_ids)  # an ordered set
        unvisited_ids = list(all_ids)
        while unvisited_ids:
            rule_id = unvisited_ids.pop()
            for cache in self._caches:
                for related_id in cache.linked_ids(rule_id):
                    if related_id not in all_ids:
                        all_ids[related_id] = None
                        unvisited_ids.append(related_id)
        return list(all_ids)


def load_guards_for_call(store: Store, cwd: str, command: str = "") -> list[ProjectGuards]:
    """Return the guards of the store's project, of the projects that the command enters, and of any enclosing them."""
    current_checkout = store.checkout
    checkouts: list[Checkout | None] = []
    if current_checkout:
        checkouts.append(current_checkout.enclosing_checkout)
    checkouts += _checkouts_entered_by(command, cwd)
    other_roots = _roots_with_enclosing(checkouts, current_checkout)

    return [
        ProjectGuards(store),
        *(ProjectGuards(store.for_folder(root), is_call_project=False) for root in other_roots),
    ]


def _checkouts_entered_by(command: str, cwd: str) -> list[Checkout]:
    """Return the git checkouts that a command line may change into, as with `cd` or `git -C`."""
    checkouts = []
    chained_folder = cwd
    for target in skim.find_cd_targets(command)[:_MAX_FOLDER_CHANGES]:
        # A change may start from the one before it, or, after a subshell or a `git -C`, from the working folder again.
        expanded_target = os.path.expanduser(target)
        chained_folder = os.path.join(chained_folder, expanded_target)
        for folder in {chained_folder, os.path.join(cwd, expanded_target)}:
            if not os.path.isdir(folder):
                continue
            checkout = projects.find_checkout(folder)
            if checkout:
                checkouts.append(checkout)
    return checkouts


def _roots_with_enclosing(checkouts: list[Checkout | None], current_checkout: Checkout | None) -> list[str]:
    """Return the root folders of these checkouts and of all that enclose them, without the current checkout's."""
    roots: list[str] = []
    for innermost in checkouts:
        checkout = innermost
        while checkout and checkout.root not in roots:
            if current_checkout and checkout.root == current_checkout.root:
                break
            # A worktree may lie inside its main checkout, whose guards are the same ones over again.
            if not (current_checkout and _is_nested_worktree(current_checkout, checkout)):
                roots.append(checkout.root)
            checkout = checkout.enclosing_checkout
    return roots


def _is_nested_worktree(inner: Checkout, outer: Checkout) -> bool:
    """True if both are checkouts of the same repository, and the inner one lies inside the outer one's folder."""
    return inner.main_root == outer.main_root and projects.is_within(inner.root, outer.root)


def guarded_memories(catalog: Catalog) -> list[Memory]:
    """Return the memories that have a guard in force here, with all their fields, which the guard cache lacks."""
    with catalog.store:
        guarded_ids = [memory.id for memory in ProjectGuards(catalog.store).guarded_rules()]
        return catalog.get_many(guarded_ids)
