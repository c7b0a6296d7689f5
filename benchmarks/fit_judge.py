"""Fits the judge's weights on all the recall sets together, and shows what each feature is worth.

    python benchmarks/fit_judge.py FOLDER [--model MODEL_DIR]

FOLDER has issues.json, commits.json, locomo.json and stackfaq.json. Every figure is for projects,
conversations or threads that were left out of the fit. The weights printed last are fitted on all
of them, for nmemory/recall/question/judge.py. With --model, it fits the second step, on top of the
weights that the judge has for words.
"""

import argparse
import json
import tomllib
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from stores import arrangements, filled, real_prompts

from nmemory.embedding import indexing
from nmemory.recall.lanes.by_meaning import EncodedQuestion
from nmemory.recall.lanes.by_question import judged_lanes
from nmemory.recall.question import judge
from nmemory.recall.question.parse import ParsedQuestion
from nmemory.recall.recall_request import Query, RetrieveRequest
from nmemory.recall.sources import Source
from nmemory.records.ids import capsule_id
from nmemory.workspace.drift import Checkout

# Of each prompt, this many of the best matches are judged.
MATCHES = 6
FOLDS = 4
# A question to a note without asked_as goes by coverage alone, as suits the public sets.
FIXED = {"question: coverage": 1.0, "task with a model: words": 1.0}
# The sets seldom share only a name from code with a note, so the tests set these two.
FIXED |= {"question: code_name": 4.3, "task: code_name_alone": 2.6}
# How hard each weight is pulled towards zero.
RIDGE = 0.3
# By the start of a set's name: how much the set counts, and what a missed note costs in it beside
# a note given where none answers. They set where the judge stands between delivering and refusing,
# and were chosen with the held-out figures in view.
COSTS = {
    "issues, words alone": (1, 0.7),
    "issues, with asked_as, reports": (3, 2.2),
    "issues": (3, 1.1),
    "commits, words alone": (0.2, 2),
    "commits": (1.2, 1.3),
    "with asked_as": (2, 4.5),
    "words alone": (1, 3),
    "stackfaq": (1, 0.7),
    "locomo": (0.4, 3),
    "short questions": (0.4, 1),
    "": (0.25, 2.5),
}
# With a model, they are set so that the real prompts are refused no less often than without.
MODEL_COSTS = COSTS | {"issues": (4, 0.8), "issues, words alone": (2, 0.5), "commits": (2, 0.7)}
MODEL_COSTS |= {"words alone": (1.5, 6), "with asked_as": (2, 6), "stackfaq": (0.8, 0.7)}
# What a wrong note costs beside the right one.
BESIDE = 0.3
BY_STYLE = {"direct": 3, "paraphrase": 0.8, "task": 1.6, "report": 1.4}
BY_STYLE |= dict.fromkeys(("near", "far", "chatter"), 2)
# These sets label a few of the texts that answer, so any answer counts.
PUBLIC = ("stackfaq", "locomo")


class Asked(NamedTuple):
    name: str
    fold: int
    style: str
    is_answerable: bool
    prompt: ParsedQuestion
    rivals: judge.Rivals
    # The readings of its best matches, each with whether it is labelled as evidence.
    matches: list


def public_cases(file):
    """Each conversation, or each thread, is held out as a project is."""
    cases = json.loads(file.read_bytes())
    for number, case in enumerate(cases):
        asked = [q for q in case["questions"] if q["kind"] != "false_premise"]
        for place, question in enumerate(asked):
            question["project"] = number if len(cases) > 1 else place // 10
        yield case | {"questions": asked[:: 3 if len(cases) > 1 else 1]}


def short_questions(size):
    """The English notes of tests/recall/notes.toml, in stores of this many."""
    file = Path(__file__).parents[1] / "tests/recall/notes.toml"
    notes = [note for note in tomllib.loads(file.read_text())["notes"] if note["text"].isascii()]
    for start in range(0, len(notes), size):
        some = list(enumerate(notes))[start : start + size]
        yield {
            "memories": [{"id": f"n{n}", "content": note["text"]} for n, note in some],
            "questions": [
                {"question": text, "evidence": [f"n{n}"] * (kind == "answers"), "project": n}
                for n, note in some
                for kind in ("answers", "resembles")
                for text in note[kind]
            ],
        }


def read_all(folder, encoder):
    sets = real_prompts(folder) | arrangements()
    sets |= {name: list(public_cases(folder / f"{name}.json")) for name in PUBLIC}
    sets |= {f"short questions, {size} notes": list(short_questions(size)) for size in (1, 5, 50)}
    for name, cases in sets.items():
        projects = list(dict.fromkeys(q["project"] for case in cases for q in case["questions"]))
        for case in cases:
            with filled(case["memories"]) as store:
                if encoder:
                    sum(indexing.encode_waiting(store.context, encoder, len(case["memories"])))
                for question in case["questions"]:
                    fold = projects.index(question["project"]) % FOLDS
                    yield read(store, encoder, name, fold, question)


def read(store, encoder, name, fold, question):
    context, text, evidence = store.context, question["question"], question.get("evidence", ())
    request = RetrieveRequest(question=text, min_support=0)
    within = request.within(context)
    query = Query(request, within, encoder and EncodedQuestion.encode(encoder, text))
    with context.store.read() as tx:
        source = Source(tx, Checkout(context.roots, tx))
        lane = judged_lanes([source], {source: within}, query)[source]
        matches = [
            (lane.readings[n], any(label in evidence for label in store.names[capsule_id(n)]))
            for n in islice(lane.order(), MATCHES)
            if not encoder or lane.readings[n].closeness is not None
        ]
    style = question.get("style", "")
    return Asked(name, fold, style, bool(evidence), lane.prompt, lane.rivals, matches)


