"""The SessionStart hook before the program is installed: builds this version's environment, then runs the real hook.

Given a folder as its argument, this script only builds the environment there. The hook starts it again in that way.
Any Python on PATH may run it, so it uses only the standard library, and only what Python 3.6 has.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

PLUGIN_ROOT = Path(__file__).absolute().parent.parent
PACKAGE_WITH_WEB_EXTRA = f"{PLUGIN_ROOT}[web]"
PYTHON_COMMANDS = ("python3", "python", "py", "python3.14", "python3.13", "python3.12", "python3.11")

IS_WINDOWS = os.name == "nt"
if IS_WINDOWS:
    SCRIPTS_FOLDER = "Scripts"
    EXECUTABLE_SUFFIX = ".exe"
else:
    SCRIPTS_FOLDER = "bin"
    EXECUTABLE_SUFFIX = ""
PROGRAM_NAME = "claude-memory" + EXECUTABLE_SUFFIX

# Claude's first answer waits for SessionStart, so a build that takes longer than this goes on in the background.
BUILD_WAIT_SECONDS = 45
COMMAND_TIMEOUT_SECONDS = 900

# The outcomes of a build, which are also the exit codes of the process that builds.
BUILT = 0
STILL_BUILDING = 10
NO_PYTHON = 11
NO_VENV = 12
NO_PACKAGES = 13

ON_THIS_MACHINE = ", on this machine only"
MESSAGES_BY_OUTCOME = {
    BUILT: f"claude-memory is set up. It keeps a diary of your words, edits and failed commands{ON_THIS_MACHINE}.",
    STILL_BUILDING: "claude-memory is still being set up, and starts by itself when that is done.",
    NO_PYTHON: "claude-memory needs Python 3.11 or later, or uv. Install one, then start a new session.",
    NO_VENV: "claude-memory could not make a Python environment. Install python3-venv or uv; see {log}",
    NO_PACKAGES: "claude-memory could not install its packages. Check the network, then start a new session; see {log}",
}
BUILD_FAILED_MESSAGE = "claude-memory could not be set up. The next session tries again; see {log}"
DOES_NOT_START_MESSAGE = (
    "claude-memory does not start, so its guards and memory are off. Reinstall it, then run: claude-memory init"
)

# These are meant for the project's own Python, or would make pip or uv install somewhere else.
VARIABLES_TO_UNSET = (
    "PYTHONPATH",
    "PYTHONHOME",
    "PIP_USER",
    "PIP_TARGET",
    "PIP_PREFIX",
    "PIP_ROOT",
    "PIP_NO_DEPS",
    "PIP_CONSTRAINT",
    "PIP_REQUIRE_HASHES",
    "UV_CONSTRAINT",
    "UV_OVERRIDE",
    "UV_REQUIRE_HASHES",
)


def command_succeeds(*command: object) -> bool:
    """Run a command, and return True if it exits with 0. If it can't start or times out, print the reason."""
    try:
        return subprocess.call([str(word) for word in command], timeout=COMMAND_TIMEOUT_SECONDS) == 0
    except (OSError, subprocess.TimeoutExpired) as error:
        print(error, flush=True)
        return False


def find_supported_python() -> "str | None":
    """Return the path of a Python on PATH that is version 3.11 or later, or None if there is none."""
    version_check = "import sys; sys.exit(sys.version_info < (3, 11))"
    for name in PYTHON_COMMANDS:
        python = shutil.which(name)
        if python and command_succeeds(python, "-I", "-c", version_check):
            return python
    return None


def create_environment(environment: Path) -> int:
    """Create a new virtual environment with claude-memory in it, using uv or else pip. Return the build's outcome."""
    environment_python = environment / SCRIPTS_FOLDER / ("python" + EXECUTABLE_SUFFIX)
    uv = shutil.which("uv")
    shutil.rmtree(environment, ignore_errors=True)

    if uv and command_succeeds(uv, "venv", "--python", ">=3.11", environment):
        uv_options = ("--compile-bytecode", "--python", environment_python)
        if command_succeeds(uv, "pip", "install", *uv_options, PACKAGE_WITH_WEB_EXTRA):
            return BUILT
        # Start again with pip. uv does not read pip's settings, which may name the only index that can be reached.
        shutil.rmtree(environment)

    base_python = find_supported_python()
    if not base_python:
        if uv:
            return NO_PACKAGES  # uv downloads a Python when it needs one, so the likely cause is the network.
        return NO_PYTHON
    if not command_succeeds(base_python, "-I", "-m", "venv", environment):
        return NO_VENV

    pip_options = ("--no-user", "--no-input", "--disable-pip-version-check", "--retries", "1")
    if not command_succeeds(environment_python, "-I", "-m", "pip", "install", *pip_options, PACKAGE_WITH_WEB_EXTRA):
        return NO_PACKAGES
    return BUILT


def link_program_into(folder: Path, environment: Path) -> None:
    """Atomically put a link to the environment's claude-memory program in the folder. On Windows, put a copy there."""
    program = environment / SCRIPTS_FOLDER / PROGRAM_NAME
    destination = folder / PROGRAM_NAME
    temporary_path = folder / f"{PROGRAM_NAME}.{os.getpid()}"

    folder.mkdir(exist_ok=True)
    if IS_WINDOWS:
        shutil.copy(program, temporary_path)
        with contextlib.suppress(OSError):  # A running program can be renamed, but not replaced.
            destination.replace(folder / f"{PROGRAM_NAME}.old")
    else:
        temporary_path.symlink_to(program)
    temporary_path.replace(destination)


