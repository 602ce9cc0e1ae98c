from helpers.guards import add_guarded_rule, is_stopped


def edit(user, path, old, new, event="PreToolUse"):
    given = {"file_path": str(user.cwd / path), "old_string": old, "new_string": new}
    return user.hook(event, tool_name="Edit", tool_input=given)


def test_a_slow_expression_times_out(user):
    user.run("guard", user.rule("Slow"), "--mode", "deny", "--content", r"^(a|a?)+(?<!x)\1b$")
    assert user.write("a.txt", "a" * 5000 + "cb")["permissionDecision"] == "ask"
    user.run("guard", "Slow", "--mode", "pause")
    assert "permissionDecision" not in user.write("a.txt", "a" * 5000 + "cb")
    assert "timed out" in user.run("doctor", code=1).stdout


def test_only_an_added_match_fires(user, shop):
    add_guarded_rule(user, "--path", "*.ts", "--content", r":\s*any\b", mode="deny")
    old = "function f(x: any) {\n  return 1\n}\nlet y: string\n"
    (shop / "a.ts").write_text(old)
    assert not is_stopped(edit(user, "a.ts", "f(x: any) {\n  return 1", "f(x: any) {\n  return 2"))
    assert not is_stopped(user.write("a.ts", old.replace("1", "2")))
    assert is_stopped(edit(user, "a.ts", "f(x: any)", "f(x: any, z: any)"))
    assert is_stopped(edit(user, "a.ts", "string", "any"))
    assert not is_stopped(user.bash(f"cat >a.ts <<E\n{old}E"))
    assert is_stopped(user.bash(f"cat >>a.ts <<E\n{old}E"))
    (shop / "a.ts").write_text("// Foo" + "\n" * 30 + "let y: Foo")
    given = {"file_path": str(shop / "a.ts"), "old_string": "Foo", "new_string": "any", "replace_all": True}
    assert is_stopped(user.hook("PreToolUse", tool_name="Edit", tool_input=given))


def test_lacks_reads_the_file_as_it_will_be(user, shop):
    add_guarded_rule(user, "--path", "*.py", "--lacks", "Copyright", mode="deny")
    (shop / "a.py").write_text("# Copyright\n" + "\n" * 50 + "x = 1\n")
    assert not is_stopped(edit(user, "a.py", "x = 1", "x = 2"))
    assert not is_stopped(user.bash("echo y >>a.py"))
    assert is_stopped(edit(user, "a.py", "# Copyright", ""))
