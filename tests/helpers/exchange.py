"""Backups, and other tools' stores, which are rebuilt here in their shapes with invented content."""

import json

from support import TOKEN

WHEN = "2029-05-06 07:08:09"
AMPLIFIER = {
    "lessons": [
        {
            "id": 1,
            "project": "shop",
            "title": "Warm the cache",
            "description": "Cold starts time out",
            "severity": "high",
            "tags": '["ops"]',
            "created_at": WHEN,
            "frequency": 4,
            "verification_status": "evidence",
            "evidence_links": '[{"evidence_type": "test_run", "evidence_link": "ci/7"}]',
        }
    ],
    "decisions": [
        {
            "id": 1,
            "project": "shop",
            "title": "Host on Heroku",
            "status": "superseded",
            "supersedes_id": None,
            "verification_status": "confirmed",
            "created_at": WHEN,
            "outcome_check_in": None,
        },
        {
            "id": 2,
            "project": "shop",
            "title": "Host on Fly",
            "status": "active",
            "supersedes_id": 1,
            "verification_status": "confirmed",
            "created_at": WHEN,
            "outcome_check_in": "+30d",
        },
    ],
}
SESSION_MEMORY = {
    "decisions": [
        {
            "id": 1,
            "title": "Warm the cache",
            "decision": "Warm the cache.",
            "rationale": "speed",
            "alternatives": '["wait"]',
            "files": "a.ts;b.ts",
            "status": "active",
            "created_at": WHEN,
        }
    ]
}
AMP = {
    "observations": [
        {"topic": "Warm the cache", "summary": "Slow", "type": "workflow", "tags": "a,b", "private": 0, "ts": WHEN},
        {"topic": "Salary host", "summary": TOKEN, "type": "observation", "tags": None, "private": 1, "ts": WHEN},
    ]
}
DECISION = {
    "kind": "decision",
    "why": "speed",
    "alternatives": ["wait"],
    "paths": ["a.ts", "b.ts"],
    "created_at": "2029-05-06T07:08:09Z",
}
SOURCES = {
    "amplifier.db": (
        AMPLIFIER,
        {
            "kind": "lesson",
            "occurrences": 4,
            "severity": "high",
            "status": "evidence",
            "evidence": [{"kind": "test_run", "link": "ci/7"}],
        },
    ),
    "amplifier.json": (
        json.dumps({"format": "claude-amplifier-export-v1", **AMPLIFIER}),
        {"why": "Cold starts time out"},
    ),
    "project-memory.db": (SESSION_MEMORY, DECISION),
    "session.json": (json.dumps(SESSION_MEMORY), DECISION),
    "session.csv": (
        'id,title,decision,rationale,alternatives,files,created_at\n"1","Warm '
        f'the cache","","speed","[""""wait""""]","a.ts;b.ts","{WHEN}"\n',
        DECISION,
    ),
    "session.md": (
        "# Project Memory Export\n\n## Active Decisions\n\n### Warm the cache\n**Rationale**: "
        f'speed\n**Alternatives**: ["wait"]\n**Files**: a.ts;b.ts\n**Date**: {WHEN}\n',
        DECISION,
    ),
    "amp-mem.db": (AMP, {"kind": "workflow", "tags": ["a", "b"]}),
    "amp.json": (json.dumps(AMP["observations"]), {"why": "Slow"}),
    "amp.md": (
        "# Amp Memory Export\n\n## [2029-05-06] Warm the cache\n\n**Type:** decision | **Tags:** a\n\nSlow\n\n---\n",
        {"kind": "decision", "why": "Slow", "private": True},
    ),
    "memory.jsonl": (
        '{"type":"entity","name":"shop","entityType":"project","observations":["Warm '
        'the cache"]}\n{"type":"relation","from":"ops","to":"shop","relationType":"runs"}',
        {"tags": ["project:shop"]},
    ),
    "wiki/decisions/warm.md": (
        "---\ntitle: Warm the cache\nstatus: active\nreview_by: 2031-01-01\n---\n# Warm the cache\n\nSlow\n",
        {"kind": "decision", "review_by": "2031-01-01", "why": "Slow"},
    ),
    "notes/warm.md": (
        "---\ntitle: Cache\npermalink: x\n---\n- [lesson] Warm the cache #ops\n",
        {"kind": "lesson", "tags": ["ops", "lesson"]},
    ),
    "memory/warm.md": (
        "---\nname: warm\ndescription: cache: warming\nmetadata:\n  type: "
        "feedback\n---\nWarm the cache\n\n**Why:** Slow\n",
        {"status": "claim", "why": "Slow"},
    ),
    "CLAUDE.md": ("# Rules\n\n- Style:\n  * Warm the\n    cache\n\n```\n- code\n```\n", {"occurrences": 1}),
    "cache.mdc": (
        "---\nglobs: *.ts,src/**/*.{js,jsx}\n---\n1. Warm the cache\n",
        {"paths": ["*.ts", "src/**/*.{js,jsx}"]},
    ),
    "patterns.jsonl": (
        '{"id": "k", "pattern": "Old"}\n{"id": "k", "pattern": "Warm the cache", "x": 1}\n{broken\n',
        {"id": "k", "x": 1},
    ),
}


def export(user, name="backup.json"):
    user.run("export", "--output", user.home / name)
    return user.home / name


def work_in_a_client_project(user):
    client = user.repository("client")
    user.rule("Bill the walrus monthly", "--project")
    user.run("diary", "add", stdin="## Decisions\n- Host the walrus on Fly\n")
    user.run("reflect")
    user.cwd = user.home
    user.add("Sign tags")
    return client
