"""What hooks remember within one session."""

from __future__ import annotations

import contextlib
import os

from claude_memory.core import files
from claude_memory.core.events import HookEvent, ToolCall
from claude_memory.light_typing import TYPE_CHECKING, Literal
from claude_memory.store.store import Store

if TYPE_CHECKING:
    from collections.abc import Sequence

    from claude_memory.core.effect import Difference

MAX_SESSIONS = 200
_PRUNED_AT_ONCE = 10
_MAX_BYTES = 4 * 1024 * 1024
# What is known of a session. Each comment says what the fact's values are. A turn's facts end with it.
Fact = Literal[
    "told",  # an agent, and the id of a pattern that it has been given
    "used",  # the id of a pattern whose use has been counted
    "news",  # for a line that the user has yet to see: what a save did, its id, and each "cause:id" of its effect
    "learned",  # the id of a pattern that a page of /reflect taught
    "prompt",  # a digest of the latest one
    "asked",  # a request of a guard's that it makes
    "agreed",  # it is a yes
    "check",  # a digest of a guard's requirement, and what is known of its run since the last edit
    "met",  # such a digest, which no edit voids
    "turn pending",  # such a digest, and that of a call that is about to edit its files
    "turn due",  # such a digest, whose files this turn has edited
    "turn paused",  # an agent, a pattern's id and a digest of the call
    "turn allowed",  # the same, with a digest of an act whose pause was overridden
    "turn later",  # context, as JSON, for a client that takes it only after a call
    "turn saved",  # the id of a pattern
    "turn delegated",  # it began with /rules or /curate, so the user has asked for changes to their rules
    "turn noted",  # Claude has been reminded to save an auto memory note
    "noted",  # the path of such a note
    "warned",  # a warning that the user has had
    "fault",  # the state of the fault log when the user was last told of it
    "briefed",  # the size of the transcript when the brief was last sent; and "early" if a first sync was late
    "narrowed",  # the id of a pattern whose guards an upgrade has confined to its paths
    "opened",  # the id of a rule whose ask or deny guard an exception has lifted since an upgrade
    "compared",  # the state of the repository when git was last asked whether the team dropped a rule
    "backlog",  # the day on which /reflect was last suggested
]


class Facts:
    """Kept in memory alone, as a replay needs them."""

    def __init__(self) -> None:
        self._lines: set[str] = set()

    def has(self, fact: Fact, value: str = "") -> bool:
        return f"{fact} {value}" in self._lines

    def values(self, fact: Fact) -> list[str]:
        return sorted(line[len(fact) + 1 :] for line in self._lines if line.startswith(f"{fact} "))

    def add(self, fact: Fact, *values: str) -> None:
        self._record([f"{fact} {value}" for value in values if not self.has(fact, value)])

    def drop(self, fact: Fact, starting_with: str = "") -> None:
        self._drop(f"{fact} {starting_with}")

    def is_first(self, fact: Fact, value: str = "") -> bool:
        """Adds it, and says whether it was new."""
        is_new = not self.has(fact, value)
        self.add(fact, value)
        return is_new

    def end_turn(self) -> None:
        self._drop("turn ")

    def _drop(self, prefix: str) -> None:
        self._record([f"-{prefix}"] if any(line.startswith(prefix) for line in self._lines) else [])

    def _record(self, lines: list[str]) -> None:
        for line in lines:
            if line.startswith("-"):
                self._lines = {kept for kept in self._lines if not kept.startswith(line[1:])}
            elif line:
                self._lines.add(line)


class Session(Facts):
    """Facts in a file, to which parallel hooks append."""

    def __init__(self, store: Store, identifier: str) -> None:
        super().__init__()
        self._folder = store.path("inbox", "sessions")
        self._path = os.path.join(self._folder, files.safe_name(identifier))
        self._settled_call = store.path("inbox", "settled-call")
        with contextlib.suppress(OSError):
            super()._record((files.read(self._path) or b"").decode(errors="replace").split("\n"))

    def _record(self, lines: list[str]) -> None:
        super()._record(lines)
        if lines:
            with contextlib.suppress(OSError):  # A read-only home must not stop delivery.
                files.append(self._path, "".join(f"{line}\n" for line in lines).encode(errors="replace"), _MAX_BYTES)
            self._unsettle()  # Any new fact may give that call's next hook something to do.

    def settle(self, call: ToolCall, sources: list[str]) -> None:
        """Names the one call whose end needs no hook, unless its folder or one of these files changes meanwhile.

        hooks/skip.sh reads this, and starts no Python for it.
        """
        self._unsettle()
        if call.id:
            with contextlib.suppress(OSError):
                files.append(self._settled_call, os.fsencode("\n".join([call.id, call.cwd, *sources, ""])), _MAX_BYTES)

    def _unsettle(self) -> None:
        with contextlib.suppress(OSError):
            os.remove(self._settled_call)

    def note_saved(self, identifier: str, outcome: str, effect: Sequence[Difference]) -> None:
        """The session need not be told what it has just said. With an outcome, the next hook shows the user a line."""
        self.add("turn saved", identifier)
        self.add("told", told("", identifier))
        if outcome:
            caused = dict.fromkeys(f"{other.cause}:{other.id}" for other in effect if other.cause)
            self.add("news", "\t".join([f"{outcome} {identifier}", *caused]))

    def prune_others(self) -> None:
        """Removes the oldest of a sample, so that no one hook pays for a long backlog."""
        with contextlib.suppress(OSError), os.scandir(self._folder) as found:
            sample = [one for one, _ in zip(found, range(MAX_SESSIONS + 1), strict=False)]
            if len(sample) > MAX_SESSIONS:
                sessions = [one for one in sample if not one.name.startswith("ends-")]
                for one in sorted(sessions, key=lambda one: one.stat().st_mtime)[:_PRUNED_AT_ONCE]:
                    os.remove(one.path)


def told(agent: str, identifier: str) -> str:
    return f"{agent} {identifier}"


class Hook:
    """One run of a hook: its event, the store, and what its session remembers."""

    def __init__(self, store: Store, event: HookEvent, session: Session | None = None) -> None:
        self.store, self.event = store, event
        self.session = session or Session(store, event.session)

    @property
    def call(self) -> ToolCall:
        """Of an event that has one."""
        assert self.event.call
        return self.event.call if self.event.call.cwd else self.event.call._replace(cwd=self.store.folder)

    def has_told(self, identifier: str) -> bool:
        return self.session.has("told", told(self.event.agent, identifier))

    def tell_again(self, identifier: str = "") -> None:
        """With no id, all that this agent was told."""
        self.session.drop("told", told(self.event.agent, identifier))

    def count(self, used: list[str], delivered: list[str], text: str, **counts: int | list[str]) -> None:
        """Leaves the counts for the next write. A use counts as an access once in a session."""
        from claude_memory.store import inbox
        from claude_memory.text import plain

        accessed = [identifier for identifier in used if not self.session.has("used", identifier)]
        self.session.add("used", *accessed)
        self.session.add("told", *(told(self.event.agent, one) for one in delivered))
        totals = {"accessed": accessed, "delivered": delivered, "tokens": plain.tokens(text), **counts}
        if totals := {key: value for key, value in totals.items() if value}:
            with contextlib.suppress(OSError):  # Bookkeeping must not cost the answer.
                inbox.post(self.store, **totals)
