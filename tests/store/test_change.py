"""The store against a simple model, over random sequences of operations."""

import copy
import os
import shutil
import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from support import block_of

from claude_memory import clients
from claude_memory.core import actor
from claude_memory.learn.remember import Lesson, remember
from claude_memory.patterns import editing, listing
from claude_memory.recall import search
from claude_memory.rules import promotion
from claude_memory.store import change
from claude_memory.store.index import database
from claude_memory.store.index.filters import MemoryFilter
from claude_memory.store.store import Store
from claude_memory.upkeep.undo import undo

TEXTS = st.sampled_from(["Sign tags", "Pin versions", "Café menus", "写测试", "Quote paths"])


def use(work):
    return database.run_with_repair(Store(actor.current_person(), clients.current_client()), work)


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        os.environ["CLAUDE_CONFIG_DIR"] = str(self.folder)
        self.model, self.past, self.ids = {}, [], {}

    def teardown(self):
        del os.environ["CLAUDE_CONFIG_DIR"]
        shutil.rmtree(self.folder)

    def expect(self, changes):
        before = copy.deepcopy(self.model)
        for text, fields in changes.items():
            self.model.setdefault(text, {"rule": False, "was_rule": False}).update(fields)
        if self.model != before:
            self.past.append(before)

    @rule(text=TEXTS, source=st.sampled_from("abcd"))
    def add(self, text, source):
        self.ids[text] = use(lambda store: remember(store, Lesson(text, source=source))).pattern.id
        self.expect({text: {"sources": self.model.get(text, {}).get("sources", set()) | {source}, "active": True}})

    @rule(text=TEXTS)
    def promote_or_demote(self, text):
        if (known := self.model.get(text)) and known["active"]:
            use(lambda store: (promotion.demote if known["rule"] else promotion.promote)(store, [self.ids[text]]))
            self.expect({text: {"rule": not known["rule"], "was_rule": True}})

    @rule(text=TEXTS)
    def forget(self, text):
        if text in self.model:
            use(lambda store: editing.forget(store, self.ids[text]))
            self.expect({text: {"rule": False, "active": False}})

    @rule()
    def sync(self):
        use(promotion.sync_rules)
        ready = [
            text
            for text, one in self.model.items()
            if one["active"] and not one["was_rule"] and len(one["sources"]) >= 3
        ]
        # It also copies counts into rules, which the model does not follow, so undo starts afresh from here.
        self.expect({text: {"rule": True, "was_rule": True} for text in ready})
        self.past.clear()

    @precondition(lambda self: self.past)
    @rule()
    def undo(self):
        use(undo)
        self.model = self.past.pop()

    @rule(text=TEXTS)
    def search(self, text):
        found = use(lambda store: search.search_patterns(store, text))
        assert [memory.text for memory in found] == [text] * self.model.get(text, {}).get("active", False)
        use(lambda store: change.record_access(store, [memory.id for memory in found]))

    @rule()
    def lose_the_cache(self):
        shutil.rmtree(self.folder / "memory/cache", ignore_errors=True)

    @invariant()
    def agrees(self):
        memories = use(lambda store: list(listing.list_patterns(store, MemoryFilter())))
        assert {
            memory.text: (memory.fields["occurrences"], memory.is_active, memory.is_rule) for memory in memories
        } == {text: (len(one["sources"]), one["active"], one["rule"]) for text, one in self.model.items()}
        path = self.folder / "CLAUDE.md"
        assert set(block_of(path) if path.exists() else ()) == {text for text, one in self.model.items() if one["rule"]}


TestMemory = Machine.TestCase
TestMemory.settings = settings(max_examples=max(20, settings().max_examples // 50), stateful_step_count=30)
