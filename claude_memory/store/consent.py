"""Requires the user's consent before an agent adds, removes or moves an ask or deny guard, by whatever means."""

from __future__ import annotations

from claude_memory.core import decay, projects
from claude_memory.core.errors import BadInput
from claude_memory.core.memory import Memory
from claude_memory.light_typing import NamedTuple

ASK_THEM = "Nothing was saved. Ask the user; if they agree, add --yes."


class Placed(NamedTuple):
    memory: Memory
    repository: str | None  # whose rules file holds it

    @property
    def project(self) -> str | None:
        return projects.key_for(self.repository) if self.repository else self.memory.project

    @property
    def end(self) -> tuple[str | None, bool]:
        fields = self.memory.fields
        return fields.get("until"), decay.fades(fields) and not fields.get("pinned")


def require_for_firm_guards(before: dict[str, Placed], after: dict[str, Placed]) -> None:
    for key in sorted(before.keys() | after.keys()):
        was, will_be = (side[key].memory.firm_guards if key in side else [] for side in (before, after))
        has_moved = was and will_be and after[key].project not in (before[key].project, None)
        leaves_the_team = was and will_be and before[key].repository and not after[key].repository
        is_cut_short = was and will_be and before[key].end != after[key].end
        if was != will_be or has_moved or leaves_the_team or is_cut_short:
            raise BadInput(f"Setting or lifting an ask or deny guard, as on {key[:8]}, needs consent. {ASK_THEM}")
