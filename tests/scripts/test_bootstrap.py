"""The first session of a marketplace install, and what can go wrong in it. A stand-in for uv keeps it offline."""

import ast
import json
import os
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import PROGRAM, ROOT

from claude_memory import __version__
from claude_memory.clients.claude_code import payloads, plugin

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs sh")
HOOKS = json.loads((ROOT / "hooks/hooks.json").read_text())["hooks"]
START = HOOKS["SessionStart"][0]["hooks"][0]["command"]
PWSH = os.environ.get("TEST_PWSH") or shutil.which("pwsh")
UV = f"""#!/bin/sh
if [ "$1" = venv ]; then mkdir -p "$4/bin" && exec ln -s '{sys.executable}' "$4/bin/python"; fi
echo >>"$HOME/builds"
while [ -e "$HOME/slow" ]; do sleep 0.05; done
[ ! -e "$HOME/offline" ] && ln -s '{PROGRAM}' "${{5%/*}}/claude-memory"
"""


class Install:
    def __init__(self, user):
        self.user, self.tools = user, user.home / "tools"
        self.data = user.config / "plugins/data/tell-once-claude-memory"
        self.tools.mkdir()
        for name in ("sh", "dirname", "mkdir", "ln", "sleep", "git"):
            (self.tools / name).symlink_to(shutil.which(name))
        (self.tools / "python3").symlink_to(os.path.realpath(sys.executable))
        (self.tools / "uv").write_text(UV)
        (self.tools / "uv").chmod(0o755)
        user.env |= {"PATH": str(self.tools), "PIP_NO_INDEX": "1", "PIP_CONFIG_FILE": os.devnull}
        user.add("Sign tags")
        self.update("1.0")

    def update(self, version):
        self.root = self.user.config / "plugins/cache/claude-memory/tell-once" / version
        for name in (".claude-plugin", "hooks", "bin"):
            shutil.copytree(ROOT / name, self.root / name)
        shutil.copy(ROOT / "pyproject.toml", self.root)
        manifest = self.root / ".claude-plugin/plugin.json"
        manifest.write_text(manifest.read_text().replace(__version__, version))
        self.launcher = self.root / "bin/claude-memory"

    def start(self, shell=("sh", "-c"), command=START):
        env = {"CLAUDE_PLUGIN_ROOT": str(self.root), "CLAUDE_PLUGIN_DATA": str(self.data)}
        payload = json.dumps({"hook_event_name": "SessionStart", "source": "startup"})
        command = command.replace("${CLAUDE_PLUGIN_ROOT}", str(self.root))
        answer = json.loads(self.user.shell(*shell, command, stdin=payload, env=env).stdout)
        self.delivered = "Sign tags" in json.dumps(answer.get("hookSpecificOutput"))
        return answer.get("systemMessage", "")

    def builds(self):
        path = self.user.home / "builds"
        return path.read_text().count("\n") if path.exists() else 0


@pytest.fixture
def install(user):
    return Install(user)


def test_the_manifest_names_this_release():
    manifest = json.loads((ROOT / ".claude-plugin/plugin.json").read_text())
    assert manifest["name"] == plugin.NAME
    assert manifest["version"] == __version__


def test_every_event_is_registered_with_its_tools():
    assert HOOKS.keys() == payloads.EVENT_KINDS.keys()


def test_only_session_start_needs_a_shell():
    assert [event for event, groups in HOOKS.items() for one in groups if "args" not in one["hooks"][0]] == [
        "SessionStart"
    ]


def test_an_old_python_can_parse_the_bootstrap():
    ast.parse((ROOT / "hooks/bootstrap.py").read_text(), feature_version=(3, 6))


def test_the_first_session_builds_and_gets_its_brief(install):
    assert "is set up" in install.start()
    assert install.delivered


def test_a_first_session_that_syncs_does_not_say_that_all_stays_here(user, install):
    user.env["CLAUDE_MEMORY_SYNC"] = str(user.home / "remote.git")
    line = install.start()
    assert "is set up" in line
    assert "this machine only" not in line


def test_a_later_session_needs_no_python_on_the_path(install):
    install.start()
    (install.tools / "python3").unlink()
    assert "set up" not in install.start()
    assert install.delivered


def test_hooks_are_silent_until_there_is_an_environment(user, install):
    done = user.shell(install.launcher, "hook")
    assert done.stdout + done.stderr == ""
    assert "not set up" in user.shell(install.launcher, "stats", code=3).stderr


def test_two_first_sessions_build_once(user, install):
    (user.home / "slow").touch()
    with ThreadPoolExecutor() as pool:
        first = pool.submit(install.start)
        try:
            while not install.builds() and not first.done():
                time.sleep(0.05)
            assert "still being set up" in install.start()
        finally:
            (user.home / "slow").unlink()
    assert "is set up" in first.result()
    assert install.builds() == 1


def test_no_network_gets_one_line(install):
    (install.tools / "uv").unlink()
    (line,) = install.start().splitlines()
    assert "Check the network" in line
    assert "hatchling" in Path(line.partition("; see ")[2]).read_text()


@pytest.mark.parametrize("has_old_python", [False, True])
def test_no_python_311_gets_one_line(install, has_old_python):
    for name in ("uv", "python3"):
        (install.tools / name).unlink()
    if has_old_python:
        # It runs the bootstrap, and fails the check of its version.
        (install.tools / "python3").write_text(f'#!/bin/sh\n[ "$2" != -c ] && exec \'{sys.executable}\' "$@"\n')
        (install.tools / "python3").chmod(0o755)
    (line,) = install.start().splitlines()
    assert "needs Python 3.11" in line


def test_an_update_leaves_an_open_session_its_environment(user, install):
    install.start()
    open_session = install.launcher
    install.update("2.0")
    user.shell(install.launcher, "--version")
    assert "is set up" in install.start()
    shutil.rmtree(install.data / "2.0")
    user.shell(open_session, "--version")


def test_an_update_that_fails_keeps_the_last_version_working(user, install):
    install.start()
    install.update("2.0")
    (user.home / "offline").touch()
    assert "could not" in install.start()
    assert install.delivered


@pytest.mark.parametrize("lost", ["ready", "bin/python", "bin/claude-memory"])
def test_a_half_built_environment_is_built_again(install, lost):
    install.start()
    (install.data / "1.0" / lost).unlink()
    if lost == "bin/python":
        (install.data / "1.0/bin/claude-memory").unlink()  # The real one fails without its Python.
    assert "is set up" in install.start()
    assert install.delivered
    assert install.builds() == 2


@pytest.mark.skipif(not PWSH, reason="needs pwsh")
@pytest.mark.parametrize("first_word", ["exec", "unknown-as-exec-is-on-windows"])
def test_powershell_accepts_the_same_line(install, first_word):
    (install.tools / "python").symlink_to(sys.executable)
    for _ in range(2):
        install.start((PWSH, "-NoProfile", "-NonInteractive", "-Command"), START.replace("exec", first_word))
        assert install.delivered
