"""Finds the rules whose last day has passed, so that `status` and the start of a session each report them once."""

from __future__ import annotations

from claude_memory.core.memory import Memory
from claude_memory.light_typing import Literal
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.session import ReportedExpiries
from claude_memory.store.store import Store


def find_unreported_expired_rules(catalog: Catalog, reporter: Literal["status", "session"] = "status") -> list[Memory]:
    """Return the user's own rules that have expired, and that this reporter has not told the user about yet."""
    expired_rules = [
        memory for memory in reversed(catalog.memories_needing_full_load()) if memory.has_ended and memory.is_users_own
    ]
    if not expired_rules:
        return []

    expiries = ReportedExpiries(catalog.store, reporter)
    return [rule for rule in expired_rules if not expiries.was_reported(rule.id, rule.limits_text)]


def mark_expired_rules_reported(
    store: Store, expired_rules: list[Memory], reporter: Literal["status", "session"] = "status"
) -> None:
    """Record that this reporter has told the user that these rules have expired."""
    if not expired_rules:
        return

    ReportedExpiries(store, reporter).mark_reported({rule.id: rule.limits_text for rule in expired_rules})
