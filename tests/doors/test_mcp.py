import asyncio
import json
import subprocess
import urllib.error
import urllib.request

import pytest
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
    assert "No pattern has the id" in talk(user, lambda _, call: call("query", id="hidden"))["error"]


def test_the_server_ends_with_its_stdin(user):
    assert user.run("serve").stdout == ""


def test_http_needs_the_token(user):
    with subprocess.Popen([PROGRAM, "serve", "--http", "--json"], stdout=subprocess.PIPE, env=user.env) as server:
        try:
            address = json.loads(server.stdout.readline())

            def status(**headers):
                body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).encode()
                headers |= {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
                try:
                    return (
                        urllib.request.build_opener(urllib.request.ProxyHandler({}))
                        .open(urllib.request.Request(address["url"], body, headers), timeout=60)
                        .status
                    )
                except urllib.error.HTTPError as error:
                    return error.code

            bearer = f"Bearer {address['token']}"
            assert address["url"].startswith("http://127.0.0.1:")
            assert [status(), status(Authorization="Bearer no"), status(Authorization=bearer)] == [401, 401, 200]
            assert status(Authorization=bearer, Origin="http://other.invalid") == 403
        finally:
            server.kill()


def test_registering_keeps_other_entries(user):
    path = user.home / ".claude.json"
    path.write_text("{broken")
    user.run("init", "--mcp", "code", code=3)
    assert path.read_text() == "{broken"
    theirs = {"theme": "dark", "mcpServers": {"other": {"command": "x"}}}
    path.write_text(json.dumps(theirs))
    assert len(user.json("init", "--mcp", "code", "--mcp", "desktop")["mcp"]) == 2
    assert json.loads(path.read_text())["mcpServers"]["claude-memory"]["args"] == ["serve"]
    user.run("uninstall")
    assert json.loads(path.read_text()) == theirs
