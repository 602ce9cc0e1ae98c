"""Installs claude-memory in Codex, Gemini and Copilot, checks it there, and uninstalls it. The user's edits are kept.

An agent's name, such as "codex", is that of its package in clients/, whose `setup` module says which files it needs.
"""

import contextlib
import importlib
import json
import os
import shutil
import subprocess
import sys
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple, TypedDict, cast

from claude_memory import clients
from claude_memory.clients.claude_code import plugin
from claude_memory.clients.setup import ClientSetup, HookGroups
from claude_memory.core import files
from claude_memory.core.errors import BadInput, Unusable
from claude_memory.core.finding import Finding
from claude_memory.core.json_data import JsonObject
from claude_memory.store import journal

# It lies in the agent's home folder. hooks/other.sh looks for it.
_MANIFEST_NAME = "claude-memory.installed.json"


class _AgentManifest(TypedDict, total=False):
    """What was installed in an agent's home folder."""

    files: dict[str, int]  # by its path in that folder, the checksum of each file that is wholly ours
    before: str | None  # the text of the shared hooks file before we added to it, or None if there was no such file
    program: list[str]  # the command with which the hooks start claude-memory


class AgentInstallResult(NamedTuple):
    """The result of installing claude-memory in one agent."""

    client: str
    files: list[str]  # that were written
    kept: list[str]  # files that were left alone, since the user wrote or edited them
    may_save: bool  # The agent can save a correction without a permission prompt.
    next_step: str


def load_agent_setup(name: str, program: list[str] | None = None) -> ClientSetup:
    """Return the files and hooks that the named agent needs. `program` is the command that starts claude-memory."""
    setup_module = importlib.import_module(f"claude_memory.clients.{name}.setup")
    setup: ClientSetup = setup_module.build_setup(program or plugin.launch_command())
    return setup


def _read_manifest(setup: ClientSetup) -> _AgentManifest:
    """Return the record of what was installed in an agent's home folder. It is empty if nothing was."""
    path = os.path.join(setup.home, _MANIFEST_NAME)
    return cast(_AgentManifest, files.parse_json_object(files.read(path), path))


def list_installed_agents() -> list[str]:
    """Return the names of the agents, other than Claude Code, in which claude-memory is installed."""
    return [name for name in clients.OTHER_CLIENT_NAMES if _read_manifest(load_agent_setup(name))]


def list_agents_not_set_up() -> list[str]:
    """Return the names of the other agents that are on this machine, but in which claude-memory is not installed."""
    names = []
    for name in clients.OTHER_CLIENT_NAMES:
        is_on_this_machine = shutil.which(name) or os.path.isdir(load_agent_setup(name).home)
        if is_on_this_machine and name not in list_installed_agents():
            names.append(name)
    return names


def may_save_without_prompt(setup: ClientSetup) -> bool:
    """True if the agent has the files that let it save a correction without a permission prompt."""
    return all(os.path.exists(os.path.join(setup.home, path)) for path in setup.permission_files)


def install_in_agent(name: str, *, with_permission: bool) -> AgentInstallResult:
    """Write our files and hooks into the named agent's home folder, leaving alone the files that the user has edited.

    `with_permission` also writes the files that let the agent save without a prompt.
    """
    if sys.platform == "win32":
        raise BadInput("Other agents can't be set up on Windows. Under WSL they can.")
    setup = load_agent_setup(name)
    manifest = _read_manifest(setup)
    checksums = manifest.setdefault("files", {})

    wanted_texts = dict(setup.files)
    for relative_path, text in setup.permission_files.items():
        if with_permission or relative_path in checksums:
            wanted_texts[relative_path] = text

    new_contents = {}
    kept_paths = []
    for relative_path, text in wanted_texts.items():
        path = os.path.join(setup.home, relative_path)
        data = text.encode()
        if _was_written_or_edited_by_user(path, data, checksums.get(relative_path)):
            kept_paths.append(path)
        else:
            new_contents[relative_path] = data
            checksums[relative_path] = zlib.crc32(data)

    if setup.shared_hooks:
        relative_path, our_hooks = setup.shared_hooks
        hooks_path = os.path.join(setup.home, relative_path)
        old_data = files.read(hooks_path)
        new_contents[relative_path] = _replace_our_hooks(old_data, hooks_path, name, our_hooks)
        _remember_original_hooks_file(manifest, old_data, name)
    manifest["program"] = plugin.launch_command()

    # The manifest goes first, so that what an interrupted run has written is known to be ours.
    written_paths = _write_changed_files(setup.home, {_MANIFEST_NAME: files.encode_json_file(manifest), **new_contents})
    return AgentInstallResult(setup.title, written_paths, kept_paths, may_save_without_prompt(setup), setup.next_step)


