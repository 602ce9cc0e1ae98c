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
from collections.abc import Callable, Iterator
from math import log2
from pathlib import Path
from typing import Literal, TypedDict

from common import load_public_rules, scratch_home, seed_patterns

from claude_memory import clients
from claude_memory.audit import drift
from claude_memory.core import actor
from claude_memory.recall import diary_search, relevance, search
from claude_memory.store.index.catalog import Catalog
from claude_memory.store.store import Store
from claude_memory.text import conflicts, plain, redact, sameness, stances, terms

RECALL_SETS_FOLDER = Path(__file__).resolve().parent / "recall"
SearchMethod = Literal["words", "meaning"]
SEMANTIC_SETTING_BY_METHOD = {"words": "0", "meaning": "1"}


class LabelledQuery(TypedDict):
    q: str  # the text to search for
    rel: list[int]  # the indexes of the relevant documents


def print_ranking_scores(name: str, queries: list[LabelledQuery], find_indexes: Callable[[str], list[int]]) -> None:
    """Run each query through a search that returns its top ten documents, and print mean recall@10 and nDCG@10."""
    total_recall = 0.0
    total_ndcg = 0.0
    for query in queries:
        relevant_indexes = query["rel"]
        hits = [index in relevant_indexes for index in find_indexes(query["q"])]
        total_recall += sum(hits) / len(relevant_indexes)

        ideal_hits = [True] * min(10, len(relevant_indexes))
        total_ndcg += discounted_cumulative_gain(hits) / discounted_cumulative_gain(ideal_hits)
    print(f"{name}: recall@10 {total_recall / len(queries):.3f}, nDCG@10 {total_ndcg / len(queries):.3f}")


def discounted_cumulative_gain(hits: list[bool]) -> float:
    """Return the DCG of a ranking, given whether the result at each rank is relevant."""
    return sum(1 / log2(rank + 2) for rank, is_hit in enumerate(hits) if is_hit)


def score_pattern_search(name: str, documents: list[str], queries: list[LabelledQuery], method: SearchMethod) -> None:
    """Store the documents as patterns in a scratch home, and print how well `query` ranks them."""
    with scratch_home(CLAUDE_MEMORY_SEMANTIC=SEMANTIC_SETTING_BY_METHOD[method]) as home:
        seed_patterns(home, dict(enumerate(documents)))
        store = Store(actor.current_person(), clients.current_client())

        def search_patterns_for_indexes(query_text: str) -> list[int]:
            return [int(memory.id) for memory in search.search_patterns(store, query_text)]

        print_ranking_scores(f"{name}, by {method}", queries, search_patterns_for_indexes)


def score_diary_search(name: str, documents: list[str], queries: list[LabelledQuery], method: SearchMethod) -> None:
    """Store each document as a diary entry in a scratch home, and print how well the diary search ranks them."""
    with scratch_home(CLAUDE_MEMORY_SEMANTIC=SEMANTIC_SETTING_BY_METHOD[method]) as home:
        diary_folder = home / ".claude/memory/diary"
        diary_folder.mkdir(parents=True)
        for index, document in enumerate(documents):
            entry_text = f"**Date**: 2026-01-01\n\n- {plain.escape_markdown(document)}\n"
            (diary_folder / f"{index}.md").write_text(entry_text, encoding="utf-8")
        store = Store(actor.current_person(), clients.current_client())

        def search_diary_for_indexes(query_text: str) -> list[int]:
            hits = diary_search.search_diary(store, query_text, 10, True)
            return [int(Path(hit.where.entry).stem) for hit in hits]

        print_ranking_scores(f"{name}, by {method}", queries, search_diary_for_indexes)


def score_bm25_baseline(documents: list[str], queries: list[LabelledQuery]) -> None:
    """Print how well plain SQLite FTS5, with Porter stems and BM25, ranks the documents."""
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE docs USING fts5(text, tokenize=porter)")
    db.executemany("INSERT INTO docs(rowid, text) VALUES (?, ?)", enumerate(documents))

    def search_fts5_for_indexes(query_text: str) -> list[int]:
        """Return the indexes of the ten best documents that hold any word of the query other than a stop word."""
        words = set(re.findall(r"\w+", query_text.lower())) - terms.STOP_WORDS
        any_word = " OR ".join(f'"{word}"' for word in sorted(words) or [""])
        rows = db.execute("SELECT rowid FROM docs WHERE docs MATCH ? ORDER BY rank LIMIT 10", [any_word])
        return [index for (index,) in rows]

    print_ranking_scores("FTS5 porter BM25", queries, search_fts5_for_indexes)


def measure_search(data_folder: Path, method: SearchMethod) -> None:
    """Print how well pattern search ranks the documents of the two labelled sets, nl2bash and lint."""
    for name in ("nl2bash", "lint"):
        labelled_set = json.loads((data_folder / f"{name}.json").read_text())
        score_pattern_search(name, labelled_set["docs"], labelled_set["queries"], method)


def read_messages(transcript_path: Path) -> Iterator[tuple[str, str]]:
    """Yield the speaker and the text of each message in a Claude Code transcript, without tool calls or subagents."""
    for line in transcript_path.read_bytes().splitlines():
        try:
            record = json.loads(line)
        except ValueError:
            continue
        if "message" not in record:
            continue
        if any(record.get(flag) for flag in ("isSidechain", "isMeta", "isCompactSummary")):
            continue

        content = record["message"]["content"]
        if isinstance(content, str):
            text = content
        else:
            text = " ".join(block.get("text", "") for block in content)
        if text.strip():
            yield record["type"], plain.one_line(text)


