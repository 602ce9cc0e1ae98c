"""Does the work of /reflect with nobody watching, through `claude -p`, with the same pages and the same checks."""

from pathlib import Path
from typing import Any

from claude_memory.core import known_projects, places, projects
from claude_memory.core.errors import BadInput, Busy, Unusable
from claude_memory.learn import applying, pages, reflect
from claude_memory.learn.applying import Proposal
from claude_memory.store import lock
from claude_memory.store.store import Store


def reflect_with_model(store: Store, all_projects: bool, max_calls: int, timeout: float) -> reflect.Reflection:
    """Reflect without a model, then send a model up to `max_calls` pages of leads and save the lessons it finds."""
    total = reflect.reflect(store, all_projects)
    try:
        release_lock = lock.acquire(store.path("reflect.lock"), 0)
    except Busy:
        raise Busy("Another `reflect --with-claude` is running. Wait for it to end.") from None

    try:
        while total.calls < max_calls:
            page = pages.build_next_page(store, all_projects)
            if not page.number:
                break
            page_result = _learn_from_page(store, page, timeout)
            total = _add_page_result(total, page_result)
    finally:
        release_lock()
    return total


def _learn_from_page(store: Store, page: pages.Page, timeout: float) -> reflect.Reflection:
    """Ask a model for the lessons in a page of leads, and save them."""
    try:
        lessons = _ask_model_for_lessons(store, page, timeout)
        return applying.save_page_lessons(store, str(page.number), lessons, unattended=True)
    except (BadInput, Unusable) as error:
        raise Unusable(f"{error} The page is still pending.") from None


def _add_page_result(total: reflect.Reflection, page_result: reflect.Reflection) -> reflect.Reflection:
    """Return the totals of a `reflect` run after one more model call, which read one page of diary lines."""
    return total._replace(
        calls=total.calls + 1,
        awaiting=total.awaiting - len(page_result.entries),
        learned=total.learned + page_result.learned,
        effect=[*total.effect, *page_result.effect],
        skipped=total.skipped + page_result.skipped,
        remarks=[*total.remarks, *page_result.remarks],
        files=list(dict.fromkeys(total.files + page_result.files)),
    )


def _ask_model_for_lessons(store: Store, page: pages.Page, timeout: float) -> list[Any]:
    """Send a page of leads to a model, and return its list of lessons, whose items are not yet validated."""
    lessons_schema = {"type": "array", "items": Proposal.model_json_schema()}
    answer_schema = {"type": "object", "properties": {"lessons": lessons_schema}, "required": ["lessons"]}
    answer = store.client.ask_model(
        _model_instructions(),
        pages.format_page(page),
        answer_schema,
        timeout,
        _session_start_folders(store, page.project),
    )
    if not isinstance(answer, dict) or not isinstance(answer.get("lessons"), list):
        raise Unusable("Claude's answer is not a list of lessons.")
    return list(answer["lessons"])


def _session_start_folders(store: Store, project: str) -> list[str]:
    """Return the folders in which the project's sessions may have been started, the nearest first."""
    checkouts = known_projects.load().folders(project)
    if project not in store.scopes:
        return checkouts

    parents = [str(parent) for parent in Path(store.folder).resolve().parents]
    parents_in_project = [parent for parent in parents if projects.is_within(parent, store.root)]
    return [store.folder, *parents_in_project, store.project_folder, *checkouts]


def _model_instructions() -> str:
    """Return the model's instructions. They include the part of /reflect that defines a lesson, so both judge alike."""
    reflect_command = places.read_bundled_text("commands", "reflect.md")
    start = reflect_command.index("## Finding lessons")
    end = reflect_command.index("## Saving a page")
    return f"{places.read_bundled_text('templates', 'reflect-prompt.md')}\n{reflect_command[start:end]}"
