"""Tells a real secret from talk about one, by the value's label and by what the value looks like."""

from __future__ import annotations

import re
from enum import IntEnum

from claude_memory.light_typing import NamedTuple


class LabelStrength(IntEnum):
    """How strongly a name suggests that its value is a secret."""

    NONE = 0
    WEAK = 1  # key, auth
    MEDIUM = 2  # token, credentials
    STRONG = 3  # password, api_key


class SecretCandidate(NamedTuple):
    """A value that may be a secret, with the text around it."""

    value: str
    name: str  # the label before it, such as "API_KEY", if there is one
    quote: str  # the quotation mark that opens it, if there is one
    before: str  # the text before the match, on the same line
    after: str  # the text after the value, on the same line


# Endings of names that are only about a secret, such as PASSWORD_FILE.
_METADATA_SUFFIXES = (
    "file path dir name url uri id type len length ttl limit count header field expiry expires expiration timeout "
    "env rate ref policy label regex pattern endpoint size prefix error prompt stdin version algorithm arn hint"
).split()
# These are matched against a name's words, in lower case with spaces between. The first that matches decides.
_LABELS = (
    (LabelStrength.STRONG, r"password|passwd|passphrase|passcode|secret|(?:\b|pg|ssh|store|key|require)pass|\bpwd?"),
    (LabelStrength.STRONG, r"(?:api|access|private|secret|account|signing|encryption|master|license) ?key"),
    (LabelStrength.STRONG, r"(?:access|auth|api|refresh|bot|session|private) ?token"),
    (LabelStrength.MEDIUM, r"token|credentials?|\bcreds|\bpin"),
    (LabelStrength.WEAK, r"\b(?:key|pat|auth|dsn|salt|session ?id)"),
)
# A name that ends in a word for a secret, perhaps with a number or an environment after it: db_password, key_2.
_SECRET_WORD_AT_END = r"(?i)(?:pass(?:word|wd|phrase|code)?|pwd?|secret|token|key|pin)(?:_?(?:\d+|prod|dev|base))?$"
_PLACEHOLDER = (
    r"\$[({]|\$(?:[A-Z_][A-Z_\d]*|[a-z_:]+|\d)\b|%\w+%"  # variables: $(cmd), $TOKEN, %TOKEN%
    r"|%[s(]|\{\{|[<{\[(][\w .-]*(?:[>}\])]|$)"  # templates: %s, {{ token }}, <your key>
    r"|\.\.\.|…|\W*$"  # an ellipsis, or only punctuation
    r"|(?i:(?:your|example|placeholder)[_ -]|x+\W*$|[\w-]*(?:\.\.\.|xxx)$"  # your_key, xxxx, sk-...
    r"|(?:true|false|none|null|nil|undefined|str|string|secretstr|bytes|int|text|required|optional|await|new)\W*$)"
)
_CODE_EXPRESSION = (
    r"[A-Za-z_][\w.:]*[(\[<]"  # a call, an index or a generic type: getenv(
    r"|[A-Za-z_]+(?:\??\.[A-Za-z_]\w*)+\W*$"  # an attribute: config.token
    r"|~?\.{0,2}/[a-z._-]+(?:/|$)"  # a path: ~/.ssh/
    r"|(?i:u?int|bytes|float)\d+(?:Array)?\b"  # a sized type: Uint8Array
)
# A name with digits in it: base64, sha256, oauth2, v1.2.
_TECHNICAL_TERM = (
    r"(?i)(?:base|sha|[her]s|aes|utf|oauth|argon|pbkdf|ed|rsa|fido|x|v|python|pkcs)-?[\d.]+\w{0,3}(?:-[a-z]+)*$"
)
# `db_password` or `apiKey`, perhaps as the last argument of a call.
_SECRET_VARIABLE = r"(?:\w*_)?(?i:password|secret|token|key)\)*|[a-z][A-Za-z]*(?:Password|Secret|Token|Key)\)*"
_ADVICE_WORDS = "a an the of to in for from with by at is be must ask see use set run min minimum max length".split()
_DESCRIPTIVE_WORDS = (
    "wrong right correct empty blank weak strong secure insecure safe long short valid invalid incorrect secret "
    "private public sensitive set unset unknown known hidden shown sent kept lost fine good bad ok okay here there "
    "below above the same different not null gone stale old mandatory necessary available present visible plaintext "
    "flag option argument and or is to in for with on if as when instead prompt reset"
).split()


