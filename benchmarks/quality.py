"""Measures search, recall, conflicts and false alarms.

usage: python benchmarks/quality.py DATA [search] [semantic] [recall] [pairs] [drift]
       python benchmarks/quality.py TRANSCRIPTS [conversation] [conversation_semantic]
DATA holds rules.jsonl, nl2bash.json, lint.json and pairs.tsv; docs/figures.md describes them.
TRANSCRIPTS is a folder of Claude Code sessions.
"""

import json
import re
import sqlite3
import subprocess
import sys
from collections import Counter
from itertools import product
from math import log2
from pathlib import Path

from common import public_rules, scratch, seed

from claude_memory import clients
from claude_memory.audit import drift as drifting
from claude_memory.core import actor
from claude_memory.recall import diary_search, relevance
from claude_memory.recall import search as query
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.store import Store
from claude_memory.text import conflicts, plain, redact, sameness, terms

PROMPTS = Path(__file__).resolve().parent / "recall"
METHODS = {"0": "words", "1": "meaning"}


def report(name, queries, find):
    found = gain = 0.0
    for one in queries:
        hits = [number in one["rel"] for number in find(one["q"])]
        found += sum(hits) / len(one["rel"])
        ideal = sum(1 / log2(rank + 2) for rank in range(min(10, len(one["rel"]))))
        gain += sum(hit / log2(rank + 2) for rank, hit in enumerate(hits)) / ideal
    print(f"{name}: recall@10 {found / len(queries):.3f}, nDCG@10 {gain / len(queries):.3f}")


def as_patterns(name, docs, queries, by_meaning):
    with scratch(CLAUDE_MEMORY_SEMANTIC=by_meaning) as home:
        seed(home, dict(enumerate(docs)))
        store = Store(actor.person(), clients.current())
        report(name, queries, lambda text: [int(memory.id) for memory in query.search(store, text)])


def as_diary(name, docs, queries, by_meaning):
    with scratch(CLAUDE_MEMORY_SEMANTIC=by_meaning) as home:
        folder = home / ".claude/memory/diary"
        folder.mkdir(parents=True)
        for number, doc in enumerate(docs):
            entry = f"**Date**: 2026-01-01\n\n- {plain.markdown(doc)}\n"
            (folder / f"{number}.md").write_text(entry, encoding="utf-8")
        store = Store(actor.person(), clients.current())
        report(
            name,
            queries,
            lambda text: [int(Path(hit.where.entry).stem) for hit in diary_search.search(store, text, 10, True)],
        )


def baseline(docs, queries):
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE docs USING fts5(text, tokenize=porter)")
    db.executemany("INSERT INTO docs(rowid, text) VALUES (?, ?)", enumerate(docs))

    def find(text):
        words = sorted(set(re.findall(r"\w+", text.lower())) - terms.STOP_WORDS)
        sql = "SELECT rowid FROM docs WHERE docs MATCH ? ORDER BY rank LIMIT 10"
        return [number for (number,) in db.execute(sql, [" OR ".join(f'"{word}"' for word in words or [""])])]

    report("FTS5 porter BM25", queries, find)


def search(data, by_meaning="0"):
    for name in ("nl2bash", "lint"):
        labelled = json.loads((data / f"{name}.json").read_text())
        as_patterns(f"{name}, by {METHODS[by_meaning]}", labelled["docs"], labelled["queries"], by_meaning)


def semantic(data):
    search(data, "1")


def messages(transcript):
    """Who spoke and what they said, without tool calls or subagents."""
    for line in transcript.read_bytes().splitlines():
        try:
            record = json.loads(line)
        except ValueError:
            continue
        if "message" not in record or any(map(record.get, ("isSidechain", "isMeta", "isCompactSummary"))):
            continue
        content = record["message"]["content"]
        text = content if isinstance(content, str) else " ".join(block.get("text", "") for block in content)
        if text.strip():
            yield record["type"], plain.line(text)


def conversation(transcripts, by_meaning="0"):
    """Each prompt of five words or more should find Claude's longer messages of that turn. No prompt is indexed."""
    docs, queries = [], []
    for transcript in sorted(transcripts.glob("*.jsonl")):
        answers = []
        for speaker, text in messages(transcript):
            if speaker == "user":
                answers = []
                if len(text.split()) >= 5 and not text.startswith(("<", "[Request", "Caveat")):
                    queries.append({"q": text[:2000], "rel": answers})
            elif len(text) >= 200:
                answers.append(len(docs))
                docs.append(text[:1200])
    queries = [one for one in queries if one["rel"]]
    print(f"{len(queries)} prompts, {len(docs)} passages")
    baseline(docs, queries)
    as_patterns(f"as patterns, by {METHODS[by_meaning]}", docs, queries, by_meaning)
    as_diary(f"in the diary, by {METHODS[by_meaning]}", docs, queries, by_meaning)


def conversation_semantic(transcripts):
    conversation(transcripts, "1")


def recall(data):
    rules, cues = public_rules(data), json.loads((PROMPTS / "cues.json").read_text())
    for path, with_cues in product(sorted(PROMPTS.glob("*-*.json")), (False, True)):
        labelled = json.loads(path.read_text())
        extras = [{"cues": cues[str(line)]} if with_cues else {} for line in labelled["rules"]]
        with scratch() as home:
            seed(home, {line: rules[line] for line in labelled["rules"]}, extras.__getitem__)
            catalog = Catalog(Store(actor.person(), clients.current()))
            answers = [
                {int(match.memory.id) for match in relevance.matches(catalog, one["prompt"], 3)} & set(one["rules"])
                for one in labelled["relevant"]
            ]
            noise = [relevance.matches(catalog, prompt, 3) for prompt in labelled["unrelated"]]
        print(
            f"{path.stem}, {'with' if with_cues else 'no'} cues: {sum(map(bool, answers))}/{len(answers)} "
            f"relevant prompts got their rule, {sum(map(bool, noise))}/{len(noise)} unrelated got anything"
        )


def pairs(data):
    total, merged, opposed = Counter(), Counter(), Counter()
    for line in (data / "pairs.tsv").read_text().splitlines():
        label, one, other = line.split("\t")
        label = label.partition("-")[0]
        total[label] += 1
        merged[label] += sameness.key(one) == sameness.key(other)
        opposed[label] += conflicts.opposed(conflicts.stance(one), conflicts.stance(other))
    for label in total:
        print(f"{label}: {total[label]} pairs, {merged[label]} merged, {opposed[label]} conflicts")


def drift(data):
    """The rules come from unrelated projects, and are put in one that has none of their files."""
    rules = public_rules(data)
    with scratch() as home:
        subprocess.run(["git", "init", "-q", "shop"], check=True)
        seed(home, dict(enumerate(rules)), lambda _: {"project": str(home / "shop")})
        findings = drifting.find(Store(actor.person(), clients.current(), str(home / "shop")))
    print(*(finding.message for finding in findings), sep="\n")
    print(
        f"{len(rules)} rules: {dict(Counter(one.kind for one in findings))}; "
        f"{sum(redact.text(rule) != rule for rule in rules)} changed by redaction"
    )


if __name__ == "__main__":
    for part in sys.argv[2:] or ("search", "recall", "pairs", "drift"):
        globals()[part](Path(sys.argv[1]).resolve())
