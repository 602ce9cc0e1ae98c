import asyncio
import json

import pytest
from helpers.guards import GUARD_FIELDS
from helpers.learning import PNPM, in_force
from support import PROGRAM, TOKEN

mcp = pytest.importorskip("mcp")


def talk(user, conversation, **env):
    async def run():
        async with mcp.Client(
            mcp.StdioServerParameters(command=PROGRAM, args=["serve"], env=user.env | env, cwd=user.cwd)
        ) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                text = result.content[0].text
                return {"error": text} if result.is_error else json.loads(text) if text[0] == "{" else text

            return await conversation(client, call)

    return asyncio.run(run())


def test_every_tool(user):
    user.repository()
    user.seed(
        {"pattern": "Redis payroll host", "private": True},
        {"id": "mine", "pattern": "Sign tags", "project": str(user.cwd)},
    )

    async def conversation(client, call):
        tools = (await client.list_tools()).tools
        assert len(tools) == 11
        assert len(json.dumps([tool.model_dump(by_alias=True, exclude_none=True) for tool in tools])) < 7000
        old = (await call("remember", text="Flush Redis before tests", why=f"API_KEY={TOKEN}"))["saved"]
        assert "unverified" in old["standing"]
        assert await call("query", text="redis") == {"results": [old]}
        assert (await call("query", id=old["id"]))["pattern"]["accessCount"] == 1
        assert (await call("preflight", task="flush redis"))["matches"][0]["id"] == old["id"]
        new = (await call("remember", text="Use a fresh container"))["saved"]
        assert (
            "has evidence"
            in (await call("verify", id=new["id"], evidence_kind="test_run", link="pytest"))["saved"]["standing"]
        )
        assert (await call("supersede", old=old["id"], new=new["id"]))["in_force"]["id"] == new["id"]
        assert "user's word" in (await call("supersede", old="mine", new=new["id"]))["error"]
        limited = await call("limit", id="mine", action="edit", paths=["web/"], until="2031-01-01")
        assert limited["saved"]["text"] == "Sign tags (in web/; until 2031-01-01)"
        assert "muted here" in (await call("limit", id="mine", action="mute"))["saved"]["standing"]
        assert "muted" not in (await call("limit", id="mine", action="unmute"))["saved"]["standing"]
        assert (await call("diary", markdown=f"Worked with {TOKEN}"))["outcome"] == "added"
        await call("checkpoint", task="Fix the queue", next="rerun")
        assert (await call("checkpoint"))["checkpoint"]["next"] == "rerun"
        todo = (await call("todo", action="add", text="Rotate keys"))["saved"]
        assert "Rotate keys" in await call("brief")
        assert (await call("todo", action="close", id=todo["id"]))["outcome"] == "closed"
        assert await call("drift") == {"findings": []}
        assert "Nothing was saved" in (await call("remember", text="x" * 3000))["error"]
        assert "Nothing was saved. kind" in (await call("remember", text="x", kind="wish"))["error"]

    talk(user, conversation)
    assert not user.files_holding(TOKEN)


def test_quotes_are_checked_and_parallel_calls_lose_nothing(user):
    session = user.session("A VM browser is available, so prefer the VM browser")

    async def conversation(client, call):
        assert (await call("remember", text="Never use the host browser", quote="never use the host browser"))[
            "quote_found"
        ] is False
        assert (await call("remember", text="Prefer the VM browser", quote="prefer the VM browser"))["quote_found"]
        await asyncio.gather(*(call("remember", text=f"Lesson {number}") for number in range(20)))

    talk(user, conversation, CLAUDE_CODE_SESSION_ID=session.id)
    assert len(user.stored()) == 22
    assert [one["pattern"] for one in user.stored().values() if "status" not in one] == ["Prefer the VM browser"]


def test_the_brief_does_not_say_to_save_through_the_cli(user):
    user.seed("Sign tags")
    brief = talk(user, lambda _, call: call("brief"))
    assert "Sign tags" in brief
    assert "add-pattern" not in brief


def test_a_client_is_an_agent_even_in_the_users_shell(user):
    user.seed({"id": "hidden", "pattern": "Redis payroll host", "private": True})
    assert "No rule has the id" in talk(user, lambda _, call: call("query", id="hidden"))["error"]


def test_the_mcp_tool_names_and_takes_the_fields(user, faultless_team_shop):
    mcp = pytest.importorskip("mcp")
    guards = [
        {"mode": "remind", "command": "git commit", "lacks": "^fix", "branch": ["main"], "unless_asked": ["commit"]},
        {"mode": "remind", "tool": "WebFetch", "content": "wiki"},
        {"mode": "remind", "paths": ["**/*.md"], "new_files": True},
        {"mode": "remind", "on": "finish", "requires": "pytest"},
    ]

    async def remember():
        server = mcp.StdioServerParameters(command=PROGRAM, args=["serve"], env=user.env, cwd=user.cwd)
        async with mcp.Client(server) as client:
            await client.call_tool("remember", {"text": "Mind the house rule", "guard": guards})
            return next(tool.description for tool in (await client.list_tools()).tools if tool.name == "remember")

    description = asyncio.run(remember())
    assert all(field in description for field in GUARD_FIELDS)
    assert [record["guard"] for record in user.stored().values()] == [guards]


def test_mcp_remembers_under_the_session_that_called_it(user, shop, monkeypatch):
    pytest.importorskip("mcp")
    import anyio
    import mcp

    from claude_memory.mcp import server

    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", user.session("before /clear").id)
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(shop))
    session, arguments = user.session("no, pnpm"), {"text": PNPM, "quote": "no, pnpm"}
    session.hook("PreToolUse", tool_name="mcp__claude-memory__remember", tool_input=arguments)

    async def remember():
        async with mcp.Client(server.build_mcp_server()) as client:
            return json.loads((await client.call_tool("remember", arguments)).content[0].text)

    assert anyio.run(remember)["quote_found"]
    assert in_force(user) == [PNPM]
