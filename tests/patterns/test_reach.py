"""Where and until when a pattern holds, and who may change that."""

import json
import random

import pytest
from support import AGENT, IS_WINDOWS, block_of, edit_json

from claude_memory.rules import render

PAUSE = ("--guard-mode", "pause", "--guard-command")


@pytest.fixture(autouse=True)
def shop(user):
    root = user.repository()
    for folder in ("legacy/new", "web"):
        (root / folder).mkdir(parents=True)
    return root


def is_stopped(user, command, folder=""):
    """Each in a session of its own, so that none overrides a pause."""
    answer = user.bash(command, cwd=str(user.cwd / folder), session=str(random.random()))
    assert not user.faults()
    return answer.get("permissionDecision") in ("deny", "ask")


def in_force(user):
    return [one["pattern"] for one in user.json("rules")["rules"]]


@pytest.mark.parametrize("is_reversed", [False, True])
@pytest.mark.parametrize("wide", ["Use pnpm", "Always use pnpm instead of npm"])
def test_a_folders_rule_wins_there_and_retires_nothing(user, wide, is_reversed):
    saves = [
        (wide, "use pnpm", *PAUSE, "npm"),
        ("Use npm in legacy/", "we use npm", "--path", "legacy/", *PAUSE, "pnpm"),
    ]
    session = user.session("Use pnpm.", "In legacy/ we use npm.")
    first, second = reversed(saves) if is_reversed else saves
    assert session.save(*first)["in_force"]
    assert [other["pattern"] for other in session.save(*second)["conflicts"]] == [first[0]]
    user.run("supersede", wide, "Use npm in legacy/", env=AGENT)
    assert in_force(user) == ["Use npm in legacy/", wide]
    assert "(not in legacy/)" in user.run("rules").stdout
    places = [("", "", "npm"), ("web", "", "npm"), ("legacy", "", "pnpm"), ("legacy/new", "", "pnpm")]
    for folder, before, banned in [*places, ("", "cd legacy && ", "pnpm"), ("legacy", "cd .. && ", "npm")]:
        assert [tool for tool in ("npm", "pnpm") if is_stopped(user, f"{before}{tool} ci", folder)] == [banned]
    assert not is_stopped(user, "npm --prefix legacy ci")
    assert is_stopped(user, "pnpm --dir=legacy install")
    assert is_stopped(user, "(cd legacy && npm ci); npm ci")


def test_an_exception_is_no_breach_and_ends_with_its_rule(user, shop):
    wide = user.add("Use pnpm", "--project", *PAUSE, "npm")
    narrow = user.add("Keep the old tooling", "--path", str(shop / "legacy"), "--supersedes", wide, "--project")
    user.session("build it").bash("cd legacy && npm ci").bash("npm ci")
    assert user.json("backtest", wide)["fired"] == 1
    assert not is_stopped(user, "npm ci", "legacy")
    user.run("forget", narrow)
    assert is_stopped(user, "npm ci", "legacy")


def test_an_unrelated_folder_rule_lifts_nothing(user):
    user.add("Never publish by hand", "--project", *PAUSE, "npm publish")
    user.add("Use npm in legacy/", "--project", "--path", "legacy/", *PAUSE, "pnpm")
    assert is_stopped(user, "npm publish", "legacy")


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
def test_command_guards_apply_by_folder(user, paths, stopped_in):
    user.add("No make", "--project", *PAUSE, "make", *(f"--path={path}" for path in paths))
    assert [one for one in ("", "web", "legacy", "legacy/new") if is_stopped(user, "make", one)] == stopped_in


