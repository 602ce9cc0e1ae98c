"""The Review page, which lists decisions for the user, and the Drift page, which lists what may be out of date."""

import shlex
from typing import NamedTuple

from claude_memory.audit import curate, drift
from claude_memory.core.finding import Finding
from claude_memory.core.memory import Memory
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.store import Store
from claude_memory.web import current_project
from claude_memory.web.pagination import paginate
from claude_memory.web.rendering import TemplateVariables, render_page, site


class ReviewItem(NamedTuple):
    finding: Finding
    pattern: Memory | None
    contradicting_rule: Memory | None


@site.get("/review")
def review_page() -> str:
    return render_page("review.html", lambda store: _load_page_of_findings(store, curate.review_queue(store)))


@site.get("/drift")
def drift_page() -> str:
    return render_page("drift.html", lambda store: _load_page_of_findings(store, drift.find_drift(store)))


def _load_page_of_findings(store: Store, all_findings: list[Finding]) -> TemplateVariables:
    """Return the requested page of findings, each with the pattern that it is about and any contradicting rule."""
    findings, pager = paginate(all_findings)

    catalog = Catalog(store)
    memories = catalog.get_many([finding.id for finding in findings if finding.id])
    memories_by_id = {memory.id: memory for memory in current_project.reload_from_own_projects(store, memories)}

    review_items = []
    for finding in findings:
        pattern = None
        if finding.id:
            pattern = memories_by_id.get(finding.id)
        review_items.append(ReviewItem(finding, pattern, _find_contradicting_rule(catalog, finding)))
    return {"review_items": review_items, "pager": pager}


def _find_contradicting_rule(catalog: Catalog, finding: Finding) -> Memory | None:
    """Return the second rule of a finding about a conflict, or None for any other kind of finding."""
    if finding.kind not in drift.CONTRADICTION_KINDS:
        return None

    # A conflict's fix is the command `claude-memory supersede LOSER WINNER`.
    winner_id = shlex.split(finding.fix)[-1]
    return catalog.resolve(winner_id)
