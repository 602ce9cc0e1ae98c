from support import day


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