def test_guards_on_writes_and_on_finishing_keep_to_the_patterns_folder(user):
    user.add("No var", "--project", "--path=web/", "--guard-mode=deny", "--guard-path=*.js", "--guard-content=var ")
    assert [bool(user.write(path, "var a").get("permissionDecision")) for path in ("web/a.js", "a.js")] == [True, False]
    user.add("Test it", "--project", "--path=web/", "--guard-mode=pause", "--guard-on=finish", "--guard-requires=make")
    for path, is_owed in (("a.py", False), ("web/a.py", True)):
        user.hook("PostToolUse", tool_name="Write", tool_input={"file_path": str(user.cwd / path), "content": "1"})
        assert ("Before you finish" in user.context("Stop")) == is_owed


def test_a_projects_word_beats_a_global_rule_and_the_brief_says_so(user):
    user.rule("Use tabs, not spaces", "--global")
    user.tell("Use spaces, not tabs", "--supersedes", "Use tabs", "--yes")
    assert '- Use tabs, not spaces (here "Use spaces, not tabs" holds instead)' in user.brief()
    assert in_force(user) == ["Use spaces, not tabs"]
    user.repository("blog")
    assert in_force(user) == ["Use tabs, not spaces"]
    assert "do not apply" not in user.brief()


@pytest.mark.parametrize("mode", ["pause", "deny"])
def test_after_its_last_day_it_is_off_and_status_says_so_once(user, mode):
    user.add("No deploys", "--until", "Monday", "--guard-mode", mode, "--guard-command", "deploy")
    user.on_day(3)
    assert is_stopped(user, "deploy")
    assert "- No deploys (until 2030-03-04) [guarded]" in user.brief()
    assert is_stopped(user, "deploy")
    user.env["TZ"] = "LINT-14"
    if IS_WINDOWS:  # which takes its zone from the system alone
        user.on_day(4)
    assert not is_stopped(user, "deploy")
    assert in_force(user) == []
    assert "No deploys" in user.hook("SessionStart", source="startup")["systemMessage"]
    assert "No deploys" not in json.dumps(user.hook("SessionStart", source="startup", session="later"))
    assert ["Ended" in user.run("status").stdout for _ in range(2)] == [True, False]


def test_a_faded_pattern_stops_no_call(user):
    user.add("No deploys", "--tag", "temporary", "--guard-mode", "deny", "--guard-command", "deploy")
    user.on_day(7)
    assert is_stopped(user, "deploy")
    user.on_day(31)
    assert not is_stopped(user, "deploy")


def test_a_rule_for_a_time_gives_the_old_one_back(user):
    user.tell("Use pnpm instead of npm", *PAUSE, "npm")
    session = user.session("Use npm instead of pnpm this week.")
    options = "--until", "+5d", "--supersedes", "Use pnpm"
    assert session.save("Use npm instead of pnpm", "use npm instead of pnpm", *options)["in_force"]
    assert in_force(user) == ["Use npm instead of pnpm"]
    assert not is_stopped(user, "npm ci")
    user.on_day(6)
    assert in_force(user) == ["Use pnpm instead of npm"]
    assert is_stopped(user, "npm ci")


def test_saying_it_again_brings_back_what_ended_or_was_muted(user):
    ended = user.add("Sign tags", "--project", "--until", "+1d")
    user.run("mute", user.add("Squash merges", "--global"))
    user.on_day(5)
    session = user.session("Sign tags. Squash merges.", on=5)
    assert all(session.save(text, text)["in_force"] for text in ("Sign tags", "Squash merges"))
    assert "until" not in user.stored()[ended]


def test_a_checked_in_rule_has_limits_and_check_names_one_that_ended(user, shop):
    user.run("init", "--project")
    user.rule("No deploys", "--path", "web/", "--path", "!web/lab/", "--until", "2030-03-04")
    assert block_of(shop / "CLAUDE.md") == ["No deploys (in `web/`; not in `web/lab/`; until 2030-03-04)"]
    assert user.json("check")["findings"] == []
    user.on_day(4)
    assert [one["kind"] for one in user.json("check")["findings"]] == ["ended"]
    assert "- No deploys (ended on 2030-03-04)" in user.brief()
    user.run("sync-rules")
    assert block_of(shop / "CLAUDE.md") == []


