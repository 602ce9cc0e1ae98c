import pytest
from support import block_of, day, snapshot


def test_counting(user):
    steps = [
        user.json("add-pattern", text, "--source", source)
        for text, source in [("Sign tags", "a"), ("sign tags.", "a"), ("Please sign tags", "b"), ("SIGN TAGS", "c")]
    ]
    assert [(step["outcome"], step["pattern"]["occurrences"], step["pattern"]["confidence"]) for step in steps] == [
        ("added", 1, 0.3),
        ("unchanged", 1, 0.3),
        ("reinforced", 2, 0.6),
        ("reinforced", 3, 0.8),
    ]


def test_similar_conflicting_and_same_as(user):
    tabs, commits = user.add("use tabs, not spaces"), user.add("use conventional commit format")
    assert [one["id"] for one in user.json("add-pattern", "use spaces, not tabs")["conflicts"]] == [tabs]
    reworded = "commit messages follow the conventional format"
    assert [one["id"] for one in user.json("add-pattern", reworded)["similar"]] == [commits]
    user.run("undo")
    user.add(reworded, "--same-as", commits[:6])
    assert user.json("add-pattern", reworded)["pattern"].items() >= {"id": commits, "occurrences": 3}.items()


def test_search(user):
    texts = {
        "committing": "Keep commits small",
        "convetional": "Follow conventional style",
        "resume": "Attach the résumé",
        "用户身份": "提交前必须验证用户身份",
        "用户": "提交前必须验证用户身份",
        "C++": "Format C++ with clang",
        "c#": "Format C# with dotnet",
        "F#": "Format F# with fantomas",
        "--no-verify": "Never pass --no-verify",
        "pre-commit": "Install pre-commit",
        "precommit": "Install pre-commit",
        "effect": "Clean up in useEffect",
        "useeffect": "Clean up in useEffect",
        'a.py" AND (': "Keep a.py thin",
        "any": "Avoid any",
    }
    user.seed(*set(texts.values()), "数据库迁移需要备份", "Verify backups weekly")
    assert {query: user.found(query)[0] for query in texts} == texts
    assert user.found("C++") == ["Format C++ with clang"]
    assert user.found("*?!") == user.found("zebra") == user.found("") == []


def test_a_query_counts_as_an_access(user):
    tags, other = user.seed("Sign tags", "Pin versions")
    user.on_day(40)
    assert "Cold" in user.run("query", "tags").stdout
    assert user.stored()[tags].items() >= {"accessCount": 1, "lastAccessed": day(40)}.items()
    assert "accessCount" not in user.stored()[other]
    assert "Hot" in user.run("query", "tags", "--limit=1").stdout


def test_tiers(user):
    cases = [
        (7, 0, "hot"),
        (8, 0, "warm"),
        (30, 0, "warm"),
        (31, 9, "cold"),
        (60, 10, "warm"),
        (61, 24, "cold"),
        (90, 25, "warm"),
        (91, 99, "cold"),
    ]
    user.seed(
        *({"pattern": f"case {days}", "last_seen": day(-days), "accessCount": accesses} for days, accesses, _ in cases)
    )
    assert [one["tier"] for one in user.json("list-patterns")["patterns"]] == [tier for _, _, tier in cases]
    assert user.json("stats")["tiers"] == {"hot": 1, "warm": 4, "cold": 3}
    assert user.json("decay-report")["hot"][0]["cools_on"] == day(1)[:10]


def test_list_filters(user):
    user.seed(
        {"pattern": "a", "category": "git", "tags": ["Team"]},
        {"pattern": "b", "confidence": 0.2, "kind": "fact", "status": "claim"},
        {"pattern": "c", "active": False},
    )
    for options, expected in {
        (): "abc",
        ("--category", "GIT"): "a",
        ("--min-confidence", "0.5"): "ac",
        ("--active-only",): "ab",
        ("--kind", "fact"): "b",
        ("--tag", "team"): "a",
        ("--status", "claim"): "b",
        ("--status", "retired"): "c",
    }.items():
        assert "".join(one["pattern"] for one in user.json("list-patterns", *options)["patterns"]) == expected


