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
