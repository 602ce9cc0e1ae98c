"""Replays a folder of transcripts through the hooks' judge, and counts the stops of each guard and each session.

usage: python benchmarks/stops.py TRANSCRIPTS GUARDS.json [--list]
GUARDS.json maps a name to a guard or a list of guards. They are replayed as those of each session's project.
A paused call is taken to be made again, since it did run. --list prints each stop as a line of JSON.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from common import scratch_home

from claude_memory import clients
from claude_memory.core import actor, projects
from claude_memory.core.memory import guards_of
from claude_memory.core.models import Guard
from claude_memory.guards import guard_editing, replay
from claude_memory.store.store import Store


def validate_guards(store: Store, written_guards_by_name: dict) -> dict[str, list[Guard]]:
    """Return the guards from GUARDS.json validated, as a list for each name. The default mode is "pause"."""
    guards_by_name = {}
    for name, written_guards in written_guards_by_name.items():
        checked_guards = guard_editing.validate_guards(store, written_guards, "pause")
        guards_by_name[name] = guards_of({"guard": checked_guards})
    return guards_by_name


def find_stopped_calls(transcript_path: str, guards_by_name: dict[str, list[Guard]]) -> list[replay.JudgedCall]:
    """Replay a transcript against the guards, as if they were its project's, and return the calls that they stop."""
    transcript = clients.current_client().transcripts.read(transcript_path, calls=True, in_bulk=True)
    folders = {act.cwd for act in transcript.acts if projects.is_within(act.cwd, transcript.cwd)}
    project_keys = tuple(projects.key_for_folder(folder) for folder in folders)
    watches = {name: replay.WatchedRule(guards, project_keys) for name, guards in guards_by_name.items()}
    return [call for call in replay.judge_transcript(watches, transcript) if call.stops]


def print_stops_as_json_lines(stops_by_session: dict[str, list[replay.JudgedCall]]) -> None:
    for session, stops in stops_by_session.items():
        for stop in stops:
            print(json.dumps({"session": session, "guard": stop.id, "call": stop.call, "at": stop.at}))


def print_stop_counts(
    stops_by_session: dict[str, list[replay.JudgedCall]], guard_names: list[str], session_count: int
) -> None:
    """Print the number of stopped calls for each guard and for each session, and the mean for a session."""
    counts_by_guard: Counter[str] = Counter()
    for stops in stops_by_session.values():
        counts_by_guard.update(stop.id for stop in stops)

    for name in guard_names:
        print(f"{counts_by_guard[name]:>6}  {name}")
    for session, stops in stops_by_session.items():
        print(f"{len(stops):>6}  session {session}")
    print(f"{counts_by_guard.total() / max(session_count, 1):.2f} stops a session, in {session_count} sessions")


def main() -> None:
    """Replay a folder of transcripts against the given guards, and print the stops or their counts."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path)
    parser.add_argument("guards", type=Path)
    parser.add_argument("--list", action="store_true")
    options = parser.parse_args()
    written_guards_by_name = json.loads(options.guards.read_text())
    transcripts_folder = str(options.transcripts.resolve())
    paths = clients.current_client().transcripts.find([transcripts_folder], subagents=False)

    with scratch_home():
        store = Store(actor.current_person(), clients.current_client())
        guards_by_name = validate_guards(store, written_guards_by_name)
        stops_by_session = {Path(path).stem: find_stopped_calls(path, guards_by_name) for path in paths}

    if options.list:
        print_stops_as_json_lines(stops_by_session)
    else:
        print_stop_counts(stops_by_session, list(guards_by_name), len(paths))


if __name__ == "__main__":
    main()
