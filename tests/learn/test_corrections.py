"""corrections.json is model-written: terse, cross, misspelt and non-English corrections, each with its lesson."""

import json
from pathlib import Path

CORRECTIONS = json.loads(Path(__file__).with_name("corrections.json").read_text(encoding="utf-8"))


def test_each_is_in_force_in_its_project_and_in_no_other(user):
    user.repository()
    session = user.session(*(one["said"] for one in CORRECTIONS))
    saved = [session.save(one["lesson"], one["quote"]) for one in CORRECTIONS]
    # These two lessons are in another language than their quotes.
    asked = [one["pattern"] for one in saved if not one["in_force"]]
    assert [one["pattern"] for one in asked] == [
        "Always read a file before changing it",
        "Always add docstrings to public functions",
    ]
    user.run("verify", *(one["id"] for one in asked), "--evidence", "user_confirmation")
    here = user.brief().splitlines()
    assert [one for one in CORRECTIONS if f"- {one['lesson']}" not in here] == []
    user.repository("other")
    assert "\n- " not in user.brief()
