"""Tells a secret from talk about one, by its label and its looks."""

from __future__ import annotations

import re
from enum import IntEnum

from claude_memory.light_typing import NamedTuple


class Label(IntEnum):
    """How firmly a name promises a secret."""

    NONE = 0
    FAINT = 1  # key, auth
    VAGUE = 2  # token, credentials
    FIRM = 3  # password, api_key


class LabelledValue(NamedTuple):
    value: str
    name: str
    quote: str
    before: str  # the end of the line up to the match
    after: str  # the start of the line past the value


# Endings of names that are about a secret, such as PASSWORD_FILE.
_QUALIFIERS = (
    "file path dir name url uri id type len length ttl limit count header field expiry expires expiration timeout "
    "env rate ref policy label regex pattern endpoint size prefix error prompt stdin version algorithm arn hint"
).split()
_LABELS = (
    (Label.FIRM, r"password|passwd|passphrase|passcode|secret|(?:\b|pg|ssh|store|key|require)pass|\bpwd?"),
    (Label.FIRM, r"(?:api|access|private|secret|account|signing|encryption|master|license) ?key"),
    (Label.FIRM, r"(?:access|auth|api|refresh|bot|session|private) ?token"),
    (Label.VAGUE, r"token|credentials?|\bcreds|\bpin"),
    (Label.FAINT, r"\b(?:key|pat|auth|dsn|salt|session ?id)"),
)
_PLACEHOLDER = (
    r"\$[({]|\$(?:[A-Z_][A-Z_\d]*|[a-z_:]+|\d)\b|%\w+%|%[s(]|\{\{|[<{\[(][\w .-]*(?:[>}\])]|$)|\.\.\.|…|\W*$"
    r"|(?i:(?:your|example|placeholder)[_ -]|x+\W*$|[\w-]*(?:\.\.\.|xxx)$"
    r"|(?:true|false|none|null|nil|undefined|str|string|secretstr|bytes|int|text|required|optional|await|new)\W*$)"
)
_CODE = r"[A-Za-z_][\w.:]*[(\[<]|[A-Za-z_]+(?:\??\.[A-Za-z_]\w*)+\W*$|~?\.{0,2}/[a-z._-]+(?:/|$)"
_TERM = r"(?i)(?:base|sha|[her]s|aes|utf|oauth|argon|pbkdf|ed|rsa|fido|x|v|python|pkcs)-?[\d.]+\w{0,3}(?:-[a-z]+)*$"
_SIZED_TYPE = r"(?i:u?int|bytes|float)\d+(?:Array)?\b"
_GRAMMAR = "a an the of to in for from with by at is be must ask see use set run min minimum max length".split()
_DESCRIPTIONS = (
    "wrong right correct empty blank weak strong secure insecure safe long short valid invalid incorrect secret "
    "private public sensitive set unset unknown known hidden shown sent kept lost fine good bad ok okay here there "
    "below above the same different not null gone stale old mandatory necessary available present visible plaintext "
    "flag option argument and or is to in for with on if as when instead prompt reset"
).split()


def label(name: str) -> Label:
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    if not words or (words[-1] in _QUALIFIERS and words != ["session", "id"]):
        return Label.NONE
    phrase = " ".join(words)
    strength = next((strength for strength, names in _LABELS if re.search(rf"(?:{names})\b", phrase)), Label.NONE)
    if strength is Label.VAGUE and name.isupper():
        return Label.FIRM
    # "Tests pass: 120" is far commoner than a password under that name.
    return Label.VAGUE if name in ("pass", "Pass", "pwd") else strength


def is_secret_field(name: str) -> bool:
    return (label(name) is Label.FIRM and _ends_in_label(name)) or name.lower().endswith("token")


def is_literal(found: LabelledValue) -> bool:
    is_command = found.quote == "`" and (" " in found.value or found.value.startswith(("./", "/")))
    return not is_command and not re.match(_PLACEHOLDER, found.value)


def is_random(found: LabelledValue) -> bool:
    """Whether it mixes letters with digits or symbols, as no word or technical term does."""
    value = found.value.rstrip(".)!?*:")
    if len(value) < 6 or " " in value or not _is_data(found) or re.match(_TERM, value):
        return False
    return bool(re.search(r"[A-Za-z]", value) and re.search(r"\d|\w[!@#$%^]\w", value))