def try_to_lock(lock_path: Path) -> bool:
    """Lock the file until this process ends, however it ends. Return False if another process holds the lock."""
    descriptor = os.open(lock_path, os.O_RDWR | os.O_CREAT)
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def build_environment(environment: Path) -> int:
    """Create the environment unless it already works, link its program and mark it as ready. Return the outcome."""
    data_folder = environment.parent
    if not try_to_lock(data_folder / "lock"):
        return STILL_BUILDING

    ready_marker = environment / "ready"
    already_works = ready_marker.exists() and command_succeeds(environment / SCRIPTS_FOLDER / PROGRAM_NAME, "--version")
    if not already_works:
        outcome = create_environment(environment)
        if outcome != BUILT:
            return outcome

    link_program_into(data_folder / "bin", environment)
    if IS_WINDOWS:
        link_program_into(PLUGIN_ROOT / "bin", environment)
    ready_marker.touch()
    return BUILT


def build_in_separate_process(environment: Path, log_path: Path) -> int:
    """Build the environment in a detached process. Return the outcome, or STILL_BUILDING if the build takes too long.

    That process outlives a closed session. It runs outside the project, whose settings could change what uv does.
    """
    environment.parent.mkdir(parents=True, exist_ok=True)
    with log_path.open("ab") as log_file:
        build_process = subprocess.Popen(
            [sys.executable, "-I", str(PLUGIN_ROOT / "hooks" / "bootstrap.py"), str(environment)],
            cwd=str(environment.parent),
            stdin=subprocess.DEVNULL,
            stdout=log_file,
            stderr=log_file,
            start_new_session=True,
        )

    try:
        return build_process.wait(BUILD_WAIT_SECONDS)
    except subprocess.TimeoutExpired:
        return STILL_BUILDING


def build_and_describe_outcome(environment: Path, data_folder: Path) -> str:
    """Build the environment, and return a message that tells the user how the build went."""
    log_path = data_folder / "setup.log"
    try:
        outcome = build_in_separate_process(environment, log_path)
    except OSError as error:
        return f"claude-memory could not be set up: {error}"

    message = MESSAGES_BY_OUTCOME.get(outcome, BUILD_FAILED_MESSAGE).format(log=log_path)
    if outcome != BUILT:
        return message

    if is_sync_configured():
        message = message.replace(ON_THIS_MACHINE, "")  # The program's own message says where it syncs to.
    client = os.environ.get("CLAUDE_MEMORY_CLIENT")
    if client:
        program = data_folder / "bin" / PROGRAM_NAME
        message += f" To let it save your corrections, run: {program} init --client {client}"
    return message


def is_sync_configured() -> bool:
    """True if the store is set up to sync with a git remote."""
    config_folder = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()
    store_folder = Path(os.environ.get("CLAUDE_MEMORY_HOME") or config_folder / "memory").expanduser()
    return bool(os.environ.get("CLAUDE_MEMORY_SYNC")) or (store_folder / "sync" / "remote.json").exists()


def run_real_hook(program_folder: Path, payload: bytes) -> "dict[str, object] | None":
    """Run `claude-memory hook` from the folder, and return its JSON answer, or None if the program fails."""
    try:
        command = [str(program_folder / PROGRAM_NAME), "hook"]
        process = subprocess.run(command, input=payload, stdout=subprocess.PIPE, check=True)
        last_line = process.stdout.split(b"\n")[-1]
        return dict(json.loads(last_line or b"{}"))
    except (OSError, ValueError, subprocess.CalledProcessError):
        return None


def answer_session_start(payload: bytes) -> "dict[str, object]":
    """Return the real SessionStart hook's answer. If the program does not run yet, build its environment first."""
    was_installed_by_init = (PLUGIN_ROOT / ".installed.json").exists()
    if was_installed_by_init:
        answer = run_real_hook(PLUGIN_ROOT / "bin", payload)
        if answer is None:
            return {"systemMessage": DOES_NOT_START_MESSAGE}
        return answer

    data_folder = Path(os.environ["CLAUDE_PLUGIN_DATA"])
    manifest = json.loads((PLUGIN_ROOT / ".claude-plugin" / "plugin.json").read_bytes())
    environment = data_folder / manifest["version"]
    if (environment / "ready").exists():
        if IS_WINDOWS:
            answer = run_real_hook(PLUGIN_ROOT / "bin", payload)
        else:
            answer = run_real_hook(environment / SCRIPTS_FOLDER, payload)
        if answer is not None:
            return answer

    build_message = build_and_describe_outcome(environment, data_folder)
    # If the build failed, this runs the last version that was built.
    answer = run_real_hook(data_folder / "bin", payload) or {}
    hook_message = answer.get("systemMessage", "")
    answer["systemMessage"] = f"{build_message}\n{hook_message}".strip()
    return answer


def main() -> None:
    for name in VARIABLES_TO_UNSET:
        os.environ.pop(name, None)

    if len(sys.argv) > 1:
        sys.exit(build_environment(Path(sys.argv[1])))
    answer = answer_session_start(sys.stdin.buffer.read())
    print(json.dumps(answer))


if __name__ == "__main__":
    main()