@pytest.mark.parametrize(
    "arguments, code, hint",
    [
        (["show", "zz"], 1, "query"),
        (["show", "ab"], 2, "several"),
        (["add-pattern", " "], 2, "empty"),
        (["add-pattern", "x", "--confidence", "2"], 2, "confidence"),
        (["add-pattern", "x", "--kind", "wish"], 2, "lesson"),
        (["add-pattern", "x", "--review-by", "3/4/30"], 2, "YYYY-MM-DD"),
        (["add-pattern", "x", "--project"], 2, "not a project"),
        (["query", "x", "--limt", "3"], 2, "--limt"),
        (["edit", "ab1"], 2, "--text"),
        (["demote", "ab1"], 2, "forget"),
        (["forget", "ab1", "--purge"], 2, "--yes"),
        (["undo"], 1, "Nothing"),
        (["config", "max_rules_in_claude_md", "many"], 2, "integer"),
    ],
)
def test_errors_name_the_fix_and_change_nothing(user, arguments, code, hint):
    user.seed({"id": "ab1", "pattern": "one"}, {"id": "ab2", "pattern": "two"})
    before = snapshot(user.home)
    done = user.run(*arguments, code=code)
    assert hint in done.stderr
    assert not done.stdout
    assert snapshot(user.home) == before


@pytest.mark.parametrize(
    "command",
    ["list-patterns", "decay-report", "query payroll", "show 2030-03-01-session-1.md", "add-pattern payroll-host"],
)
def test_a_model_is_not_shown_private_patterns(user, command):
    entry = user.json("diary", "add", stdin="Notes")["entry"]
    user.seed({"pattern": "Payroll host Zanzibar", "private": True, "source_diaries": [entry]})
    assert "Zanzibar" not in user.run(*command.split(), "--json", env={"CLAUDECODE": "1"}).stdout
    assert "Zanzibar" in user.run(*command.split(), "--json").stdout


def test_text_cannot_drive_the_terminal(user):
    user.seed("Colour \x1b[31mred\x1b]0;title\x07")
    assert "\x1b" not in user.run("list-patterns").stdout


def test_scope(user):
    shop = user.repository("work/shop", opt_in=True)
    user.rule("Use pnpm here")
    user.add("Use vim keys", "--global")
    user.commit()
    user.git("worktree", "add", "-q", user.home / "tree")
    (shop / "sub").mkdir()
    for folder in (shop / "sub", user.home / "tree"):
        user.cwd = folder
        assert user.json("add-pattern", "use pnpm here")["outcome"] == "reinforced"
    other = user.repository("play/shop")
    assert user.found("use") == ["Use vim keys"]
    assert len(user.found("use", "--all-projects")) == 2
    user.run("curate")
    assert not (other / "CLAUDE.md").exists()
    assert not user.claude_md.exists()


def test_the_home_folder_is_never_a_project(user):
    user.git("init", "-q")
    user.run("init", "--project", code=2)


def test_a_moved_repository_gets_its_memory_back(user):
    old = user.repository()
    user.rule("Use pnpm here", "--project")
    user.cwd = old.rename(user.home / "moved")
    user.run("relocate", old)
    assert "Use pnpm here" in user.context("SessionStart", source="startup")


def test_evidence(user):
    user.repository()
    claim = user.add("Start Redis first", "--claim")

    def verify(*options):
        return user.json("verify", claim, "--evidence", *options)["pattern"]["status"]

    user.run("verify", claim, "--evidence", "git_commit", "--link", "0" * 40, code=1)
    assert [verify("test_run"), verify("test_run", "--link", "again"), verify("git_commit", "--link", "HEAD")] == [
        "evidence",
        "evidence",
        "confirmed",
    ]
    shown = user.run("show", claim).stdout
    assert user.git("rev-parse", "HEAD").strip() in shown
    assert "verify by" in shown


