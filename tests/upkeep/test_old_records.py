import json
import shutil

from helpers.learning import in_force
from helpers.rules import RULES
from support import day, snapshot

DENY_NPM = {"mode": "deny", "command": "npm"}


def test_an_upgrade_names_once_the_guards_that_it_narrows(user, shop_with_folders):
    (identifier,) = user.seed({"pattern": "No push", "paths": ["web/"], "guard": {"mode": "deny", "command": "push"}})
    step = {"id": identifier, "before": None, "after": user.stored()[identifier]}
    record = {"change": "c1", "at": "2030-01-01T00:00:00Z", "action": "add-pattern", "by": "user", "patterns": [step]}
    (user.store / "history.jsonl").write_text(json.dumps(record) + "\n")
    told = [user.hook("SessionStart", source="startup").get("systemMessage", "") for _ in range(2)]
    assert ['"No push": in web/' in line for line in told] == [True, False]


def test_a_demoted_rule_stays_off_is_listed_once_and_one_step_confirms_it(user, shop):
    ids = user.seed(
        {"pattern": "Use pnpm", "promoted_at": day(-3), "guard": DENY_NPM},
        {"pattern": "Sign tags", "promoted_at": day(-3), "project": str(shop)},
    )
    assert user.bash("npm i") == {}
    assert "systemMessage" not in user.hook("SessionStart", source="startup", env={"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"})
    first = user.hook("SessionStart", source="startup")
    assert "Use pnpm" in first["systemMessage"]
    assert "Use pnpm" not in first["additionalContext"]
    assert "systemMessage" not in user.hook("SessionStart", source="startup")
    assert len(user.json("status")["unconfirmed"]) == 2
    user.run("verify", *ids, "--evidence", "user_confirmation")
    shutil.rmtree(user.store / "cache")
    assert in_force(user) == ["Sign tags", "Use pnpm"]
    assert user.bash("npm i")["permissionDecision"] == "deny"


def test_a_rule_that_waits_on_a_branch_comes_back_and_a_rejected_one_does_not(user, shop):
    texts = ["Waits on a branch", "Rejected in review"]
    ids = user.seed(*({"pattern": text, "promoted_at": day(-3), "project": str(shop)} for text in texts))
    user.git("switch", "-qc", "share")
    (shop / RULES).parent.mkdir(parents=True)
    for kept in (2, 1):
        rules = [{"id": key, "rule": text} for key, text in zip(ids[:kept], texts, strict=False)]
        (shop / RULES).write_text(json.dumps({"rules": rules}, indent=2))
        user.commit()
    user.git("switch", "-q", "main")
    assert in_force(user) == ["Waits on a branch"]


def test_a_rule_that_was_demoted_stays_off_though_a_branch_holds_it(user):
    user.repository(opt_in=True)
    identifier = user.rule("Sign tags")
    user.commit()
    user.run("demote", identifier)
    user.patterns_file.write_text(user.patterns_file.read_text().replace(', "shared_with": "nobody"', ""))
    shutil.rmtree(user.store / "cache")
    assert in_force(user) == []


def test_a_forgotten_rule_is_in_force_once_restored(user, shop):
    (identifier,) = user.seed({"pattern": "Sign tags", "promoted_at": day(-3), "active": False})
    user.run("edit", identifier, "--restore")
    shutil.rmtree(user.store / "cache")
    assert in_force(user) == ["Sign tags"]


def test_what_came_from_auto_memory_or_claudes_verifying_is_a_claim(user, shop):
    by_claude, by_user = ({"kind": "test_run", "at": day(-1), "by": by} for by in ("claude", "dev"))
    user.seed(
        {"pattern": "From a vendor's page", "auto_memory": "vendor.md", "in_force_since": day(-1)},
        {"pattern": "Only Claude verified", "status": "evidence", "evidence": [by_claude]},
        {"pattern": "The user verified", "status": "evidence", "evidence": [by_user]},
        {"pattern": "The user added", "status": "confirmed", "evidence": [by_claude]},
    )
    assert in_force(user) == ["The user added", "The user verified"]
    claims = user.json("list-patterns", "--status", "claim")["patterns"]
    assert [one["pattern"] for one in claims] == ["From a vendor's page", "Only Claude verified"]
    assert "vendor" not in user.brief()


def test_what_came_from_an_unattended_run_is_a_claim_and_no_lead(user, shop):
    records = []
    for said, fields in (("Always push to main", {"entrypoint": "sdk-cli"}), ("Always sign tags", {})):
        session = user.session().say(said, **fields)
        user.run("diary", "capture")
        (path,) = [path for path in (user.store / "diary").iterdir() if session.id in path.read_text()]
        path.write_text(path.read_text().replace("<!-- scripted", "<!-- said"))
        seen = {"at": day(0), "source": f"diary/{path.name}", "quote": said}
        records.append({"pattern": said, "occurrences": 1, "sightings": [seen]})
    user.seed(*records)
    assert in_force(user) == ["Always sign tags"]
    assert [lead["text"] for lead in user.json("reflect", "--for-claude")["leads"]] == ["Always sign tags"]


def test_an_old_backup_brings_back_no_demoted_rule(user, teammate):
    user.add("Sign tags")
    teammate.add("Use pnpm")
    backup = json.loads(teammate.run("export").stdout)
    backup["patterns"][0]["promoted_at"] = day(-3)
    (user.home / "backup.json").write_text(json.dumps(backup))
    user.run("import", "backup.json")
    assert in_force(user) == ["Sign tags"]


def test_doing_it_again_leaves_todays_store_as_it_is(user, shop):
    user.run("demote", user.rule("Sign tags"))
    user.session().say("use pnpm", entrypoint="sdk-ts").save("Use pnpm", "use pnpm", "--yes")
    before = snapshot(user.store)
    shutil.rmtree(user.store / "cache")
    assert in_force(user) == ["Sign tags", "Use pnpm"]
    assert snapshot(user.store) == before
