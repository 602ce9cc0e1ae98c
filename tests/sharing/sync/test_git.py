def test_a_remote_that_uses_sha256_is_named_as_the_cause(user, tmp_path):
    user.git("init", "-q", "--bare", "--object-format=sha256", tmp_path / "other.git")
    user.add("Sign tags")
    assert "SHA-256" in user.run("sync-store", tmp_path / "other.git", code=3).stderr
