"""Where a session's work stands."""

from typing import Any, NamedTuple


class Checkpoint(NamedTuple):
    task: str
    next: str
    done: list[str]
    files: list[str]
    latest_request: str
    set_at: str  # empty if all of this is only what was captured
    finished: bool

    @property
    def is_unfinished(self) -> bool:
        return bool(self.set_at) and not self.finished

    def as_data(self) -> dict[str, Any]:
        unset = ["next"] if not self.next else []
        unset += ["set_at", "finished"] if not self.set_at else []
        return {name: value for name, value in self._asdict().items() if name not in unset}