def features(asked, reading):
    """The judge's features, each named with the set of weights that it belongs to."""
    kind, found = judge.features(asked.prompt, reading, asked.rivals)
    return {f"{kind}: {name}": value for name, value in found.items()}


class Table:
    """Arrays with a row for each prompt and a column for each of its matches."""

    def __init__(self, prompts, costs):
        shape = (len(prompts), MATCHES)
        self.name, self.fold, self.style, self.answerable = (
            np.array([asked[column] for asked in prompts]) for column in range(4)
        )
        sizes = dict(zip(*np.unique(self.name, return_counts=True), strict=True))
        self.features = {}
        # A match that is absent, or that a rule settles, has a support that no weight changes.
        self.settled = np.zeros(shape)
        self.is_evidence = np.zeros(shape, bool)
        self.cost = np.zeros(shape)
        for row, asked in enumerate(prompts):
            share, missed = next(costs[start] for start in costs if asked.name.startswith(start))
            share *= BY_STYLE.get(asked.style, 1) * 300 / sizes[asked.name]
            wrong = BESIDE * (asked.name != "locomo") if asked.is_answerable else 1
            for column, (reading, is_evidence) in enumerate(asked.matches):
                settled = judge.settled_support(asked.prompt, reading)
                self.settled[row, column] = np.nan if settled is None else settled
                self.is_evidence[row, column] = is_evidence
                self.cost[row, column] = share * (missed if is_evidence else wrong)
                found = features(asked, reading)
                if reading.closeness is not None and "task: start" in found:
                    self.settled[row, column] = judge.support(asked.prompt, reading, asked.rivals)
                    continue
                for name, value in found.items():
                    if name not in self.features:
                        self.features[name] = np.zeros(shape)
                    self.features[name][row, column] = value

    def log_odds(self, weights):
        return sum(
            (weight * self.features[name] for name, weight in weights.items()), self.cost * 0
        )

    def fit(self, names, rows):
        """Newton's method for a logistic regression with a ridge."""
        fixed = {name: FIXED[name] for name in names if name in FIXED}
        free = [name for name in names if name not in fixed]
        used = np.isnan(self.settled) & rows[:, None]
        x = np.stack([self.features[name][used] for name in free], axis=1)
        offset = self.log_odds(fixed)[used]
        y, cost, ridge = self.is_evidence[used], self.cost[used], RIDGE * np.eye(len(free))
        weights = np.zeros(len(free))
        for _ in range(50):
            p = sigmoid(offset + x @ weights)
            slope = x.T @ (cost * (p - y)) + ridge @ weights
            step = np.linalg.solve((x.T * (cost * p * (1 - p))) @ x + ridge, slope)
            weights -= step / max(1, abs(step).max() / 3)
            if abs(step).max() < 1e-3:
                break
        return fixed | dict(zip(free, weights.round(2).tolist(), strict=True))

    def held_out(self, names):
        """Each match's support, by weights that were fitted without its project."""
        support = self.settled.copy()
        for fold in range(FOLDS):
            judged = np.isnan(self.settled) & (self.fold == fold)[:, None]
            support[judged] = sigmoid(self.log_odds(self.fit(names, self.fold != fold)))[judged]
        return support

    def loss(self, support):
        used = np.isnan(self.settled)
        right = np.where(self.is_evidence, support, 1 - support)[used]
        return np.average(-np.log(right), weights=self.cost[used])

    def figures(self, support, name):
        """Delivered (for a public set, answered), refused and precision."""
        given = (support.round(2) >= 0.5) & (self.name == name)[:, None]
        given &= given.cumsum(axis=1) <= 3
        right = given & self.is_evidence
        delivered = (given if name in PUBLIC else right).any(axis=1)
        answerable, unanswerable = ((self.name == name) & (self.answerable == a) for a in (1, 0))
        refused = 1 - given.any(axis=1)[unanswerable].mean()
        return delivered[answerable].mean(), refused, right.sum() / given.sum()


def sigmoid(log_odds):
    return 1 / (1 + np.exp(-log_odds))


def print_table(head, rows):
    print("|", " | ".join(head), "|\n" + "|---" * len(head) + "|")
    for name, values in rows:
        print("|", " | ".join([name, *(f"{value:.3f}" for value in values)]), "|")
    print()


def report(table):
    names = sorted(table.features)
    support = table.held_out(names)
    rows = [(name, table.figures(support, name)) for name in dict.fromkeys(table.name)]
    print_table(["held out", "delivered", "refused", "precision"], rows)

    def loss_added_without(name):
        fewer = table.held_out([other for other in names if other != name])
        return name, [100 * (table.loss(fewer) / table.loss(support) - 1)]

    print_table(["without", "held-out loss grows by, in %"], map(loss_added_without, names))
    weights = {}
    for name, weight in table.fit(names, table.fold >= 0).items():
        kind, _, feature = name.partition(": ")
        weights.setdefault(kind, {})[feature] = weight
    print(json.dumps(weights))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path, help="holds the sets")
    parser.add_argument("--model", help="a model's folder")
    options = parser.parse_args()
    prompts = list(read_all(options.folder, options.model and indexing.load(options.model)))
    report(Table(prompts, MODEL_COSTS if options.model else COSTS))


if __name__ == "__main__":
    main()
