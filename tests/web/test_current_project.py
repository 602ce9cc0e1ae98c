from helpers.web import shown


def test_projects_of_one_name_are_told_apart(user, visit):
    for owner in ("acme", "globex"):
        user.repository(f"{owner}/api")
        user.git("remote", "add", "origin", f"git@example.com:{owner}/api.git")
        user.add(f"Bill {owner} monthly", "--project")
    page = visit("/patterns?all=on")
    assert "acme/api ·" in shown(page)
    assert "globex/api ·" in shown(page)
