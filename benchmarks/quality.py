"""Measures search, recall, conflicts and false alarms.

usage: python benchmarks/quality.py DATA [search] [semantic] [recall] [pairs] [drift]
DATA holds rules.jsonl, nl2bash.json, lint.json and pairs.tsv; docs/figures.md describes them.
"""

import json
import subprocess
import sys
from collections import Counter
from itertools import product
from math import log2
from pathlib import Path

from common import public_rules, scratch, seed

from claude_memory.audit import drift as drifting
from claude_memory.core import actor
from claude_memory.recall import relevance
from claude_memory.search import query
from claude_memory.store.catalog import Catalog
from claude_memory.store.home import Store
from claude_memory.text import conflicts, redact, sameness

PROMPTS = Path(__file__).resolve().parent / "recall"


def search(data, by_meaning="0"):
    for name in ("nl2bash", "lint"):
        labelled = json.loads((data / f"{name}.json").read_text())
        with scratch(CLAUDE_MEMORY_SEMANTIC=by_meaning) as home:
            seed(home, dict(enumerate(labelled["docs"])))
            store, found, gain = Store(actor.person()), 0.0, 0.0
            for one in labelled["queries"]:
                hits = [int(view["id"]) in one["rel"] for view in query.search(store, one["q"])]
                found += sum(hits) / len(one["rel"])
                ideal = sum(1 / log2(rank + 2) for rank in range(min(10, len(one["rel"]))))
                gain += sum(hit / log2(rank + 2) for rank, hit in enumerate(hits)) / ideal
        size = len(labelled["queries"])
        print(
            f"{name}, by {'meaning' if by_meaning == '1' else 'words'}: recall@10 {found / size:.3f}, "
            f"nDCG@10 {gain / size:.3f}"
        )


def semantic(data):
    search(data, "1")


def recall(data):
    rules, cues = public_rules(data), json.loads((PROMPTS / "cues.json").read_text())
    for path, with_cues in product(sorted(PROMPTS.glob("*-*.json")), (False, True)):
        labelled = json.loads(path.read_text())
        extras = [{"cues": cues[str(line)]} if with_cues else {} for line in labelled["rules"]]
        with scratch() as home:
            seed(home, {line: rules[line] for line in labelled["rules"]}, extras.__getitem__)
            catalog = Catalog(Store(actor.person()))
            answers = [
                {int(match.view["id"]) for match in relevance.matches(catalog, one["prompt"], 3)} & set(one["rules"])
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
        findings = drifting.find(Store(str(home / "shop")))
    print(*(finding["message"] for finding in findings), sep="\n")
    print(
        f"{len(rules)} rules: {dict(Counter(one['kind'] for one in findings))}; "
        f"{sum(redact.text(rule) != rule for rule in rules)} changed by redaction"
    )


if __name__ == "__main__":
    for part in sys.argv[2:] or ("search", "recall", "pairs", "drift"):
        globals()[part](Path(sys.argv[1]).resolve())
