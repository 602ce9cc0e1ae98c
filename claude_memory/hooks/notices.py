"""The lines that the user sees: what was learned, and what needs them. Otherwise there is silence."""

import os

from claude_memory.core import clock, files, finding, known_projects
from claude_memory.core.memory import Memory
from claude_memory.diary.diary import Diary
from claude_memory.recall import ends
from claude_memory.store import fault_log, sync_folder
from claude_memory.store.index import freshness
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.entries import MAY_HOLD_LESSONS
from claude_memory.store.session import Fact, Hook, Session
from claude_memory.text import plain
from claude_memory.upkeep import upgrade

_MANY_SESSIONS, _OLD_DAYS, _FEW_SESSIONS = 10, 7, 3
_QUOTED, _LISTED = 160, 5
_CAUSES = {"replaced": ", in place of {}", "excepted": ", as an exception to {}", "resumed": ", and {} holds again"}


def news(hook: Hook) -> str:
    return _told(hook, hook.session)


def hand_on(hook: Hook) -> None:
    """Nothing is shown as a session ends, so the project's next one tells what is still untold."""
    if untold := hook.session.values("news"):
        _between_sessions(hook).add("news", *untold)
        hook.session.drop("news")


def at_start(hook: Hook) -> str:
    """One line, the most pressing."""
    if not hook.store.is_on("notices"):
        return ""
    state = _between_sessions(hook)
    return (
        _fault(hook, state)
        or "\n".join(filter(None, (_held_back(hook), _narrowed(hook), _opened(hook))))
        or _synced(hook)
        or _told(hook, state)
        or _ended(hook)
        or _dropped(hook, state)
        or _moved(hook, state)
        or _left_behind(hook, state)
        or _backlog(hook, state)
    )


def _between_sessions(hook: Hook) -> Session:
    return Session(hook.store, f"project-{hook.store.project_digest}")


def _told(hook: Hook, session: Session) -> str:
    waiting = session.values("news")
    session.drop("news")
    if not waiting or not hook.store.is_on("notices"):
        return ""
    catalog = Catalog(hook.store)
    # A rule that was saved twice, as after a doubt, gets one line.
    by_rule: dict[str, tuple[str, list[str]]] = {}
    for news in waiting:
        saved, *caused = news.split("\t")
        outcome, _, identifier = saved.partition(" ")
        by_rule.setdefault(identifier, (outcome, []))[1].extend(caused)
    lines = [_line(catalog, identifier, outcome, caused) for identifier, (outcome, caused) in by_rule.items()]
    return "\n".join(filter(None, lines))


def _line(catalog: Catalog, identifier: str, outcome: str, caused: list[str]) -> str:
    """The "Learned" line. It holds ids and no words until it is shown, so that a purge meanwhile leaves nothing."""
    memory = catalog.get(identifier)
    if not memory or not memory.is_active:
        return ""
    text = _quoted(memory.text)
    if doubt := memory.fields.get("doubt"):
        return f"Not in force yet: {text}, since {doubt}. To confirm it: /rules"
    if memory.is_set_aside:
        return f"Not in force: {text} ({plain.line(memory.why_off, _QUOTED)}). To change that: /rules"
    if outcome == "reinforced" and not caused:
        return f"Learned before, and said again: {text} {_place(catalog, memory)}.{_guards(memory)} See: /rules"
    learned = f"Learned: {text} {_place(catalog, memory)}{_effect_on_others(catalog, memory, caused)}."
    shared = " It is shared with the team." if memory.is_checked_in else ""
    return f'{learned}{_guards(memory)}{shared}{_offer(catalog, memory)} To change it: /rules, or say "forget that".'


def _effect_on_others(catalog: Catalog, saved: Memory, caused: list[str]) -> str:
    causes = {identifier: cause for cause, _, identifier in (entry.partition(":") for entry in caused)}
    others = [other for other in catalog.memories(causes) if other.id != saved.id]
    # The same words in another project, which a global rule has absorbed, are no news.
    named = [other for other in others if causes[other.id] != "replaced" or other.text != saved.text]
    return "".join(_CAUSES[causes[other.id]].format(_quoted(other.text)) for other in named[:_LISTED])


def _offer(catalog: Catalog, memory: Memory) -> str:
    others = [name for name in catalog.projects() if name not in catalog.store.scopes] if memory.is_local else []
    if others and any(one.is_in_force for one in catalog.worded(memory.text, others)):
        return " You said it in another project too. For all of them: /rules make it global."
    return ""


