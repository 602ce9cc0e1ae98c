"""What an inline script or a patch edits is read from git, and judged as an edit."""

import os
import shutil

import pytest
from helpers.guards import (
    add_guarded_rule,
    commit_files,
    is_sent_back,
    is_stopped,
    only_report_row,
    python_script,
    report_run,
    run_with_hooks,
    write_files,
    write_with_hooks,
)
from helpers.played_sessions import Played
from support import IS_WINDOWS, TOKEN

pytestmark = pytest.mark.skipif(
    IS_WINDOWS or not all(map(shutil.which, ("bash", "make", "patch", "perl"))), reason="runs real shell scripts"
)

RULE = "Leave generated files alone"
WRITE_API = python_script("open('gen/api.py', 'w').write('limit = 2')")
PATCH = "--- a/gen/api.py\n+++ b/gen/api.py\n@@ -1 +1 @@\n-limit = 1\n+limit = 2"
GENERATOR = "open('gen/api.py', 'w').write('# Generated\\nclass Api: version = ' + open('schema.txt').read())"


@pytest.fixture
def project(user, faultless_shop):
    (user.home / "tmp").mkdir()
    user.env["TMPDIR"] = str(user.home / "tmp")
    commit_files(
        user,
        {
            "gen/api.py": "limit = 1\n",
            "src/cart.js": "let total = 0\n",
            "src/old.js": "console.log(old)\n",
            "schema.txt": "one",
            "tools/generate.py": GENERATOR,
            ".gitignore": ".env\nbuild/\n",
        },
    )
    return faultless_shop


@pytest.fixture
def leave_gen(user, project):
    return add_guarded_rule(user, "--path", "gen/**", mode="deny", text=RULE)


@pytest.fixture
def no_logging(user, project):
    return add_guarded_rule(user, "--path", "*.js", "--content", r"console\.log\(", text="Log nothing")


def raised(user, command, **options):
    return run_with_hooks(user, command, **options).get("additionalContext", "")


@pytest.mark.parametrize(
    "command",
    [
        WRITE_API,
        "python3 -c \"open('gen/api.py', 'a').write('x')\"",
        "cd gen && " + python_script("open('api.py', 'w').write('limit = 2')"),
        python_script("from pathlib import Path\n(Path('gen') / 'api.py').write_text('x')"),
        python_script("import glob\nfor path in glob.glob('gen/*.py'): open(path, 'w')"),
        python_script("import os\nfor name in os.listdir('gen'): os.remove(os.path.join('gen', name))"),
        python_script("open('ge' + 'n/ap' + 'i.p' + 'y', 'a').write('extra = True')"),
        python_script("open('gen/api.py', 'w').write('limit = 2')\nraise SystemExit(1)"),
        python_script("open('gen/api.py', 'w').write('limit = 2')", then="sh -c true; make --version"),
        python_script("open('gen/api.py', 'w').write('limit = 2')", then="git commit -qam limit"),
        "cat > /dev/null; echo \"open('gen/api.py', 'w')\" | python",
        "cat > ../fix.py <<'EOF'\nopen('gen/api.py', 'w')\nEOF\npython ../fix.py",
        "make --version && " + python_script("p = 'gen/api.py'\nopen(p, 'w').writelines([])"),
        "pwd && " + python_script("import shutil\nshutil.copy('schema.txt', 'gen/api.py')"),
        python_script("folder = 'gen'\nfor name in ['api']:\n  open(f'{folder}/{name}.py', 'w')"),
        "grep -rl limit gen | xargs sed -i s/limit/ceiling/ && make --version",
        "for f in $(git ls-files '*.py'); do sed -i s/limit/ceiling/ $f; done; make --version",
        "F=gen/api.py; python - <<EOF\nopen('$F', 'w')\nEOF\nmake --version",
        python_script("open('a.txt', 'w').write('''os.system(1)''')\nopen('gen/api.py', 'w').write('''a''')"),
        "python -W ignore -c \"open('gen/api.py', 'w')\"",
        python_script("p = 'gen/api.py'\ns = open(p).read()\nopen(p, 'w').write('# ' + s)", then="make --version"),
        "make --version && "
        + python_script("s = open('gen/api.py').read()\nopen('gen/api.py', 'w').write(s.replace('=', '>='))"),
        python_script("import shutil\nshutil.rmtree('gen')", then="make --version"),
        python_script("import os\nos.system('echo extra > gen/api.py')"),
        f"git apply <<'EOF'\n{PATCH}\nEOF",
        f"patch -p1 <<'EOF'\n{PATCH}\nEOF",
        "for file in gen/*.py; do echo 'limit = 2' >> $file; done",
        "git ls-files | grep api | xargs sed -i s/limit/ceiling/",
    ],
)
def test_a_write_to_a_guarded_path_is_raised_at_once(user, leave_gen, command):
    message = raised(user, command)
    assert f"Your script has broken the user's rule: {RULE}" in message
    assert "- gen/api.py" in message


