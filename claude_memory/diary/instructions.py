"""Picks plainly lasting instructions out of a user's words. Precision comes first: Claude reads the rest."""

import re

from claude_memory.diary.digest import CUT
from claude_memory.store.entry import NEWLINE
from claude_memory.text import terms

_VERBS = frozenset(
    """add address alias align allow amend annotate answer append apply approve ask assert assign assume avoid await
    back base begin branch break build bump bundle bypass cache call capitalize cast catch change check choose cite
    clean clear close comment commit compare compile configure confirm connect consider consult convert copy cover
    create declare default define delete deploy describe disable discard do document double-check drop duplicate edit
    emit enable encrypt end ensure escape exclude execute explain export expose extend favor favour fetch finish fix
    follow force force-push format generate give go group guess handle hard-code hardcode hide ignore implement
    import include indent inline install introduce invent invoke keep kill label leave let limit link lint list load
    lock log look maintain make mark mention merge migrate mock modify move mutate name nest open order output
    overwrite parse pass patch pin place point prefer prefix preserve print propose provide publish pull push put
    quote raise read rebase rebuild record refactor reference reformat regenerate release rely remove rename repeat
    replace reply report request require reset respect respond restart return reuse revert review rewrite run
    sanitize save say search send separate set share ship show sign silence skip sort specify spell split squash
    stage start stash stick stop store suggest summarize summarise suppress swallow switch sync tag take target tell
    test throw touch track treat trust try turn type update upgrade upload use validate verify wait warn work wrap
    write""".split()
)
_OPENING = re.compile(
    r"(?i)(?:(?:no|nope|ok|okay|yes|also|and|but|so|again|actually|please|btw|"
    r"hey|claude|thanks|wait|one more thing|as I said|I told you)\b[\s,:!–—-]+)*"
)
_FUTURE = r"(?:from now on|going forward|from here on(?: out)?|in (?:the )?future)"
_LEADING = re.compile(rf"(?i)(?:{_FUTURE}[,:]?|(?P<note>remember(?: this)?:))\s+(?:please )?(?P<body>.+)")
# "Reject dates in the future" is a task, so at the end only the other phrases count.
_TRAILING = re.compile(
    r"(?i)(?P<body>(?:(?! so ).)+?),? (?:from now on|going forward|from here on(?: out)?)(?:,? please)?"
)
# These put everything else in the prompt in doubt: it is a specification, someone else's text, or taken back.
_NOT_LASTING = re.compile(
    r"(?i)^(?:(?:write|create|implement|design|draft) an? |(?:review|"
    r"translate|summari[sz]e|proofread|improve) th(?:is|e following)\b)"
    r"|\b(?:scratch that|never ?mind|forget that|for this \w+ only|just this once|only for (?:now|this))\b"
)
_DESCRIBES = re.compile(
    r"(?i)^never run into|, (?:what|why|how) |^(?:(?!\b(?:if|when|unless|that|which|"
    r"it|they|because|until|before|after|what|whether)\b)[^,;:—])* (?:is|are|was|were) "
)
_ADDRESS = re.compile(
    r"(?i)(?:you (?:should|must|need to)|I (?:want|need|'d like) you to|make sure (?:to|you)|let's|remember(?:,|"
    r" to)(?= always| never)) "
)
_ONE_OFF = re.compile(
    r"(?i)\b(?:for now|right now|this time|today|tonight|tomorrow|yet|for the (?:moment|rest)|temporarily|just kidding"
    r"|(?:in|for|during|on) (?:this|these|that) (?!repo|project|codebase|machine)\w+|until (?:I|we)\b)"
)
_POINTS_BACK = re.compile(
    r"(?i)^(?:\w+ |don't )?[\w-]+ (?:it|that|this|them|those|these|so)(?:$| (?:way|again|"
    r"like|first|too|here|one|with|in)\b)|\b(?:like (?:this|that)|"
    r"(?:this|that) way|the above|(?:first|second|last|other) one)\b"
)
_HERE = re.compile(r"(?i),? (?:in|for) this (?:repo|repository|project|codebase)$|,? please$")
_SHORT_PROMPT, _LONGEST = 500, 300
_CHINESE = re.compile(r"(?:从现在[开起]始?[，,]?|(?:今后|以后)[，,]|记住[:：])\s*((?:(?!吗|什么|呢).){4,})$")
_CATEGORIES = {
    "git": "git commit push branch merge rebase squash pr",
    "testing": "test pytest jest vitest mock coverage fixture",
    "code-style": "indent tabs naming comment docstring format lint semicolon quotes import",
    "ui": "css button layout accessibility tailwind",
    "automation": "ci cron pipeline",
}


