"""Measures how much evidence recall finds, and how truly it abstains, beside two baselines.

    python benchmarks/recall.py FOLDER [--curve assets/abstention.svg]

docs/recall.md describes the folder's format and the measures. Every memory and question goes
through the table of tools as JSON arguments, on a real store file.
"""

import argparse
import json
import re
import sqlite3
import tempfile
from collections import defaultdict
from contextlib import closing
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from nmemory.context import Connection, read_settings
from nmemory.recall.question.scoring import DEFAULT_MIN_SUPPORT
from nmemory.text.english import FUNCTION_WORDS
from nmemory.tools import find

OURS, PLAIN, ANY_TERM = "nMEMORY question", "plain FTS5 bm25", "any-term grounding"
TOP = 10
BATCH = 1_000


class Answer(NamedTuple):
    found: list[str]
    grounded: bool
    # The highest support among what was found, where a system has such a thing.
    support: float = 0.0


class Trial(NamedTuple):
    kind: str
    recall: float
    answer: Answer


class Store:
    """A fresh store that holds one case's memories."""

    def __init__(self, folder, memories):
        settings = read_settings(f"{folder}/memory.sqlite3", client="benchmark", environ={})
        self.context = Connection(settings).context()
        # Identical memories are one capsule, which then stands for each of them.
        self.names = defaultdict(list)
        sessions = {}
        for name, group in groupby(memories, lambda memory: memory.get("session")):
            if name is not None and name not in sessions:
                sessions[name] = self.call("session_start")["session_id"]
                self.context.last_session.uid = None
            group = list(group)
            for start in range(0, len(group), BATCH):
                self._ingest(group[start : start + BATCH], sessions.get(name))

    def call(self, tool, **arguments):
        return find(f"memory_{tool}").call(self.context, arguments)

    def ask(self, question):
        everything = self._retrieve(question=question, min_support=0)
        gated = self.call("retrieve", question=question, limit=1)
        support = max((result["support"] for result in everything), default=0.0)
        return Answer(self._named(everything), gated["outcome"] == "grounded", support)

    def any_term(self, question):
        """The question's words as `terms`, but for function words: one match grounds it."""
        terms = [word for word in words(question) if word not in FUNCTION_WORDS]
        results = self._retrieve(terms=terms) if terms else []
        return Answer(self._named(results), bool(results))

    def _retrieve(self, **query):
        return self.call("retrieve", limit=TOP, token_budget=10**6, **query).get("results", [])

    def _named(self, results):
        return [name for result in results for name in self.names[result["id"]]]

    def _ingest(self, memories, session):
        items = [
            {
                "content": memory["content"],
                "source": "benchmark",
                "anchor": memory["id"],
                "valid_from": memory.get("at"),
                "session_id": session,
            }
            for memory in memories
        ]
        for memory, row in zip(memories, self.call("ingest", items=items)["outcomes"], strict=True):
            self.names[row["id"]].append(memory["id"])


class PlainIndex:
    """FTS5 at its default settings, asked for any word of the question."""

    def __init__(self, memories):
        self.connection = sqlite3.connect(":memory:")
        self.connection.execute("CREATE VIRTUAL TABLE notes USING fts5 (id UNINDEXED, content)")
        self.connection.executemany("INSERT INTO notes VALUES (:id, :content)", memories)

    def ask(self, question):
        query = " OR ".join(f'"{word}"' for word in words(question)) or '""'
        sql = f"SELECT id FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT {TOP}"
        found = [name for (name,) in self.connection.execute(sql, (query,))]
        return Answer(found, bool(found))


def words(text):
    return list(dict.fromkeys(re.findall(r"[^\W_]+", text.lower())))


def run(cases):
    """Each system's trials over all the cases of one set."""
    trials = defaultdict(list)
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            store, plain = Store(folder, case["memories"]), PlainIndex(case["memories"])
            systems = {OURS: store.ask, PLAIN: plain.ask, ANY_TERM: store.any_term}
            with closing(store.context.store), closing(plain.connection):
                for system, ask in systems.items():
                    trials[system] += [trial(ask, asked) for asked in case["questions"]]
    return trials


def trial(ask, asked):
    answer = ask(asked["question"])
    evidence = set(asked.get("evidence", ()))
    recall = len(evidence.intersection(answer.found)) / len(evidence) if evidence else 0.0
    return Trial(asked["kind"], recall, answer)


def mean(trials, kind, measure):
    values = [measure(each) for each in trials if each.kind == kind]
    return fmean(values) if values else None


