"""Replays a folder of transcripts through the hooks' judge, and counts the stops of each guard and each session.

usage: python benchmarks/stops.py TRANSCRIPTS GUARDS.json [--list]
GUARDS.json maps a name to a guard or a list of guards. They are replayed as those of each session's project.
A paused call is taken to be made again, since it did run. --list prints each stop as a line of JSON.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from common import scratch

from claude_memory import clients
from claude_memory.core import actor, projects
from claude_memory.core.memory import guards_of
from claude_memory.guards import guarding, replay
from claude_memory.store.store import Store


def stops(path, guards):
    transcript = clients.current().transcripts.read(path, calls=True, in_bulk=True)
    folders = {act.cwd for act in transcript.acts if projects.is_within(act.cwd, transcript.cwd)}
    own = tuple(projects.key_for(folder) for folder in folders)
    watched = {name: replay.Watch(guards[name], own) for name in guards}
    return [call for call in replay.judged(watched, transcript) if call.stops]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path)
    parser.add_argument("guards", type=Path)
    parser.add_argument("--list", action="store_true")
    options = parser.parse_args()
    given = json.loads(options.guards.read_text())
    paths = clients.current().transcripts.find([str(options.transcripts.resolve())], subagents=False)
    with scratch():
        store = Store(actor.person(), clients.current())
        guards = {
            name: guards_of({"guard": guarding.checked_guards(store, one, "pause")}) for name, one in given.items()
        }
        by_session = {Path(path).stem: stops(path, guards) for path in paths}
    if options.list:
        for session, calls in by_session.items():
            for call in calls:
                print(json.dumps({"session": session, "guard": call.id, "call": call.call, "at": call.at}))
        return
    by_guard = Counter(call.id for calls in by_session.values() for call in calls)
    for name in guards:
        print(f"{by_guard[name]:>6}  {name}")
    for session, calls in by_session.items():
        print(f"{len(calls):>6}  session {session}")
    print(f"{by_guard.total() / max(len(paths), 1):.2f} stops a session, in {len(paths)} sessions")


if __name__ == "__main__":
    main()
