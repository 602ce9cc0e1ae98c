"""Picks plainly lasting instructions out of a user's words.

What is found here takes effect unreviewed, so any doubt means nothing is taken: Claude reads the rest.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from claude_memory.diary.digest import CUT
from claude_memory.learn.checks import guard_for
from claude_memory.store.entry import NEWLINE, sentences
from claude_memory.text import signs, terms


class Instruction(NamedTuple):
    text: str
    sentence: str  # verbatim, to be its quote
    everywhere: bool


def _one_of(*choices: str) -> str:
    """An expression for any of these, as whole words."""
    return rf"(?<!\w)(?:{'|'.join(choices)})(?!\w)"


def _signs(*expressions: str) -> re.Pattern[str]:
    return re.compile("|".join(expressions), re.IGNORECASE)


_LONGEST_BARE_PROMPT = 500  # for "always" and "never", which specifications are full of
_LONGEST_SENTENCE = 300

# Only someone at work is told to do these.
_WORK_VERBS = frozenset(
    """amend annotate apologise apologize bump cite commit consult deploy document double-check explain favor favour
    force-push guess hard-code hardcode indent invent lint mock propose rebase refactor reformat speak squash stash
    summarise summarize""".split()
)
# These may as well say what the program should do: "Always sort by date".
_OTHER_VERBS = frozenset(
    """add address align allow answer append ask assert assume avoid await be branch build bypass call capitalize cast
    catch change check clean comment compile confirm convert copy cover create declare define delete describe disable
    do drop edit enable end ensure execute export fetch finish fix follow force format generate give handle ignore
    import include inline install introduce keep kill leave let limit list log look maintain make mark mention merge
    modify move mutate name nest open overwrite pass pin place prefer prefix preserve print provide publish pull push
    put quote raise read rebuild release rely remove rename reply respond restart return reuse revert review rewrite
    run save say search send set share show sign silence skip sort spell split stage start stick stop store suggest
    suppress swallow tag talk tell test throw touch treat try type update upgrade use validate verify wait warn work
    wrap write""".split()
)
# One of these shows that such a verb is about the work.
_WORK_WORDS = frozenset(
    """annotation answer asking assertion branch brief bun cargo changelog ci code codebase command comment commit
    committing concise convention dependencies dependency diff docker docs docstring documentation emoji english enum
    eslint formatter function git helper hint i imports indentation lint linter lockfile main master me migration
    module mypy naming npm origin package permission pip pnpm pr prettier pushing pytest readme refactor repo review
    ruff schema script secret semicolon shell spelling sudo terse test todo tsc typecheck uv variable venv virtualenv
    yarn""".split()
)
_PRODUCT = _signs(
    _one_of("users?", "customers?", "players?", "visitors?", "guests?", "admins?", "callers?", "enem(?:y|ies)"),
    _one_of("buttons?", "modals?", "dialogs?", "popups?", "sidebar", "dropdown", "checkbox", "toggle", "tooltips?"),
    _one_of(r"click\w*", r"hover\w*", "on (?:startup|load|launch|submit|exit|error|failure|timeout)"),
    _one_of("the (?:app|bot|page|screen|form|endpoint|function|script|program|game|model|agent|llm|request|response)"),
)

_OPENERS = _one_of(
    *"no nope ok okay yes also and but so again actually please btw hey claude thanks wait".split(),
    *("one more thing", "as I said", "I told you"),
)
_OPENING = _signs(rf"^(?:{_OPENERS}[\s,:!–—-]+)+")
_ADDRESS = _signs(
    r"^(?:you (?:should|must|need to)|I(?: want| need|'d like) you to|make sure (?:to|you)|let's|please) ",
    r"^remember(?:,| to) (?=always |never )",
)
_CLOSING = _signs(r"(?<=\S)[.!]+$")
_PLEASE = _signs(r",? (?:please|thanks)$")
_FROM_NOW_ON = _one_of("from now on", "going forward", "from here on(?: out)?")
# "Reject dates in the future" is a task, so that phrase counts only at the start.
_FUTURE = _signs(rf"^(?:{_FROM_NOW_ON}|in (?:the )?future)[,:]? ", rf",? {_FROM_NOW_ON}$")
_NOTE = _signs(r"^remember(?: this)?: (?:please )?")
_LIST_HEADING = _signs(rf"(?:remember|{_FROM_NOW_ON}):")
_BULLET = re.compile(r"(?:[-*•]|\d+[.)]) ")
_CHINESE = re.compile(r"(?:从现在[开起]始?[，,]?|(?:今后|以后)[，,]|记住[:：])\s*(?P<body>.{4,}?)[。！]?")

_PROJECT = "(?:repo|repository|repositories|project|codebase)s?"
# Followed by anything else, the place is narrowed: "in every repo that has a lockfile".
_PLACE_ENDS = r"(?:[,:] | (?=always |never |use |don't |instead |from now )|$)"
_HERE = _signs(rf"(?:^|,? )(?:in|for) this {_PROJECT}{_PLACE_ENDS}")
_EVERYWHERE = _signs(
    rf"(?:^|,? )(?<!not )(?:in|for|across) (?:all|every|any)(?: of)?(?: my| our)? {_PROJECT}{_PLACE_ENDS}"
)

_CODE = re.compile(r"`[^`]*`")
_WHEN = _signs(r"^(?:when|whenever|before|after|if) [^,]+, ")
_ORDER = re.compile(r"(?:we )?(?:(?P<adverb>always|never) |only |don't |do not )?(?:ever )?(?P<verb>\S+) (?P<rest>.+)")
_CONTRAST = _signs(r"^(?:don't|do not) [^,;]+[,;] (?=always )")
_NO_MORE = _signs(r"^no (?:more \w+|\w+s\b)")
_A_NAME = re.compile(
    r"(?!(?:the|an?|my|our|its|their)\b)[a-z]\S*(?: \S+)?(?:$|,? (?:instead of|rather than|not|over) )"
)

_ONE_OFF = _signs(
    _one_of("for now", "right now", "today", "tonight", "tomorrow", "yet", "temporarily", "until", "till", "currently"),
    _one_of("for the (?:moment|rest|time being|demo|next)", "this (?:time|once|week)", "at the moment"),
    _one_of(r"(?:in|for|during) (?:this|the current) (?:task|session|chat|conversation|pr|ticket|one|change|refactor)"),
    _one_of(r"for this \w+ only", "(?:only|just) for (?:now|this(?! repo| project))", r"while (?:I|we)"),
)
_QUESTION = _signs(
    r"[?？]|吗|什么|呢",
    r"[,;–—-] (?:what|why|how|right|correct|is that|should (?:I|we))\b",
    r" or (?:not|what)$|^always use \S+ or ",
)
_POINTS_ELSEWHERE = _signs(
    _one_of("this(?! (?:repo|project|codebase|machine))", "these", "those", "here", "above", "below", "the same"),
    _one_of("(?:first|second|third|last|other|new|old) (?:one|option|approach|way)", r"option \w", "the following"),
    _one_of("(?:like|with|in|on|to|for|of|about) that", "that way", "that$"),
    r"^(?:always |never |don't |do not )?(?!(?:check|ensure|verify|confirm) that)\S+ (?:it|that|them|so)\b",
    r"^(?:it|that|they|he|she)\b|\[(?:code|image|pasted)",
)
_ABOUT_THE_SPEAKER = _signs(
    r"(?<!unless )(?<!when )(?<!if )(?<!before )(?<!after )(?<!what )\bI\b",
    _one_of("myself", "personally", "lol", "haha", "you (?:said|say|did|were|just|broke)", "we(?:'re| are| were)"),
    r"^you(?:'re| are)\b|\bdidn't\b",
)
_IDIOM = _signs(_one_of("runs? (?:out|into|across|slow|low)", "end up", "say never", "give up", "before$", "anyway$"))
_CLAUSE_BREAK = _signs(r"[,;:–—(]| - ", _one_of(*"if when unless that which because before after what sure".split()))
_FINITE_VERB = _signs(
    _one_of(*"is are was were has had does did seems means fails failed breaks broke works says gives should".split()),
    _one_of("(?:is|are|was|does|did|wo|ca)n't"),
)

# What follows one of these is someone else's text.
_INTRODUCES_TEXT = _signs(
    r":$", _one_of("says?", "(?<!I )said", "wrote", "writes", "reads", "told me", "claims?", "suggests")
)
_PASTED_LINE = re.compile(r"[>#$|]|//|/\*|<\w|\[(?:code|Pasted)|---")
_TEXT = _one_of(
    *"lines? sentences? text wording phrases? paragraphs? bullets? rules? prompts? headings? slogans?".split(),
    *("following", "guide(?:lines)?", "readme", "instructions?", r"\w+\.(?:md|txt)"),
)
_EDIT = _one_of(*"add append change delete drop edit fix insert put remove replace update write".split())
# Wherever one of these stands in a prompt, the rest may be the text that it is about.
_HANDLES_TEXT = _signs(
    rf"{_EDIT}.*{_TEXT}",
    _one_of(*"translate proofread rephrase reword paraphrase typos? grammar pretend role-?play".split()),
    _one_of(r"(?:review|summari[sz]e|improve|explain|rewrite|shorten|delete|remove) (?:this|these|that|the above)"),
    _one_of("you are an?", "act as", "do you (?:think|agree)", "thoughts", "(?:this|that) mean", "is (?:this|that)"),
    _one_of("(?:this|that|it)(?:'s| is| was) (?:from|what)"),
)
_BUILD = _one_of(
    *"add build change code create design draft fix generate implement make need refactor update want write".split()
)
_SPECIFIES = _signs(rf"^(?:(?:now|then|can you|could you|I|we|help me) )?{_BUILD}", _one_of("should", "must", "spec"))

_JUST_SAID = "(?:that|it|this|what I (?:just )?(?:said|wrote|asked)|(?:my|the|that) (?:last|previous) \\w+)"
_WITHDRAWAL = _one_of(
    rf"(?:scratch|strike|forget|ignore|disregard|cancel) {_JUST_SAID}",
    *("never ?mind(?: that)?", "nvm", "I take (?:that|it) back", "(?:just )?kidding", "jk"),
    *("I(?:'ve| have)? changed my mind", "wrong (?:window|chat|session|project)"),
)
_TAKES_BACK = _signs(
    rf"^(?:(?:{_OPENERS}|oh|oops|sorry|hmm+|just)[\s,.:!–—-]+)*{_WITHDRAWAL} ?(?:please)?(?:[,.;!–—-]|$)"
)
# Looser than a withdrawal: dropping an instruction costs less than keeping one that was amended.
_SECOND_THOUGHTS = _signs(
    _WITHDRAWAL,
    _one_of("on second thoughts?", "I meant?", "or (?:maybe|rather)", "not really", "maybe", "actually,? (?:no|don't)"),
    r"^(?:actually|wait|no,? wait|oops|hmm+|well|nah|except|unless|but|only|or|at least|no|nope|sorry)\b",
    r"[,–—-] (?:no|wait|sorry|actually|oops)(?:,| wait| no\b|$)",
)

_CATEGORIES = {
    "git": "git commit push branch merge rebase squash pr",
    "testing": "test pytest jest vitest mock coverage fixture",
    "code-style": "indent tabs naming comment docstring format lint semicolon quotes import",
    "ui": "css button layout accessibility tailwind",
    "automation": "ci cron pipeline",
}


def category(text: str) -> str:
    own = set(terms.of_query(text))
    return next((name for name, words in _CATEGORIES.items() if own & set(terms.of_query(words))), "preferences")


def takes_back(words: str) -> bool:
    """Whether this prompt opens by plainly withdrawing the one before it."""
    return signs.may_withdraw(words) and bool(_TAKES_BACK.match(_straight(words).replace(NEWLINE, ". ").strip()))


def lasting(words: str) -> list[Instruction]:
    """The instructions in one prompt, as the diary holds it."""
    if CUT in words or not signs.may_instruct(words):
        return []
    context = [_unopened(sentence) for sentence in sentences(words) if not _instruction(sentence, bare_counts=True)]
    if any(_HANDLES_TEXT.search(sentence) or _ONE_OFF.search(sentence) for sentence in context):
        return []
    bare_counts = _is_one_remark(words) and not any(map(_puts_bare_orders_in_doubt, context))

    found: list[Instruction] = []
    for heading, sentence in _own_sentences(words):
        if instruction := _instruction(sentence, bare_counts, heading):
            found.append(instruction)
    return [instruction for instruction in found if not _amended(words.rpartition(instruction.sentence)[2])]


def _is_one_remark(words: str) -> bool:
    """An order on a line of its own, among lines that are not orders, may well have been pasted there."""
    lines = words.split(NEWLINE)
    return len(words) <= _LONGEST_BARE_PROMPT and (len(lines) == 1 or all(map(_holds_an_instruction, lines)))


def _holds_an_instruction(line: str) -> bool:
    return any(_instruction(sentence, bare_counts=True) for sentence in sentences(line))


def _puts_bare_orders_in_doubt(sentence: str) -> bool:
    """Beside a request to build something, "Never log the body" is part of the request."""
    return bool(_SPECIFIES.search(sentence) or _PRODUCT.search(sentence))


def _amended(rest_of_prompt: str) -> bool:
    return any(map(_SECOND_THOUGHTS.search, sentences(_straight(rest_of_prompt))))


def _own_sentences(words: str) -> Iterator[tuple[str, str]]:
    """The sentences before any quoted or pasted text, each with the heading ("Remember:") that it is listed under."""
    heading = ""
    for line in words.split(NEWLINE):
        if _LIST_HEADING.fullmatch(_unopened(line)):
            heading = _unopened(line)
            continue
        if _PASTED_LINE.match(line):
            return
        bullet = _BULLET.match(line)
        if bullet and not heading:
            continue  # steps of a task, or someone's list
        for sentence in sentences(line[bullet.end() :] if bullet else line):
            if _INTRODUCES_TEXT.search(sentence) or _leaves_a_quote_open(sentence):
                return
            yield heading, sentence
        if not bullet:
            heading = ""


def _leaves_a_quote_open(sentence: str) -> bool:
    singles = re.findall(r"(?<!\w)'|'(?!\w)", _straight(_CODE.sub("", sentence)))
    unpaired = any(count % 2 for count in (sentence.count('"'), sentence.count("`"), len(singles)))
    return unpaired or any(sentence.count(left) > sentence.count(right) for left, right in ("“”", "«»", "()"))


def _instruction(sentence: str, bare_counts: bool, heading: str = "") -> Instruction | None:
    """`bare_counts` says whether "always" or "never" is enough, with no "from now on"."""
    if len(sentence) > _LONGEST_SENTENCE:
        return None
    if chinese := _CHINESE.fullmatch(sentence):
        return None if _QUESTION.search(sentence) else Instruction(chinese["body"], sentence, False)

    text = _PLEASE.sub("", _CLOSING.sub("", f"{heading} {_unopened(sentence)}".strip()))
    text, is_note = _cut(_NOTE, text)
    text, is_future = _cut(_FUTURE, text)
    text, everywhere = _cut(_EVERYWHERE, text)
    text, here = _cut(_HERE, text)
    text, is_future_within = _cut(_FUTURE, text)  # it may stand on either side of the place
    text = re.sub(r"(?i)^(?:don't|do not) ever ", "never ", _ADDRESS.sub("", text))

    prose = _CODE.sub("`code`", text).lower()
    if " " not in prose or (here and everywhere) or _is_doubtful(prose):
        return None
    if is_note:
        return Instruction(text, sentence, everywhere)  # as typed: its first word may be a name
    if is_future or is_future_within:
        is_order = _is_marked_order(prose)
    else:
        is_order = bare_counts and _is_bare_order(prose, has_place=here or everywhere)
    return Instruction(text[0].upper() + text[1:], sentence, everywhere) if is_order else None


def _is_doubtful(prose: str) -> bool:
    doubts = (_QUESTION, _ONE_OFF, _POINTS_ELSEWHERE, _ABOUT_THE_SPEAKER, _IDIOM, _PRODUCT, _SECOND_THOUGHTS)
    # An order may itself begin with "only" or "no"; it is in a later sentence that they amend one.
    order = prose.removeprefix("only ").removeprefix("no ")
    return any(doubt.search(order) for doubt in doubts)


def _is_marked_order(prose: str) -> bool:
    """Whether what came with "from now on" tells Claude how to work."""
    if _describes(_WHEN.sub("", prose)) or " so " in prose:  # "Fix it so that it works from now on"
        return False
    if _NO_MORE.match(prose):
        return _names_the_work(prose)
    order = _ORDER.fullmatch(_WHEN.sub("", prose))
    return order is not None and _is_about_the_work(order["verb"], order["rest"], prose)


def _is_bare_order(prose: str, has_place: bool) -> bool:
    order = _ORDER.fullmatch(_CONTRAST.sub("", prose))
    # "We never run the tests" may be a complaint.
    if not order or not order["adverb"] or prose.startswith("we ") or _describes(prose):
        return False
    return (has_place and order["verb"] in _OTHER_VERBS) or _is_about_the_work(order["verb"], order["rest"], prose)


def _is_about_the_work(verb: str, rest: str, prose: str) -> bool:
    if verb in _WORK_VERBS or (verb == "force" and rest.startswith("push")):
        return True
    if verb in ("use", "prefer") and _A_NAME.match(rest):
        return True
    if verb in ("reply", "answer", "respond") and rest.startswith("in "):
        return True
    return verb in _OTHER_VERBS and (_names_the_work(prose) or guard_for(prose) is not None)


def _names_the_work(prose: str) -> bool:
    words = re.findall(r"\w+", prose)
    return any(word in _WORK_WORDS or word.removesuffix("s") in _WORK_WORDS for word in words)


def _describes(prose: str) -> bool:
    """With a second verb in the main clause, the order was only its subject: "Always run tests is ticked"."""
    return bool(_FINITE_VERB.search(_CLAUSE_BREAK.split(prose)[0]))


def _cut(phrase: re.Pattern[str], text: str) -> tuple[str, bool]:
    """The text without the phrase, and whether it was there."""
    rest, count = phrase.subn(" ", text)
    return rest.strip(), count > 0


def _unopened(sentence: str) -> str:
    return _OPENING.sub("", _straight(sentence))


def _straight(text: str) -> str:
    return text.replace("’", "'").replace("‘", "'")