@pytest.mark.parametrize("seed", range(30))
def test_a_blocks_line_gives_its_limits_back(seed):
    chance = random.Random(seed)
    paths = chance.sample(["web/", "*.js", "a b/**", "x_y/{a,b}"], chance.randint(0, 3))
    paths += chance.sample(["!old/", "!*.min.js"], chance.randint(0, 2))
    until = chance.choice(["", "2030-03-04"])
    line = render.format_rule_line({"rule": "Mind (this)", "paths": paths, "until": until})
    assert render.parse_rule_text(line) == "Mind (this)"
    assert render.parse_rule_limits(line) == (paths, until)


@pytest.fixture
def teams_rule(user, shop):
    user.run("init", "--project")
    rule = {"id": "team-pnpm", "rule": "Use pnpm", "guard": {"mode": "pause", "command": "npm"}}
    edit_json(shop / ".claude/memory/rules/rules.json", lambda file: file["rules"].append(rule))
    user.run("resolve")
    user.commit()
    return "team-pnpm"


def test_a_muted_team_rule_changes_no_file_and_sessions_are_told(user, shop, teams_rule):
    user.run("mute", teams_rule, "--until", "+3d", "--yes", env=AGENT)
    assert user.git("status", "--porcelain") == ""
    assert not is_stopped(user, "npm ci")
    assert "do not apply here as your instruction files state them:\n- Use pnpm (muted here until" in user.brief()
    assert "muted here until 2030-03-04" in user.run("rules").stdout.partition("Not in force")[2]
    user.run("sync-rules")
    assert user.git("status", "--porcelain") == ""
    user.on_day(4)
    assert is_stopped(user, "npm ci")
    assert "do not apply" not in user.brief()


def test_a_mute_for_a_folder_adds_up_and_can_be_lifted_or_undone(user, teams_rule):
    for folder in ("legacy/", "web/"):
        user.run("mute", teams_rule, "--path", folder)
    assert [is_stopped(user, "npm ci", folder) for folder in ("", "legacy", "web")] == [True, False, False]
    assert "- Use pnpm (it holds, but not in legacy/, web/)" in user.brief()
    user.run("mute", teams_rule, "--off")
    assert is_stopped(user, "npm ci", "web")
    user.run("undo")
    assert not is_stopped(user, "npm ci", "web")


def test_a_mute_holds_in_one_project(user):
    user.run("mute", user.add("Use pnpm", "--global", *PAUSE, "npm"))
    assert not is_stopped(user, "npm ci")
    assert "Use pnpm" not in user.brief()
    user.repository("blog")
    assert is_stopped(user, "npm ci")


@pytest.mark.parametrize(
    "change",
    ["mute", "mute --path web/", "edit --path web/", "edit --until +1d", "edit --tag temporary", "edit --project"],
)
def test_an_agent_needs_consent_to_narrow_a_firm_guard(user, change):
    identifier = user.add("No deploys", "--global", "--guard-mode", "deny", "--guard-command", "deploy")
    name, *options = change.split()
    assert "consent" in user.run(name, identifier, *options, env=AGENT, code=2).stderr
    user.run(name, identifier, *options, "--yes", env=AGENT)


def test_no_exception_lifts_a_firm_guard_without_consent(user):
    user.add("Use pnpm", "--project", "--guard-mode", "deny", "--guard-command", "npm")
    user.session("In legacy/ we use npm.").save(
        "Use npm", "we use npm", "--path", "legacy/", "--supersedes", "Use pnpm"
    )
    assert is_stopped(user, "npm ci", "legacy")


