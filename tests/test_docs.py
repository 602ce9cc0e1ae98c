"""The manual is run and checked. Run this file to write docs/commands.md."""

import re
import shutil

import pytest
import typer.main
import yaml
from support import ROOT

from claude_memory import clients
from claude_memory.cli import app
from claude_memory.text import plain

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands(group=None, prefix=""):
    for name, command in (group or typer.main.get_command(app.build_typer_app())).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} ")
        elif not command.hidden:
            yield prefix + name, command


def reference():
    lines = ["# Commands", "", "Generated from the program's help. Each command but `hook` also takes `--json`."]
    for name, command in commands():
        rows = []
        for one in command.params:
            is_option = one.opts[0].startswith("-")
            value = "" if getattr(one, "is_flag", False) else one.metavar or one.name.upper()
            usage = f"{', '.join(one.opts + one.secondary_opts)} {value}".strip() if is_option else value
            default = f" Default: {one.default}." if is_option and one.default and one.default is not True else ""
            rows += (
                [f"| `{usage}` | {one.help}{default} |".replace("code|", "code\\|")] if "--json" not in one.opts else []
            )
        lines += ["", f"## {name}", "", command.help, *(["", "| Argument | |", "|---|---|", *rows] if rows else [])]
    return "\n".join(lines) + "\n"


def test_the_reference_is_fresh():
    assert (ROOT / "docs/commands.md").read_text(encoding="utf-8") == reference()


def test_each_command_is_routed_and_takes_json():
    found = dict(commands())
    assert {name.split()[0] for name in found} | {"merge-driver"} == set(app.COMMAND_NAMES)
    assert [name for name, command in found.items() if not any("--json" in one.opts for one in command.params)] == [
        "hook"
    ]


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```bash" in page.read_text(encoding="utf-8")], ids=lambda page: page.name
)
def test_the_commands_shown_work(user, page):
    if page.name == "mcp.md":
        pytest.importorskip("mcp")
    user.repository()
    script = "".join(re.findall(r"(?ms)^```bash\n(.*?)^```", page.read_text(encoding="utf-8")))
    assert user.shell("bash", "-euo", "pipefail", "-c", script).stdout


def test_the_skill_names_only_real_commands_and_options():
    known = {
        name: {option for one in command.params for option in one.opts} | {"--help"} for name, command in commands()
    }
    for path in (ROOT / "SKILL.md", *(ROOT / "commands").iterdir()):
        for name, rest in re.findall(
            r"claude-memory ((?:diary|todo) \w+|[a-z-]+)([^`\n]*)", path.read_text(encoding="utf-8")
        ):
            assert set(re.findall(r"--[a-z-]+", re.sub(r"'[^']*'", "", rest))) <= known[name], (path.name, name)


def test_links_lead_somewhere():
    for page in PAGES:
        for link in re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), (page.name, link)


if __name__ == "__main__":
    (ROOT / "docs/commands.md").write_text(reference(), encoding="utf-8")


def test_front_matter():
    for path in (ROOT / "SKILL.md", *(ROOT / "commands").iterdir()):
        header = yaml.safe_load(path.read_text().split("---\n")[1])
        assert header["name"] == path.stem.replace("SKILL", "claude-memory")
        assert 20 < len(header["description"]) < 1024


@pytest.mark.parametrize("client", ["claude", "codex", "gemini", "copilot"])
def test_the_fixed_instruction_is_at_most_450_tokens(client):
    instruction = (ROOT / "templates/saving.md").read_text(encoding="utf-8") + clients.client_named(client).saving_hint
    assert plain.estimate_tokens(instruction) <= 450


def test_the_brief_the_skill_and_reflect_use_the_same_words(shop):
    brief, skill, reflect = (
        " ".join((ROOT / name).read_text(encoding="utf-8").replace("`", "").lower().split())
        for name in ("templates/saving.md", "SKILL.md", "commands/reflect.md")
    )
    for words in (
        "the user corrects how you work, or states a preference or convention that holds beyond this task",
        "one imperative line, in their language and key words",
        "if a command or a file would show the breach",
        "if they mean every project",
        brief[brief.index("never save") :],
    ):
        assert all(words in text for text in (brief, skill, reflect)), words
