import pytest
from helpers.guards import add_guarded_rule, is_stopped
from helpers.rules import DENY_COMMAND, PAUSE_COMMAND, is_stopped_in_new_session


def decision(user, command, folder=""):
    return user.bash(command, cwd=str(user.cwd / folder)).get("permissionDecision")


@pytest.mark.parametrize(
    ("command", "runs"),
    [
        ("cd scratch && rm -rf build", True),
        ("rm -rf scratch/build", True),
        ("cd scratch && rm -rf ~/Documents", False),
        ("cd scratch && rm -rf ../src", False),
        ("cd scratch && rm -rf /", False),
        ('cd scratch && rm -rf "$TARGET"', False),
        ("rm -rf scratch/build src", False),
        ("rm -rf src", False),
        ("rm -rf scratch/*", True),
        ("cd scratch && find . -name '*.o' -exec rm -rf {} +", True),
        ("cd scratch && rm -rf {build,dist}", True),
        ("cd scratch && find ~/Documents -type d -exec rm -rf {} +", False),
        ("cd scratch && find .. -name '*.txt' | xargs rm -rf", False),
        ("cd scratch && rm -rf {build,~/Documents}", False),
        ("cd scratch && rm -rf ~-/web", False),
        ("cd scratch/missing; rm -rf web", False),
        ("rm -rf scratch/*/../../src", False),
        ("cd scratch && rm -rf */../../src", False),
    ],
)
def test_a_hole_in_a_folder_excuses_only_what_stays_in_it(user, monorepo, command, runs):
    identifier = user.add("No recursive deletes", "--global", "--guard-command", "rm -rf", "--guard-mode", "deny")
    user.run("mute", identifier, "--path", "scratch/")
    assert (user.bash(command) == {}) == runs


@pytest.mark.parametrize(
    ("banned", "command", "runs"),
    [
        ("npm publish", "npm --prefix scratch publish", True),
        ("npm publish", "npm publish --tag=scratch", False),
        ("terraform destroy", "terraform destroy -var-file=scratch/x.tfvars", False),
        ("git branch -D", "git branch -D scratch/idea", False),
    ],
)
def test_a_command_outside_a_hole_is_not_excused_by_naming_it(user, monorepo, banned, command, runs):
    identifier = user.add("Leave that to me", "--global", "--guard-command", banned, "--guard-mode", "deny")
    user.run("mute", identifier, "--path", "scratch/")
    assert (user.bash(command) == {}) == runs


@pytest.mark.parametrize(
    ("paths", "stopped_in"),
    [
        (["!legacy/"], ["", "web"]),
        (["legacy/**", "!legacy/new"], ["legacy"]),
        (["web"], ["web"]),
        (["*.js"], ["", "web", "legacy", "legacy/new"]),
        (["web/**/*.ts", "!legacy/"], ["", "web"]),
    ],
)
def test_command_guards_apply_by_folder(user, shop_with_folders, paths, stopped_in):
    user.add("No make", "--project", *PAUSE_COMMAND, "make", *(f"--path={path}" for path in paths))
    assert [
        one for one in ("", "web", "legacy", "legacy/new") if is_stopped_in_new_session(user, "make", one)
    ] == stopped_in


def test_guards_on_writes_and_on_finishing_keep_to_the_patterns_folder(user, shop_with_folders):
    user.add("No var", "--project", "--path=web/", "--guard-mode=deny", "--guard-path=*.js", "--guard-content=var ")
    assert [bool(user.write(path, "var a").get("permissionDecision")) for path in ("web/a.js", "a.js")] == [True, False]
    user.add("Test it", "--project", "--path=web/", "--guard-mode=pause", "--guard-on=finish", "--guard-requires=make")
    for path, is_owed in (("a.py", False), ("web/a.py", True)):
        user.hook("PostToolUse", tool_name="Write", tool_input={"file_path": str(user.cwd / path), "content": "1"})
        assert ("Before you finish" in user.context("Stop")) == is_owed


def test_a_firm_guard_holds_wherever_a_command_runs_or_points(user, shop_with_folders):
    user.add("No removing", "--project", "--path=web/", "--guard-mode=deny", "--guard-command=rm")
    commands = ['cd "$PWD/web" && rm a', 'cd "$X" && rm a', "rm -rf web/*", "rm a -rf b web", "cd web; rm ../legacy"]
    assert [command for command in commands if not is_stopped_in_new_session(user, command)] == []
    assert not is_stopped_in_new_session(user, "rm -rf legacy/*")


def test_a_deny_for_a_folder_sees_each_way_to_name_it(user, shop_with_folders):
    user.add("Never delete legacy", "--project", "--path", "legacy/", *DENY_COMMAND, "rm -rf")
    named = ["legacy", "~/shop/legacy", '"$PWD/legacy"', "${HOME}/shop/legacy/new", "leg*", "l*/new", "*", ".", '"$X"']
    others = ["web", "we*", "~/shop/web", '"$PWD/web"', "missing", "''"]
    assert [one for one in named + others if is_stopped_in_new_session(user, f"rm -rf {one}")] == named


