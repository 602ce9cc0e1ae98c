"""Many transcripts at once."""

import os
from collections.abc import Callable, Iterator
from glob import escape, glob
from typing import Any, TypeVar

from claude_memory.claude_code import locations, transcripts
from claude_memory.core.errors import NotFound

T = TypeVar("T")
_WORTH_PROCESSES = 24 * 1024 * 1024


def find(paths: list[str] | None = None, subagents: bool = True) -> list[str]:
    """The transcripts in these files and folders, or in all history, oldest first."""
    found = []
    for path in paths or [locations.transcripts_folder()]:
        if os.path.isdir(path):
            found += [
                os.path.join(folder, name)
                for folder, _, names in os.walk(path)
                for name in names
                if transcripts.is_transcript(name)
            ]
        elif os.path.isfile(path):
            found.append(path)
        elif paths:
            raise NotFound(f"{path} does not exist. Give a transcript or a folder of them, or no path for all history.")
    wanted = {path for path in found if os.path.isfile(path) and (subagents or not transcripts.parent_session(path))}
    return sorted(wanted, key=lambda path: (os.path.getmtime(path), path))


def of_session(session: str) -> str | None:
    name = f"{escape(os.path.basename(session))}.jsonl"
    return next(iter(glob(os.path.join(escape(locations.transcripts_folder()), "*", name))), None)


def fast_loads() -> Callable[[bytes], Any]:
    from pydantic_core import from_json

    return from_json


def each(work: Callable[[str], T], paths: list[str]) -> Iterator[T]:
    """`work` on each path, in order, and on several cores when there is enough to read."""
    workers = min(os.cpu_count() or 1, 4, len(paths))
    if workers < 2 or sum(map(os.path.getsize, paths)) < _WORTH_PROCESSES:
        yield from map(work, paths)
        return
    from concurrent.futures import ProcessPoolExecutor

    with ProcessPoolExecutor(workers) as pool:
        # In rounds, so that results never pile up ahead of the reader.
        for start in range(0, len(paths), 256):
            yield from pool.map(work, paths[start : start + 256], chunksize=4 if len(paths) > 32 else 1)
