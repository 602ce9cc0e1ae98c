import pytest

from claude_memory.guards.shell.command import Command


@pytest.mark.parametrize(
    "wanted, line, expected",
    [
        ("git push --force", r"cd a; & 'C:\Program Files\Git\git.exe' push -f", True),
        ("git push --force", "git push `\n -f 2>&1 | Out-Null", True),
        ("git push --force", "if ($?) { $out = git push -f }", True),
        ("git push --force", "Write-Host 'a; git push -f' # git push -f", False),
        ("npm install", "a && npm.cmd i", True),
        ("rm -rf dist", r"Remove-Item -Recurse -Force -Path .\dist\a", True),
        ("rm -rf", "Remove-Item -Force a", False),
    ],
)
def test_powershell(wanted, line, expected):
    assert bool(Command(line, is_powershell=True).find_invocations(wanted)) == expected