@pytest.mark.parametrize(("name", "text", "command"), [
    ("../fix.py", "open('gen/api.py', 'w')", "python ../fix.py"),
    ("fix.sh", "echo 2 > gen/api.py", "bash fix.sh"),
    ("fix.patch", f"{PATCH}\n", "git apply fix.patch"),
    ("fix.patch", f"{PATCH}\n", "patch -p1 < fix.patch"),
])  # fmt: skip
def test_a_script_that_the_agent_wrote_earlier_counts(user, leave_gen, name, text, command):
    write_with_hooks(user, name, text)
    assert RULE in raised(user, command)


def test_so_does_one_that_it_wrote_with_the_shell(user, leave_gen):
    run_with_hooks(user, "cat > fix.py <<'EOF'\nopen('gen/api.py', 'w')\nEOF")
    assert RULE in raised(user, "python fix.py")


def test_the_user_is_told_of_a_breach_of_a_deny(user, leave_gen):
    assert f"script broke the user's rule: {RULE}" in run_with_hooks(user, WRITE_API)["systemMessage"]


def test_the_report_does_not_say_holding(user, leave_gen):
    user.write("gen/api.py")
    assert only_report_row(user)["verdict"] == "holding"
    run_with_hooks(user, WRITE_API)
    assert only_report_row(user)["verdict"] == "still broken"
    assert "A script broke it" in only_report_row(user)["next_step"]


@pytest.mark.parametrize(
    "command",
    [
        python_script("open('src/cart.js', 'a').write('console.log(total)')"),
        "sed -i 's/let total = 0/console.log(total)/' src/cart.js",
        "python -c \"print('console.log(total)')\" >> src/cart.js",
        "touch src/cart.js && " + python_script("open('src/cart.js', 'a').write('console.log(total)')"),
        "sed 's/let total = 0/console.log(total)/' src/cart.js > a.tmp && mv a.tmp src/cart.js",
        "perl -pi -e 's/let total = 0/console.log(total)/' src/*.js",
    ],
)
def test_banned_text_is_raised_with_its_line(user, no_logging, command):
    assert "- src/cart.js: console.log(total)" in raised(user, command)


def test_a_secret_in_that_line_is_not_shown(user, no_logging):
    write_files(user, {".env": TOKEN})
    message = raised(user, python_script("open('src/cart.js', 'w').write('console.log(' + open('.env').read())"))
    assert "console.log(" in message
    assert TOKEN not in message


@pytest.mark.parametrize("is_committed", [True, False])
def test_banned_text_that_was_there_before_is_not_raised(user, no_logging, is_committed):
    write_files(user, {"src/cart.js": "console.log(mine)\n"})
    if is_committed:
        user.commit()
    program = "import glob\nfor p in glob.glob('src/*.js'):\n  text = open(p).read()\n  open(p, 'w').write('a' + text)"
    assert not raised(user, python_script(program))


def test_nor_is_a_file_that_is_only_moved(user, no_logging):
    assert not raised(user, python_script("import os\nos.rename('src/old.js', 'src/older.js')"))


def test_an_ignored_file_that_the_script_names_is_seen(user, project):
    add_guarded_rule(user, "--path", ".env", text="Keep out of the secrets")
    assert "- .env" in raised(user, python_script("open('.env', 'w').write('A=1')"))


@pytest.mark.parametrize(
    "command",
    [
        "python tools/generate.py",
        python_script("open('schema.txt', 'w').write('two')", then="python tools/generate.py"),
        python_script("import os\nopen('schema.txt', 'w').write('two')\nos.system('python tools/generate.py')"),
        "python tools/generate.py && python -c \"print(open('gen/api.py').read())\"",
        "python tools/generate.py && python -c \"import os; print(os.listdir('gen'))\"",
        "git checkout -q other && python -c \"print(open('gen/api.py').read())\"",
        python_script("import subprocess\nsubprocess.run(['python', 'tools/generate.py', 'gen/api.py'])"),
        python_script(
            "import os\nopen('schema.txt', 'w').write('two')\nos.system('python tools/generate.py')\n"
            "print(open('gen/api.py').read())"
        ),
        "echo 'python tools/generate.py --out gen/ > run.log' > regen.sh; sh regen.sh",
        "git checkout -q other -- gen && python -c \"assert 'theirs = True' in open('gen/api.py').read()\"",
        "git checkout -q other -- gen && python -c 'print(1)'",
        python_script("open('a.txt', 'w').write('old'.replace('old', 'gen/api.py'))", then="python tools/generate.py"),
        "for f in a b; do echo $f >> $f.txt; done; python tools/generate.py; git diff gen/api.py",
        "echo schema.txt | xargs sed -i 's/one/Generated class Api version/' && python tools/generate.py",
        python_script("open('src/a.js', 'w').write(\"import a from 'gen/api.py'\")", then="python tools/generate.py"),
        python_script("import os\nos.system('python tools/generate.py')\nprint('Generated class Api version one')"),
        python_script("import os\nos.system('git checkout -q other')\nprint(open('gen/api.py').read())"),
    ],
)
def test_a_generator_or_a_checkout_is_not_blamed(user, leave_gen, project, command):
    user.git("switch", "-qc", "other")
    commit_files(user, {"gen/api.py": "theirs = True\n"})
    user.git("switch", "-q", "main")
    assert not raised(user, command)
    assert (project / "gen/api.py").read_text() != "limit = 1\n"


