"""A table of the ways in which people and programs write secrets, and the search that uses it.

To keep the time linear, each repeat in an expression is either bounded or stops where the next match could start.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from claude_memory.light_typing import NamedTuple
from claude_memory.text import secret_values

_SecretTest = Callable[[secret_values.SecretCandidate], bool]


class SecretFormat(NamedTuple):
    name: str  # only for readers of the table
    hints: list[str]  # in lower case. The expression is compiled and run only on text that has one of these
    expression: str  # has a group `secret`, and may have the groups `name` and `quote`
    is_secret: _SecretTest = secret_values.is_literal  # decides whether a match really is a secret


# A value is judged by this many of its first characters.
_JUDGED_CHARACTERS = 200
_CONTEXT_CHARACTERS = 40
_LABEL_HINTS = "pass pw secret token cred key pin: pin= _pat auth dsn salt session".split() + ["pin "]

# The parts from which the expressions are built.
# A name that has one of the hints in it: DB_PASSWORD, x-api-key, "access token".
_NAME = (
    r"(?<![\w-])(?P<name>(?:(?:api|access|private|secret|account|signing|encryption|license)[ ])?"
    rf"(?=[\w-]{{0,60}}?(?:{'|'.join(_LABEL_HINTS)}))[\w-]{{1,80}}+)"
)
# A name, and any markup that closes it: password", "token"], secret**, key[32].
_LABEL = rf"""{_NAME}(?:\\?["'`]\]?|\*\*|\[\d{{0,4}}\])?"""
_GAP = r"[ \t]{0,80}+"
# A type between a name and its equals sign: ": str", or Go's " string".
_TYPE = rf"(?::{_GAP}[\w&\[][\w\[\]|&'?., ]{{0,40}}?|[ ]string)"
# What the secret belongs to: " for the staging database".
_OWNER = r"(?:[ ](?:for|of|on|to)(?:[ ][\w.@'-]{1,40}){1,4}?)"
# A value up to its closing quote, and a value with no quotes.
_QUOTED = r"(?:(?!(?P=quote))(?:\\.|.))++"
_BARE = rf"""[^\s"'`]{{0,{_JUDGED_CHARACTERS}}}[^\s"'`,;]"""
# An opening quote, if any. A quote followed by a space or a bracket closes a string, as in `input("Password: ")`.
_OPENING = r"""(?:(?:[bruf]|SecretStr\()?(?P<quote>"{3}|'{3}|\\?["'`])(?![\s),;]))?+"""
# A quoted or bare value. It is a lookahead, since a value that is rejected may be the next label.
_VALUE = rf"(?={_OPENING}(?P<secret>(?(quote){_QUOTED}|{_BARE})))"
# Any arguments between a program's name and one of its flags.
_SAME_COMMAND = r"\b[^\n|;&]{0,300}?[ ]"

# Prefixes of tokens that have no more particular form than a random tail.
_TOKEN_PREFIXES = """gsk_ xai- pplx- r8_ nvapi- csk- fw_ tvly- pcsk_ lsv2_ lin_api_ ntn_ shpat_ shpss_
    sq0atp- sq0csp- dckr_pat_ glsa_ glc_ glrt- gldt- sntrys_ sntryu_ sbp_ sb_secret_ hvs. dp.pt. dp.st. figd_
    ATATT3 GOCSPX- AGE-SECRET-KEY-1 NRAK- PMAK- tskey- rubygems_ nfp_ pul- xkeysib- pscale_tkn_""".split()
# 20 or more characters, with 16 letters or digits in a row among them.
_RANDOM_TAIL = r"(?=[\w-]*[A-Za-z0-9]{16})[\w-]{20,}"
# Tokens that a service issues with a fixed prefix. Each key is the hint for its expression.
_ISSUED_TOKENS = {
    "sk-": r"sk-[\w-]{20,}",
    "k_": r"[sr]k_(?:live|test)_\w{10,}",
    "whsec_": r"whsec_\w{16,}",
    "gh": r"gh[pousr]_\w{20,}",
    "github_pat_": r"github_pat_\w{20,}",
    "glpat-": r"glpat-[\w-]{16,}",
    "xox": r"xox[abeprs]-[\w-]{10,}",
    "xapp-": r"xapp-[\w-]{10,}",
    "akia": r"AKIA[0-9A-Z]{16}",
    "asia": r"ASIA[0-9A-Z]{16}",
    "aiza": r"AIza[\w-]{30,}",
    "ya29.": r"ya29\.[\w-]{20,}",
    "npm_": r"npm_[A-Za-z0-9]{30,}",
    "pypi-": r"pypi-[\w-]{40,}",
    "hf_": r"hf_[A-Za-z0-9]{30,}",
    "sg.": r"SG\.[\w-]{16,}\.[\w-]{16,}",
    "dop_v1_": r"dop_v1_\w{40,}",
    **{prefix.lower(): prefix.replace(".", "[.]") + _RANDOM_TAIL for prefix in _TOKEN_PREFIXES},
    "eyj": r"eyJ[\w-]{8,500}+\.[\w-]{8,}\.[\w-]*",  # a JSON Web Token
    "hooks.slack": r"hooks\.slack\.com/services/[\w/]{20,}",
}


def _accept_any_value(_: secret_values.SecretCandidate) -> bool:
    """Accept every match as a secret. This is the test for formats that nothing else resembles."""
    return True


def _issued_token_format(hint: str, token_expression: str) -> SecretFormat:
    """Return the format for a token with a known prefix, such as `ghp_`, which is a secret even with no label."""
    return SecretFormat("issued token", [hint], rf"(?<![A-Za-z0-9-])(?P<secret>{token_expression})", _accept_any_value)


def _labelled_format(name: str, expression: str, is_secret: _SecretTest) -> SecretFormat:
    """Return a case-insensitive format for a secret that follows a label such as "password" or "token"."""
    return SecretFormat(name, _LABEL_HINTS, f"(?i){expression}", is_secret)


def _password_flag_format(programs: list[str], flag: str) -> SecretFormat:
    """Return the format for a password after a flag, such as `-p`, that means a password only to these programs."""
    expression = rf"\b(?:{'|'.join(programs)})\w{{0,10}}{_SAME_COMMAND}{flag}(?!-){_VALUE}"
    return SecretFormat(f"option of {programs[0]}", programs, expression)


_FORMATS = (
    # --- Secrets that need no label ---
    *(_issued_token_format(hint, expression) for hint, expression in _ISSUED_TOKENS.items()),
    SecretFormat(
        "private key",
        ["-----begin"],
        r"(?s)(?P<secret>-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----.*?(?:-----END [A-Z ]{0,50}-----|\Z))",
        _accept_any_value,
    ),
    # --- Prose ---
    # the password for staging is hunter2
    _labelled_format(
        "sentence",
        rf"{_LABEL}{_OWNER}?(?:['’]s|[ ](?:is|was)(?:[ ]now)?)(?:[ ]?:{_GAP}|[ ]){_VALUE}",
        secret_values.is_secret_in_sentence,
    ),
    # token for the bot: a1b2c3d4
    _labelled_format(
        "label with an owner", rf"{_LABEL}{_OWNER}[ ]?[:=]{_GAP}{_VALUE}", secret_values.is_secret_beside_label
    ),
    # password hunter2, or token -> a1b2c3d4
    _labelled_format(
        "side by side",
        rf"{_LABEL}[ \t]{_GAP}(?:(?:to|-|->|→|\||===?)[ ]{_GAP})?{_VALUE}",
        secret_values.is_secret_beside_label,
    ),
    # "Password:", with the value on the next line
    _labelled_format(
        "next line",
        rf"{_LABEL}(?:[ ]is)?:{_GAP}\r?\n\s{{0,80}}+(?![\w-]{{1,80}}:){_VALUE}",
        secret_values.is_secret_beside_label,
    ),
    # --- Code and configuration ---
    # password: str = "hunter2"
    _labelled_format(
        "assignment",
        rf"(?<![?&]){_LABEL}{_TYPE}?{_GAP}(?:=>|<-|[:?]?=(?!=)){_GAP}{_VALUE}",
        secret_values.is_secret_in_assignment,
    ),
    # "password": "hunter2"
    _labelled_format(
        "key and value",
        rf"{_LABEL}(?![ ]:'){_GAP}:(?![:=-])(?:\*\*)?{_GAP}{_VALUE}",
        secret_values.is_secret_after_colon,
    ),
    # ${PASSWORD:-hunter2}
    _labelled_format(
        "shell default", rf"\$\{{{_NAME}:-(?P<secret>[^\s}}]{{1,200}})", secret_values.is_secret_in_assignment
    ),
    # set("password", "hunter2")
    _labelled_format("argument", rf"""{_NAME}(?:["'],[ ]?|\()(?=["']){_VALUE}""", secret_values.is_secret_beside_label),
    # ENV PASSWORD hunter2
    _labelled_format(
        "directive", rf"(?-i:\bENV|#define|\bsetenv)[ ]{_NAME}[ ]{_GAP}{_VALUE}", secret_values.is_secret_in_assignment
    ),
    # "password: |", with the value on indented lines
    _labelled_format(
        "YAML block",
        rf"{_NAME}:[ ][|>]-?\r?\n(?P<secret>(?P<pad>[ ]++).+(?:\n(?P=pad).+)*)",
        secret_values.is_secret_in_assignment,
    ),
    # <password>hunter2</password>
    _labelled_format(
        "XML element",
        rf"{_NAME}(?:[ ][^<>]{{0,200}})?>(?:<!\[CDATA\[)?(?P<secret>[^<>\n]+?)(?:\]\]>)?</(?:\w+:)?(?P=name)>",
        secret_values.is_secret_in_assignment,
    ),
    # <key>password</key> <string>hunter2</string>
    _labelled_format(
        "property list", rf"<key>{_NAME}</key>\s*+<string>(?P<secret>[^<]+)", secret_values.is_secret_in_assignment
    ),
    # {"name": "PASSWORD", "value": "hunter2"}
    _labelled_format(
        "name and value",
        rf"""{_LABEL},?\s{{1,80}}+["']?value["']?[ ]?[:=]{_GAP}{_VALUE}""",
        secret_values.is_secret_in_assignment,
    ),
    # passphrase: correct horse battery
    SecretFormat(
        "passphrase", ["pass"], r"(?m)^[ ]*+pass(?:word|phrase): (?P<secret>\w[\w ]*+)$", secret_values.is_passphrase
    ),
    # auth=("me", "hunter2")
    SecretFormat("user and password", ["auth"], rf"""(?i)auth=?\(["'][^"'\n]{{1,80}}["'], ?(?=["']){_VALUE}"""),
    # login: me / hunter2
    SecretFormat(
        "login pair",
        ["cred", "login"],
        rf"(?i)\b(?:creds|credentials|login): [\w.@-]{{1,60}} ?[/:] ?{_VALUE}",
        secret_values.looks_random,
    ),
    SecretFormat(".netrc", ["machine"], rf"\bmachine\s++\S++\s++(?:login\s++\S++\s++)?password\s++{_VALUE}"),
    SecretFormat(".pgpass", [":5432:"], rf":5432:[\w*-]++:[\w*-]++:{_VALUE}"),
    SecretFormat("redis.conf", ["requirepass", "masterauth"], rf"(?m)^(?:requirepass|masterauth) {_VALUE}"),
    SecretFormat("SQL password", ["password"], rf"(?i)\b(?:with|encrypted|login) password (?=['\"]){_VALUE}"),
    SecretFormat("SQL identity", ["identified"], rf"(?i)\bidentified (?:with \w++ )?by (?='){_VALUE}"),
    SecretFormat("SQL change", ["set password"], rf"(?i)\bset password for \S++ ?= ?{_VALUE}"),
    # --- Headers and addresses ---
    # Cookie: id=a1b2; theme=dark
    SecretFormat(
        "cookies",
        ["cookie"],
        r"""(?i)\bcookie["']?: ?["']?(?P<secret>[\w.-]++=(?![$<{])(?:[^\s"'`;]|; ?(?=[\w.-]++=))+)""",
    ),
    SecretFormat("bearer", ["bearer"], r"(?i)\bbearer +(?P<secret>(?=[\w.~+/=-]{0,200}[\d=])[\w.~+/=-]{12,})"),
    # Authorization: Basic a1b2c3d4
    SecretFormat(
        "authorization",
        ["authorization"],
        rf"""(?i)authorization["']?[:= ] ?["']?(?:[a-z]{{3,10}} )?{_VALUE}""",
        secret_values.looks_random,
    ),
    # ?access_token=abc
    SecretFormat(
        "query secret",
        _LABEL_HINTS,
        r"""(?i)[?&](?:key|[\w-]{0,30}(?:token|secret|password|api[_-]?key)|pass|pwd?|auth)=(?P<secret>[^\s&#"'`)]+)""",
    ),
    # &signature=a1b2c3d4e5
    SecretFormat(
        "query proof",
        ["sig", "code=", "session", "credential", "key="],
        r"(?i)[?&][\w-]{0,30}(?:sig|signature|code|session(?:_?id)?|credential|key)=(?P<secret>[\w%+/=.~-]{10,})",
        secret_values.looks_random,
    ),
    # https://TOKEN@example.com
    SecretFormat("token in a URL", ["://"], r"://(?P<secret>(?=[\w-]{0,200}\d)[\w-]{20,300})@"),
    # postgres://me:hunter2@host
    SecretFormat("password in a URL", ["://"], r"://[^\s:/@\[]{0,200}:(?!\d+/)(?P<secret>\S{1,300})@"),
    # me:hunter2@tcp(host)
    SecretFormat("Go address", ["@tcp("], r"\w:(?P<secret>[^\s:]{1,200})@tcp\("),
    # sqlplus me/hunter2@host
    SecretFormat("Oracle address", ["thin:", "sqlplus"], r"(?:thin:|sqlplus )\w++/(?P<secret>[^\s@]{1,200})@"),
    # ;PWD={a;b}
    SecretFormat("ODBC braces", ["={"], r"(?i);(?:pwd|password)=\{(?P<secret>[^{}\n]*;[^{}\n]*)\}"),
    # --- Commands ---
    # --password hunter2
    _labelled_format("long option", rf"(?=-){_NAME}[ ]{_GAP}{_VALUE}", secret_values.is_secret_option_value),
    _password_flag_format(["mysql", "mariadb"], r"-p"),
    _password_flag_format(["docker login", "podman login", "az login", "mongo"], r"-p[ ]"),
    _password_flag_format(["sqlcmd"], r"-P[ ]?"),
    _password_flag_format(["redis-cli"], r"-a[ ]"),
    _password_flag_format(["openssl"], r"pass:"),
    _password_flag_format(["gh secret set"], r"(?:-b|--body)[ ]"),
    SecretFormat("sshpass", ["sshpass"], rf"\bsshpass -p ?{_VALUE}"),
    # curl -u me:hunter2
    SecretFormat(
        "curl user", ["curl"], r"""\bcurl\b.{0,300}? (?:-u|--user) ?["']?[^\s:]{1,100}:(?P<secret>[^\s"']+)"""
    ),
    # curl -b id=a1b2
    SecretFormat(
        "curl cookie", ["curl"], r"""\bcurl\b.{0,300}? (?:-b|--cookie) ["']?[\w.-]++=(?P<secret>(?:; |[^\s"'])+)"""
    ),
    # echo hunter2 | sudo -S
    SecretFormat(
        "piped",
        ["-stdin", "sudo -s"],
        rf"\becho (?:-n )?{_VALUE}[^|\n]{{1,200}}\|.{{0,200}}?(?:password-stdin|sudo -S)",
    ),
    SecretFormat("PowerShell", ["securestring"], rf"""ConvertTo-SecureString (?:-String )?(?=["']){_VALUE}"""),
)
_ALL_HINTS: frozenset[str] = frozenset().union(*(secret_format.hints for secret_format in _FORMATS))


def find_secret_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end offsets of each secret in a text. Spans may overlap."""
    lowered = text.lower()
    hints_in_text = {hint for hint in _ALL_HINTS if hint in lowered}
    if not hints_in_text:
        return
    for secret_format in _FORMATS:
        if not hints_in_text.isdisjoint(secret_format.hints):
            yield from _find_spans_in_format(secret_format, text)


def _find_spans_in_format(secret_format: SecretFormat, text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end offsets of each secret that is written in one particular format."""
    expression = re.compile(secret_format.expression)
    position = 0
    while match := expression.search(text, position):
        position = match.end()
        candidate = _candidate_from_match(match)
        if not secret_format.is_secret(candidate):
            continue

        start, end = match.span("secret")
        if not candidate.quote and end - start >= _JUDGED_CHARACTERS:
            # The expression matched only the beginning of a long value, but all of it must be removed.
            end = _find_end_of_word(text, end)
        yield start, end
        position = max(position, end)


def _candidate_from_match(match: re.Match[str]) -> secret_values.SecretCandidate:
    """Collect a possible secret's value, label and quotation mark, and the text around it on the same line."""
    groups = match.groupdict("")
    start = match.start()
    end = match.end("secret")
    return secret_values.SecretCandidate(
        value=groups["secret"][:_JUDGED_CHARACTERS],
        name=groups.get("name", ""),
        quote=groups.get("quote", ""),
        before=match.string[max(0, start - _CONTEXT_CHARACTERS) : start].rpartition("\n")[2],
        after=match.string[end : end + _CONTEXT_CHARACTERS].partition("\n")[0],
    )


def _find_end_of_word(text: str, start: int) -> int:
    """Return the offset of the first white space or quotation mark from `start` on, or else the text's length."""
    boundary = re.compile(r"""[\s"'`]""").search(text, start)
    if boundary:
        return boundary.start()
    return len(text)