def is_assigned(found: LabelledValue) -> bool:
    """Whether an assigned value is a secret: the weaker the label, the more the value must show.

    `PASSWORD=word` is one. `credentials: "omit"` is not.
    """
    strength = label(found.name)
    if strength is Label.FIRM and _ends_in_label(found.name):
        return _is_data(found) and not _is_variable(found)
    return _fits_label(found)


def is_keyed(found: LabelledValue) -> bool:
    """Whether a value after a colon is a secret. A plain word may be advice, so it must be a key's whole value."""
    is_key = re.fullmatch(r"[\s*-]*[\w.]*|.*[\"']", found.before)
    is_whole = re.match(r"\s*(?:$|#|[\"'}])", found.after)
    return is_assigned(found) if found.quote or (is_key and is_whole) else _fits_label(found)


def is_told(found: LabelledValue) -> bool:
    """Whether X in "the password is X" is a secret. A plain word is if it ends the sentence and is no description."""
    if not re.search(r"(?i)pass(?:word|phrase|code)$", found.name):
        return _fits_label(found)
    ends_sentence = found.value.endswith(".") or not found.after.strip()
    is_word = ends_sentence and found.value.rstrip(".").isalnum() and not _is_description(found.value)
    return _is_data(found) and (is_word or bool(found.quote) or _fits_label(found))


def is_beside(found: LabelledValue) -> bool:
    """Whether a value with no sign after its label is a secret. Both must be plain to see."""
    if found.name.lower() == "pass":  # usually the verb
        return is_random(found) and _is_dense(found.value)
    return label(found.name) >= Label.VAGUE and _ends_in_label(found.name) and _fits_label(found)


def is_argument(found: LabelledValue) -> bool:
    if found.value.startswith("-") or _is_description(found.value):
        return False
    return is_assigned(found) if "pass" in found.name.lower() or found.quote else _fits_label(found)


def is_passphrase(found: LabelledValue) -> bool:
    """Whether several words after a key are a passphrase. With any grammar among them, they are advice."""
    words = found.value.lower().split()
    return len(words) >= 3 and set(words).isdisjoint(_GRAMMAR)


def _fits_label(found: LabelledValue) -> bool:
    strength = label(found.name)
    if strength is Label.NONE:
        return False
    if strength is Label.FAINT:
        return is_random(found) and _is_dense(found.value)
    is_pin = re.fullmatch(r"\d{4,}\.?", found.value) and re.search(r"(?i)(?:pass\w+|pw|pin)$", found.name)
    is_long = re.fullmatch(r"(?=.*[A-Z]{2})(?=.*[a-z])[A-Za-z+/=]{16,}", found.value)
    return bool(is_pin or is_long) or is_random(found)


def _ends_in_label(name: str) -> bool:
    """Whether the name is a secret's own: `PASSWORD_PROD` is a password, and `password_input` is only about one."""
    return name.isupper() or bool(
        re.search(r"(?i)(?:pass(?:word|wd|phrase|code)?|pwd?|secret|token|key|pin)(?:_?(?:\d+|prod|dev|base))?$", name)
    )


def _is_data(found: LabelledValue) -> bool:
    return is_literal(found) and (bool(found.quote) or not re.match(f"{_CODE}|{_SIZED_TYPE}", found.value))


def _is_variable(found: LabelledValue) -> bool:
    """Whether the value is a variable's name, as in `self.password = password` but not `password=supersecret`."""
    variable = r"(?:\w*_)?(?i:password|secret|token|key)\)*|[a-z][A-Za-z]*(?:Password|Secret|Token|Key)\)*"
    return not found.quote and not found.name.isupper() and bool(re.fullmatch(variable, found.value))


def _is_dense(value: str) -> bool:
    """Whether it switches between letters and digits as generated values do, more often than `user-profile-v2`."""
    return len(value) >= 8 and len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]", value)) >= 2


def _is_description(word: str) -> bool:
    word = word.lower().rstrip(".")
    return word in _DESCRIPTIONS or word.endswith(("ed", "ing", "ly", "able"))
