"""Does /reflect's work through `claude -p`, with the same pages and the same checks."""

from pathlib import Path
from typing import Any

from claude_memory.core import bundled_files, known_projects, projects
from claude_memory.core.errors import BadInput, Busy, Unusable
from claude_memory.learn import applying, pages, reflect
from claude_memory.learn.applying import Proposal
from claude_memory.store import lock
from claude_memory.store.store import Store


def run(store: Store, all_projects: bool, max_calls: int, timeout: float) -> reflect.Reflection:
    result = reflect.reflect(store, all_projects)
    try:
        release = lock.acquire(store.path("reflect.lock"), 0)
    except Busy:
        raise Busy("Another `reflect --with-claude` is running. Wait for it to end.") from None
    try:
        while result.calls < max_calls and (page := pages.following(store, all_projects)).number:
            try:
                applied = applying.apply(store, str(page.number), _ask(store, page, timeout), unattended=True)
            except (BadInput, Unusable) as error:
                raise Unusable(f"{error} The page is still pending.") from None
            result = result._replace(
                calls=result.calls + 1,
                awaiting=result.awaiting - len(applied.entries),
                learned=result.learned + applied.learned,
                effect=[*result.effect, *applied.effect],
                skipped=result.skipped + applied.skipped,
                files=list(dict.fromkeys(result.files + applied.files)),
            )
    finally:
        release()
    return result


def _ask(store: Store, page: pages.Page, timeout: float) -> list[Any]:
    lessons = {"type": "array", "items": Proposal.model_json_schema()}
    schema = {"type": "object", "properties": {"lessons": lessons}, "required": ["lessons"]}
    answer = store.client.ask_model(
        _instructions(), pages.as_text(page), schema, timeout, _folders(store, page.project)
    )
    if not isinstance(answer, dict) or not isinstance(answer.get("lessons"), list):
        raise Unusable("Claude's answer is not a list of lessons.")
    return list(answer["lessons"])


def _folders(store: Store, project: str) -> list[str]:
    """Where the page's sessions may have been started, the nearest first."""
    if project not in store.scopes:
        return known_projects.load().folders(project)
    above = (str(one) for one in Path(store.folder).resolve().parents if projects.is_within(str(one), store.root))
    return [store.folder, *above, store.project_folder, *known_projects.load().folders(project)]


def _instructions() -> str:
    """The part of /reflect that says what a lesson is, so that both routes judge alike."""
    command = bundled_files.text("commands", "reflect.md")
    judging = command[command.index("## Finding lessons") : command.index("## Saving a page")]
    return f"{bundled_files.text('templates', 'reflect-prompt.md')}\n{judging}"
