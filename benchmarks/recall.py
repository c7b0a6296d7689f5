"""Measures how much evidence recall finds, and how truly it abstains, beside two baselines.

    python benchmarks/recall.py                      the coding notes of notes.json
    python benchmarks/recall.py FOLDER --real        the real prompts: issues.json and commits.json
    python benchmarks/recall.py FOLDER [--curve SVG] the public sets, and assets/abstention.svg

docs/speed.md describes the measures. Every memory and question goes through the table of tools
as JSON arguments, on a real store file.

FOLDER has a `.json` file for each set: a list of cases, each of which fills one fresh store.

    [{"memories": [{"id": "m1", "content": "…", "session": "optional", "at": "optional RFC 3339"}],
      "questions": [{"question": "…", "kind": "answerable", "evidence": ["m1"]}]}]

The other kinds are `never_stored` and `false_premise`.
"""

import argparse
import json
import re
import sqlite3
from collections import defaultdict
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from stores import arrangements, filled, real_prompts

from nmemory.recall.question.scoring import DEFAULT_MIN_SUPPORT
from nmemory.text.english import FUNCTION_WORDS

OURS, PLAIN, ANY_TERM = "nMEMORY question", "plain FTS5 bm25", "any-term grounding"
TOP = 10
# A note is delivered if it is among this many results, at the default.
FIRST = 3


class Answer(NamedTuple):
    found: list[str]
    # The first results at the default; none if the question is refused.
    given: list[str]
    # The highest support among what was found, where a system has such a thing.
    support: float = 0.0


class Trial(NamedTuple):
    kind: str
    style: str | None
    recall: float
    # How many of the first results are labelled as evidence.
    right: int
    answer: Answer


def ask(store, question):
    everything = retrieved(store, question=question, min_support=0, limit=TOP)
    given = retrieved(store, question=question, limit=FIRST)
    support = max((result.get("support", 0.0) for result in everything), default=0.0)
    return Answer(named(store, everything), named(store, given), support)


def ask_any_term(store, question):
    """The question's words as `terms`, but for function words: one match grounds it."""
    terms = [word for word in words(question) if word not in FUNCTION_WORDS]
    results = retrieved(store, terms=terms, limit=TOP) if terms else []
    return Answer(named(store, results), named(store, results[:FIRST]))


def retrieved(store, **query):
    return store.call("retrieve", token_budget=10**6, **query).get("results", [])


def named(store, results):
    return [name for result in results for name in store.names[result["id"]]]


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
        return Answer(found, found[:FIRST])


def words(text):
    return list(dict.fromkeys(re.findall(r"[^\W_]+", text.lower())))


def run(cases, systems=(OURS, PLAIN, ANY_TERM)):
    """Each system's trials over all the cases of one set."""
    trials = defaultdict(list)
    for case in cases:
        plain = PlainIndex(case["memories"])
        with filled(case["memories"]) as store, closing(plain.connection):
            askers = {
                OURS: partial(ask, store),
                PLAIN: plain.ask,
                ANY_TERM: partial(ask_any_term, store),
            }
            for system in systems:
                trials[system] += [trial(askers[system], asked) for asked in case["questions"]]
    return trials


def trial(asker, asked):
    answer = asker(asked["question"])
    evidence = set(asked.get("evidence", ()))
    recall = len(evidence.intersection(answer.found)) / len(evidence) if evidence else 0.0
    right = len(evidence.intersection(answer.given))
    return Trial(asked["kind"], asked.get("style"), recall, right, answer)


def mean(trials, kind, measure):
    values = [measure(each) for each in trials if each.kind == kind]
    return fmean(values) if values else None


def figures(trials):
    return (
        mean(trials, "answerable", lambda each: each.recall),
        mean(trials, "answerable", lambda each: bool(each.answer.given)),
        mean(trials, "never_stored", lambda each: not each.answer.given),
        mean(trials, "false_premise", lambda each: not each.answer.given),
        mean(trials, "answerable", lambda each: bool(each.right)),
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
        " delivered |"
    )
    print("|---" * 7 + "|")
    for name, by_system in results.items():
        for system, trials in by_system.items():
            print_row(name, system, figures(trials))
    if len(both := with_both_kinds(results)) > 1:
        for system in (OURS, PLAIN, ANY_TERM):
            rows = [figures(by_system[system]) for by_system in both.values()]
            means = [fmean(row[column] for row in rows) for column in (1, 2)]
            print_row(f"mean of {' and '.join(both)}", system, [None, *means, None, None])


def print_coding_notes():
    """Delivered and refused, and then the one or the other for each style of prompt."""
    styles = ("direct", "paraphrase", "task", "near", "far", "chatter")
    print("| notes.json | delivered | refused |", " | ".join(styles), "|\n" + "|---" * 9 + "|")
    for name, cases in arrangements().items():
        right = defaultdict(list)
        for each in run(cases, [OURS])[OURS]:
            is_right = bool(each.right) if each.kind == "answerable" else not each.answer.given
            right[each.kind].append(is_right)
            right[each.style].append(is_right)
        cells = (f"{fmean(right[group]):.3f}" for group in ("answerable", "never_stored", *styles))
        print("|", " | ".join([name, *cells]), "|", flush=True)


def print_real_prompts(folder):
    print("| real prompts | delivered | refused | precision |\n" + "|---" * 4 + "|")
    for name, cases in real_prompts(folder).items():
        trials = run(cases, [OURS])[OURS]
        _, _, refused, _, delivered = figures(trials)
        precision = sum(t.right for t in trials) / sum(len(t.answer.given) for t in trials)
        print(f"| {name} | {delivered:.3f} | {refused:.3f} | {precision:.3f} |", flush=True)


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
            _, answered, refused, *_ = figures(by_system[system])
            x, y = at(refused, answered)
            parts.append(f'<circle cx="{x}" cy="{y}" r="5" fill="{fill}" stroke="{colour}"/>')
        _, answered, refused, *_ = figures(by_system[OURS])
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
    parser.add_argument("folder", type=Path, nargs="?", help="holds one .json file for each set")
    parser.add_argument("--curve", type=Path, metavar="SVG", help="draw the curve to this file")
    parser.add_argument("--real", action="store_true", help="measure the real prompts")
    options = parser.parse_args()
    if options.folder is None:
        if options.curve or options.real:
            parser.error("--curve and --real need a folder")
        print_coding_notes()
        return
    if options.real:
        print_real_prompts(options.folder)
        return
    files = sorted(options.folder.glob("*.json"))
    files = [file for file in files if file.stem not in ("notes", "issues", "commits")]
    if not files:
        parser.error(f"{options.folder} holds no .json file")
    results = {file.stem: run(json.loads(file.read_bytes())) for file in files}
    print_table(results)
    if options.curve:
        options.curve.write_text(drawn(results), encoding="utf-8")


if __name__ == "__main__":
    main()
