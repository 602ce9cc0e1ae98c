import os

import pytest
from hypothesis import HealthCheck, settings
from support import User

_LENIENT = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=150, derandomize=True, **_LENIENT)
settings.register_profile("long", max_examples=int(os.environ.get("FUZZ_EXAMPLES", 20_000)), **_LENIENT)
settings.load_profile("long" if "FUZZ_EXAMPLES" in os.environ else "quick")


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
