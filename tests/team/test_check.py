import json
import shutil

import pytest
from support import ROOT, TOKEN, block_of, edit_json, snapshot

RULES = ".claude/memory/rules/rules.json"


@pytest.fixture
def shop(user):
    return user.repository(opt_in=True)


def write_rules(shop, *rules, **settings):
    (shop / RULES).write_text(json.dumps({"rules": rules, "sync_settings": settings}, indent=2))


@pytest.mark.parametrize(
    "kind, rules",
    [
        ("duplicate", [{"id": "a", "rule": "Sign tags"}, {"id": "b", "rule": "sign tags."}]),
        ("conflict", [{"rule": "use tabs"}, {"rule": "use spaces"}]),
        ("secret", [{"rule": f"Log in with {TOKEN}"}]),
        ("missing-file", [{"rule": "The schema is in db/schema.sql"}]),
    ],
)
def test_findings_and_waivers(user, teammate, shop, kind, rules):
    teammate.cwd = shop
    write_rules(shop, *rules)
    user.run("resolve")
    result = teammate.json("check", code=1)
    assert [one["kind"] for one in result["findings"]] == [kind]
    assert TOKEN not in json.dumps(result)
    write_rules(shop, *rules[:-1], rules[-1] | {"waive": [kind]})
    user.run("resolve")
    teammate.run("check")
    assert not teammate.config.exists()
    write_rules(shop)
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
def test_slips_in_the_file_are_found(user, shop, text):
    (shop / RULES).write_text(text)
    assert {one["kind"] for one in user.json("check", code=1)["findings"]} & {"invalid", "secret"}


def test_invalid_files_are_named_by_line_and_field(user, shop):
    write_rules(
        shop,
        {"rule": "Fine"},
        {"rule": "Bad", "confidence": "high"},
        {"rule": "Worse", "guard": {"mode": "allow", "command": "rm"}},
    )
    first, second = user.run("check", code=1).stdout.splitlines()
    assert first.startswith(f"{RULES}:8: invalid: rules[1].confidence")
    assert second.startswith(f"{RULES}:13: guard: rules[2].guard.mode")


def test_an_invalid_guard_decides_nothing_and_the_user_is_told(user, shop):
    write_rules(shop, {"rule": "Worse", "guard": {"mode": "allow", "command": "rm"}})
    assert list(user.bash("rm x")) == ["systemMessage"]


def test_conflict_markers_are_annotated_for_github(user, shop):
    (shop / RULES).write_text('{\n"rules": [\n<<<<<<< HEAD\n')
    assert user.run("check", "--github", code=1).stdout.startswith(
        f"::error file={RULES},line=3,title=claude-memory invalid::git conflict markers. Run `claude-memory resolve`"
    )


def test_content_guards_bind_people_too(user, shop):
    (shop / ".gitattributes").write_text("*.ts -diff\n")
    (shop / "a.ts").write_text("let old: any\n")
    user.commit()
    user.run("guard", user.rule("Avoid `: any`"), "--content", r":\s*any\b")
    user.run("check", "--against", "main")
    (shop / "a.ts").write_text("let old: any\nlet fine: string\nlet fresh: any\n")
    (finding,) = user.json("check", "--against", "main", code=1)["findings"]
    assert finding["file"] == "a.ts"
    assert finding["line"] == 3
    assert "fetch-depth" in user.run("check", "--against", "nowhere", code=1).stderr


def test_a_checked_in_rule_is_reviewable(user, shop):
    jsonschema = pytest.importorskip("jsonschema")
    session = user.session("please keep the notes tidy")
    identifier = user.rule(
        f"Tidy {shop}/notes, {shop} and {user.home}", "--source", session.id, "--quote", "keep the notes tidy"
    )
    user.run("query", "tidy")
    text = (shop / RULES).read_text()
    assert not any(leak in text for leak in (str(user.home), "diary", "access", "keep the notes"))
    assert "first_seen" in text
    jsonschema.validate(json.loads(text), json.loads((shop / RULES).with_name("rules.schema.json").read_text()))
    user.commit()
    user.rule("Sign tags")
    assert user.git("diff", "-U0", RULES).count("\n@@") == 1
    user.run("promote", identifier, "--with-quotes")
    assert "keep the notes tidy" in (shop / RULES).read_text()


@pytest.mark.parametrize(
    "one, other",
    [
        ("Ask before deploying to production", "Ask before deploying to staging"),
        ("Use Postgres for orders", "Use Postgres for invoices"),
    ],
)
def test_rules_that_differ_in_a_noun_are_no_conflict(user, shop, one, other):
    write_rules(shop, {"rule": one}, {"rule": other})
    user.run("resolve")
    assert user.json("check")["findings"] == []


