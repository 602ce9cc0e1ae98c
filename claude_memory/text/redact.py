"""Removes <private> spans and credentials."""

import re
from functools import cache

REDACTED = "[redacted]"

_TOKENS = r"""
    sk-[\w-]{20,} | [sr]k_(?:live|test)_\w{10,} | whsec_\w{16,} | gh[pousr]_\w{20,} | github_pat_\w{20,}
  | glpat-[\w-]{16,} | xox[abeprs]-[\w-]{10,} | xapp-[\w-]{10,} | (?:AKIA|ASIA)[0-9A-Z]{16} | AIza[\w-]{30,}
  | ya29\.[\w-]{20,} | npm_[A-Za-z0-9]{30,} | pypi-[\w-]{40,} | hf_[A-Za-z0-9]{30,} | SG\.[\w-]{16,}\.[\w-]{16,}
  | dop_v1_\w{40,} | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]* | hooks\.slack\.com/services/[\w/]{20,}
"""
_PASSWORD = r"password|passwd|passphrase|(?<![a-z])pass(?=[_=])|[_-]pass\b|pwd"
_KEY = r"(?:api|access|private|secret|account|signing|encryption)[_ -]?key"
_NAME = rf"(?P<name>{_PASSWORD}|secret|token|credentials?|{_KEY})(?P<suffix>(?:_[A-Za-z0-9]{{1,20}}){{0,3}})"
_VALUE = r"""(?P<secret>\\?"[^"\n]{1,300}"|'[^'\n]{1,300}'|`[^`\n]{1,300}`|[^\s"'`]{0,2000}[^\s"'`,;])"""
# Names of settings that are about a secret, or about another kind of token.
_ABOUT = (
    r"(?i)_(?:file|path|dir|name|url|uri|id|type|len|length|ttl|limit|count|header|field|expir\w*|timeout|env|rate)$"
)
_CERTAIN = (
    r"(?s)(?P<secret>-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----.*?(?:-----END [A-Z ]{0,50}-----|\Z))",
    rf"(?x)(?<![A-Za-z0-9-])(?P<secret>{_TOKENS})",
)
_LIKELY = (
    r"://(?P<secret>(?=[\w-]{0,200}\d)[\w-]{20,300})@",
    r"\b[A-Z][A-Z0-9_]{0,60}_(?:KEY|PAT|AUTH|DSN|SALT)[\"']? "
    r"?[=:] ?[\"']?(?P<secret>(?=[\w+/=-]{0,200}\d)[\w+/=-]{8,})",
    r"://[^\s:/@]{0,200}:(?!\d+/)(?P<secret>[^\s]{1,300})@",
    r"\b(?:sshpass|docker login|redis-cli)\b[^\n]{0,100}? -(?:p ?(?!\d+\b)|a )(?P<secret>[^\s-]\S*)",
    r"(?i)\b(?:bearer|authorization:? +(?:basic|token)) +(?P<secret>(?=[\w.~+/=-]{0,200}[\d=])[\w.~+/=-]{12,})",
    r"\bcurl\b[^\n]{0,300}? (?:-u|--user) ?[\"']?[^\s:]{1,100}:(?P<secret>[^\s\"']+)",
    r"\bmysql\w{0,10} [^\n]{0,200}?(?<= )-p(?P<secret>\S{4,})",
)
_ASSIGNED = (
    rf"""(?i){_NAME}(?:\\?["'`]|\*\*)?"""
    rf"(?P<sign>[ \t]{{0,3}}(?::=|=>|=(?!=)|:(?:\*\*)?)[ \t]{{0,3}}| is | +){_VALUE}"
)
_HINT = re.compile(
    r"private|pass|pwd|secret|token|credential|key|_pat|_auth|_dsn|"
    r"_salt|bearer|authorization|://|curl|mysql|docker login|redis-cli|eyj|akia|asia|aiza"
    r"|sk-|k_|whsec_|gh[pousr]_|glpat|xox|xapp|ya29|npm_|pypi-|hf_|sg\.|dop_v1|slack"
)
_REFERENCE = (
    r"(?i)[$<{%\[(*]|\.\.\.|(?:os|process|env|self|this|config|settings|secrets|import\.meta)\.|[a-z_.]+[(\[]"
    r"|(?:true|false|none|null|nil|str|string|required|x+)\W*$"
)


