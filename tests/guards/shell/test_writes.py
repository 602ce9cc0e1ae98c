import pytest

from claude_memory.guards.shell.command import Command


@pytest.mark.parametrize(
    "line, is_powershell, expected",
    [
        ("echo x > gen/a.ts", False, [("gen/a.ts", "x", False)]),
        ("cd a && cat <<E >> b\nx\nE", False, [("a/b", "x", False)]),
        ("printf '%s!' x | tee -a b >/dev/null 2>&1", False, [("b", "x!", False)]),
        ("a &> b; touch c", False, [("b", "", False), ("c", "", False)]),
        ("sed -i '' s/a/b/ f; perl -pi -e s/a/b/ g", False, [("f", "", False), ("g", "", False)]),
        ("git mv a/b c/", False, [("a/b", "", True), ("c/b", "", False)]),
        ("cp -t d a; rm -f e", False, [("d/a", "", False), ("e", "", True)]),
        ("sed -n p f >&2; echo '>' a; git rm --cached a; cat < a", False, []),
        (r"Set-Content -Path gen\a -Value x; del b 2>$null", True, [("gen/a", "x", False), ("b", "", True)]),
        ("'x' | Out-File a; Copy-Item -Destination c -Path b", True, [("a", "x", False), ("c", "", False)]),
    ],
)
def test_writes(line, is_powershell, expected):
    assert [(each.path, each.content, each.removes) for each in Command(line, is_powershell).writes] == expected


def test_an_edit_has_its_place_in_the_line():
    command = Command("pytest > log && sed -i p a && git commit")
    log, edit = command.writes
    assert command.find_real_runs("pytest")[0].position == log.position
    assert log.position < edit.position < command.find_invocations("git commit")[0].position
