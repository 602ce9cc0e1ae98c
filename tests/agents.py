"""Runs the real Codex, Gemini and Copilot against a scripted API on loopback."""

import json
import os
import shutil
from pathlib import Path

from scripted_api import ScriptedApi, tool

FOLDER = os.environ.get("TEST_AGENTS")  # that holds the three programs


class Agent:
    def __init__(self, user):
        self.user, self.api = user, ScriptedApi()
        self.home = user.home / f".{self.name}"
        self.home.mkdir()
        # Whatever else it tries to reach meets a closed port.
        proxies = dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY"), "http://127.0.0.1:9") | {"NO_PROXY": "127.0.0.1"}
        self.env = proxies | {"SHELL": "/bin/bash"}
        (user.home / ".profile").write_text(f"export PATH='{user.env['PATH']}'\n")
        self.prepare()

    def command(self, *arguments, **options):
        return self.user.shell("timeout", "150", Path(FOLDER, self.name), *arguments, env=self.env, **options)

    def run(self, prompt, *script, permitted=True):
        """Returns the requests that the model got. With `permitted`, the client itself stops no call."""
        self.api.script[:], self.api.requests[:] = script, []
        self.done = self.command(*self.arguments(prompt, permitted))
        assert not self.api.script
        assert not self.user.faults()
        return list(self.api.requests)

    def close(self):
        self.api.shutdown()
        self.api.server_close()


class Codex(Agent):
    name, scripted_by, instructions = "codex", "codex_exec", "AGENTS.md"

    def prepare(self):
        self.env["MOCK_KEY"] = "made-up"
        (self.home / "config.toml").write_text(
            'model = "gpt-5.5"\nmodel_provider = "mock"\n[analytics]\nenabled = false\n'
            f'[model_providers.mock]\nname = "mock"\nbase_url = "{self.api.url}/v1"\n'
            'wire_api = "responses"\nenv_key = "MOCK_KEY"\n'
        )

    def arguments(self, prompt, permitted):
        sandbox = "danger-full-access" if permitted else "read-only"
        return "exec", "--dangerously-bypass-hook-trust", "--sandbox", sandbox, prompt

    def shell(self, command, folder=None):
        return tool("exec_command", cmd=command, **({"workdir": str(folder)} if folder else {}))

    def write(self, *paths):
        files = "".join(f"*** Add File: {path}\n+text\n" for path in paths)
        return tool("apply_patch", text=f"*** Begin Patch\n{files}*** End Patch\n")


class Gemini(Agent):
    name, scripted_by, instructions = "gemini", "gemini-p", "GEMINI.md"

    def prepare(self):
        self.env |= {"GEMINI_API_KEY": "made-up", "GOOGLE_GEMINI_BASE_URL": self.api.url}
        self.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
        }
        (self.home / "settings.json").write_text(json.dumps(settings))

    def arguments(self, prompt, permitted):
        return "-m", "gemini-2.5-flash", *(["--yolo"] if permitted else []), "-p", prompt

    def shell(self, command, folder=None):
        return tool("run_shell_command", command=command, **({"dir_path": str(folder)} if folder else {}))

    def write(self, *paths):
        return tool("write_file", file_path=paths[-1], content="text\n")


class Copilot(Agent):
    name, scripted_by, instructions = "copilot", "copilot-p", "AGENTS.md"

    def prepare(self):
        provider = {"TYPE": "anthropic", "BASE_URL": self.api.url, "API_KEY": "made-up"}
        self.env |= {f"COPILOT_PROVIDER_{name}": value for name, value in provider.items()}
        self.env |= {"COPILOT_OFFLINE": "true", "COPILOT_MODEL": "claude-sonnet-4.5", "COPILOT_AUTO_UPDATE": "false"}

    def arguments(self, prompt, permitted):
        return "-p", prompt, *(["--allow-all-tools"] if permitted else [])

    def shell(self, command, folder=None):
        return tool("bash", command=f"cd '{folder}' && {command}" if folder else command, description="Run it")

    def write(self, *paths):
        return tool("create", path=str(self.user.cwd / paths[-1]), file_text="text\n")

    def close(self):
        super().close()
        shutil.rmtree(self.user.home / ".cache", ignore_errors=True)  # It unpacks itself there.


ALL = {one.name: one for one in (Codex, Gemini, Copilot)}
