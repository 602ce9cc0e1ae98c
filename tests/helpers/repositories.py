"""Repositories in which the user works. Each is called shop, and becomes the user's working folder."""

import pytest

FILES = ["billing/invoice.py", "billing/refund.py", "web/basket.ts"]
SUBJECTS = ["Round each invoice line once", "Refund to the original card"]


@pytest.fixture
def team_shop_with_web(user):
    root = user.repository(opt_in=True)
    (root / "web").mkdir()
    return root


@pytest.fixture
def monorepo(user):
    root = user.repository()
    for folder in ("packages/web/src/gen", "packages/web/old", "packages/web/new", "src", "docs", "scratch"):
        (root / folder).mkdir(parents=True)
    return root


@pytest.fixture
def faultless_team_shop(user):
    yield user.repository(opt_in=True)
    assert not user.faults()


@pytest.fixture
def faultless_shop(user):
    yield user.repository()
    assert not user.faults()


@pytest.fixture
def shop(user):
    return user.repository()


@pytest.fixture
def shop_with_folders(user):
    root = user.repository()
    for folder in ("legacy/new", "web"):
        (root / folder).mkdir(parents=True)
    return root


@pytest.fixture
def team_shop(user):
    return user.repository(opt_in=True)


@pytest.fixture
def team_shop_with_text(user):
    folder = user.repository(opt_in=True)
    (folder / "CLAUDE.md").write_text("# Shop\n\nOur text\n")
    user.seed({"id": "m", "pattern": "Sign tags", "project": str(folder)})
    user.run("sync-rules")
    user.commit()
    return folder


@pytest.fixture
def shop_with_history(user):
    folder = user.repository()
    user.git("remote", "add", "origin", "git@git.example:acme/shop.git")
    for name in [*FILES, "README.md", "src/index.ts"]:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("x")
    for subject in ["Initial commit", *SUBJECTS]:
        user.commit(subject)
    user.git("branch", "fix/rounding")
    return folder