@cache
def _compiled(expression: str) -> re.Pattern[str]:
    return re.compile(expression)


def text(original: str) -> str:
    if not _HINT.search(original.lower()):
        return original
    cleaned = without_private(original)
    for expression in _CERTAIN:
        cleaned = _compiled(expression).sub(_hide, cleaned)
    for expression in _LIKELY:
        cleaned = _compiled(expression).sub(_hide_literal, cleaned)
    return _compiled(_ASSIGNED).sub(_hide_assigned, cleaned)


def value(original: object) -> object:
    """Redacts every string in a JSON value."""
    if isinstance(original, str):
        return text(original)
    if isinstance(original, list):
        return [value(item) for item in original]
    if isinstance(original, dict):
        return {key: _field(key, item) for key, item in original.items()}
    return original


def _field(key: str, item: object) -> object:
    named_secret = isinstance(item, str) and _compiled(rf"(?i)(?:{_PASSWORD}|secret|token|{_KEY})$").search(key)
    return REDACTED if named_secret else value(item)


def without_private(original: str) -> str:
    """Spans nest, and one left open hides the rest."""
    kept, depth = [], 0
    for position, piece in enumerate(
        _compiled(r"(?i)((?<!`)<private>(?! (?:tags?|spans?)\b)|`<private>(?!`)|</private>)").split(original)
    ):
        if piece.lower().lstrip("`") == "<private>" and position % 2:
            depth += 1
        elif depth and piece.lower() == "</private>":
            depth -= 1
        elif not depth:
            kept.append(piece)
    return "".join(kept)


def _hide(match: re.Match[str]) -> str:
    start, end = (position - match.start() for position in match.span("secret"))
    return match[0][:start] + REDACTED + match[0][end:]


def _hide_literal(match: re.Match[str]) -> str:
    is_variable = _compiled(r"\$\{?[A-Z_]+\}?$|\$\{?[a-z_]+\}?$|[<{\[].*[>}\]]$").match(match["secret"])
    return match[0] if is_variable else _hide(match)


def _hide_assigned(match: re.Match[str]) -> str:
    """`PASSWORD=word` is a secret. `credentials: "omit"` is not, so with other names the value must look like one."""
    secret, sign = match["secret"], match["sign"]
    bare = secret.strip("\\\"'`").rstrip(".)")
    is_quoted = secret[0] in "\\\"'`"
    mixed = len(bare) >= 6 and " " not in bare and any(map(str.isalpha, bare)) and any(map(str.isdigit, bare))
    mixed = mixed and not _compiled(r"(?i)(?:base|sha|[her]s|aes|utf|oauth|argon|pbkdf|ed)-?\d+\w{0,3}$").match(bare)
    is_reference = _compiled(_REFERENCE).match(bare) and not (mixed and bare[0] in "$%*" and not bare.isupper())
    if not bare or is_reference or _compiled(_ABOUT).search(match["suffix"]):
        return match[0]
    before = match.string[max(0, match.start() - 30) : match.start()]
    vague = match["name"].lower().startswith(("token", "credential")) and not match["name"].isupper()
    if vague and not re.search(r"(?i)(?:access|auth|api|refresh|bot|session)[_-]?$|[?&]$", before):
        is_secret = (mixed or len(bare) >= 16) and " " not in bare and bool(sign.strip() or before.endswith("-"))
    elif "=" in sign:
        is_secret = True
    elif not sign.strip():
        is_secret = bool(re.search(r"--[\w-]*$", before)) and bare[0] != "-" and (mixed or is_quoted)
    else:
        is_key = ":" in sign and bool(re.search(r"(?:^|\n)[ \t*-]*\w*$|_$", before))
        ends_line = match.string[match.end() : match.end() + 1] in ("", "\n", "\r")
        is_secret = mixed or (":" in sign and is_quoted) or (is_key and ends_line)
    return _hide(match) if is_secret else match[0]