def _was_written_or_edited_by_user(path: str, wanted_data: bytes, installed_checksum: int | None) -> bool:
    """True if the file exists, and holds neither what we want to write nor what we wrote last time."""
    data = files.read(path)
    if data is None or data == wanted_data:
        return False
    return zlib.crc32(data) != installed_checksum


def _remember_original_hooks_file(manifest: _AgentManifest, data: bytes | None, agent_name: str) -> None:
    """Save the hooks file's text in the manifest for `uninstall` to restore, unless it holds our hooks already."""
    if data is None:
        manifest["before"] = None
        return
    text = data.decode(errors="replace")
    if _our_hook_signature(agent_name) not in text:
        manifest["before"] = text


def _write_changed_files(agent_home: str, contents_by_relative_path: dict[str, bytes]) -> list[str]:
    """Write each file whose contents differ from what is on disk, and return the paths of those files."""
    written_paths = []
    for relative_path, data in contents_by_relative_path.items():
        path = os.path.join(agent_home, relative_path)
        if files.read(path) != data:
            # The manifest quotes the user's own hooks.
            journal.replace_file(path, data, private=relative_path == _MANIFEST_NAME)
            written_paths.append(path)
    return written_paths


def _our_hook_signature(agent_name: str) -> str:
    """Return the text by which a hook command for this agent is recognised as claude-memory's."""
    return f" hook --client {agent_name} "


def _contains_our_hook(hook_or_group: object, agent_name: str) -> bool:
    """True if this part of an agent's hooks file runs claude-memory."""
    return _our_hook_signature(agent_name) in json.dumps(hook_or_group)


def _replace_our_hooks(data: bytes | None, path: str, agent_name: str, our_hooks: HookGroups) -> bytes:
    """Return the contents of an agent's hooks file with claude-memory's hooks replaced, and the user's hooks kept.

    Ours keep their position in each list, since Codex knows by its position that a hook is trusted.
    """
    document = files.parse_json_object(data, path)
    groups_by_event = document.setdefault("hooks", {})
    is_valid = isinstance(groups_by_event, dict) and all(isinstance(value, list) for value in groups_by_event.values())
    if not is_valid:
        raise Unusable(f"{path}: `hooks` must hold a list for each event. That file was not changed; mend it.")

    for event in dict.fromkeys([*groups_by_event, *our_hooks]):
        old_groups = groups_by_event.get(event, [])
        our_positions = [index for index, group in enumerate(old_groups) if _contains_our_hook(group, agent_name)]
        users_groups = _without_our_hooks(old_groups, agent_name)
        position = min(our_positions, default=len(users_groups))

        new_groups = users_groups[:position] + our_hooks.get(event, []) + users_groups[position:]
        if our_positions and not new_groups:
            del groups_by_event[event]
        else:
            groups_by_event[event] = new_groups
    return files.encode_json_file(document, previous_data=data)


def _without_our_hooks(groups: list[Any], agent_name: str) -> list[Any]:
    """Return an event's groups of hooks without claude-memory's hooks, and without the groups that are then empty."""
    users_groups = []
    for group in groups:
        if not group:
            continue
        if not _contains_our_hook(group, agent_name):
            users_groups.append(group)
            continue

        # The user may have put a hook of their own in our group.
        users_hooks = [hook for hook in group["hooks"] if not _contains_our_hook(hook, agent_name)]
        if users_hooks:
            users_groups.append(group | {"hooks": users_hooks})
    return users_groups


