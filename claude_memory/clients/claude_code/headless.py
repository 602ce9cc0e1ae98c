"""One structured answer from the user's own `claude -p`, with no tools, hooks or transcript."""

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

from claude_memory.clients.claude_code.environment import NESTED
from claude_memory.core.errors import Unusable


def ask(instructions: str, question: str, schema: object, timeout: float, folders: list[str]) -> Any:
    if os.environ.get(NESTED):
        raise Unusable("This process was started by a reflection, so it will not start another.")
    program = shutil.which("claude")
    if not program:
        raise Unusable("`claude` is not on PATH. Install Claude Code, or run /reflect inside it.")
    command = [program, "-p", "--safe-mode", "--no-session-persistence", "--tools", "", "--output-format", "json"]
    # The client attaches any file that a prompt names after an @.
    prompt = question.replace("@", "(at)").encode(errors="replace")
    with tempfile.TemporaryDirectory() as scratch:
        # In a file, since npm's claude.cmd would end its command line at the first line break.
        (system := Path(scratch, "instructions")).write_text(instructions, encoding="utf-8")
        command += ["--system-prompt-file", str(system), "--json-schema", json.dumps(schema)]
        # The project's settings may name a gateway, and its prompts must go nowhere else.
        folder = next((one for one in folders if _has_settings(one, "settings.local.json")), None)
        folder = folder or next((one for one in folders if _has_settings(one, "settings.json")), scratch)
        pipe = subprocess.PIPE
        environment = {**os.environ, NESTED: "1"}
        with subprocess.Popen(
            command, cwd=folder, env=environment, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        ) as child:
            # SIGTERM must unwind too, or the client would live on.
            signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            try:
                output, errors = child.communicate(prompt, timeout)
            except subprocess.TimeoutExpired:
                raise Unusable(
                    f"`claude -p` gave no answer in {timeout:g} s. Raise --timeout, or run /reflect."
                ) from None
            finally:
                _end(child)
    try:
        answer = json.loads(output)
    except ValueError:
        answer = None
    if isinstance(answer, list) and answer:
        answer = answer[-1]  # With `verbose` set, the client prints every message, and the result last.
    if not isinstance(answer, dict) or answer.get("is_error") or "structured_output" not in answer:
        said = answer.get("result") if isinstance(answer, dict) else (errors or output).decode(errors="replace")
        raise Unusable(
            f"`claude -p` gave no structured answer ({str(said).strip()[:200] or 'no output'}). "
            "Check that you are logged in."
        )
    return answer["structured_output"]


def _has_settings(folder: str, name: str) -> bool:
    return os.path.isfile(os.path.join(folder, ".claude", name))


def _end(child: "subprocess.Popen[bytes]") -> None:
    """Ends the client and whatever it started."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(child.pid)], capture_output=True)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
