"""Gets one structured answer from the user's own `claude -p`, with no tools, hooks or transcript."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from claude_memory.clients.claude_code.environment import NESTED_VARIABLE
from claude_memory.core.errors import Unusable


def ask_claude(instructions: str, question: str, schema: object, timeout: float, folders: list[str]) -> Any:
    """Put a question to `claude -p`, and return its answer, which follows the JSON schema.

    `instructions` is the system prompt. Claude runs in the first of `folders` with local settings, or else in the
    first with project settings, or else in a scratch folder.
    """
    if os.environ.get(NESTED_VARIABLE):
        raise Unusable("This process was started by a reflection, so it will not start another.")
    program = shutil.which("claude")
    if not program:
        raise Unusable("`claude` is not on PATH. Install Claude Code, or run /reflect inside it.")

    # Claude Code attaches any file that a prompt names after an @.
    prompt = question.replace("@", "(at)").encode(errors="replace")

    with tempfile.TemporaryDirectory() as scratch_folder:
        # The system prompt goes in a file, since npm's claude.cmd would end its command line at the first line break.
        system_prompt_file = Path(scratch_folder, "instructions")
        system_prompt_file.write_text(instructions, encoding="utf-8")

        command = [program, "-p", "--safe-mode", "--no-session-persistence", "--tools", "", "--output-format", "json"]
        command += ["--system-prompt-file", str(system_prompt_file), "--json-schema", json.dumps(schema)]
        # The project's settings may name a gateway, and its prompts must go nowhere else.
        cwd = _find_folder_with_settings(folders) or scratch_folder
        stdout, stderr = _run_claude(command, cwd, prompt, timeout)

    return _parse_structured_output(stdout, stderr)


def _find_folder_with_settings(folders: list[str]) -> str | None:
    """Return the first folder with local Claude Code settings, or else the first with project settings."""
    for name in ("settings.local.json", "settings.json"):
        for folder in folders:
            if os.path.isfile(os.path.join(folder, ".claude", name)):
                return folder
    return None


def _run_claude(command: list[str], cwd: str, prompt: bytes, timeout: float) -> tuple[bytes, bytes]:
    """Run the command with the prompt as its input, and return its stdout and stderr. No process is left behind."""
    with subprocess.Popen(
        command,
        cwd=cwd,
        env={**os.environ, NESTED_VARIABLE: "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        # SIGTERM must reach the `finally` too, or the process would outlive ours.
        signal.signal(signal.SIGTERM, lambda signal_number, _: sys.exit(128 + signal_number))
        try:
            return process.communicate(prompt, timeout)
        except subprocess.TimeoutExpired:
            raise Unusable(f"`claude -p` gave no answer in {timeout:g} s. Raise --timeout, or run /reflect.") from None
        finally:
            _kill_process_tree(process)


def _kill_process_tree(process: "subprocess.Popen[bytes]") -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)


def _parse_structured_output(stdout: bytes, stderr: bytes) -> Any:
    """Return the `structured_output` in the JSON that `claude -p` printed. Raise Unusable if there is none."""
    try:
        result = json.loads(stdout)
    except ValueError:
        result = None
    if isinstance(result, list) and result:
        result = result[-1]  # With `verbose` set, Claude Code prints every message, and the result last.

    if not isinstance(result, dict):
        error_text = (stderr or stdout).decode(errors="replace")
    elif result.get("is_error") or "structured_output" not in result:
        error_text = str(result.get("result"))
    else:
        return result["structured_output"]

    excerpt = error_text.strip()[:200] or "no output"
    raise Unusable(f"`claude -p` gave no structured answer ({excerpt}). Check that you are logged in.")
