"""The ways in which people and programs write secrets.

To keep the time linear, a repeat is either bounded or stops where the next match could start.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from claude_memory.light_typing import NamedTuple
from claude_memory.text import secret_values


class Shape(NamedTuple):
    name: str
    hints: list[str]  # the expression is compiled and run only on text that holds one of these
    expression: str
    is_secret: Callable[[secret_values.LabelledValue], bool] = secret_values.is_literal


_WINDOW = 200
_LABEL_HINTS = "pass pw secret token cred key pin: pin= _pat auth dsn salt session".split() + ["pin "]
_NAME = (
    r"(?<![\w-])(?P<name>(?:(?:api|access|private|secret|account|signing|encryption|license)[ ])?"
    rf"(?=[\w-]{{0,60}}?(?:{'|'.join(_LABEL_HINTS)}))[\w-]{{1,80}}+)"
)
_LABEL = rf"""{_NAME}(?:\\?["'`]\]?|\*\*|\[\d{{0,4}}\])?"""
_GAP = r"[ \t]{0,80}+"
_TYPE = rf"(?::{_GAP}[\w&\[][\w\[\]|&'?., ]{{0,40}}?|[ ]string)"
_OWNER = r"(?:[ ](?:for|of|on|to)(?:[ ][\w.@'-]{1,40}){1,4}?)"
_QUOTED = r"(?:(?!(?P=quote))(?:\\.|.))++"
_BARE = rf"""[^\s"'`]{{0,{_WINDOW}}}[^\s"'`,;]"""
# A quote followed by a space or a bracket closes a string, as in `input("Password: ")`.
_OPENING = r"""(?:(?:[bruf]|SecretStr\()?(?P<quote>"{3}|'{3}|\\?["'`])(?![\s),;]))?+"""
# Looked at but not consumed, since a value that is turned down may be the next label.
_VALUE = rf"(?={_OPENING}(?P<secret>(?(quote){_QUOTED}|{_BARE})))"
_SAME_COMMAND = r"\b[^\n|;&]{0,300}?[ ]"

_ISSUED = {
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
    **{
        prefix.lower(): rf"{prefix.replace('.', '[.]')}(?=[\w-]*[A-Za-z0-9]{{16}})[\w-]{{20,}}"
        for prefix in """gsk_ xai- pplx- r8_ nvapi- csk- fw_ tvly- pcsk_ lsv2_ lin_api_ ntn_ shpat_ shpss_
            sq0atp- sq0csp- dckr_pat_ glsa_ glc_ glrt- gldt- sntrys_ sntryu_ sbp_ sb_secret_ hvs. dp.pt. dp.st. figd_
            ATATT3 GOCSPX- AGE-SECRET-KEY-1 NRAK- PMAK- tskey- rubygems_ nfp_ pul- xkeysib- pscale_tkn_""".split()
    },
    "eyj": r"eyJ[\w-]{8,500}+\.[\w-]{8,}\.[\w-]*",
    "hooks.slack": r"hooks\.slack\.com/services/[\w/]{20,}",
}


def _always(_: secret_values.LabelledValue) -> bool:
    return True


def _labelled(name: str, expression: str, is_secret: Callable[[secret_values.LabelledValue], bool]) -> Shape:
    return Shape(name, _LABEL_HINTS, f"(?i){expression}", is_secret)


def _option(programs: str, flag: str) -> Shape:
    """The shape of a short flag that means a password, which it does only to these programs."""
    names = programs.split("|")
    return Shape(f"option of {names[0]}", names, rf"\b(?:{programs})\w{{0,10}}{_SAME_COMMAND}{flag}(?!-){_VALUE}")


SHAPES = (
    # Known by their looks
    *(
        Shape("issued token", [hint], rf"(?<![A-Za-z0-9-])(?P<secret>{form})", _always)
        for hint, form in _ISSUED.items()
    ),
    Shape(
        "private key",
        ["-----begin"],
        r"(?s)(?P<secret>-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----.*?(?:-----END [A-Z ]{0,50}-----|\Z))",
        _always,
    ),
    # Prose
    _labelled(
        "sentence",
        rf"{_LABEL}{_OWNER}?(?:['’]s|[ ](?:is|was)(?:[ ]now)?)(?:[ ]?:{_GAP}|[ ]){_VALUE}",
        secret_values.is_told,
    ),
    _labelled("label with an owner", rf"{_LABEL}{_OWNER}[ ]?[:=]{_GAP}{_VALUE}", secret_values.is_beside),
    _labelled(
        "side by side", rf"{_LABEL}[ \t]{_GAP}(?:(?:to|-|->|→|\||===?)[ ]{_GAP})?{_VALUE}", secret_values.is_beside
    ),
    _labelled(
        "next line", rf"{_LABEL}(?:[ ]is)?:{_GAP}\r?\n\s{{0,80}}+(?![\w-]{{1,80}}:){_VALUE}", secret_values.is_beside
    ),
    # Code and configuration
    _labelled(
        "assignment", rf"(?<![?&]){_LABEL}{_TYPE}?{_GAP}(?:=>|<-|[:?]?=(?!=)){_GAP}{_VALUE}", secret_values.is_assigned
    ),
    _labelled("key and value", rf"{_LABEL}(?![ ]:'){_GAP}:(?![:=-])(?:\*\*)?{_GAP}{_VALUE}", secret_values.is_keyed),
    _labelled("shell default", rf"\$\{{{_NAME}:-(?P<secret>[^\s}}]{{1,200}})", secret_values.is_assigned),
    _labelled("argument", rf"""{_NAME}(?:["'],[ ]?|\()(?=["']){_VALUE}""", secret_values.is_beside),
    _labelled("directive", rf"(?-i:\bENV|#define|\bsetenv)[ ]{_NAME}[ ]{_GAP}{_VALUE}", secret_values.is_assigned),
    _labelled(
        "YAML block", rf"{_NAME}:[ ][|>]-?\r?\n(?P<secret>(?P<pad>[ ]++).+(?:\n(?P=pad).+)*)", secret_values.is_assigned
    ),
    _labelled(
        "XML element",
        rf"{_NAME}(?:[ ][^<>]{{0,200}})?>(?:<!\[CDATA\[)?(?P<secret>[^<>\n]+?)(?:\]\]>)?</(?:\w+:)?(?P=name)>",
        secret_values.is_assigned,
    ),
    _labelled("property list", rf"<key>{_NAME}</key>\s*+<string>(?P<secret>[^<]+)", secret_values.is_assigned),
    _labelled(
        "name and value", rf"""{_LABEL},?\s{{1,80}}+["']?value["']?[ ]?[:=]{_GAP}{_VALUE}""", secret_values.is_assigned
    ),
    Shape(
        "passphrase", ["pass"], r"(?m)^[ ]*+pass(?:word|phrase): (?P<secret>\w[\w ]*+)$", secret_values.is_passphrase
    ),
    Shape("user and password", ["auth"], rf"""(?i)auth=?\(["'][^"'\n]{{1,80}}["'], ?(?=["']){_VALUE}"""),
    Shape(
        "login pair",
        ["cred", "login"],
        rf"(?i)\b(?:creds|credentials|login): [\w.@-]{{1,60}} ?[/:] ?{_VALUE}",
        secret_values.is_random,
    ),
    Shape(".netrc", ["machine"], rf"\bmachine\s++\S++\s++(?:login\s++\S++\s++)?password\s++{_VALUE}"),
    Shape(".pgpass", [":5432:"], rf":5432:[\w*-]++:[\w*-]++:{_VALUE}"),
    Shape("redis.conf", ["requirepass", "masterauth"], rf"(?m)^(?:requirepass|masterauth) {_VALUE}"),
    Shape("SQL password", ["password"], rf"(?i)\b(?:with|encrypted|login) password (?=['\"]){_VALUE}"),
    Shape("SQL identity", ["identified"], rf"(?i)\bidentified (?:with \w++ )?by (?='){_VALUE}"),
    Shape("SQL change", ["set password"], rf"(?i)\bset password for \S++ ?= ?{_VALUE}"),
    # Headers and addresses
    Shape(
        "cookies",
        ["cookie"],
        r"""(?i)\bcookie["']?: ?["']?(?P<secret>[\w.-]++=(?![$<{])(?:[^\s"'`;]|; ?(?=[\w.-]++=))+)""",
    ),
    Shape("bearer", ["bearer"], r"(?i)\bbearer +(?P<secret>(?=[\w.~+/=-]{0,200}[\d=])[\w.~+/=-]{12,})"),
    Shape(
        "authorization",
        ["authorization"],
        rf"""(?i)authorization["']?[:= ] ?["']?(?:[a-z]{{3,10}} )?{_VALUE}""",
        secret_values.is_random,
    ),
    Shape(
        "query secret",
        _LABEL_HINTS,
        r"""(?i)[?&](?:key|[\w-]{0,30}(?:token|secret|password|api[_-]?key)|pass|pwd?|auth)=(?P<secret>[^\s&#"'`)]+)""",
    ),
    Shape(
        "query proof",
        ["sig", "code=", "session", "credential", "key="],
        r"(?i)[?&][\w-]{0,30}(?:sig|signature|code|session(?:_?id)?|credential|key)=(?P<secret>[\w%+/=.~-]{10,})",
        secret_values.is_random,
    ),
    Shape("token in a URL", ["://"], r"://(?P<secret>(?=[\w-]{0,200}\d)[\w-]{20,300})@"),
    Shape("password in a URL", ["://"], r"://[^\s:/@\[]{0,200}:(?!\d+/)(?P<secret>\S{1,300})@"),
    Shape("Go address", ["@tcp("], r"\w:(?P<secret>[^\s:]{1,200})@tcp\("),
    Shape("Oracle address", ["thin:", "sqlplus"], r"(?:thin:|sqlplus )\w++/(?P<secret>[^\s@]{1,200})@"),
    Shape("ODBC braces", ["={"], r"(?i);(?:pwd|password)=\{(?P<secret>[^{}\n]*;[^{}\n]*)\}"),
    # Commands
    _labelled("long option", rf"(?=-){_NAME}[ ]{_GAP}{_VALUE}", secret_values.is_argument),
    _option("mysql|mariadb", r"-p"),
    _option("docker login|podman login|az login|mongo", r"-p[ ]"),
    _option("sqlcmd", r"-P[ ]?"),
    _option("redis-cli", r"-a[ ]"),
    _option("openssl", r"pass:"),
    _option("gh secret set", r"(?:-b|--body)[ ]"),
    Shape("sshpass", ["sshpass"], rf"\bsshpass -p ?{_VALUE}"),
    Shape("curl user", ["curl"], r"""\bcurl\b.{0,300}? (?:-u|--user) ?["']?[^\s:]{1,100}:(?P<secret>[^\s"']+)"""),
    Shape("curl cookie", ["curl"], r"""\bcurl\b.{0,300}? (?:-b|--cookie) ["']?[\w.-]++=(?P<secret>(?:; |[^\s"'])+)"""),
    Shape(
        "piped",
        ["-stdin", "sudo -s"],
        rf"\becho (?:-n )?{_VALUE}[^|\n]{{1,200}}\|.{{0,200}}?(?:password-stdin|sudo -S)",
    ),
    Shape("PowerShell", ["securestring"], rf"""ConvertTo-SecureString (?:-String )?(?=["']){_VALUE}"""),
)
_HINTS = frozenset(hint for shape in SHAPES for hint in shape.hints)


def spans(text: str) -> Iterator[tuple[int, int]]:
    """Where the secrets lie. Spans may overlap."""
    lowered = text.lower()
    present = {hint for hint in _HINTS if hint in lowered}
    if not present:
        return
    for shape in SHAPES:
        if not present.isdisjoint(shape.hints):
            yield from _spans_of(shape, text)


def _spans_of(shape: Shape, text: str) -> Iterator[tuple[int, int]]:
    expression, position = re.compile(shape.expression), 0
    while match := expression.search(text, position):
        position = match.end()
        found = _candidate(match)
        if shape.is_secret(found):
            start, end = match.span("secret")
            if not found.quote and end - start >= _WINDOW:
                end = _end_of_word(text, end)
            yield start, end
            position = max(position, end)


def _candidate(match: re.Match[str]) -> secret_values.LabelledValue:
    groups, start, end = match.groupdict(""), match.start(), match.end("secret")
    return secret_values.LabelledValue(
        value=groups["secret"][:_WINDOW],
        name=groups.get("name", ""),
        quote=groups.get("quote", ""),
        before=match.string[max(0, start - 40) : start].rpartition("\n")[2],
        after=match.string[end : end + 40].partition("\n")[0],
    )


def _end_of_word(text: str, start: int) -> int:
    """Where the word at `start` ends. A value is judged by its beginning, but must go whole."""
    boundary = re.compile(r"""[\s"'`]""").search(text, start)
    return boundary.start() if boundary else len(text)
