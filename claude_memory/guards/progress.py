"""What a session has done that guards depend on. Hooks keep it in the session's file, and a replay in memory."""

import zlib

from claude_memory.store.session import Flags

_PASSED, _HIDDEN, _CONSULTED = "passed ", "hidden ", "consulted "
# For a guard on finishing: this turn edited its files; and its command has not passed since.
_DUE, _OWED = "turn due ", "turn owed "


class Progress:
    def __init__(self, flags: Flags) -> None:
        self._flags = flags

    @property
    def has_results(self) -> bool:
        return bool(self._flags.under(_PASSED) or self._flags.under(_HIDDEN))

    def is_met(self, required: str) -> bool:
        return not self._flags.flags.isdisjoint({_PASSED + _key(required), _CONSULTED + _key(required)})

    def is_hidden(self, required: str) -> bool:
        """It ran after the last edit, but nobody saw its exit code."""
        return _HIDDEN + _key(required) in self._flags.flags

    def is_owed(self, required: str, paths: object) -> bool:
        return _OWED + _key(required) + _key(paths) in self._flags.flags

    def edited(self, due: list[tuple[str, object]]) -> None:
        """`due` holds the command and the paths of each guard on finishing that covers the edit."""
        self._flags.clear(_PASSED)
        self._flags.clear(_HIDDEN)
        self._flags.add([state + _key(required) + _key(paths) for required, paths in due for state in (_DUE, _OWED)])

    def passed(self, required: str) -> None:
        self._flags.add([_PASSED + _key(required)])
        self._flags.clear(_OWED + _key(required))

    def failed(self, required: str) -> None:
        key = _key(required)
        self._flags.clear(_PASSED + key)
        self._flags.clear(_HIDDEN + key)
        self._flags.add([_OWED + key + paths for paths in self._flags.under(_DUE + key)])

    def ran_unseen(self, required: str) -> None:
        self._flags.add([_HIDDEN + _key(required)])

    def consulted(self, required: str) -> None:
        self._flags.add([_CONSULTED + _key(required)])

    def end_turn(self) -> None:
        self._flags.clear("turn ")


def _key(value: object) -> str:
    return f"{zlib.crc32(repr(value).encode(errors='replace')):08x}"
