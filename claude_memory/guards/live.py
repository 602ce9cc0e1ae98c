"""What hooks ask of guards. Nearly every call concerns none, and finding that out loads as little as it can."""

from claude_memory.core.events import Answer, ToolCall
from claude_memory.guards import watchlist
from claude_memory.guards.progress import Progress, digest
from claude_memory.guards.triggers import BY_CHANGE, FirstLook
from claude_memory.guards.watchlist import Watchlist
from claude_memory.store.session import Hook


class LiveCall:
    def __init__(self, hook: Hook, call: ToolCall) -> None:
        self._hook, self._look = hook, FirstLook(call)
        self._watchlists = watchlist.for_call(hook.store, call.cwd, call.command) if hook.store.is_on("guards") else []

    def check(self) -> Answer:
        """Before it runs."""
        hook, look = self._hook, self._look
        guarding = [one for one in self._watchlists if one.may_concern(look, "command", "write", "called")]
        noting = [one for one in self._watchlists if look.call.kind == "write" and one.may_concern(look, "note")]
        if guarding or noting:
            from claude_memory.guards import enforcing

            answer = enforcing.before_call(hook, look, guarding, noting)
        else:
            answer = Answer()
        if answer.decision != "deny":
            self._track(has_ended=False)
        problems = [problem for one in self._watchlists for problem in one.problems]
        if untold := [problem for problem in problems if hook.session.is_first("warned", problem)]:
            notice = f"claude-memory: {untold[0]} Guards last read from it still hold, but no newer ones."
            return answer._replace(notice=notice)
        return answer

    def note_result(self) -> None:
        """For `requires`."""
        self._track(has_ended=True)

    @property
    def result_matters(self) -> bool:
        return any(self._is_tracked(one, has_ended=True) for one in self._watchlists)

    @property
    def sources(self) -> list[str]:
        """The files that its guards come from."""
        return [source.path for one in self._watchlists for source in one.store.sources]

    def send_back(self) -> str:
        """What Claude must see to before it ends its turn, if anything."""
        if guarding := [one for one in self._watchlists if one.triggers("finish")]:
            from claude_memory.guards import enforcing

            return enforcing.before_finish(self._hook, self._look, guarding)
        return ""

    def _is_tracked(self, guards: Watchlist, has_ended: bool) -> bool:
        finishing = guards.triggers("finish")
        edits_matter = Progress(self._hook.session).has_results or (finishing if has_ended else BY_CHANGE in finishing)
        if edits_matter and self._look.may_write:
            return True
        return guards.may_concern(self._look, "called") or (has_ended and guards.may_concern(self._look, "required"))

    def _track(self, has_ended: bool) -> None:
        for guards in reversed(self._watchlists):
            if self._is_tracked(guards, has_ended):
                from claude_memory.guards import enforcing

                enforcing.track(self._hook, self._look, guards)


def note_prompt(hook: Hook) -> None:
    """Keeps which of the guards' requests the prompt makes, in case the transcript lags. It never keeps the prompt."""
    from claude_memory.guards.asking import Request, asks
    from claude_memory.text import english

    session, prompt = hook.session, hook.event.prompt
    for fact in ("prompt", "asked", "agreed"):
        session.drop(fact)
    session.add("prompt", digest(prompt))
    if english.is_yes(prompt):
        session.add("agreed", "")
    for guards in watchlist.for_call(hook.store, hook.event.cwd):
        requests = [
            *map(Request.for_words, guards.triggers("asked")),
            *map(Request.for_command, guards.triggers("banned")),
        ]
        session.add("asked", *(request.key for request in requests if asks(prompt, request)))
        if (prompt.startswith("/") or "@" in prompt) and guards.triggers("called"):
            from claude_memory.guards import enforcing

            enforcing.track_prompt(hook, guards)
