import sys


def test_the_projects_pythonpath_has_no_effect(user):
    (user.home / "libs/pydantic").mkdir(parents=True)
    (user.home / "libs/pydantic/__init__.py").write_text("VERSION = '1.10'\n")
    command = (sys.executable, "-P", "-m", "claude_memory", "add-pattern", "Sign tags")
    assert "Saved" in user.shell(*command, env={"PYTHONPATH": str(user.home / "libs")}).stdout
