import json

import pytest
from helpers.guards import team_rule
from helpers.rules import RULES
from helpers.team import write_rules
from support import ROOT, TOKEN, block_of, edit_json, snapshot


def test_check_judges_only_what_a_diff_shows(user, faultless_team_shop):
    (faultless_team_shop / "old.md").write_text("a\n")
    team_rule(user, "--path **/*.md --new-files", "--path **/*.py --lacks SPDX", "--command ls --content b")
    user.commit()
    for name, text in {"old.md": "b\n", "new.md": "b\n", "good.py": "# SPDX\n", "bad.py": "b\n"}.items():
        (faultless_team_shop / name).write_text(text)
    findings = user.json("check", "--against", "HEAD", code=1)["findings"]
    assert sorted(one["file"] for one in findings) == ["bad.py", "new.md"]


def test_a_checked_in_rule_has_limits_and_check_names_one_that_ended(user, shop_with_folders):
    user.run("init", "--project")
    user.rule("No deploys", "--path", "web/", "--path", "!web/lab/", "--until", "2030-03-04")
    assert block_of(shop_with_folders / "CLAUDE.md") == ["No deploys (in `web/`; not in `web/lab/`; until 2030-03-04)"]
    assert user.json("check")["findings"] == []
    user.on_day(4)
    assert [one["kind"] for one in user.json("check")["findings"]] == ["ended"]
    assert "- No deploys (ended on 2030-03-04)" in user.brief()
    user.run("sync-rules")
    assert block_of(shop_with_folders / "CLAUDE.md") == []


@pytest.mark.parametrize(
    "kind, rules",
    [
        ("duplicate", [{"id": "a", "rule": "Sign tags"}, {"id": "b", "rule": "sign tags."}]),
        ("conflict", [{"rule": "use tabs"}, {"rule": "use spaces"}]),
        ("secret", [{"rule": f"Log in with {TOKEN}"}]),
        ("missing-file", [{"rule": "The schema is in db/schema.sql"}]),
    ],
)
def test_findings_and_waivers(user, teammate, team_shop, kind, rules):
    teammate.cwd = team_shop
    write_rules(team_shop, *rules)
    user.run("resolve")
    result = teammate.json("check", code=1)
    assert [one["kind"] for one in result["findings"]] == [kind]
    assert TOKEN not in json.dumps(result)
    write_rules(team_shop, *rules[:-1], rules[-1] | {"waive": [kind]})
    user.run("resolve")
    teammate.run("check")
    assert not teammate.config.exists()
    write_rules(team_shop)
    user.run("resolve")
    assert TOKEN.encode() not in b"".join(snapshot(user.home).values())


@pytest.mark.parametrize(
    "text",
    [
        '{"rules": {}}',
        '{"Rules": []}',
        '{"rules": [], "rules": []}',
        '{"rules": [{"rule": "x", "gaurd": {}}]}',
        f'{{"note": "{TOKEN}"}}',
    ],
)
def test_slips_in_the_file_are_found(user, team_shop, text):
    (team_shop / RULES).write_text(text)
    assert {one["kind"] for one in user.json("check", code=1)["findings"]} & {"invalid", "secret"}


def test_invalid_files_are_named_by_line_and_field(user, team_shop):
    write_rules(
        team_shop,
        {"rule": "Fine"},
        {"rule": "Bad", "confidence": "high"},
        {"rule": "Worse", "guard": {"mode": "allow", "command": "rm"}},
    )
    first, second = user.run("check", code=1).stdout.splitlines()
    assert first.startswith(f"{RULES}:8: invalid: rules[1].confidence")
    assert second.startswith(f"{RULES}:13: guard: rules[2].guard.mode")


def test_an_invalid_guard_decides_nothing_and_the_user_is_told(user, team_shop):
    write_rules(team_shop, {"rule": "Worse", "guard": {"mode": "allow", "command": "rm"}})
    assert list(user.bash("rm x")) == ["systemMessage"]


def test_conflict_markers_are_annotated_for_github(user, team_shop):
    (team_shop / RULES).write_text('{\n"rules": [\n<<<<<<< HEAD\n')
    assert user.run("check", "--github", code=1).stdout.startswith(
        f"::error file={RULES},line=3,title=claude-memory invalid::git conflict markers. Run `claude-memory resolve`"
    )


def test_content_guards_bind_people_too(user, team_shop):
    (team_shop / ".gitattributes").write_text("*.ts -diff\n")
    (team_shop / "a.ts").write_text("let old: any\n")
    user.commit()
    user.run("guard", user.rule("Avoid `: any`"), "--content", r":\s*any\b")
    user.run("check", "--against", "main")
    (team_shop / "a.ts").write_text("let old: any\nlet fine: string\nlet fresh: any\n")
    (finding,) = user.json("check", "--against", "main", code=1)["findings"]
    assert finding["file"] == "a.ts"
    assert finding["line"] == 3
    assert "fetch-depth" in user.run("check", "--against", "nowhere", code=1).stderr


def test_a_checked_in_rule_is_reviewable(user, team_shop):
    jsonschema = pytest.importorskip("jsonschema")
    session = user.session("please keep the notes tidy")
    identifier = user.rule(
        f"Tidy {team_shop}/notes, {team_shop} and {user.home}", "--source", session.id, "--quote", "keep the notes tidy"
    )
    user.run("query", "tidy")
    text = (team_shop / RULES).read_text()
    assert not any(leak in text for leak in (str(user.home), "diary", "access", "keep the notes"))
    assert "first_seen" in text
    jsonschema.validate(json.loads(text), json.loads((team_shop / RULES).with_name("rules.schema.json").read_text()))
    user.commit()
    user.rule("Sign tags")
    assert user.git("diff", "-U0", RULES).count("\n@@") == 1
    user.run("promote", identifier, "--with-quotes")
    assert "keep the notes tidy" in (team_shop / RULES).read_text()


@pytest.mark.parametrize(
    "one, other",
    [
        ("Ask before deploying to production", "Ask before deploying to staging"),
        ("Use Postgres for orders", "Use Postgres for invoices"),
    ],
)
def test_rules_that_differ_in_a_noun_are_no_conflict(user, team_shop, one, other):
    write_rules(team_shop, {"rule": one}, {"rule": other})
    user.run("resolve")
    assert user.json("check")["findings"] == []


def test_a_block_with_the_older_escape_passes(user, team_shop):
    user.rule("Never print @.env in logs")
    path = team_shop / "CLAUDE.md"
    path.write_text(path.read_text().replace("&#64;", "\\@"))
    user.run("check")


def test_a_block_with_a_bare_import_fails(user, team_shop):
    user.rule("Never print @.env in logs")
    path = team_shop / "CLAUDE.md"
    path.write_text(path.read_text().replace("&#64;", "@"))
    assert "out of date" in user.run("check", code=1).stdout


def test_the_pre_commit_hook(user, team_shop):
    pytest.importorskip("pre_commit")
    import yaml

    user.shell("pre-commit", "validate-manifest", ROOT / ".pre-commit-hooks.yaml")
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    (team_shop / ".pre-commit-config.yaml").write_text(
        json.dumps({"repos": [{"repo": "local", "hooks": [hook | {"language": "system"}]}]})
    )
    edit_json(team_shop / RULES, lambda document: document["rules"].append({"rule": "By hand"}))
    user.git("add", "-A")
    assert "out of date" in user.shell("pre-commit", "run", code=1).stdout
