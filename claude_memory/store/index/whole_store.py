"""Questions about the store as a whole, for reports and for curating."""

import json
from typing import NamedTuple

from claude_memory.core.memory import Memory
from claude_memory.core.places import PATTERNS, RULES
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.index.database import DOC
from claude_memory.store.index.filters import tier_sql


class Tally(NamedTuple):
    category: str
    is_active: bool
    tier: str
    patterns: int


class ProjectUse(NamedTuple):
    project: str
    last_used: float
    patterns: int


def tallies(catalog: Catalog) -> list[Tally]:
    sql = (
        f"SELECT category, live, {tier_sql()}, count(*) FROM items "
        f"WHERE +source = ? AND kind != 'todo' AND {catalog.sees.here} GROUP BY 1, 2, 3"
    )
    return list(map(Tally._make, catalog.db.rows(sql, PATTERNS)))


def by_project(catalog: Catalog) -> list[ProjectUse]:
    sql = (
        "SELECT scope, max(activity), count(*) FROM items "
        f"WHERE +source = ? AND scope != '' AND live AND {catalog.sees.anywhere} GROUP BY scope"
    )
    return list(map(ProjectUse._make, catalog.db.rows(sql, PATTERNS)))


def last_learned(catalog: Catalog, project: str) -> str:
    """When one of its patterns last came into force, however long ago it was said."""
    since = f"json_extract({DOC}, '$.in_force_since')"
    return catalog.db.one(f"SELECT max({since}) FROM items JOIN docs USING (n) WHERE scope = ?", project) or ""


def never_promoted(catalog: Catalog, confidence: float, occurrences: int) -> list[Memory]:
    """This project's and global patterns at or past these thresholds, the latest used first."""
    sql = (
        f"SELECT id FROM items WHERE +source = ? AND briefing AND scope IN ('', ?) "
        f"AND {catalog.sees.anywhere} AND confidence >= ? AND occurrences >= ? ORDER BY activity DESC, n DESC"
    )
    ids = catalog.db.column(sql, PATTERNS, catalog.store.project_key or "", confidence, occurrences)
    return [memory for memory in catalog.memories(ids) if not memory.is_rule and "promoted_at" not in memory.fields]


def twins_across_projects(catalog: Catalog) -> list[list[Memory]]:
    """Groups of one pattern that was learned in several projects, and is not yet global."""
    sql = (
        "SELECT json_group_array(id) FROM wordings CROSS JOIN items USING (n) "
        f"WHERE source = ? AND live AND kind != 'todo' AND {catalog.sees.anywhere} "
        "AND crc IN (SELECT crc FROM wordings GROUP BY crc HAVING count(*) > 1) "
        "GROUP BY crc HAVING count(DISTINCT scope) > 1 AND min(scope) != ''"
    )
    return [catalog.memories(json.loads(ids)) for ids in catalog.db.column(sql, PATTERNS)]


def without_successor(catalog: Catalog) -> list[Memory]:
    """Superseded by one that is retired or gone. A successor that the actor may not see still counts."""
    has_successor = "SELECT 1 FROM triggers later WHERE later.n = heir.n AND +later.kind = 'successor'"
    heir = f"SELECT 1 FROM items heir WHERE heir.id = t.literal AND (heir.live OR EXISTS ({has_successor}))"
    sql = (
        "SELECT id FROM triggers t CROSS JOIN items USING (n) "
        f"WHERE t.kind = 'successor' AND NOT live AND {catalog.sees.here} AND NOT EXISTS ({heir}) ORDER BY n"
    )
    return catalog.memories(catalog.db.column(sql))


def cited_sources(catalog: Catalog) -> set[str]:
    return set(catalog.db.column("SELECT DISTINCT literal FROM triggers WHERE kind = 'source'"))


def project_names(catalog: Catalog) -> list[str]:
    """Each project that has a pattern or a private rule, retired ones too."""
    sql = f"SELECT DISTINCT scope FROM items WHERE +source IN (?, ?) AND scope != '' AND {catalog.sees.anywhere}"
    return catalog.db.column(sql, PATTERNS, RULES)
