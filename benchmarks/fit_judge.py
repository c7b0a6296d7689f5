"""Fits the judge's weights on notes.json, and shows what each feature is worth.

    python benchmarks/fit_judge.py [--cache FILE]

Every figure is for projects that were left out of the fit, one at a time. The weights printed last
are fitted on all of them, for nmemory/recall/question/judge.py. The public sets take no part.
"""

import argparse
import pickle
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from stores import arrangements, filled

from nmemory.recall.lanes.by_question import judged_lanes
from nmemory.recall.question import judge
from nmemory.recall.recall_request import Query, RetrieveRequest
from nmemory.recall.sources import Source
from nmemory.records.ids import capsule_id
from nmemory.workspace.drift import Checkout

# Of each question, this many of the best matches are judged.
MATCHES = 8
# A plain question to a note without asked_as goes by coverage alone, as suits the public sets.
FIXED = {"words": {"coverage": 1.0}}
# How hard each weight is pulled towards zero.
RIDGE = 1.0
# What a mistake costs, by the style of the prompt: a note missed, or a note wrongly given.
MISSED = {"direct": 8, "paraphrase": 2.5, "task": 3}
WRONG = {"direct": 0.3, "paraphrase": 0.3, "task": 0.3, "near": 0.75, "far": 1, "chatter": 3}
# The rarer arrangements count for less.
SHARE = {"words alone": 1, "with asked_as": 1}
OTHER_SHARE = 0.3
STYLES = list(WRONG)


class Match(NamedTuple):
    reading: judge.Reading
    is_evidence: bool


class Asked(NamedTuple):
    arrangement: str
    project: str
    style: str
    prompt: judge.PromptFacts
    best_score: float
    matches: list[Match]


def read_all():
    for arrangement, cases in arrangements().items():
        for case in cases:
            with filled(case["memories"]) as store:
                yield from (read(store, arrangement, question) for question in case["questions"])


def lane_for(context, tx, question, encoded=None):
    """The lane of one store for a question, with no match held back for its support."""
    request = RetrieveRequest(question=question, min_support=0)
    within = request.within(context.fence(None, None), context.clock())
    source = Source(tx, Checkout(context.roots, tx))
    return judged_lanes([source], {source: within}, Query(request, within, encoded))[source]


def read(store, arrangement, question):
    with store.context.store.read() as tx:
        lane = lane_for(store.context, tx, question["question"])
        matches = [
            Match(lane.readings[n], store.names[capsule_id(n)][0] in question["evidence"])
            for n in islice(lane.order(), MATCHES)
        ]
    project, style = question["project"], question["style"]
    return Asked(arrangement, project, style, lane.prompt, lane.best_score, matches)


class Table:
    """Arrays with a row for each question and a column for each of its matches."""

    def __init__(self, questions):
        shape = (len(questions), MATCHES)
        self.features = {}
        # A match that is absent, or that a rule settles, has a support that no weight changes.
        self.fixed = np.zeros(shape)
        self.is_evidence = np.zeros(shape, bool)
        self.cost = np.zeros(shape)
        for row, asked in enumerate(questions):
            share = SHARE.get(asked.arrangement, OTHER_SHARE)
            for column, (reading, is_evidence) in enumerate(asked.matches):
                fixed = judge.fixed_support(asked.prompt, reading)
                self.fixed[row, column] = np.nan if fixed is None else fixed
                self.is_evidence[row, column] = is_evidence
                self.cost[row, column] = share * (MISSED if is_evidence else WRONG)[asked.style]
                for name, value in judge.features(asked.prompt, reading, asked.best_score).items():
                    if name not in self.features:
                        self.features[name] = np.zeros(shape)
                    self.features[name][row, column] = value
        self.arrangement, self.project, self.style = np.array([each[:3] for each in questions]).T

    def log_odds(self, weights):
        return sum(weight * self.features[name] for name, weight in weights.items())

    def fit(self, names, fixed, rows):
        """Newton's method for a logistic regression with a ridge."""
        free = [name for name in names if name not in fixed]
        used = np.isnan(self.fixed) & rows[:, None]
        x = np.stack([self.features[name][used] for name in free], axis=1)
        offset = self.log_odds(fixed)[used] if fixed else 0
        y, cost, ridge = self.is_evidence[used], self.cost[used], RIDGE * np.eye(len(free))
        weights = np.zeros(len(free))
        for _ in range(50):
            p = sigmoid(offset + x @ weights)
            slope = x.T @ (cost * (p - y)) + ridge @ weights
            step = np.linalg.solve((x.T * (cost * p * (1 - p))) @ x + ridge, slope)
            weights -= step / max(1, abs(step).max())
            if abs(step).max() < 1e-3:
                break
        return fixed | dict(zip(free, weights.round(2).tolist(), strict=True))

    def held_out(self, names, fixed):
        """Each match's support, by weights that were fitted without its project."""
        support = self.fixed.copy()
        for project in sorted(set(self.project)):
            own = self.project == project
            judged = np.isnan(self.fixed) & own[:, None]
            support[judged] = sigmoid(self.log_odds(self.fit(names, fixed, ~own)))[judged]
        return support

    def loss(self, support):
        used = np.isnan(self.fixed)
        right = np.where(self.is_evidence, support, 1 - support)[used]
        return np.average(-np.log(right), weights=self.cost[used])

    def figures(self, support, arrangement):
        """Delivered, refused, and then the one or the other for each style of prompt."""
        given = support.round(2) >= 0.5
        delivered = (given & self.is_evidence & (given.cumsum(axis=1) <= 3)).any(axis=1)
        answerable = np.isin(self.style, list(MISSED))
        right = np.where(answerable, delivered, ~given.any(axis=1))
        groups = [answerable, ~answerable, *(self.style == style for style in STYLES)]
        return [right[group & (self.arrangement == arrangement)].mean() for group in groups]


def sigmoid(log_odds):
    return 1 / (1 + np.exp(-log_odds))


def print_table(head, rows):
    print("|", " | ".join(head), "|\n" + "|---" * len(head) + "|")
    for name, values in rows:
        print("|", " | ".join([name, *(f"{value:.3f}" for value in values)]), "|")
    print()


def report(table, fixed):
    names = list(table.features)
    support = table.held_out(names, fixed)
    print_table(
        ["held out", "delivered", "refused", *STYLES],
        [(each, table.figures(support, each)) for each in dict.fromkeys(table.arrangement)],
    )

    def without(name):
        support = table.held_out([each for each in names if each != name], fixed)
        pairs = (table.figures(support, each)[:2] for each in SHARE)
        return name, [table.loss(support), *(value for pair in pairs for value in pair)]

    measures = [f"{each}, {measure}" for each in SHARE for measure in ("delivered", "refused")]
    ablated = ["nothing", *(name for name in names if name not in fixed)]
    print_table(["without", "loss", *measures], map(without, ablated))
    print(table.fit(names, fixed, np.full(len(table.style), True)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--cache", type=Path, help="keeps the readings, while only features change")
    cache = parser.parse_args().cache
    if cache and cache.exists():
        questions = pickle.loads(cache.read_bytes())
    else:
        questions = list(read_all())
        if cache:
            cache.write_bytes(pickle.dumps(questions))
    report(Table(questions), FIXED["words"])


if __name__ == "__main__":
    main()
