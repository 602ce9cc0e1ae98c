import pytest
from helpers.guards import add_guarded_rule, call_tool, is_stopped, stopped_commands, write_files

READS = [
    "cat .env",
    "sed -n 1,40p .env",
    "grep TOKEN .env",
    "rg -A 2 -e TOKEN ./.env",
    "head -n 3 .env | sort",
    "cd web && tail ../.env",
    "awk -F = '{print $1}' .env",
    "awk -F= '{print $2}' .env",
    "cat .e*",
    "while read line; do echo $line; done < .env",
    "echo $(cat .env)",
    "F=.env; cat $F",
    "grep -r KEY secrets",
]
OTHER_COMMANDS = [
    "cat .env.example",
    "ls .env",
    "test -f .env",
    "grep .env .gitignore",
    "grep -A 2 .env .gitignore",
    "echo .env >> .gitignore",
    "cat .env.example > .env",
    "git commit -m 'cat .env'",
    "grep -r TOKEN .",
    "cat *.md",
]


@pytest.fixture(autouse=True)
def guarded(user, faultless_shop):
    write_files(user, {".env": "", ".env.example": "", "web/a.js": "", "secrets/a.pem": ""})
    add_guarded_rule(user, "--tool", "Read", "--path", ".env", "--path", "secrets/**", mode="deny")


def test_a_guard_on_reading_stops_the_shell_from_showing_the_file(user):
    assert stopped_commands(user, *READS, *OTHER_COMMANDS) == READS


def test_so_it_does_in_powershell(user):
    assert stopped_commands(user, "Get-Content .env", "Test-Path .env", tool="PowerShell") == ["Get-Content .env"]


def test_and_a_search_of_the_file(user):
    assert is_stopped(call_tool(user, "Grep", pattern="TOKEN", path=".env"))
    assert is_stopped(call_tool(user, "Grep", pattern="TOKEN", glob="**/.env"))
    assert not is_stopped(call_tool(user, "Grep", pattern="TOKEN", glob="*.js"))
    assert not is_stopped(call_tool(user, "Grep", pattern=".env", path="web"))