def test_an_exception_to_the_teams_rule_is_put_to_the_user(user, teams_rule):
    session = user.session("In legacy/ we use npm.")
    save = "claude-memory add-pattern 'Use npm in legacy/' --quote 'we use npm' --path legacy/"
    answer = session.hook("PreToolUse", tool_name="Bash", tool_input={"command": f"{save} --supersedes pnpm"})
    assert 'It is an exception to "Use pnpm", a rule of this repository' in answer["permissionDecisionReason"]
    session.save("Use npm in legacy/", "we use npm", "--path", "legacy/", "--supersedes", "pnpm", "--yes")
    assert user.git("status", "--porcelain") == ""
    assert not is_stopped(user, "npm ci", "legacy")


def test_scope_changes_for_several_and_a_rule_follows(user, shop):
    ids = user.rule("Sign tags", "--project"), user.add("Squash merges", "--project")
    user.run("edit", *ids, "--global")
    assert block_of(user.claude_md) == ["Sign tags"]
    assert not any("project" in one for one in user.stored().values())
    user.run("edit", *ids, "--project")
    assert block_of(user.claude_md) == []
    assert sorted(in_force(user)) == ["Sign tags", "Squash merges"]
    user.repository("blog")
    assert in_force(user) == []


def test_a_second_project_gets_the_offer_and_a_global_save_absorbs_both(user):
    user.tell("Use pnpm instead of npm", *PAUSE, "npm")
    user.repository("blog")
    assert "/rules make it global" in user.tell("Use pnpm instead of npm", *PAUSE, "npm")
    user.session("Use pnpm in all my projects.").save("Use pnpm instead of npm", "use pnpm in all", "--global", "--yes")
    assert user.texts() == ["Use pnpm instead of npm"]
    user.repository("new")
    assert is_stopped(user, "npm ci")


def test_a_number_from_the_list_is_never_taken_for_an_id(user):
    user.seed({"id": "1abc", "pattern": "Sign tags"})
    assert "place in a list" in user.run("forget", "1", code=2).stderr


def test_curate_leads_with_the_most_repeated_and_offers_one_command(user):
    ids = user.seed({"pattern": "Sign tags"}, {"pattern": "Squash merges", "occurrences": 9})
    assert f"claude-memory promote {ids[1][:8]} {ids[0][:8]}\n" in user.run("curate", "--dry-run").stdout


def test_the_brief_is_sent_again_as_the_conversation_grows(user):
    user.rule("Sign tags", "--global")
    session = user.session()
    session.hook("SessionStart", source="startup")

    def grown_to(tokens, event="UserPromptSubmit"):
        usage = {
            "input_tokens": 5,
            "cache_read_input_tokens": tokens,
            "cache_creation": {"ephemeral_1h_input_tokens": 9},
        }
        session.record(type="assistant", message={"content": [{"type": "text", "text": "x " * 50_000}], "usage": usage})
        context = session.hook(event, prompt="go on", tool_name="Bash", tool_input={"command": "ls"})
        return all(text in context.get("additionalContext", "") for text in ("add-pattern", "- Sign tags"))

    assert [grown_to(size) for size in (20_000, 90_000, 101_000, 102_000)] == [False, False, True, False]
    assert grown_to(190_000, "PreToolUse")
    user.run("config", "brief_again_tokens", "0")
    assert not any(map(grown_to, (200_000, 900_000)))


def test_init_says_what_teammates_get_and_can_enable_the_plugin(user, shop):
    assert "no guard stops their calls" in user.run("init", "--project").stdout
    settings = shop / ".claude/settings.json"
    settings.write_text('{"model": "opus"}')
    for source in ("https://me:secret@example.com/x.git", "nonsense"):
        user.run("init", "--project", "--team-plugin", source, code=2)
    assert "Commit .claude/settings.json" in user.run("init", "--project", "--team-plugin", "acme/memory").stdout
    assert json.loads(settings.read_text()) == {
        "model": "opus",
        "extraKnownMarketplaces": {"claude-memory": {"source": {"source": "github", "repo": "acme/memory"}}},
        "enabledPlugins": {"tell-once@claude-memory": True},
    }