def uninstall_from_agent(name: str) -> list[str]:
    """Remove our hooks and files from the named agent. Return the files that were kept since the user edited them."""
    setup = load_agent_setup(name)
    manifest = _read_manifest(setup)
    if setup.shared_hooks:
        relative_path, _ = setup.shared_hooks
        _remove_our_hooks_from_file(os.path.join(setup.home, relative_path), name, manifest.get("before"))

    kept_paths = []
    # The manifest goes last, and has no checksum.
    checksums: dict[str, int | None] = {**manifest.get("files", {}), _MANIFEST_NAME: None}
    for relative_path, checksum in checksums.items():
        path = os.path.join(setup.home, relative_path)
        data = files.read(path)
        if data is None:
            continue
        if checksum is None or checksum == zlib.crc32(data):
            journal.replace_file(path, None)
            _remove_empty_parent_folders(path, stop_at=setup.home)
        else:
            kept_paths.append(path)
    return kept_paths


def _remove_our_hooks_from_file(path: str, agent_name: str, original_text: str | None) -> None:
    """Remove claude-memory's hooks from an agent's hooks file.

    If nothing else has changed since the install, the file gets its original text back, or is deleted if it had none.
    """
    data = files.read(path)
    if not data:
        return
    data_without_ours = _replace_our_hooks(data, path, agent_name, {})

    original_data = None
    if original_text is not None:
        original_data = original_text.encode()
    original_document: JsonObject = {"hooks": {}} | files.parse_json_object(original_data, path)

    if json.loads(data_without_ours.decode("utf-8-sig")) == original_document:
        journal.replace_file(path, original_data)
    else:
        journal.replace_file(path, data_without_ours)


def _remove_empty_parent_folders(path: str, stop_at: str) -> None:
    """Remove the folders above `path` that are empty, up to but not including the folder `stop_at`."""
    folder = os.path.dirname(path)
    with contextlib.suppress(OSError):  # A folder that is not empty ends the loop.
        while folder != stop_at:
            os.rmdir(folder)
            folder = os.path.dirname(folder)


def check_installed_agents() -> Iterator[Finding]:
    """Yield what is wrong with the installation in each agent other than Claude Code."""
    for name in list_installed_agents():
        manifest = _read_manifest(load_agent_setup(name))
        setup = load_agent_setup(name, manifest.get("program"))
        reinstall = f"Run `claude-memory init --client {name}`."

        outdated_paths = ", ".join(_find_outdated_files(name, setup, manifest))
        if outdated_paths:
            message = f"These files in {setup.home} are missing, edited or from another release: {outdated_paths}."
            yield Finding(name, message, reinstall)
        if not _program_starts(manifest.get("program") or plugin.launch_command()):
            yield Finding(name, f"The program that {setup.title}'s hooks name does not start.", reinstall)
        if not may_save_without_prompt(setup):
            message = f"{setup.title} may not save a correction without a prompt."
            yield Finding(name, message, f"Run `claude-memory init --client {name} --yes`.")
        if not shutil.which("claude-memory"):
            message = f"claude-memory is not on PATH, so {setup.title} can't save."
            yield Finding(name, message, "Add ~/.local/bin to PATH.")
        yield from setup.check()


def _find_outdated_files(agent_name: str, setup: ClientSetup, manifest: _AgentManifest) -> list[str]:
    """Return the files that we installed in an agent and that differ from what this release would write."""
    outdated_paths = []
    for relative_path, text in setup.files.items():
        was_installed = relative_path in manifest["files"]
        if was_installed and files.read(os.path.join(setup.home, relative_path)) != text.encode():
            outdated_paths.append(relative_path)

    if setup.shared_hooks:
        relative_path, our_hooks = setup.shared_hooks
        hooks_path = os.path.join(setup.home, relative_path)
        data = files.read(hooks_path)
        wanted_data = _replace_our_hooks(data, hooks_path, agent_name, our_hooks)
        if files.parse_json_object(data, hooks_path) != files.parse_json_object(wanted_data, hooks_path):
            outdated_paths.append(hooks_path)
    return outdated_paths


def _program_starts(program: list[str]) -> bool:
    """True if running the program with `--version` succeeds."""
    try:
        return subprocess.run([*program, "--version"], capture_output=True, timeout=20).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False
