"""Whether a person is at the client, or a script drives it."""

import os
from collections.abc import Collection

_FOR_A_PERSON = ("claude-desktop", "claude-vscode")  # though they drive the SDK
_SCRIPTED = ("sdk", "claude-code-github-action")


def scripted_by(entrypoint: str, is_marked: bool) -> str:
    """The entrypoint of a run under `-p`, the SDK or CI. For any other, nothing."""
    if entrypoint in _FOR_A_PERSON:
        return ""
    if entrypoint.startswith(_SCRIPTED):
        return entrypoint
    return (entrypoint or "sdk") if is_marked else ""


def is_unattended(trusted: Collection[str]) -> bool:
    """Of the session that started this process. `trusted` is the setting `attended`."""
    is_marked = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0"
    return scripted_by(os.environ.get("CLAUDE_CODE_ENTRYPOINT", ""), is_marked) not in ("", *trusted)