def sentences(text: str) -> list[str]:
    return [
        part.strip()
        for line in text.split(NEWLINE)
        for part in re.split(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<! \.)\s+|(?<=[。！？])", line)
        if part.strip()
    ]


def lasting(words: str) -> list[tuple[str, str]]:
    """Each instruction, with the sentence that gave it."""
    if CUT in words:
        return []
    # Quoted text is someone else's, and so is what follows a line that introduces it.
    own = re.sub(r"\"[^\"]*[.!↵][^\"]*\"|“[^”]*[.!↵][^”]*”", "", words)
    own = re.split(rf"(?i)(?<!remember)(?<!now on):{NEWLINE}|\b(?:says?|said|wrote|reads)(?<!I said):", own)[0]
    if listed := re.search(rf"(?i)(remember|from now on):{NEWLINE}(?:[-*] )?", own):
        lead = f"{listed[1]}: "
        own = own[: listed.start()] + lead + re.sub(rf"{NEWLINE}[-*] ", NEWLINE + lead, own[listed.end() :])
    stands_alone = len(words) <= _SHORT_PROMPT and not _NOT_LASTING.search(words)
    found = ((_instruction(sentence, stands_alone), sentence) for sentence in sentences(own))
    return [
        (
            text[0].upper() + text[1:] if text.split()[0] in (*_VERBS, "always", "never", "don't", "we") else text,
            sentence,
        )
        for text, sentence in found
        if text
    ]


def _instruction(sentence: str, stands_alone: bool) -> str | None:
    if (
        sentence.endswith(("?", "？", ":"))
        or len(sentence) > _LONGEST
        or _ONE_OFF.search(sentence)
        or "[code]" in sentence
    ):
        return None
    if chinese := _CHINESE.match(sentence):
        return chinese[1].rstrip("。！")
    text = _without(_OPENING, re.sub(r"(?<=\S)[.!]+$", "", sentence.replace("’", "'")))
    marked = _LEADING.fullmatch(text) or _TRAILING.fullmatch(text)
    body = _HERE.sub("", _without(_ADDRESS, marked["body"] if marked else text))
    body = re.sub(r"(?i)^(?:don't|do not) ever ", "never ", body)
    words = body.lower().replace(",", "").split()
    if len(words) < 2 or _POINTS_BACK.search(body):
        return None
    if marked and marked.groupdict().get("note"):
        return body
    if marked:
        rest = re.sub(
            r"^(?:(?:when|whenever|if|before|after) [^,]+, )?(?:we )?(?:always "
            r"|never |only |don't |do not |no more (?=\w))?(?:ever )?",
            "",
            body.lower(),
        ).split()
        return body if rest and (rest[0] in _VERBS or rest[0] == "be" or words[0] == "no") else None
    if _DESCRIBES.search(body):
        return None
    second_clause = re.match(r"(?i)(?:don't|do not) [^,;]+[,;] (always .+)", body)
    words = [word for word in (second_clause[1].lower().split() if second_clause else words) if word != "ever"]
    return body if stands_alone and len(words) > 2 and words[0] in ("always", "never") and words[1] in _VERBS else None


def _without(prefix: re.Pattern[str], text: str) -> str:
    found = prefix.match(text)
    return text[found.end() :] if found else text


def category(text: str) -> str:
    own = set(terms.of_query(text))
    return next((name for name, words in _CATEGORIES.items() if own & set(terms.of_query(words))), "preferences")
