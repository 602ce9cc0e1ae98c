"""SessionStart before the program is installed: builds this version's environment, then runs the real hook.

Whatever Python is on PATH runs this, so it keeps to the standard library and to what Python 3.6 has.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).absolute().parent.parent
WITH_WEB_PAGE = f"{ROOT}[web]"
WINDOWS = os.name == "nt"
SCRIPTS, EXE = ("Scripts", ".exe") if WINDOWS else ("bin", "")
PROGRAM = "claude-memory" + EXE
PYTHONS = ("python3", "python", "py", "python3.14", "python3.13", "python3.12", "python3.11")
# The first answer waits for SessionStart. A slower build goes on without it.
WAIT_SECONDS = 45
STEP_SECONDS = 900
BUILT, BUSY, NO_PYTHON, NO_VENV, NO_PACKAGES = 0, 10, 11, 12, 13
ON_THIS_MACHINE = ", on this machine only"
LINES = {
    BUILT: f"claude-memory is set up. It keeps a diary of your words, edits and failed commands{ON_THIS_MACHINE}.",
    BUSY: "claude-memory is still being set up, and starts by itself when that is done.",
    NO_PYTHON: "claude-memory needs Python 3.11 or later, or uv. Install one, then start a new session.",
    NO_VENV: "claude-memory could not make a Python environment. Install python3-venv or uv; see {log}",
    NO_PACKAGES: "claude-memory could not install its packages. Check the network, then start a new session; see {log}",
}
FAILED = "claude-memory could not be set up. The next session tries again; see {log}"
DOES_NOT_START = (
    "claude-memory does not start, so its guards and memory are off. Reinstall it, then run: claude-memory init"
)


# These are meant for the project's own Python, or would install somewhere else.
NOT_INHERITED = (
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


def succeeds(*command: object) -> bool:
    try:
        return subprocess.call([str(word) for word in command], timeout=STEP_SECONDS) == 0
    except (OSError, subprocess.TimeoutExpired) as error:
        print(error, flush=True)
        return False


def find_python() -> "str | None":
    check = "import sys; sys.exit(sys.version_info < (3, 11))"
    found = filter(None, map(shutil.which, PYTHONS))
    return next((python for python in found if succeeds(python, "-I", "-c", check)), None)


def install(environment: Path) -> int:
    python, uv = environment / SCRIPTS / ("python" + EXE), shutil.which("uv")
    shutil.rmtree(environment, ignore_errors=True)
    if uv and succeeds(uv, "venv", "--python", ">=3.11", environment):
        if succeeds(uv, "pip", "install", "--compile-bytecode", "--python", python, WITH_WEB_PAGE):
            return BUILT
        shutil.rmtree(environment)  # uv does not read pip's settings, which may name the only index in reach.
    base = find_python()
    if not base:
        return NO_PACKAGES if uv else NO_PYTHON
    if not succeeds(base, "-I", "-m", "venv", environment):
        return NO_VENV
    options = ("--no-user", "--no-input", "--disable-pip-version-check", "--retries", "1")
    return BUILT if succeeds(python, "-I", "-m", "pip", "install", *options, WITH_WEB_PAGE) else NO_PACKAGES


def expose(environment: Path, folder: Path) -> None:
    """Puts the environment's program in the folder, in one step."""
    folder.mkdir(exist_ok=True)
    staged = folder / f"{PROGRAM}.{os.getpid()}"
    if WINDOWS:
        shutil.copy(environment / SCRIPTS / PROGRAM, staged)
        with contextlib.suppress(OSError):  # A running program can be renamed, but not replaced.
            (folder / PROGRAM).replace(folder / f"{PROGRAM}.old")
    else:
        staged.symlink_to(environment / SCRIPTS / PROGRAM)
    staged.replace(folder / PROGRAM)


def lock(path: Path) -> bool:
    """Held until this process ends, however it ends."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT)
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


def build(environment: Path) -> int:
    if not lock(environment.parent / "lock"):
        return BUSY
    program, ready = environment / SCRIPTS / PROGRAM, environment / "ready"
    if not (ready.exists() and succeeds(program, "--version")):
        outcome = install(environment)
        if outcome != BUILT:
            return outcome
    expose(environment, environment.parent / "bin")
    if WINDOWS:
        expose(environment, ROOT / "bin")
    ready.touch()
    return BUILT


def build_apart(environment: Path, log: Path) -> int:
    """In a process that outlives a closed session, and away from the project, whose settings could steer uv."""
    environment.parent.mkdir(parents=True, exist_ok=True)
    with log.open("ab") as output:
        builder = subprocess.Popen(
            [sys.executable, "-I", str(ROOT / "hooks" / "bootstrap.py"), str(environment)],
            cwd=str(environment.parent),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        return builder.wait(WAIT_SECONDS)
    except subprocess.TimeoutExpired:
        return BUSY


def hook(folder: Path, payload: bytes) -> "dict[str, object] | None":
    """The real hook's answer, or None if it does not start."""
    try:
        done = subprocess.run([str(folder / PROGRAM), "hook"], input=payload, stdout=subprocess.PIPE, check=True)
        return dict(json.loads(done.stdout.split(b"\n")[-1] or b"{}"))
    except (OSError, ValueError, subprocess.CalledProcessError):
        return None


def may_sync() -> bool:
    config = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()
    store = Path(os.environ.get("CLAUDE_MEMORY_HOME") or config / "memory").expanduser()
    return bool(os.environ.get("CLAUDE_MEMORY_SYNC")) or (store / "sync" / "remote.json").exists()


def start_session(payload: bytes) -> "dict[str, object]":
    if (ROOT / ".installed.json").exists():
        answer = hook(ROOT / "bin", payload)
        return {"systemMessage": DOES_NOT_START} if answer is None else answer
    data = Path(os.environ["CLAUDE_PLUGIN_DATA"])
    environment = data / json.loads((ROOT / ".claude-plugin" / "plugin.json").read_bytes())["version"]
    if (environment / "ready").exists():
        answer = hook(ROOT / "bin" if WINDOWS else environment / SCRIPTS, payload)
        if answer is not None:
            return answer
    log = data / "setup.log"
    try:
        line = LINES.get(build_apart(environment, log), FAILED).format(log=log)
    except OSError as error:
        line = f"claude-memory could not be set up: {error}"
    is_built, client = line == LINES[BUILT], os.environ.get("CLAUDE_MEMORY_CLIENT")
    if is_built and may_sync():
        line = line.replace(ON_THIS_MACHINE, "")  # The program's own line says where it syncs to.
    if client and is_built:
        line += f" To let it save your corrections, run: {data / 'bin' / PROGRAM} init --client {client}"
    # If the build failed, this is still the last version that was built.
    answer = hook(data / "bin", payload) or {}
    answer["systemMessage"] = "{}\n{}".format(line, answer.get("systemMessage", "")).strip()
    return answer


if __name__ == "__main__":
    for name in NOT_INHERITED:
        os.environ.pop(name, None)
    if sys.argv[1:]:
        sys.exit(build(Path(sys.argv[1])))
    print(json.dumps(start_session(sys.stdin.buffer.read())))
