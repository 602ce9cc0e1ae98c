"""Lookups across every project, for reports and for curating."""

import json

from claude_memory.core.memory import Memory
from claude_memory.core.places import PATTERNS
from claude_memory.store.index.catalog import Catalog


def twins_across_projects(catalog: Catalog) -> list[list[Memory]]:
    """Groups of one pattern that was learned in several projects, and is not yet global."""
    sql = (
        "SELECT json_group_array(id) FROM wordings CROSS JOIN items USING (n) WHERE source = ? AND live "
        "AND crc IN (SELECT crc FROM wordings GROUP BY crc HAVING count(*) > 1) "
        "GROUP BY crc HAVING count(DISTINCT scope) > 1"
    )
    groups = []
    for ids in catalog.db.column(sql, PATTERNS):
        twins = [memory for memory in catalog.shown(json.loads(ids)) if memory.fields.get("kind") != "todo"]
        projects = {memory.project for memory in twins}
        if len(projects) > 1 and None not in projects:
            groups.append(twins)
    return groups


def cited_sources(catalog: Catalog) -> set[str]:
    return set(catalog.db.column("SELECT DISTINCT literal FROM triggers WHERE kind = 'source'"))
