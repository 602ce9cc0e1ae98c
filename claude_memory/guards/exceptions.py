"""A pattern for a folder wins there over a wider one, whose pauses and reminders then stand aside."""

from __future__ import annotations

from claude_memory.core import reach
from claude_memory.core.memory import FIRM_MODES, Memory, guards_of, is_narrower
from claude_memory.core.reach import Reach
from claude_memory.guards.asking import Request, asks
from claude_memory.guards.triggers import banned_commands
from claude_memory.light_typing import TYPE_CHECKING
from claude_memory.text import globs

if TYPE_CHECKING:
    from claude_memory.core.models import Guard
    from claude_memory.store.index.catalog import Catalog
    from claude_memory.store.store import Store


def among(others: list[Memory], wide: Memory) -> list[Memory]:
    """Those of the others that are exceptions to it. Only the user lifts an ask or a deny, with `mute`."""
    in_force = [one for one in others if one.is_in_force and one.id != wide.id and not wide.firm_guards]
    return [one for one in in_force if _is_for_a_part(one, wide) and _differs(one, wide)]


def _is_for_a_part(one: Memory, wide: Memory) -> bool:
    """Paths may cross, as `legacy/` and `src/**/*.ts` do. Then only one that was saved as the exception wins."""
    compared = reach.leaves_some if one.fields.get("exception_to") == wide.id else reach.is_narrower
    return compared(one.fields.get("paths", []), wide.fields.get("paths", []))


def made_by(catalog: Catalog, narrow: Memory) -> list[Memory]:
    """The wider ones here that give way to it, for its place or its time."""
    from claude_memory.guards.watchlist import Watchlist
    from claude_memory.recall import delivery

    named = catalog.memories([narrow.fields.get("exception_to", "")])
    rivals = {one.id: one for one in (*named, *catalog.opposing(narrow.text, narrow.id)) if one.is_in_force}
    if "paths" in narrow.fields:
        rivals |= {one.id: one for one in Watchlist(catalog.store).memories() if catalog.store.may_show(one)}
    winners = delivery.winners(catalog, list(rivals.values()))
    beaten = [
        key
        for key, winner in winners.items()
        if winner.id == narrow.id and is_narrower(narrow.fields, rivals[key].fields)
    ]
    return [one for one in rivals.values() if one.id in beaten or among([narrow], one)]


def held_up_by(store: Store, narrow: Memory) -> list[Memory]:
    """The wider ones that it would be an exception to, but for their ask or deny guards."""
    from claude_memory.guards.watchlist import Watchlist

    may_be_one = narrow.is_in_force and narrow.fields.keys() & {"paths", "exception_to"}
    firm = [one for one in Watchlist(store).memories() if one.firm_guards and store.may_show(one)] if may_be_one else []
    return [one for one in firm if is_narrower(narrow.fields, one.fields) and _differs(narrow, one)]


def leaving_out(exceptions: list[Memory], guard: Guard) -> Guard:
    own, reaches = Reach.of_guard(guard), [one.reach for one in exceptions]
    gaps = [[*one.paths, *(f"!{glob}" for muted in one.gaps for glob in globs.including(muted))] for one in reaches]
    unmuted = [(one, glob[1:]) for one in reaches for muted in one.gaps for glob in globs.excluding(muted)]
    gaps += [[glob] for one, glob in unmuted if one.covers(f"{glob.strip('/')}/-")]
    return guard if guard["mode"] in FIRM_MODES else own._replace(gaps=own.gaps + gaps).onto(guard)


def _differs(narrow: Memory, wide: Memory) -> bool:
    """It says that it does, it calls for a command that the other bans, or it plainly says the opposite."""
    from claude_memory.text import conflicts

    if narrow.fields.get("exception_to") == wide.id or _calls_for(narrow, _banned(wide)):
        return True
    programs = [[command.split()[0] for command in _banned(one)] for one in (narrow, wide)]
    if _calls_for(wide, programs[0]) and _calls_for(narrow, programs[1]):
        return True
    return conflicts.opposed(conflicts.stance(narrow.text), conflicts.stance(wide.text))


def _banned(memory: Memory) -> list[str]:
    return [command for guard in guards_of(memory.fields) for command in banned_commands(guard | {"mode": "pause"})]


def _calls_for(memory: Memory, commands: list[str]) -> bool:
    allowed = [command for command in commands if command not in _banned(memory)]
    # With `then`, "run npm audit" calls for no other use of npm.
    return any(asks(memory.text, Request.for_command(command, then=["-"])) for command in allowed)
