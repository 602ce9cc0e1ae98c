import os

import pytest
from hypothesis import HealthCheck, settings
from support import IS_WINDOWS, ROOT, User

pytest_plugins = [f"helpers.{path.stem}" for path in sorted(ROOT.glob("tests/helpers/[!_]*.py"))]

_LENIENT = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=150, derandomize=True, **_LENIENT)
settings.register_profile("long", max_examples=int(os.environ.get("FUZZ_EXAMPLES", 20_000)), **_LENIENT)
settings.load_profile("long" if "FUZZ_EXAMPLES" in os.environ else "quick")

_NOT_ON_WINDOWS = {
    "test_a_change_keeps_other_lines_the_mode_and_a_link": "needs POSIX file modes and symbolic links",
    "test_the_store_is_private_and_can_be_moved": "needs POSIX file modes",
    "test_no_child_outlives_the_timeout": "looks for them with ps",
    "test_a_push_that_is_cut_short_counts_once": "wraps git in an sh script",
    "test_a_rejected_push_is_retried": "wraps git in an sh script",
    "test_a_missing_program_is_announced_at_session_start": "breaks the POSIX launcher",
    "test_init_mends_the_launcher_that_doctor_names": "breaks the POSIX launcher",
    "test_the_demo_shows_drift_and_each_fix_mends_it": "runs each fix with sh",
}


def pytest_collection_modifyitems(items):
    for item in items:
        if IS_WINDOWS and (reason := _NOT_ON_WINDOWS.get(item.originalname)):
            item.add_marker(pytest.mark.skip(reason=reason))


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    """Code that runs inside the test's process gets the same scratch home."""
    made = User(tmp_path.resolve() / "a home")
    for name in [name for name in os.environ if name.startswith(("CLAUDE", "ANTHROPIC"))]:
        monkeypatch.delenv(name)
    for name, value in made.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(made.home)
    return made


@pytest.fixture
def teammate(tmp_path):
    return User(tmp_path.resolve() / "teammate")
