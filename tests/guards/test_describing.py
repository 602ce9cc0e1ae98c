def test_people_are_shown_a_guards_example_and_not_its_expression(user, shop):
    session = user.session("never use the any type")
    guard = ["--guard-mode", "pause", "--guard-path", "*.ts", "--guard-content", r":\s*any\b"]
    tests = ["--guard-stops", "let a: any", "--guard-allows", "let a: anything"]
    saved = session.save("Never use the any type", "never use the any type", *guard, *tests)
    for shown in (session.hook()["systemMessage"], user.run("rules").stdout):
        assert "Pauses before writing to `*.ts` in cases such as `let a: any`." in shown
        assert r"\s" not in shown
    assert r":\s*any\b" in user.run("show", saved["pattern"]["id"]).stdout
