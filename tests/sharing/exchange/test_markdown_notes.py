import sys

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_nine_megabytes_of_markdown_fit_in_400(user):
    import resource

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))

    section = "## Part\n\n" + "A short paragraph that is about the design.\n\n" * 20 + "- Sign tags\n\n"
    (user.home / "big.md").write_text(section * (9_000_000 // len(section)))
    assert user.json("import", "big.md", preexec_fn=cap)["added"] == 1