def test_an_end_date_does_not_spare_a_save_the_question_about_its_quote(user):
    save = "claude-memory add-pattern 'Publish' --quote 'Publish' --until 2099-01-01"
    answer = user.session("Publish for now.").hook("PreToolUse", tool_name="Bash", tool_input={"command": save})
    assert answer["permissionDecision"] == "ask"


def test_a_firm_guard_holds_wherever_a_command_runs_or_points(user):
    user.add("No removing", "--project", "--path=web/", "--guard-mode=deny", "--guard-command=rm")
    commands = ['cd "$PWD/web" && rm a', 'cd "$X" && rm a', "rm -rf web/*", "rm a -rf b web", "cd web; rm ../legacy"]
    assert [command for command in commands if not is_stopped(user, command)] == []
    assert not is_stopped(user, "rm -rf legacy/*")


def test_one_use_of_a_tool_is_no_exception_for_all(user):
    user.add("Use pnpm", "--project", *PAUSE, "npm")
    user.add("Run npm audit before a release", "--project", "--path", "web/")
    assert is_stopped(user, "npm install", "web")


def test_a_save_says_when_a_firm_guard_stands_in_its_way(user):
    user.add("Use pnpm", "--project", "--guard-mode", "deny", "--guard-command", "npm")
    said = user.run("add-pattern", "Use npm in legacy/", "--project", "--path", "legacy/").stdout
    user.run(*said.partition("exception to it: claude-memory ")[2].splitlines()[0].split())
    assert not is_stopped(user, "npm ci", "legacy")
    assert is_stopped(user, "npm ci")


def test_a_folders_mute_outlasts_other_changes(user, teams_rule):
    user.run("mute", teams_rule, "--path", "legacy/")
    user.run("edit", teams_rule, "--global")
    user.run("mute", teams_rule, "--until", "+2d")
    assert not is_stopped(user, "npm ci")
    user.add("Use pnpm")
    assert is_stopped(user, "npm ci")
    assert not is_stopped(user, "npm ci", "legacy")


def test_a_wording_beside_an_end_date_is_a_wording(user):
    identifier, _ = user.add("Indent well"), user.add("Use tabs in Makefiles")
    user.run("edit", identifier, "Use tabs", "--until", "+1d")
    assert [(one["pattern"], "until" in one) for one in user.stored().values()][1] == ("Use tabs in Makefiles", False)
    assert user.stored()[identifier]["pattern"] == "Use tabs"


def test_an_upgrade_names_once_the_guards_that_it_narrows(user):
    (identifier,) = user.seed({"pattern": "No push", "paths": ["web/"], "guard": {"mode": "deny", "command": "push"}})
    step = {"id": identifier, "before": None, "after": user.stored()[identifier]}
    record = {"change": "c1", "at": "2030-01-01T00:00:00Z", "action": "add-pattern", "by": "user", "patterns": [step]}
    (user.store / "history.jsonl").write_text(json.dumps(record) + "\n")
    told = [user.hook("SessionStart", source="startup").get("systemMessage", "") for _ in range(2)]
    assert ['"No push": in web/' in line for line in told] == [True, False]


DENY = ("--guard-mode", "deny", "--guard-command")


def test_a_deny_for_a_folder_sees_each_way_to_name_it(user, shop):
    user.add("Never delete legacy", "--project", "--path", "legacy/", *DENY, "rm -rf")
    named = ["legacy", "~/shop/legacy", '"$PWD/legacy"', "${HOME}/shop/legacy/new", "leg*", "l*/new", "*", ".", '"$X"']
    others = ["web", "we*", "~/shop/web", '"$PWD/web"', "missing", "''"]
    assert [one for one in named + others if is_stopped(user, f"rm -rf {one}")] == named


