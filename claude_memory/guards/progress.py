"""What a session has done that guards depend on: the checks that it ran, and the pauses that it met."""

from __future__ import annotations

import zlib
from collections.abc import Mapping

from claude_memory.light_typing import Any, Literal
from claude_memory.store.session import Facts

# What is known of a required check. It is `seen` if only its output says that it passed, and `met` for good.
Result = Literal["passed", "seen", "running", "hidden", "failed", "met"]
_SETTING_A_CHECK_APART = ("requires", "once", "on", "paths", "content", "lacks", "new_files")


class Progress:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts

    @property
    def has_results(self) -> bool:
        return bool(self._facts.values("check"))

    def is_met(self, guard: Mapping[str, Any], is_strict: bool) -> bool:
        """A strict guard wants an exit code. But to send Claude back for a check that is running gains nothing."""
        enough: list[Result] = ["passed"] if is_strict else ["passed", "seen"]
        enough += ["running"] if "on" in guard or not is_strict else []
        return self._facts.has("met", _key(guard)) or any(self._has(guard, result) for result in enough)

    def has_run(self, guard: Mapping[str, Any]) -> bool:
        """After the last edit, though nobody saw its exit code."""
        return self._has(guard, "hidden") or self._has(guard, "seen") or self.is_running(guard)

    def is_running(self, guard: Mapping[str, Any]) -> bool:
        return self._has(guard, "running")

    def is_due(self, guard: Mapping[str, Any]) -> bool:
        return self._facts.has("turn due", _key(guard))

    def is_pending(self, guard: Mapping[str, Any], call: str) -> bool:
        return self._facts.has("turn pending", _key(guard) + digest(call))

    def note_pending(self, guard: Mapping[str, Any], call: str) -> None:
        """An edit is about to be made. A command of the same reply must not count on an earlier pass."""
        self._facts.add("turn pending", _key(guard) + digest(call))
        self._void(guard)

    def note_edit(self, guard: Mapping[str, Any]) -> None:
        self._facts.add("turn due", _key(guard))
        self._void(guard)

    def note_result(self, guard: Mapping[str, Any], result: Result) -> None:
        if result == "met" or (result == "passed" and guard.get("once")):
            self._facts.add("met", _key(guard))
        elif result == "failed":
            self._facts.drop("check", _key(guard))
        else:
            self._facts.add("check", f"{_key(guard)} {result}")

    def _has(self, guard: Mapping[str, Any], result: Result) -> bool:
        return self._facts.has("check", f"{_key(guard)} {result}")

    def _void(self, guard: Mapping[str, Any]) -> None:
        if not guard.get("once"):
            self._facts.drop("check", _key(guard))


class Pauses:
    """A pause stops a call. If that agent repeats it in the same turn, it may do those acts until the turn ends."""

    def __init__(self, facts: Facts, agent: str) -> None:
        self._facts, self._agent = facts, agent

    def decide(self, call: str, acts_by_id: dict[str, list[str]]) -> tuple[list[str], list[str]]:
        """Of the patterns whose pause guards fire on these acts: those that pause the call, and those it overrides."""
        paused, overridden = [], []
        for identifier, acts in acts_by_id.items():
            own = f"{self._agent} {identifier} "
            if all(self._facts.has("turn allowed", own + digest(act)) for act in acts):
                continue
            if self._facts.is_first("turn paused", own + digest(call)):
                paused.append(identifier)
            else:
                self._facts.add("turn allowed", *(own + digest(act) for act in acts))
                overridden.append(identifier)
        return paused, overridden


def _key(guard: Mapping[str, Any]) -> str:
    # Not the holes of its reach, so that a new mute or exception does not void a pass.
    paths = guard["reach"][0] if "on" in guard and "reach" in guard else []
    return digest(repr([*(guard.get(name) for name in _SETTING_A_CHECK_APART), *paths]))


def digest(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"
