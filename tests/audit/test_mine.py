import json


def test_mine_names_a_failure_that_recurs(user):
    for name in ("a", "b"):
        user.session().bash(f"make {name}", error=f"src/{name}.py:1:1: F401 unused\nmake: *** [lint] Error 1")
    assert user.json("mine")["recurring_failures"] == [{"signature": "F401", "sessions": 2}]


def test_mine_counts_the_subagents_of_older_clients(user):
    session = user.session("Go")
    for agent in ("a", "a", "b"):
        session.record(type="progress", data={"type": "agent_progress", "agentId": agent})
    assert user.json("mine")["subagents"]["total"] == 2


def test_mine_gives_aggregates_alone(user):
    shop = user.repository()
    session = user.session("PRIVATE WORDS")
    for _ in range(3):
        session.bash(f"cd {shop} && KEY=PRIVATE ./bin/pytest PRIVATE", error="PRIVATE")
    for path in (shop / "app.py", user.home / "notes/plan.txt") * 2:
        session.call("Read", {"file_path": str(path)})
    (session.path.with_suffix("") / "subagents").mkdir(parents=True)
    (session.path.with_suffix("") / "subagents/agent-1.jsonl").write_text(session.path.read_text())
    user.session("Always use uv.")
    user.learn()
    result = user.json("mine")
    assert result["failed_programs"] == [{"program": "pytest", "failures": 3, "runs": 3}]
    assert result["loops"] == [{"tool": "Bash", "loops": 1}]
    assert [one["file"] for one in result["reread_files"]] == ["app.py", "plan.txt"]
    assert result["sessions"] == 2
    assert result["sessions_without_memory"] == 1
    assert result["subagents"]["total"] == 1
    assert "PRIVATE" not in json.dumps(result)
    assert str(user.home) not in json.dumps(result) + user.run("mine").stdout
