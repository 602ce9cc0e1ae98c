import sys

from support import PROGRAM


def test_a_plain_mine_loads_neither_typer_nor_pydantic(user):
    user.session("Always use uv.")
    done = user.shell(sys.executable, "-X", "importtime", PROGRAM, "mine")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "1 session" in done.stdout
    assert "claude_memory.audit.mine" in loaded
    assert not loaded & {"typer", "pydantic"}