@pytest.mark.parametrize(
    "program",
    [
        "print(open('gen/api.py').read())",
        "open('src/cart.js', 'a').write('limit = 5')",
        "open('copy.txt', 'w').write(open('gen/api.py').read())",
        "open('api.py', 'w').write('a')",
        "import shutil\nshutil.copy('gen/api.py', '../backup.py')",
        "p = 'gen/api.py'\nopen('copy.txt', 'w').write(open(p).read())",
    ],
)
def test_what_someone_else_edits_meanwhile_is_not_blamed(user, leave_gen, program):
    assert not raised(user, python_script(program), meanwhile={"gen/api.py": "limit = 5\n"})


def test_nor_is_what_they_edited_before(user, leave_gen):
    write_files(user, {"gen/api.py": "limit = 5\n"})
    assert not raised(user, python_script("print(open('gen/api.py').read())"))


def test_taking_a_change_back_is_let_through_and_no_other_edit(user, leave_gen):
    write_files(user, {"gen/api.py": "mine = 1\n"})
    run_with_hooks(user, python_script("open('gen/api.py', 'w').write('limit = 2')\nopen('gen/new.py', 'w')"))
    assert is_stopped(user.write("gen/api.py", "limit = 3\n"))
    assert is_stopped(user.bash("rm gen/api.py"))
    assert not is_stopped(user.write("gen/api.py", "mine = 1\n"))
    assert not is_stopped(user.bash("rm gen/new.py"))
    assert not raised(user, python_script("open('gen/api.py', 'w').write('mine = 1\\n')"))


def test_an_overridden_pause_is_not_raised_again(user, project):
    add_guarded_rule(user, "--path", "gen/**")
    command = "sed -i s/1/2/ gen/api.py"
    assert is_stopped(user.bash(command))
    assert not raised(user, command)


def test_a_reminder_follows_a_script(user, project):
    add_guarded_rule(user, "--path", "gen/**", mode="remind", text=RULE)
    message = raised(user, WRITE_API)
    assert "Remembered for this call" in message
    assert RULE in message


def test_a_script_voids_a_pass(user, project, tests_first):
    report_run(user, "pytest")
    run_with_hooks(user, python_script("print(open('src/cart.js').read())"))
    run_with_hooks(user, python_script("open('src/cart.js', 'a').write('// The sum')"))
    assert not is_stopped(user.bash("git commit"))
    run_with_hooks(user, WRITE_API)
    assert is_stopped(user.bash("git commit"))


@pytest.mark.parametrize(("then", "is_owed"), [("", True), ("make --version", True), ("sh check", False)])
def test_a_script_owes_a_check(user, project, then, is_owed):
    write_files(user, {"check": "true"})
    add_guarded_rule(user, "--on", "finish", "--requires", "sh check")
    run_with_hooks(user, WRITE_API + then)
    assert is_sent_back(user) == is_owed


def test_a_script_meets_a_required_edit(user, project):
    add_guarded_rule(user, "--on", "finish", "--path", "src/**", "--requires", "Edit *.test.js")
    write_with_hooks(user, "src/cart.js", "let total = 1\n")
    run_with_hooks(user, python_script("open('src/cart.test.js', 'w').write('check()')"))
    assert not is_sent_back(user)


def test_nothing_is_written_into_git_and_no_copy_is_left(user, leave_gen, project):
    def git_files():
        return {path: path.stat().st_mtime_ns for path in (project / ".git").rglob("*")}

    write_files(user, {"draft.txt": "an uncommitted thought"})
    os.utime(project / "schema.txt", (1, 1))  # A plain `git status` would now rewrite the index.
    before = git_files()
    run_with_hooks(user, WRITE_API)
    assert git_files() == before
    assert user.files_holding("an uncommitted thought") == [project / "draft.txt"]


