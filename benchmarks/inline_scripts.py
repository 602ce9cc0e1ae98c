"""Times the hooks around an inline script in a large repository, and those of turns that have no script.

usage: python benchmarks/inline_scripts.py [--files 10000] [--runs 21] [--release PATH/claude-memory]
A script may add 4 floors to the hooks of its call. A turn with no script may cost no more than in the release.
"""

import argparse
import json
import os
import statistics
import subprocess
import uuid
from pathlib import Path

from common import FLOOR_COMMAND, cli_command, scratch_home, time_command_ms

GUARDS = (
    ["--guard-path", "gen/**"],
    ["--guard-path", "*.py", "--guard-content", r"print\("],
    ["--guard-on", "finish", "--guard-path", "*.py", "--guard-requires", "pytest"],
    ["--guard-command", "git commit", "--guard-requires", "pytest"],
)
EDITED_FILE = "src/0/0.py"
SOURCE = "".join(f"def total_{number}(cart):\n    return sum(cart) + {number}  # pence\n\n\n" for number in range(100))
SCRIPT = f"python - <<'EOF'\nopen('{EDITED_FILE}', 'a').write('limit = 1')\nEOF"


def make_repository(file_count: int) -> None:
    """Create and enter a repository with this many committed files, of which ten have uncommitted changes."""
    subprocess.run(["git", "init", "-q", "shop"], check=True)
    os.chdir("shop")
    for number in range(file_count):
        path = Path(f"src/{number // 50}/{number}.py")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(SOURCE)
        os.utime(path, (1, 1))  # git compares the text of a file that is as new as the index.
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "gc.auto=0"]
    subprocess.run(["git", "add", "-A"], check=True)
    subprocess.run(["git", *identity, "commit", "-qm", "Start"], check=True)
    for number in range(1, 11):
        Path(f"src/0/{number}.py").write_text(f"{SOURCE}limit = 2\n")


class Installation:
    """One release of the program, with a store of its own that holds the guards."""

    def __init__(self, program: list[str], store: Path) -> None:
        self._program = program
        self._store = store
        for number, options in enumerate(GUARDS):
            self._run("add-pattern", f"House rule {number}", "--project", "--guard-mode", "pause", *options)

    def _run(self, *arguments: str, stdin: str = "") -> float:
        os.environ["CLAUDE_MEMORY_HOME"] = str(self._store)
        return time_command_ms([*self._program, *arguments], stdin)

    def time_calls_ms(self, calls: list[tuple[str, dict]]) -> float:
        """Return the time of the hooks before and after each of these calls, in a new session."""
        Path(EDITED_FILE).write_text(SOURCE)
        session = {"session_id": str(uuid.uuid4()), "cwd": os.getcwd()}
        total = 0.0
        for tool, arguments in calls:
            payload = session | {"tool_name": tool, "tool_input": arguments, "tool_use_id": uuid.uuid4().hex}
            total += self._run("hook", stdin=json.dumps(payload | {"hook_event_name": "PreToolUse"}))
            if arguments.get("command") == SCRIPT:
                Path(EDITED_FILE).write_text(f"{SOURCE}limit = 1")
            # The launcher starts no Python after a call that the first hook has marked as settled.
            marker = self._store / "inbox/settled-call"
            if not marker.exists() or payload["tool_use_id"] not in marker.read_text():
                total += self._run("hook", stdin=json.dumps(payload | {"hook_event_name": "PostToolUse"}))
        return total


def bash(command: str) -> tuple[str, dict]:
    return "Bash", {"command": command}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=21)
    parser.add_argument("--release", type=os.path.abspath)
    options = parser.parse_args()

    with scratch_home() as home:
        make_repository(options.files)
        installations = {"this": Installation(cli_command(), home / "this")}
        if options.release:
            installations["release"] = Installation([options.release], home / "release")

        edit = ("Edit", {"file_path": os.path.abspath(EDITED_FILE), "old_string": "+ 7 ", "new_string": "+ 8 "})
        turn = [bash("ls"), edit, edit, bash("pytest -q | tail"), edit, bash("pytest"), bash("git commit -am fix")]
        cases = {"a plain command": [bash("ls")], "an edit": [edit], "a turn": turn, "a script": [bash(SCRIPT)]}
        for case, calls in cases.items():
            floors: dict[str, list[float]] = {name: [] for name in installations}
            for _ in range(options.runs):
                for name, installation in installations.items():
                    floors[name].append(installation.time_calls_ms(calls) / time_command_ms(FLOOR_COMMAND))
            medians = [f"{name} {statistics.median(ratios):.2f}" for name, ratios in floors.items()]
            print(f"{case}, in floors: {', '.join(medians)}")


if __name__ == "__main__":
    main()
