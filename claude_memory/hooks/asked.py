"""What the user's latest prompt asks for. Only the guards' own words are kept, never the prompt."""

from claude_memory.hooks import sites
from claude_memory.hooks.call import Call
from claude_memory.index import needles

_ASKED = "asked "


def note(call: Call, prompt: str) -> None:
    call.session.clear(_ASKED)
    if wanted := [word for site in sites.of(call) for word in site.watchlist.needles(needles.ASKED)]:
        from claude_memory.text import asking

        call.session.add([f"{_ASKED}{asking.asks(prompt, words)} {words}" for words in wanted])


def was_asked(call: Call, words: str) -> bool:
    from claude_memory.claude_code import transcripts
    from claude_memory.text import asking

    if f"{_ASKED}True {words}" in call.session.flags:
        return True
    # An answer to a question, and the reason for a rejection, reach no hook. Nor does a prompt older than its guard.
    latest = transcripts.latest_words(call.text("transcript_path"))
    is_noted = f"{_ASKED}False {words}" in call.session.flags
    if not latest or (is_noted and latest.kind == "said" and not latest.question):
        return False
    return asking.asks(latest.text, words)