def _synced(hook: Hook) -> str:
    """What a sync in the background has removed."""
    state = Session(hook.store, sync_folder.NOTICES)
    untold = [] if hook.store.is_scripted(hook.event.scripted_by) else state.values("news")
    if not untold:
        return ""
    state.drop("news")
    changes = [one.split() for one in untold]
    undo = "; ".join(f"!claude-memory undo {change}" for change, _ in changes[:_LISTED])
    number = plain.count(sum(int(count) for _, count in changes), "rule or guard", "rules or guards")
    return f"claude-memory: a sync removed {number}, as on another machine. To get that back: {undo}"


def _narrowed(hook: Hook) -> str:
    state = Session(hook.store, upgrade.NOTICES)
    untold = [key for key in state.values("narrowed") if not state.has("warned", key)]
    memories = [] if hook.store.is_scripted(hook.event.scripted_by) else Catalog(hook.store).memories(untold)
    state.add("warned", *(one.id for one in memories))
    title = "claude-memory was upgraded. These rules' guards now act only in the rule's paths. To change that: /rules"
    return _with_limits(title, memories)


def _opened(hook: Hook) -> str:
    state = Session(hook.store, upgrade.NOTICES)
    untold = [] if hook.store.is_scripted(hook.event.scripted_by) else state.values("opened")
    memories = Catalog(hook.store).listed(untold)
    for memory in memories:
        state.drop("opened", memory.id)
    title = "claude-memory was upgraded. The team's exceptions now also lift the ask and deny guards of these rules:"
    return _with_limits(title, memories)


def _with_limits(title: str, memories: list[Memory]) -> str:
    lines = [f"  {_quoted(memory.text)}: {plain.line(memory.limits, _QUOTED)}" for memory in memories]
    return "\n".join([title, *lines]) if lines else ""


def _dropped(hook: Hook, state: Session) -> str:
    """Tells the author once that the team no longer has their rule, or has replaced it."""
    store = hook.store
    if not store.checkout or store.is_scripted(hook.event.scripted_by):
        return ""
    catalog = Catalog(store)
    shared = [memory for memory in catalog.special() if memory.is_missing_from_team]
    absent = [memory for memory in shared if not state.has("warned", f"dropped {memory.id} {memory.off}")]
    # It may only wait on another branch. git is asked again once something has changed.
    seen = [clock.today(), store.checkout.branch, files.fingerprint(store.checkout.rules_file)]
    if not absent or not _is_new(state, "compared", " ".join([*seen, *(memory.id for memory in absent)])):
        return ""
    from claude_memory.rules import in_git

    replaced = [memory for memory in absent if memory.off == "replaced"]
    kept = {memory.id: memory for memory in absent if memory.is_in_force}
    dropped = [kept[key] for key in in_git.dropped(store.checkout, {key: kept[key].text for key in kept})]
    state.add("warned", *(f"dropped {memory.id} {memory.off}" for memory in (*replaced, *dropped)))
    lines = [
        f"The team's rule {_quoted(memory.text)} was {plain.line(memory.why_off, _QUOTED)}." for memory in replaced
    ]
    if dropped:
        named = ", ".join(_quoted(memory.text) for memory in dropped[:_LISTED])
        more = f" and {len(dropped) - _LISTED:,} more" if dropped[_LISTED:] else ""
        lines.append(f"Dropped by the team, and still in force for you: {named}{more}. To change that: /rules")
    return "\n".join(lines)


def _left_behind(hook: Hook, state: Session) -> str:
    """A project with no remote is known by its path, so its rules stay there when its folder moves."""
    store = hook.store
    if not store.project_key or store.is_scripted(hook.event.scripted_by) or store.excludes(store.folder):
        return ""
    catalog, earlier, name = Catalog(store), store.folders_so_far, os.path.basename(store.project_folder)
    for old in catalog.projects():
        may_be_this_one = old in earlier or os.path.basename(old) == name
        if not may_be_this_one or not os.path.isabs(old) or os.path.exists(old) or old in store.scopes:
            continue
        rules = [memory for memory in catalog.of_projects([old]) if memory.is_in_force]
        if rules and state.is_first("warned", f"left {old}"):
            return (
                f"claude-memory: {plain.count(len(rules), 'rule')} stayed with {old}, which is gone. "
                f"If it moved here: {_relocating(old)}"
            )
    return ""