def test_a_claim_neither_counts_for_nor_replaces_the_users_word(user):
    identifier = user.rule("Use tabs")
    assert user.json("add-pattern", "Use tabs", "--claim")["outcome"] == "unchanged"
    user.run("add-pattern", "Use spaces", "--claim", "--supersedes", identifier, code=2)
    assert user.texts() == ["Use tabs"]


def test_a_decision_is_found_replaced_and_reverted(user):
    cause = user.add("Orders were lost in a crash", "--kind", "fact")
    old = user.rule(
        "Keep orders in Postgres",
        "--kind",
        "decision",
        "--why",
        "transactions",
        "--alternative",
        "MongoDB",
        "--path",
        "db/schema.sql",
        "--review-by",
        "+30d",
        "--triggered-by",
        cause[:8],
    )
    assert user.stored()[old].items() >= {"review_by": day(30)[:10], "triggered_by": [cause]}.items()
    for question in ("Why did we choose Postgres?", "mongodb", "db/schema.sql"):
        assert user.found(question)[0] == "Keep orders in Postgres"
    user.add("Keep orders in Spanner", "--supersedes", old)
    assert block_of(user.claude_md) == ["Keep orders in Spanner"]
    assert user.found("postgres") == []
    assert user.found("keep postgres", "--retired") == ["Keep orders in Spanner", "Keep orders in Postgres"]
    user.run("supersede", old, "--revert")
    assert block_of(user.claude_md) == ["Keep orders in Postgres (in `db/schema.sql`)"]


def test_todos(user):
    first = user.json("todo", "add", "Rotate the keys", "--owner", "ops", "--severity", "High", "--due", "+7d")["todo"][
        "id"
    ]
    second = user.json("todo", "add", "Try bun")["todo"]["id"]
    assert f"Rotate the keys [{first[:8]}, high, ops, due {day(7)[:10]}]" in user.run("brief").stdout
    user.run("todo", "close", first)
    user.run("todo", "drop", second)
    assert user.json("todo", "list")["todos"] == []
    assert "todo" not in user.run("brief").stdout
    assert [one["outcome"] for one in user.json("todo", "list", "--all")["todos"]] == ["closed", "dropped"]


@pytest.mark.parametrize(
    "command",
    [
        "add-pattern New",
        "edit a --text Other --pin",
        "forget a",
        "promote b",
        "demote a",
        "sync-rules",
        "supersede a b",
        "verify a --evidence test_run",
        "guard a --command rm",
        "todo add Later",
        "checkpoint --task Work",
        "reflect",
        "config max_rules_in_claude_md 0",
    ],
)
def test_every_change_can_be_undone_and_redone(user, command):
    def state():
        return {
            name: data
            for name, data in snapshot(user.home).items()
            if not name.endswith(("history.jsonl", "index.json"))
        }

    user.seed({"id": "a", "pattern": "Sign tags"}, {"id": "b", "pattern": "Pin versions"})
    user.run("diary", "add", stdin="## Preferences\n- Keep commits small\n")
    user.run("promote", "a")
    before = state()
    user.json(*command.split())
    after = state()
    assert after != before
    user.run("undo")
    assert state() == before
    user.run("undo", "--redo")
    assert state() == after


def test_undo_keeps_accesses(user):
    identifier = user.rule("Sign tags")
    user.run("query", "tags")
    user.run("undo")
    assert not user.claude_md.exists()
    assert user.stored()[identifier]["accessCount"] == 1


def test_undo_refuses_to_lose_a_hand_edit(user):
    user.add("Sign tags")
    user.patterns_file.write_text(user.patterns_file.read_text().replace("Sign", "Check"))
    assert "has changed" in user.run("undo", code=3).stderr
    assert user.texts() == ["Check tags"]