def _label_strength(name: str) -> LabelStrength:
    """Return how strongly a name, such as `API_KEY` or `authToken`, suggests that its value is a secret."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    if not words:
        return LabelStrength.NONE
    if words[-1] in _METADATA_SUFFIXES and words != ["session", "id"]:
        return LabelStrength.NONE
    if name in ("pass", "Pass", "pwd"):
        return LabelStrength.MEDIUM  # "Tests pass: 120" is far commoner than a password under that name.

    phrase = " ".join(words)
    for strength, labels in _LABELS:
        if re.search(rf"(?:{labels})\b", phrase):
            if strength is LabelStrength.MEDIUM and name.isupper():
                return LabelStrength.STRONG  # An environment variable, such as NPM_TOKEN.
            return strength
    return LabelStrength.NONE


def is_secret_field(name: str) -> bool:
    """True if a JSON field with this name, such as "password" or "auth_token", always holds a secret."""
    return _plainly_names_a_secret(name) or name.lower().endswith("token")


def is_literal(candidate: SecretCandidate) -> bool:
    """True unless a value is a placeholder, such as `$TOKEN` or `<key>`, or a command in backticks."""
    looks_like_command = " " in candidate.value or candidate.value.startswith(("./", "/"))
    if candidate.quote == "`" and looks_like_command:
        return False
    return not re.match(_PLACEHOLDER, candidate.value)


def looks_random(candidate: SecretCandidate) -> bool:
    """True if a value mixes letters with digits or symbols, as no word or technical term does."""
    value = candidate.value.rstrip(".)!?*:")
    if len(value) < 6 or " " in value:
        return False
    if not _is_literal_and_not_code(candidate) or re.match(_TECHNICAL_TERM, value):
        return False
    return bool(re.search(r"[A-Za-z]", value) and re.search(r"\d|\w[!@#$%^]\w", value))


def is_secret_in_assignment(candidate: SecretCandidate) -> bool:
    """True if the value in `name = value` is a secret. The weaker the name, the more the value must look like one.

    `PASSWORD=word` is a secret. `credentials: "omit"` is not.
    """
    if _plainly_names_a_secret(candidate.name):
        return _is_literal_and_not_code(candidate) and not _is_variable_name(candidate)
    return _looks_secret_enough_for_label(candidate)


def is_secret_after_colon(candidate: SecretCandidate) -> bool:
    """True if the value in `name: value` is a secret.

    A plain word there may be the start of advice, so it counts only if it is quoted or is a key's whole value.
    """
    name_is_a_key = re.fullmatch(r"[\s*-]*[\w.]*|.*[\"']", candidate.before)
    nothing_follows_value = re.match(r"\s*(?:$|#|[\"'}])", candidate.after)
    is_whole_value_of_key = name_is_a_key and nothing_follows_value
    if candidate.quote or is_whole_value_of_key:
        return is_secret_in_assignment(candidate)
    return _looks_secret_enough_for_label(candidate)


def is_secret_in_sentence(candidate: SecretCandidate) -> bool:
    """True if X in "the password is X" is a secret.

    A plain word counts if it ends the sentence and is not a description such as "wrong".
    """
    if not re.search(r"(?i)pass(?:word|phrase|code)$", candidate.name):
        return _looks_secret_enough_for_label(candidate)
    if not _is_literal_and_not_code(candidate):
        return False

    ends_sentence = candidate.value.endswith(".") or not candidate.after.strip()
    if ends_sentence and candidate.value.rstrip(".").isalnum() and not _is_descriptive_word(candidate.value):
        return True
    return bool(candidate.quote) or _looks_secret_enough_for_label(candidate)


def is_secret_beside_label(candidate: SecretCandidate) -> bool:
    """True if a value that merely follows a label, as in "token a1b2c3", is a secret. Both must be unmistakable."""
    if candidate.name.lower() == "pass":  # This is usually the verb.
        return looks_random(candidate) and _alternates_letters_and_digits(candidate.value)
    if _label_strength(candidate.name) < LabelStrength.MEDIUM or not _ends_in_secret_word(candidate.name):
        return False
    return _looks_secret_enough_for_label(candidate)


def is_secret_option_value(candidate: SecretCandidate) -> bool:
    """True if the word after a command's long option, as in `--password hunter2`, is a secret."""
    if candidate.value.startswith("-") or _is_descriptive_word(candidate.value):
        return False
    if "pass" in candidate.name.lower() or candidate.quote:
        return is_secret_in_assignment(candidate)
    return _looks_secret_enough_for_label(candidate)


