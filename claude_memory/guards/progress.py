"""What a session has done that guards depend on: the checks that it ran, and the pauses that it met."""

import json
import zlib

from claude_memory.store.session import Facts


class Progress:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts

    @property
    def has_results(self) -> bool:
        return bool(self._facts.values("passed") or self._facts.values("hidden"))

    def is_met(self, required: str) -> bool:
        return self._facts.has("passed", _key(required)) or self._facts.has("consulted", _key(required))

    def is_hidden(self, required: str) -> bool:
        """It ran after the last edit, but nobody saw its exit code."""
        return self._facts.has("hidden", _key(required))

    def is_owed(self, required: str, paths: object) -> bool:
        return self._facts.has("turn owed", _key(required) + _key(paths))

    def edited(self, due: list[tuple[str, object]]) -> None:
        """`due` holds the command and the paths of each guard on finishing that covers the edit."""
        self._facts.drop("passed")
        self._facts.drop("hidden")
        keys = [_key(required) + _key(paths) for required, paths in due]
        self._facts.add("turn due", *keys)
        self._facts.add("turn owed", *keys)

    def passed(self, required: str) -> None:
        self._facts.add("passed", _key(required))
        self._facts.drop("turn owed", _key(required))

    def failed(self, required: str) -> None:
        key = _key(required)
        self._facts.drop("passed", key)
        self._facts.drop("hidden", key)
        self._facts.add("turn owed", *(due for due in self._facts.values("turn due") if due.startswith(key)))

    def ran_unseen(self, required: str) -> None:
        self._facts.add("hidden", _key(required))

    def consulted(self, required: str) -> None:
        self._facts.add("consulted", _key(required))


class Pauses:
    """A pause stops a call once. The same call, made next, overrides it for the rest of the session."""

    def __init__(self, facts: Facts, agent: str) -> None:
        self._facts, self._agent = facts, f"{agent} "

    def decide(self, call: object, fired: list[str]) -> tuple[list[str], list[str]]:
        """Of the ids whose pause guards match the call: those that pause it, and those that it overrides."""
        ids = [identifier for identifier in fired if not self._facts.has("quiet", identifier)]
        this_call = self._agent + _key(json.dumps(call, sort_keys=True))
        is_repeat = self._facts.has("paused", this_call)
        self.end()
        if is_repeat:
            self._facts.add("quiet", *ids)
            return [], ids
        if ids:
            self._facts.add("paused", this_call)
        return ids, []

    def end(self) -> None:
        """Another call ends a pause, so that the paused one would be stopped again."""
        self._facts.drop("paused", self._agent)


def _key(value: object) -> str:
    return f"{zlib.crc32(repr(value).encode(errors='replace')):08x}"