def _relocating(old: str) -> str:
    """What the user types after ! runs in the agent's shell, and so must carry their consent."""
    return f"!{finding.command('relocate', old, '--yes')}"


def _moved(hook: Hook, state: Session) -> str:
    catalog, here = Catalog(hook.store), hook.store.project_key or ""
    for old, left in known_projects.load().unsorted.items():
        stayed = [one for one in catalog.memories(left.get(here, [])) if one.is_active and one.project == old]
        if stayed and state.is_first("warned", f"stayed {old}"):
            fix = f"If this is the same project: {_relocating(old)}"
            return f"claude-memory: {plain.count(len(stayed), 'rule')} stayed with this folder's earlier remote. {fix}"
    moved = catalog.moved_away()
    if not moved or not state.is_first("warned", f"moved {moved[0].project}"):
        return ""
    return (
        f"claude-memory: {plain.count(len(moved), 'rule')} left with another clone, whose remote is now "
        f"{moved[0].project}. If this is the same project, point `origin` there."
    )


def _ended(hook: Hook) -> str:
    if hook.store.is_scripted(hook.event.scripted_by):
        return ""
    ended = ends.untold_ends(Catalog(hook.store), "session")[:_LISTED]
    ends.note_told(hook.store, ended, "session")
    return (
        f"Ended, and now off: {', '.join(_quoted(one.text) for one in ended)}. To change that: /rules" if ended else ""
    )


def _place(catalog: Catalog, memory: Memory) -> str:
    is_here = memory.is_checked_in or memory.project in catalog.store.scopes
    place = "every project" if not memory.is_local else "this project" if is_here else str(memory.project)
    return f"for {place} ({plain.line(memory.limits, _QUOTED)})" if memory.limits else f"for {place}"


def _guards(memory: Memory) -> str:
    from claude_memory.guards import describing

    described = (describing.describe(guard, by_example=True) for guard in memory.guards)
    return "".join(f" {plain.line(one, 2 * _QUOTED)}" for one in described)


def _held_back(hook: Hook) -> str:
    """Lists, once, what an earlier release left that is not the user's word."""
    untold = Session(hook.store, upgrade.NOTICES)
    ids = untold.values("news")
    if not ids or hook.store.is_scripted(hook.event.scripted_by):
        return ""
    held = [one for one in Catalog(hook.store).memories(ids) if one.is_active and "doubt" in one.fields]
    untold.drop("news")
    if not held:
        return ""
    lines = [f"  {one.short}  {_quoted(one.text)}: {one.fields['doubt']}" for one in held[:_LISTED]]
    more = [f"  and {len(held) - _LISTED:,} more: claude-memory list --status claim --all-projects"]
    fix = f"To put them in force: /rules, or {finding.confirming(*(one.short for one in held[:_LISTED]))}"
    title = "claude-memory was upgraded. These are not in force until you confirm them:"
    return "\n".join([title, *lines, *(more if held[_LISTED:] else ()), fix])


def _quoted(text: str) -> str:
    return f'"{plain.line(text, _QUOTED)}"'


def _fault(hook: Hook, state: Session) -> str:
    store = hook.store
    if damage := freshness.errors(store) + freshness.problems(store):
        return f"claude-memory: {plain.line(damage[0], 300)} See: !claude-memory doctor"
    log = files.fingerprint(fault_log.path_in(store.home))
    if log != "absent" and _is_new(state, "fault", log):
        return "claude-memory: a hook failed. See: !claude-memory doctor"
    return ""


def _backlog(hook: Hook, state: Session) -> str:
    diary = Diary(hook.store)
    count = diary.count(MAY_HOLD_LESSONS)
    long_ago = clock.day_of(clock.now().timestamp() - _OLD_DAYS * clock.DAY)
    is_due = count >= _MANY_SESSIONS or (
        count >= _FEW_SESSIONS and diary.count(MAY_HOLD_LESSONS._replace(before=long_ago))
    )
    if is_due and _is_new(state, "backlog", clock.today()):
        return f"claude-memory: {plain.count(count, 'session')} may hold lessons. Run /reflect to find them."
    return ""


def _is_new(state: Session, fact: Fact, value: str) -> bool:
    """True once for each value."""
    if state.values(fact) == [value]:
        return False
    state.drop(fact)
    state.add(fact, value)
    return True