def test_a_deny_follows_into_a_temporary_folder_but_not_into_a_throwaway_repository(user):
    user.add("Keep the database", "--project", *DENY, "dropdb")
    user.add("Do not commit", "--project", *DENY, "git commit")
    assert is_stopped(user, "cd /tmp && dropdb prod")
    assert is_stopped(user, 'cd "$(mktemp -d)" && dropdb prod')
    assert not is_stopped(user, 'cd "$(mktemp -d)" && git init && git commit -m try')


def test_a_projects_limits_do_not_narrow_a_global_rule(user):
    user.add("Never run npm", "--global", *DENY, "npm")
    user.add("Never run npm", "--project", "--path", "legacy/", "--until", "+2d")
    user.repository("blog")
    user.on_day(9)
    assert is_stopped(user, "npm i")


def test_a_folders_exception_does_not_retire_a_rule_for_a_kind_of_file(user):
    tabs = user.add(
        "Indent with tabs", "--project", "--path", "*.ts", "--guard-mode", "pause", "--guard-content", "^  "
    )
    user.add("Indent with spaces", "--project", "--path", "legacy/", "--supersedes", tabs)
    assert sorted(in_force(user)) == ["Indent with spaces", "Indent with tabs"]
    assert user.write("web/a.ts", "  a").get("permissionDecision") == "deny"
    assert not user.write("legacy/a.ts", "  a").get("permissionDecision")


def test_an_exception_holds_against_a_successor_and_not_where_it_is_muted(user):
    wide = user.add("Use pnpm", "--project", *PAUSE, "npm")
    narrow = user.add("Keep the old tooling", "--path", "legacy/", "--supersedes", wide, "--project")
    user.add("Use yarn", "--project", *PAUSE, "npm", "--supersedes", wide)
    assert is_stopped(user, "npm ci")
    assert not is_stopped(user, "npm ci", "legacy")
    user.run("mute", narrow, "--path", "legacy/new/")
    assert is_stopped(user, "npm ci", "legacy/new")
    assert not is_stopped(user, "npm ci", "legacy")


def test_saying_a_muted_deny_again_leaves_it_muted(user):
    user.run("mute", user.add("Never run `make clean`", "--project", *DENY, "make clean"))
    assert "muted here" in user.tell("Never run `make clean`")
    assert in_force(user) == []


def test_an_old_quote_does_not_undo_a_later_mute(user):
    session = user.session("Use pnpm for installs here.")
    saved = session.save("Use pnpm for installs", "Use pnpm for installs here.")
    user.run("mute", saved["pattern"]["id"])
    assert not session.save("Use pnpm for installs", "Use pnpm for installs here.")["in_force"]


def test_a_mute_in_a_subfolder_leaves_that_of_the_folder_around_it(user):
    rule, notes = user.add("Use pnpm", "--global", *PAUSE, "npm"), user.home / "notes"
    (notes / "sub").mkdir(parents=True)
    user.run("mute", rule, cwd=notes)
    user.run("mute", rule, "--until", "+2d", cwd=notes / "sub")
    user.cwd = notes
    assert not is_stopped(user, "npm ci")


def test_twins_that_are_made_global_together_leave_one(user):
    first = user.add("Use pnpm for installs", "--project")
    user.repository("blog")
    user.run("edit", first, user.add("Use pnpm for installs", "--project"), "--global")
    assert in_force(user) == ["Use pnpm for installs"]


def test_relocating_keeps_the_mutes_of_both_places(user, shop):
    rule = user.add("Use pnpm", "--global", *PAUSE, "npm")
    user.run("mute", rule)
    user.repository("blog")
    user.run("mute", rule, "--path", "docs/")
    user.run("relocate", shop)
    assert [one.get("paths") for one in user.stored()[rule]["muted"][str(user.cwd)]] == [["docs/"], None]


