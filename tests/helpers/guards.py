"""Sets guards, and plays tool calls through the hooks."""

import shlex

import pytest

from claude_memory.core.models import Guard

PROMPT = "add lodash with npm please"
GUARD_FIELDS = set(Guard.__annotations__)
TESTS_FIRST = "--on finish --requires pytest --path **/*.py"


def share_guarded_rule(user, options, mode="deny", text="Mind the house rule"):
    identifier = user.rule(text, "--project")
    user.run("guard", identifier, "--mode", mode, *shlex.split(options))
    return identifier


def is_stopped(answer):
    return answer.get("permissionDecision") == "deny"


def stopped_commands(user, *commands, tool="Bash"):
    return [one for one in commands if is_stopped(call_tool(user, tool, command=one))]


def call_tool(user, tool, event="PreToolUse", **given):
    return user.hook(event, tool_name=tool, tool_input=given)


def team_rule(user, *options):
    identifier = user.rule("Mind the house rule", "--project")
    for one in options:
        user.run("guard", identifier, "--add", "--mode", "deny", *shlex.split(one))


@pytest.fixture
def tests_first(user):
    identifier = user.rule("Test before committing")
    user.run("guard", identifier, "--mode", "deny", "--command", "git commit", "--requires", "pytest")
    return identifier


def objection(user, command="git commit -m a"):
    return user.bash(command).get("permissionDecisionReason", "")


def only_report_row(user):
    (found,) = user.json("report")["rules"]
    return found


def add_guarded_rule(user, *options, mode="pause", text="Take care"):
    spelled = [f"--guard-{one[2:]}" if one.startswith("--") else one for one in options]
    return user.add(text, "--project", "--guard-mode", mode, *spelled)


def write_with_hooks(user, path, text):
    """Both hooks, with the write between them."""
    given = {"file_path": str(user.cwd / path), "content": text}
    user.hook("PreToolUse", tool_name="Write", tool_input=given)
    write_files(user, {path: text})
    user.hook("PostToolUse", tool_name="Write", tool_input=given)


def report_run(user, command, output="", **response):
    user.bash(command, "PostToolUse", tool_response={"stdout": output, **response})


def is_sent_back(user, **options):
    return bool(user.hook("Stop", **options).get("additionalContext"))


def write_files(user, text_by_path):
    for path, text in text_by_path.items():
        (user.cwd / path).parent.mkdir(parents=True, exist_ok=True)
        (user.cwd / path).write_text(text)


def commit_files(user, text_by_path):
    write_files(user, text_by_path)
    user.commit()


def edit_with_hooks(user, path, old, new):
    given = {"file_path": str(user.cwd / path), "old_string": old, "new_string": new}
    user.hook("PreToolUse", tool_name="Edit", tool_input=given)
    (user.cwd / path).write_text((user.cwd / path).read_text().replace(old, new, 1))
    user.hook("PostToolUse", tool_name="Edit", tool_input=given)


def run_with_hooks(user, command, meanwhile=None):
    """Really runs the command between its two hooks. Returns the second one's answer, with the first one's notice."""
    first_answer = user.bash(command)
    assert not is_stopped(first_answer)
    if meanwhile:
        write_files(user, meanwhile)
    done = user.shell("bash", "-c", command, code=None)
    if done.returncode:
        return first_answer | user.bash(command, "PostToolUseFailure", error=f"Exit code 1\n{done.stderr}")
    return first_answer | user.bash(command, "PostToolUse", tool_response={"stdout": done.stdout})


def python_script(program, then=""):
    return f"python - <<'EOF'\n{program}\nEOF\n{then}"


def send_back(user):
    return user.context("Stop")
