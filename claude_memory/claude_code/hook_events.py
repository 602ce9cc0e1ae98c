"""The hook events that we register for, each with the tools that it concerns. None means all."""

from claude_memory.core.calls import SHELL_TOOLS, WRITING_TOOLS

TOOLS = {
    "SessionStart": None,
    "SubagentStart": None,
    "UserPromptSubmit": None,
    "PreToolUse": None,
    "PostToolUse": "|".join(SHELL_TOOLS + WRITING_TOOLS),
    "PostToolUseFailure": "|".join(SHELL_TOOLS),
    "Stop": None,
    "PreCompact": None,
    "SessionEnd": None,
}