def test_an_import_keeps_what_has_only_ended_here_and_its_exceptions(user, tmp_path):
    user.add("Skip the linter", "--global", "--until", "+1d")
    wide = user.add("Use pnpm", "--global")
    template = user.stored()[wide]
    rows = [
        template | {"id": "a" * 32, "pattern": "Skip the linter"},
        template | {"id": "b" * 32},
        template | {"id": "c" * 32, "pattern": "Keep the old tooling", "paths": ["legacy/"], "exception_to": "b" * 32},
    ]
    (tmp_path / "patterns.jsonl").write_text("".join(json.dumps(one) + "\n" for one in rows))
    user.on_day(5)
    user.run("import", tmp_path / "patterns.jsonl")
    assert "Skip the linter" in in_force(user)
    assert user.stored()["c" * 32]["exception_to"] == wide


def decision(user, command, folder=""):
    return user.bash(command, cwd=str(user.cwd / folder)).get("permissionDecision")


def test_a_deny_for_a_folder_asks_if_only_the_shell_knows_the_place(user):
    user.add("Never delete legacy", "--project", "--path", "legacy/", *DENY, "rm -rf")
    unknown = ["rm -rf {legacy,web}", 'rm -rf "$(git rev-parse --show-toplevel)/legacy"', "rm -rf ./$X"]
    unknown += ["find . -name old -exec rm -rf {} +", "ls | xargs rm -rf", 'cd "$(mktemp -d)" && rm -rf legacy']
    unknown += ["rm -rf legacy/$NAME", "rm -rf --under=$DIR"]
    elsewhere = ["rm -rf 'web/$id'", "rm -rf web/{dist,build}", "rm -rf /tmp/build-$$", "cd web && ls | xargs rm -rf"]
    assert {one: decision(user, one) for one in unknown} == dict.fromkeys(unknown, "ask")
    assert not any(decision(user, one) for one in elsewhere)
    assert decision(user, 'rm -rf "$X"', "legacy") == decision(user, 'cd "$X" && rm -rf ~/shop/legacy') == "deny"
    assert not user.faults()


def test_a_message_from_the_shell_names_no_place(user):
    user.add("Do not commit in legacy", "--project", "--path", "legacy/", *DENY, "git commit")
    assert not decision(user, 'git commit -m "$(cat note)"', "web")


def test_only_a_command_in_the_new_repository_escapes_a_deny(user):
    user.add("Keep the database", "--project", *DENY, "dropdb")
    inside = [
        "git init && dropdb a",
        "git init -b main t9 && cd t9 && dropdb a",
        "git clone ~/shop && cd shop && dropdb a",
    ]
    outside = ["dropdb a && git init", "git init t9 && dropdb a", "git clone ~/shop t9 && dropdb a"]
    inside += ["git init -q -b main && dropdb a", "git init t9/ && cd t9 && dropdb a"]
    outside += ["git clone https://git.example/x/y.git && dropdb a", "git init t && cd t9 && dropdb a"]
    assert [one for one in inside + outside if is_stopped(user, f"cd /tmp && {one}")] == outside


@pytest.mark.parametrize("path", ["~/shop/legacy", "../shop/legacy", "$HOME/shop/legacy"])
def test_a_deny_sees_its_project_named_from_another(user, shop, path):
    user.add("Never delete legacy", "--project", "--path", "legacy/", *DENY, "rm -rf")
    user.repository("blog")
    user.cwd = shop
    assert is_stopped(user, f"cd ../blog && rm -rf {path}")
    assert not is_stopped(user, "cd ../blog && rm -rf legacy")


@pytest.mark.parametrize(
    ("wide", "narrow", "still_wide", "excepted"),
    [
        (["web/**/*.ts"], "web/old/", "web/a.ts", "web/old/a.ts"),
        (["*.ts", "Makefile"], "legacy/", "Makefile", "legacy/a.ts"),
        (["web/"], "*.yaml", "web/a.ts", "web/a.yaml"),
    ],
)
def test_a_successor_retires_nothing_that_it_does_not_cover(user, wide, narrow, still_wide, excepted):
    guard = ("--guard-mode", "pause", "--guard-content", "^  ")
    tabs = user.add("Indent with tabs", "--project", *(f"--path={one}" for one in wide), *guard)
    user.add("Indent with spaces", "--project", "--path", narrow, "--supersedes", tabs)
    assert sorted(in_force(user)) == ["Indent with spaces", "Indent with tabs"]
    assert user.write(still_wide, "  a").get("permissionDecision") == "deny"
    assert not user.write(excepted, "  a").get("permissionDecision")