def is_passphrase(candidate: SecretCandidate) -> bool:
    """True if a value is three or more words, and none is a word such as "the" or "must" that would make it advice."""
    words = candidate.value.lower().split()
    return len(words) >= 3 and set(words).isdisjoint(_ADVICE_WORDS)


def _looks_secret_enough_for_label(candidate: SecretCandidate) -> bool:
    """True if a labelled value looks like a PIN, base64 or random text. A weak label needs a very random value."""
    strength = _label_strength(candidate.name)
    if strength is LabelStrength.NONE:
        return False
    if strength is LabelStrength.WEAK:
        return looks_random(candidate) and _alternates_letters_and_digits(candidate.value)

    is_pin = re.fullmatch(r"\d{4,}\.?", candidate.value) and re.search(r"(?i)(?:pass\w+|pw|pin)$", candidate.name)
    is_base64 = re.fullmatch(r"(?=.*[A-Z]{2})(?=.*[a-z])[A-Za-z+/=]{16,}", candidate.value)
    return bool(is_pin or is_base64) or looks_random(candidate)


def _plainly_names_a_secret(name: str) -> bool:
    """True for a name such as `db_password` or `API_KEY`, but not for `token` or `password_input`."""
    return _label_strength(name) is LabelStrength.STRONG and _ends_in_secret_word(name)


def _ends_in_secret_word(name: str) -> bool:
    """True if a name ends in a word such as "password" or "key", or is all capitals, as `PASSWORD_PROD` is.

    Other names, such as `password_input`, are only about a secret.
    """
    return name.isupper() or bool(re.search(_SECRET_WORD_AT_END, name))


def _is_literal_and_not_code(candidate: SecretCandidate) -> bool:
    """True if a value is neither a placeholder nor an unquoted expression such as `getenv(...)` or `config.token`."""
    if not is_literal(candidate):
        return False
    return bool(candidate.quote) or not re.match(_CODE_EXPRESSION, candidate.value)


def _is_variable_name(candidate: SecretCandidate) -> bool:
    """True if the value is a variable's name, as in `self.password = password` but not `password=supersecret`."""
    if candidate.quote or candidate.name.isupper():
        return False
    return bool(re.fullmatch(_SECRET_VARIABLE, candidate.value))


def _alternates_letters_and_digits(value: str) -> bool:
    """True if a long value switches between letters and digits twice or more, which `user-profile-v2` does not."""
    return len(value) >= 8 and len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]", value)) >= 2


def _is_descriptive_word(word: str) -> bool:
    """True for a word that describes a password and is unlikely to be one, such as "wrong" or "expired"."""
    word = word.lower().rstrip(".")
    return word in _DESCRIPTIVE_WORDS or word.endswith(("ed", "ing", "ly", "able"))