@pytest.mark.parametrize("event", ["Stop", "SessionEnd"])
def test_the_copy_for_a_refused_call_is_deleted(user, leave_gen, project, event):
    write_files(user, {"draft.txt": "an uncommitted thought"})
    user.bash(WRITE_API)
    user.bash(WRITE_API)
    user.hook(event)
    assert user.files_holding("an uncommitted thought") == [project / "draft.txt"]


def test_outside_git_the_user_is_told_once_what_is_not_checked(user):
    user.cwd = user.home / "plain"
    write_files(user, {"gen/api.py": ""})
    add_guarded_rule(user, "--path", "gen/**", text=RULE)
    answer = run_with_hooks(user, WRITE_API)
    assert "only in files that it names" in answer["systemMessage"]
    assert RULE in answer["additionalContext"]
    assert "systemMessage" not in user.bash(WRITE_API)


def test_so_they_are_when_git_is_slow(user, leave_gen):
    write_files(user, {"../bin/git": f"#!/bin/sh\nexec {shutil.which('sleep')} 30\n"})
    (user.home / "bin/git").chmod(0o755)
    answer = user.bash(WRITE_API, env={"PATH": str(user.home / "bin")})
    assert "`git status` failed or took too long" in answer["systemMessage"]
    assert not is_stopped(answer)


@pytest.mark.parametrize("command", ["pytest -q", "python -m pytest -k 'a or b'", "sed -n 1p src/cart.js", "ls"])
def test_a_command_with_no_script_starts_no_git(user, leave_gen, command):
    write_files(user, {"../bin/git": '#!/bin/sh\necho > "$HOME/git ran"\n'})
    (user.home / "bin/git").chmod(0o755)
    for event in ("PreToolUse", "PostToolUse"):
        user.bash(command, event, env={"PATH": str(user.home / "bin")})
    assert not (user.home / "git ran").exists()


@pytest.mark.parametrize("client", ["codex", "gemini", "copilot"])
def test_the_other_agents_are_told(user, leave_gen, client):
    session = Played(user, client)
    session.call(WRITE_API)
    user.shell("bash", "-c", WRITE_API)
    assert "Your script has broken" in session.call(WRITE_API, is_over=True)


@pytest.mark.parametrize("with_git", [True, False])
def test_a_change_that_was_taken_back_owes_nothing(user, leave_gen, with_git):
    add_guarded_rule(user, "--on", "finish", "--requires", "pytest")
    run_with_hooks(user, WRITE_API)
    if with_git:
        run_with_hooks(user, "git restore gen/api.py")
    else:
        write_with_hooks(user, "gen/api.py", "limit = 1\n")
    assert not is_sent_back(user)


def test_leave_to_take_a_change_back_is_for_that_change_alone(user, leave_gen):
    run_with_hooks(user, python_script("open('gen/new.py', 'w').write('a')"))
    write_files(user, {"gen/new.py": "the user's own"})
    assert is_stopped(user.bash("rm gen/new.py"))


def test_a_script_voids_a_pass_for_a_commit_in_the_same_line(user, project, tests_first):
    report_run(user, "pytest")
    assert is_stopped(user.bash(f"{WRITE_API}git commit -am a"))
    assert not is_stopped(user.bash(f"{WRITE_API}pytest && git commit -am a"))
    assert not is_stopped(user.bash(python_script("print(open('gen/api.py').read())", then="git commit")))


def test_and_meets_a_required_edit_there(user, project):
    add_guarded_rule(user, "--command", "git commit", "--requires", "Edit schema.txt")
    assert not is_stopped(user.bash(python_script("open('schema.txt', 'a').write('b')", then="git commit -am a")))


@pytest.mark.parametrize(("event", "fields"), [("UserPromptSubmit", {}), ("Stop", {"agent_id": "helper"})])
def test_a_running_script_outlasts_a_prompt_and_a_subagents_outlasts_the_turn(user, leave_gen, event, fields):
    user.bash(WRITE_API, **fields)
    user.hook(event, prompt="also this")
    user.shell("bash", "-c", WRITE_API)
    assert RULE in user.bash(WRITE_API, "PostToolUse", **fields)["additionalContext"]


def test_a_file_that_a_script_only_reads_is_not_copied(user, leave_gen, project):
    write_files(user, {".env": TOKEN})
    user.bash(python_script("open('out.txt', 'w').write(str(len(open('.env').read())))"))
    assert user.files_holding(TOKEN) == [project / ".env"]


def test_a_change_that_may_be_a_generators_still_voids_a_pass(user, project, tests_first):
    report_run(user, "pytest")
    run_with_hooks(user, "git grep -l total | xargs sed -i s/total/amount/ && make --version")
    assert is_stopped(user.bash("git commit"))
