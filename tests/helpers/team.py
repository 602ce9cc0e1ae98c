"""Checked-in rules, and branches that change them."""

import json

from helpers.rules import RULES


def write_rules(shop, *rules, **settings):
    (shop / RULES).write_text(json.dumps({"rules": rules, "sync_settings": settings}, indent=2))


def diverge(user, ours, theirs):
    for branch, work in (("other", theirs), ("main", ours)):
        user.git("checkout", "-qB", branch, "main")
        work()
        user.commit(branch)
