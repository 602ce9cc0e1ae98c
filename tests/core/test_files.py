import os

from helpers.platforms import posix_only
from support import BEGIN


@posix_only
def test_input_past_a_limit_is_refused_under_a_memory_cap(user):
    import resource

    capped = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))}
    huge = user.home / "huge.md"
    with huge.open("wb") as file:
        file.write(BEGIN.encode())
        file.truncate(2 << 30)
    os.link(huge, user.home / "huge.json")
    identifier = user.add("Sign tags")
    assert "2,000" in user.run("add-pattern", "x" * 2001, code=2, **capped).stderr
    assert "20,000" in user.run("query", "x" * 20_001, code=2, **capped).stderr
    assert "10 MB" in user.run("diary", "add", huge, code=2, **capped).stderr
    assert "10 MB" in user.shell("sh", "-c", "claude-memory diary add < huge.md", code=2, **capped).stderr
    assert "MB" in user.run("import", "huge.json", code=2, **capped).stderr
    user.shell("sh", "-c", "claude-memory hook < huge.md", **capped)
    assert "50 MB" in user.faults()
    os.link(huge, user.claude_md)
    assert "10 MB" in user.run("promote", identifier, code=3, **capped).stderr
    user.rules_file.parent.mkdir(exist_ok=True)
    os.link(huge, user.rules_file)
    assert "100 MB" in user.run("curate", code=3, **capped).stderr
