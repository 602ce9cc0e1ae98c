import pytest


def test_preflight(user):
    user.seed(
        {"pattern": "Back up before a database migration", "severity": "critical"},
        {"pattern": "Purge the CDN cache", "status": "claim"},
        {"pattern": "Warm the search index", "status": "confirmed"},
    )
    risky = user.json("preflight", "run the database migration")
    assert risky["level"] == "critical"
    assert "migration" in risky["matches"][0]["matched"]
    claim, confirmed = (
        user.json("preflight", task)["score"] for task in ("purge the CDN cache", "warm the search index")
    )
    assert claim == pytest.approx(confirmed / 5, abs=0.01)
    assert user.json("preflight", "water the plants").items() >= {"level": "low", "matches": []}.items()
    user.run("config", "risk_levels", "1", "50", "99")
    assert user.json("preflight", "run the database migration")["level"] == "medium"