def test_a_deny_follows_into_a_temporary_folder_but_not_into_a_throwaway_repository(user, shop_with_folders):
    user.add("Keep the database", "--project", *DENY_COMMAND, "dropdb")
    user.add("Do not commit", "--project", *DENY_COMMAND, "git commit")
    assert is_stopped_in_new_session(user, "cd /tmp && dropdb prod")
    assert is_stopped_in_new_session(user, 'cd "$(mktemp -d)" && dropdb prod')
    assert not is_stopped_in_new_session(user, 'cd "$(mktemp -d)" && git init && git commit -m try')


def test_a_deny_for_a_folder_asks_if_only_the_shell_knows_the_place(user, shop_with_folders):
    user.add("Never delete legacy", "--project", "--path", "legacy/", *DENY_COMMAND, "rm -rf")
    unknown = ["rm -rf {legacy,web}", 'rm -rf "$(git rev-parse --show-toplevel)/legacy"', "rm -rf ./$X"]
    unknown += ["find . -name old -exec rm -rf {} +", "ls | xargs rm -rf", 'cd "$(mktemp -d)" && rm -rf legacy']
    unknown += ["rm -rf legacy/$NAME", "rm -rf --under=$DIR"]
    elsewhere = ["rm -rf 'web/$id'", "rm -rf web/{dist,build}", "rm -rf /tmp/build-$$", "cd web && ls | xargs rm -rf"]
    assert {one: decision(user, one) for one in unknown} == dict.fromkeys(unknown, "ask")
    assert not any(decision(user, one) for one in elsewhere)
    assert decision(user, 'rm -rf "$X"', "legacy") == decision(user, 'cd "$X" && rm -rf ~/shop/legacy') == "deny"
    assert not user.faults()


def test_a_message_from_the_shell_names_no_place(user, shop_with_folders):
    user.add("Do not commit in legacy", "--project", "--path", "legacy/", *DENY_COMMAND, "git commit")
    assert not decision(user, 'git commit -m "$(cat note)"', "web")


def test_only_a_command_in_the_new_repository_escapes_a_deny(user, shop_with_folders):
    user.add("Keep the database", "--project", *DENY_COMMAND, "dropdb")
    inside = [
        "git init && dropdb a",
        "git init -b main t9 && cd t9 && dropdb a",
        "git clone ~/shop && cd shop && dropdb a",
    ]
    outside = ["dropdb a && git init", "git init t9 && dropdb a", "git clone ~/shop t9 && dropdb a"]
    inside += ["git init -q -b main && dropdb a", "git init t9/ && cd t9 && dropdb a"]
    outside += ["git clone https://git.example/x/y.git && dropdb a", "git init t && cd t9 && dropdb a"]
    assert [one for one in inside + outside if is_stopped_in_new_session(user, f"cd /tmp && {one}")] == outside


@pytest.mark.parametrize("path", ["~/shop/legacy", "../shop/legacy", "$HOME/shop/legacy"])
def test_a_deny_sees_its_project_named_from_another(user, shop_with_folders, path):
    user.add("Never delete legacy", "--project", "--path", "legacy/", *DENY_COMMAND, "rm -rf")
    user.repository("blog")
    user.cwd = shop_with_folders
    assert is_stopped_in_new_session(user, f"cd ../blog && rm -rf {path}")
    assert not is_stopped_in_new_session(user, "cd ../blog && rm -rf legacy")


def test_an_option_may_hold_the_unknown_place_and_the_user_may_ask(user, shop_with_folders):
    user.add(
        "Leave legacy alone", "--project", "--path", "legacy/", *DENY_COMMAND, "npm", "--guard-unless-asked", "install"
    )
    assert decision(user, 'npm --prefix "$DIR" ci') == "ask"
    user.hook("UserPromptSubmit", prompt="please install the packages")
    assert not decision(user, 'npm --prefix "$DIR" ci')


@pytest.mark.parametrize("mode", ["pause", "deny"])
@pytest.mark.parametrize(
    ("line", "stops"),
    [
        ("D=../trial; mkdir $D; cd $D; git init; git commit", False),
        ("mkdir ../trial && cd ../trial && git init && git commit", False),
        ('export D="$HOME/trial"; git init "$D"; git -C "$D" commit', False),
        ("D=.; cd $D; git init; git commit", True),
        ("mkdir ../trial; git init ../trial; git commit", True),
        ("git worktree add ../trial && cd ../trial && git commit", True),
    ],
)
def test_a_new_repository_outside_the_project_is_not_guarded(user, shop, mode, line, stops):
    add_guarded_rule(user, "--command", "git commit", mode=mode)
    assert is_stopped(user.bash(line)) == stops