def figures(trials):
    return (
        mean(trials, "answerable", lambda each: each.recall),
        mean(trials, "answerable", lambda each: each.answer.grounded),
        mean(trials, "never_stored", lambda each: not each.answer.grounded),
        mean(trials, "false_premise", lambda each: not each.answer.grounded),
    )


def with_both_kinds(results):
    """The sets that have questions to answer and questions to refuse."""
    return {
        name: trials for name, trials in results.items() if None not in figures(trials[OURS])[:3]
    }


def print_table(results):
    def print_row(name, system, values):
        cells = ["" if value is None else f"{value:.3f}" for value in values]
        print("|", " | ".join([name, system, *cells]), "|")

    print(
        "| set | system | recall@10 | answered | never stored, refused | false premise, refused |"
    )
    print("|---|---|---|---|---|---|")
    for name, by_system in results.items():
        for system, trials in by_system.items():
            print_row(name, system, figures(trials))
    if len(both := with_both_kinds(results)) > 1:
        for system in (OURS, PLAIN, ANY_TERM):
            rows = [figures(by_system[system]) for by_system in both.values()]
            means = [fmean(row[column] for row in rows) for column in (1, 2)]
            print_row(f"mean of {' and '.join(both)}", system, [None, *means, None])


def curve(trials):
    """The shares refused and answered, as `min_support` goes from just above 0 to 1."""
    return [
        (
            mean(trials, "never_stored", lambda each, least=least: each.answer.support < least),
            mean(trials, "answerable", lambda each, least=least: each.answer.support >= least),
        )
        for least in (step / 100 for step in range(1, 101))
    ]


def drawn(results):
    """The answered/refused curve of each set, as an SVG that reads on light and dark pages."""

    def at(refused, answered):
        return round(64 + refused * 540, 1), round(344 - answered * 300, 1)

    def text(x, y, label, more=""):
        return f'<text x="{x}" y="{y}" {more}>{label}</text>'

    parts = []
    for tick in (0, 0.25, 0.5, 0.75, 1):
        x, y = at(tick, tick)
        parts += [
            f'<path d="M{x} 44V344M64 {y}H604" stroke="#848d97" opacity=".25"/>',
            text(x, 362, f"{tick:.0%}", 'text-anchor="middle"'),
            text(56, y + 4, f"{tick:.0%}", 'text-anchor="end"'),
        ]
    colours = ("#2f81f7", "#db6d28", "#3fb950", "#a371f7")
    for place, (name, by_system) in enumerate(with_both_kinds(results).items()):
        colour = colours[place % len(colours)]
        points = " ".join("{},{}".format(*at(*point)) for point in curve(by_system[OURS]))
        parts.append(
            f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'
        )
        for system, fill in ((OURS, colour), (ANY_TERM, "none")):
            _, answered, refused, _ = figures(by_system[system])
            x, y = at(refused, answered)
            parts.append(f'<circle cx="{x}" cy="{y}" r="5" fill="{fill}" stroke="{colour}"/>')
        _, answered, refused, _ = figures(by_system[OURS])
        label = f"{re.sub(r'[<&]', '', name)}: answers {answered:.0%}, refuses {refused:.0%}"
        parts.append(text(80, 285 - 20 * place, label, f'fill="{colour}" font-weight="600"'))
    parts += [
        text(80, 308, f"● the default, min_support {DEFAULT_MIN_SUPPORT}"),
        text(80, 328, "○ any shared word counts as an answer"),
        text(64, 26, "What raising min_support trades", 'font-size="15" font-weight="600"'),
        text(334, 386, "questions about things never stored, refused", 'text-anchor="middle"'),
        text(-194, 16, "answerable, answered", 'transform="rotate(-90)" text-anchor="middle"'),
    ]
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 400" width="640" role="img"'
        ' font-family="system-ui, sans-serif" font-size="13" fill="#7d8590">\n'
        "<title>Share answered against share refused</title>\n" + "\n".join(parts) + "\n</svg>\n"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path, help="holds one .json file for each set")
    parser.add_argument("--curve", type=Path, metavar="SVG", help="draw the curve to this file")
    options = parser.parse_args()
    files = sorted(options.folder.glob("*.json"))
    if not files:
        parser.error(f"{options.folder} holds no .json file")
    results = {file.stem: run(json.loads(file.read_bytes())) for file in files}
    print_table(results)
    if options.curve:
        options.curve.write_text(drawn(results), encoding="utf-8")


if __name__ == "__main__":
    main()