@pytest.mark.parametrize("limit", [("--tag", "temporary"), ("--path", "legacy/")])
def test_a_projects_twin_of_a_global_rule_is_saved_once_and_limits_nothing(user, limit):
    user.add("Never run npm", "--global", *DENY, "npm")
    assert len({user.add("Never run npm", "--project", *limit) for _ in range(2)}) == 1
    user.repository("blog")
    user.on_day(40)
    assert is_stopped(user, "npm i")


def test_replacing_an_exception_says_how_to_keep_it_one(user):
    wide = user.add("Use pnpm", "--global", *PAUSE, "npm")
    first = user.add("Keep the old tooling", "--project", "--path", "legacy/", "--supersedes", wide)
    said = user.run("add-pattern", "Leave the tooling", "--project", "--path", "legacy/", "--supersedes", first).stdout
    assert is_stopped(user, "npm ci", "legacy")
    user.run(*said.partition("If it should not: claude-memory ")[2].splitlines()[0].split())
    assert not is_stopped(user, "npm ci", "legacy")


def test_an_exception_holds_where_its_mute_leaves_it(user):
    wide = user.add("Use pnpm", "--global", *PAUSE, "npm")
    narrow = user.add("Keep the old tooling", "--project", "--path", "legacy/", "--supersedes", wide)
    user.run("mute", narrow, "--path", "legacy/", "--path", "!legacy/new/")
    assert is_stopped(user, "npm ci", "legacy")
    assert not is_stopped(user, "npm ci", "legacy/new")


def test_an_import_brings_the_guard_of_words_that_are_here(user, teammate):
    teammate.add("Never run npm", "--global", *DENY, "npm")
    user.add("Never run npm", "--global")
    assert "the guard of" in user.run("import", teammate.patterns_file, env=AGENT).stderr
    teammate.run("edit", "Never run npm", "--private")
    user.run("import", teammate.patterns_file)
    assert not is_stopped(user, "npm i")
    teammate.run("undo")
    assert "gained a guard" in user.run("import", teammate.patterns_file).stdout
    assert is_stopped(user, "npm i")
    assert user.texts() == ["Never run npm"]


def test_an_option_may_hold_the_unknown_place_and_the_user_may_ask(user):
    user.add("Leave legacy alone", "--project", "--path", "legacy/", *DENY, "npm", "--guard-unless-asked", "install")
    assert decision(user, 'npm --prefix "$DIR" ci') == "ask"
    user.hook("UserPromptSubmit", prompt="please install the packages")
    assert not decision(user, 'npm --prefix "$DIR" ci')


def test_a_successor_that_excludes_less_retires_the_rule(user):
    tabs = user.add("Indent with tabs", "--project", "--path", "!legacy/", "--path", "!vendor/")
    user.add("Indent with spaces", "--project", "--path", "!legacy/", "--supersedes", tabs)
    assert user.texts() == ["Indent with spaces"]


@pytest.mark.parametrize("paths", [["web/"], ["web/", "docs/"]])
def test_an_opposite_in_one_of_its_folders_leaves_a_rule_in_the_others(user, paths):
    user.add("Always use semicolons", "--project", "--path", "web/", "--path", "api/")
    said = user.run("add-pattern", "Never use semicolons", "--project", *(f"--path={one}" for one in paths)).stdout
    assert sorted(in_force(user)) == ["Always use semicolons", "Never use semicolons"]
    assert "It may contradict" in said
