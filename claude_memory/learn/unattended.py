"""Does /reflect's work through `claude -p`. Every lesson passes the checks that a typed one does."""

from typing import Any, Required

from typing_extensions import TypedDict

from claude_memory import bundled_files
from claude_memory.claude_code import headless
from claude_memory.errors import BadInput, Busy, NotFound, Unusable
from claude_memory.learn import reflect
from claude_memory.learn.remember import Lesson, remember
from claude_memory.models import Invalid, adapter, validated
from claude_memory.store import lock
from claude_memory.store.catalog import IS_RULE
from claude_memory.store.home import Store


class _Proposal(TypedDict, total=False):
    text: Required[str]
    source: Required[str]
    quote: str
    cues: list[str]
    same_as: str
    supersedes: str


class _Answer(TypedDict):
    lessons: list[_Proposal]


def run(store: Store, all_projects: bool, max_calls: int, timeout: float) -> dict[str, Any]:
    result = reflect.reflect(store, all_projects) | {"calls": 0}
    try:
        release = lock.acquire(store.path("reflect.lock"), 0)
    except Busy:
        raise Busy("Another `reflect --with-claude` is running. Wait for it to end.") from None
    try:
        while result["calls"] < max_calls and (waiting := reflect.for_claude(store, all_projects)["entries"]):
            result["calls"] += 1
            sources = [entry["source"] for entry in waiting]
            for proposal in _ask(waiting, timeout):
                _apply(store, proposal, sources, result)
            finished = reflect.finish(store, sources)
            result["awaiting"] -= len(finished["entries"])
            result["files"] = list(dict.fromkeys(result["files"] + finished["files"]))
    finally:
        release()
    return result


def _ask(waiting: list[dict[str, Any]], timeout: float) -> list[_Proposal]:
    try:
        answer = headless.ask(
            bundled_files.text("templates", "reflect-prompt.md"),
            {"entries": waiting},
            adapter(_Answer).json_schema(),
            timeout,
        )
        return validated(_Answer, answer)["lessons"]
    except (Invalid, Unusable) as error:
        cause = error if isinstance(error, Unusable) else f"Claude's answer does not fit the schema ({error})."
        raise Unusable(f"{cause} The entries are still pending.") from None


def _apply(store: Store, proposal: _Proposal, sources: list[str], result: dict[str, Any]) -> None:
    if proposal["source"] not in sources:
        result["skipped"].append("A lesson cites an entry that Claude was not shown.")
        return
    replaced = proposal.get("supersedes") or None
    if replaced and store.cache.one(f"SELECT 1 FROM items WHERE {IS_RULE} AND instr(id, ?) = 1", replaced.strip()):
        # Nobody is watching, so a rule stays until the user replaces it.
        result["skipped"].append(
            f"Claude would replace rule {replaced}. If you agree, run `claude-memory supersede {replaced} NEW`."
        )
        replaced = None
    lesson = Lesson(
        proposal["text"],
        {"cues": proposal["cues"]} if proposal.get("cues") else {},
        source=proposal["source"],
        quote=proposal.get("quote") or None,
        claim=not proposal.get("quote"),
        same_as=proposal.get("same_as") or None,
        supersedes=replaced,
    )
    try:
        saved = remember(store, lesson)
    except (BadInput, NotFound) as error:
        result["skipped"].append(f"{proposal['source']}: {error}")
        return
    if saved["outcome"] != "unchanged":
        fields = {key: saved["pattern"].get(key) for key in ("id", "pattern", "occurrences", "status")}
        result["learned"].append(
            {
                "outcome": saved["outcome"],
                **fields,
                "source": proposal["source"],
                "conflicts": [view["id"] for view in saved["conflicts"]],
            }
        )
