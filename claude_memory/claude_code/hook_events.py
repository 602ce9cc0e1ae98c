"""The hook events that we register for, each with the tools that it concerns."""

_CHECKED = "Bash|Edit|Write|MultiEdit|NotebookEdit"

TOOLS = {
    "SessionStart": None,
    "SubagentStart": None,
    "UserPromptSubmit": None,
    "PreToolUse": _CHECKED,
    "PostToolUse": _CHECKED,
    "PostToolUseFailure": "Bash",
    "Stop": None,
    "PreCompact": None,
    "SessionEnd": None,
}