def build_conversation_set(transcripts_folder: Path) -> tuple[list[str], list[LabelledQuery]]:
    """Return Claude's longer messages as documents, and each prompt of five words or more as a query.

    The documents that are relevant to a prompt are the messages of its turn.
    """
    documents: list[str] = []
    queries: list[LabelledQuery] = []
    for transcript_path in sorted(transcripts_folder.glob("*.jsonl")):
        turn_indexes: list[int] = []
        for speaker, text in read_messages(transcript_path):
            if speaker == "user":
                turn_indexes = []  # The messages that follow fill this list.
                is_written_by_client = text.startswith(("<", "[Request", "Caveat"))
                if len(text.split()) >= 5 and not is_written_by_client:
                    queries.append({"q": text[:2000], "rel": turn_indexes})
            elif len(text) >= 200:
                turn_indexes.append(len(documents))
                documents.append(text[:1200])
    return documents, [query for query in queries if query["rel"]]


def measure_conversation_search(transcripts_folder: Path, method: SearchMethod) -> None:
    """Print how well each prompt finds Claude's messages of its turn: by plain BM25, as patterns, and in the diary."""
    documents, queries = build_conversation_set(transcripts_folder)
    print(f"{len(queries)} prompts, {len(documents)} passages")
    score_bm25_baseline(documents, queries)
    score_pattern_search("as patterns", documents, queries, method)
    score_diary_search("in the diary", documents, queries, method)


def measure_recall(data_folder: Path) -> None:
    """For each labelled set of prompts, print how often recall finds the right rule, without cues and with them."""
    rules = load_public_rules(data_folder)
    cues_by_rule_index = json.loads((RECALL_SETS_FOLDER / "cues.json").read_text())
    for path in sorted(RECALL_SETS_FOLDER.glob("*-*.json")):
        labelled_set = json.loads(path.read_text())
        no_fields = [{} for _ in labelled_set["rules"]]
        cue_fields = [{"cues": cues_by_rule_index[str(index)]} for index in labelled_set["rules"]]
        score_recall(f"{path.stem}, no cues", labelled_set, rules, no_fields)
        score_recall(f"{path.stem}, with cues", labelled_set, rules, cue_fields)


def score_recall(name: str, labelled_set: dict, rules: list[str], extra_fields: list[dict]) -> None:
    """Store a set's rules, and print how many relevant prompts recall their rule and how many unrelated recall any."""
    with scratch_home() as home:
        texts_by_index = {index: rules[index] for index in labelled_set["rules"]}
        seed_patterns(home, texts_by_index, lambda position: extra_fields[position])
        catalog = Catalog(Store(actor.current_person(), clients.current_client()))

        hit_count = 0
        for example in labelled_set["relevant"]:
            recalled_indexes = {
                int(match.memory.id) for match in relevance.find_relevant_patterns(catalog, example["prompt"], 3)
            }
            if not recalled_indexes.isdisjoint(example["rules"]):
                hit_count += 1

        false_alarm_count = 0
        for prompt in labelled_set["unrelated"]:
            if relevance.find_relevant_patterns(catalog, prompt, 3):
                false_alarm_count += 1

    print(
        f"{name}: {hit_count}/{len(labelled_set['relevant'])} relevant prompts got their rule, "
        f"{false_alarm_count}/{len(labelled_set['unrelated'])} unrelated got anything"
    )


def measure_pairs(data_folder: Path) -> None:
    """For each label in pairs.tsv, print how many pairs of texts count as the same pattern, and how many as opposed."""
    pair_counts: Counter[str] = Counter()
    merged_counts: Counter[str] = Counter()
    opposed_counts: Counter[str] = Counter()
    for line in (data_folder / "pairs.tsv").read_text().splitlines():
        full_label, first_text, second_text = line.split("\t")
        label = full_label.partition("-")[0]
        pair_counts[label] += 1
        if sameness.duplicate_key(first_text) == sameness.duplicate_key(second_text):
            merged_counts[label] += 1
        if conflicts.are_clearly_opposed(stances.parse_stance(first_text), stances.parse_stance(second_text)):
            opposed_counts[label] += 1

    for label, pair_count in pair_counts.items():
        print(f"{label}: {pair_count} pairs, {merged_counts[label]} merged, {opposed_counts[label]} conflicts")


def measure_drift(data_folder: Path) -> None:
    """Print what `drift` reports for the public rules, and how many of them redaction would change.

    The rules come from unrelated projects, and are put in a project that has none of their files.
    """
    rules = load_public_rules(data_folder)
    with scratch_home() as home:
        subprocess.run(["git", "init", "-q", "shop"], check=True)
        project_folder = str(home / "shop")
        seed_patterns(home, dict(enumerate(rules)), lambda position: {"project": project_folder})
        findings = drift.find_drift(Store(actor.current_person(), clients.current_client(), project_folder))

    print("\n".join(finding.message for finding in findings))
    counts_by_kind = Counter(finding.kind for finding in findings)
    redacted_rules = [rule for rule in rules if redact.redact_text(rule) != rule]
    print(f"{len(rules)} rules: {dict(counts_by_kind)}; {len(redacted_rules)} changed by redaction")


MEASUREMENTS: dict[str, Callable[[Path], None]] = {
    "search": lambda folder: measure_search(folder, "words"),
    "semantic": lambda folder: measure_search(folder, "meaning"),
    "recall": measure_recall,
    "pairs": measure_pairs,
    "drift": measure_drift,
    "conversation": lambda folder: measure_conversation_search(folder, "words"),
    "conversation_semantic": lambda folder: measure_conversation_search(folder, "meaning"),
}


def main(folder: str, *measurement_names: str) -> None:
    """Run the named quality measurements on a folder of data, or the four that need no model or transcripts."""
    for name in measurement_names or ("search", "recall", "pairs", "drift"):
        MEASUREMENTS[name](Path(folder).resolve())


if __name__ == "__main__":
    main(*sys.argv[1:])