def test_a_block_with_the_older_escape_passes(user, shop):
    user.rule("Never print @.env in logs")
    path = shop / "CLAUDE.md"
    path.write_text(path.read_text().replace("&#64;", "\\@"))
    user.run("check")


def test_a_block_with_a_bare_import_fails(user, shop):
    user.rule("Never print @.env in logs")
    path = shop / "CLAUDE.md"
    path.write_text(path.read_text().replace("&#64;", "@"))
    assert "out of date" in user.run("check", code=1).stdout


def test_diff(user, shop):
    gone, reworded = user.rule("Old rule"), user.rule("Sign tags")
    user.commit()
    user.session().bash("git push -f PRIVATE")
    user.run("demote", gone)
    user.run("edit", reworded, "--text", "Sign <all> tags, @team")
    user.run("guard", user.rule("Never force push"), "--mode", "deny", "--command", "git push -f")
    text = user.run("diff").stdout
    for part in (
        "### Removed\n\n- Old rule",
        r"- Sign \<all> tags, &#64;team",
        "Was: Sign tags",
        "Blocks running `git push -f`",
        "fired 1 time in 1 past session",
        "tokens before",
    ):
        assert part in text
    assert "PRIVATE" not in text


def test_other_agents_get_the_same_rules(user, shop):
    (shop / "AGENTS.md").write_bytes(b"Theirs\r\n")
    user.rule("Sign tags")
    scoped = user.rule("Validate input", "--path", "api/**")
    user.run(
        "config",
        "targets",
        "AGENTS.md",
        "GEMINI.md",
        ".github/copilot-instructions.md",
        ".cursor/rules/",
        ".claude/rules/",
        "--project",
    )
    assert (shop / "AGENTS.md").read_bytes().startswith(b"Theirs\r\n")
    assert len(block_of(shop / ".github/copilot-instructions.md")) == 2
    (path,) = (shop / ".claude/rules").iterdir()
    assert path.read_text().startswith('---\npaths: ["api/**"]\n---\n')
    assert not block_of(shop / "CLAUDE.md")
    assert len(list((shop / ".cursor/rules").glob("*.mdc"))) == 2
    user.run("check")
    (shop / "GEMINI.md").unlink()
    assert [one["file"] for one in user.json("check", code=1)["findings"]] == ["GEMINI.md"]
    user.run("demote", scoped)
    assert not path.exists()
    user.run("config", "targets", "notes.md", "--project")
    user.run("config", "targets", "[]", "--project")
    assert [name for name, data in snapshot(shop).items() if b"Sign tags" in data and name != RULES] == ["CLAUDE.md"]


@pytest.mark.parametrize("target", ["../outside.md", "link/outside.md", ".git/info.md", "setup.py"])
def test_a_target_stays_a_markdown_file_inside(user, shop, target):
    (shop / "link").symlink_to(user.home)
    write_rules(shop, {"rule": "Sign tags"}, targets=[target])
    before = snapshot(user.home)
    for command, code in (("curate", 3), ("resolve", 3), ("check", 1)):
        user.run(command, code=code)
    assert snapshot(user.home) == before


def test_a_linked_rules_file_is_not_read(user, shop):
    (user.home / "mine.json").write_text('{"rules": [{"rule": "Outside words"}]}')
    (shop / RULES).unlink()
    (shop / RULES).symlink_to(user.home / "mine.json")
    assert user.found("outside") == []
    assert "Outside" not in user.brief()


def test_a_workspace_shares_memory(user, shop):
    user.rule("Version the API")
    web = user.repository("web")
    assert not user.found("api")
    user.run("config", "workspaces", json.dumps({"shop": [str(shop), str(web)]}))
    assert user.found("api")
    assert "Version the API" in user.context("SessionStart", source="startup")


def test_an_ignored_rules_file_is_pointed_out(user):
    (user.repository() / ".gitignore").write_text(".claude/\n")
    assert ".gitignore:1" in user.run("init", "--project").stderr


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_the_workflow_template(user):
    assert not user.shell("actionlint", ROOT / "templates/github-workflow.yml").stdout


def test_the_pre_commit_hook(user, shop):
    pytest.importorskip("pre_commit")
    import yaml

    user.shell("pre-commit", "validate-manifest", ROOT / ".pre-commit-hooks.yaml")
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    (shop / ".pre-commit-config.yaml").write_text(
        json.dumps({"repos": [{"repo": "local", "hooks": [hook | {"language": "system"}]}]})
    )
    edit_json(shop / RULES, lambda document: document["rules"].append({"rule": "By hand"}))
    user.git("add", "-A")
    assert "out of date" in user.shell("pre-commit", "run", code=1).stdout
