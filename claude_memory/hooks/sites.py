"""The projects whose guards and notes bear on one call."""

import os

from claude_memory.core import projects
from claude_memory.core.memory import Memory
from claude_memory.guards.clues import Clues
from claude_memory.guards.watchlist import Watchlist
from claude_memory.hooks.call import Call
from claude_memory.shell import signs
from claude_memory.store.store import Store

_MOST_FOLDERS = 20


class Site:
    def __init__(self, call: Call, is_own: bool = False) -> None:
        self.call, self.watchlist = call, Watchlist(call.store)
        self.is_own = is_own  # the project that the call is made in, which also answers for global memory

    def memories(self, clues: Clues) -> list[Memory]:
        return [memory for memory in self.watchlist.memories(clues.fit) if self.is_own or memory.is_local]


def of(call: Call, command: str = "") -> list[Site]:
    """Its own project, those that the command enters, and the repositories in which any of them is nested."""
    own, cwd = call.store.checkout, call.text("cwd")
    others: dict[str, None] = {}
    starts = [own.enclosing] if own else []
    folder = cwd
    for step in signs.folders_in(command)[:_MOST_FOLDERS]:
        # A step may start from the one before it, or, after a subshell or a `git -C`, afresh.
        folder, afresh = (os.path.join(start, os.path.expanduser(step)) for start in (folder, cwd))
        starts += [projects.find(one) for one in {folder, afresh} if os.path.isdir(one)]
    for checkout in starts:
        while checkout and checkout.root not in others and not (own and checkout.root == own.root):
            others[checkout.root] = None
            checkout = checkout.enclosing
    stores = (Store(call.store.actor, root, call.store.pace) for root in others)
    return [Site(call, is_own=True), *(Site(call.seen_from(store)) for store in stores)]
