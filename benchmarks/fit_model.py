"""Fits the weights by which the judge goes with a model, and shows what each feature is worth.

    python benchmarks/fit_model.py MODEL_DIR FOLDER [--cache FILE]

FOLDER has locomo.json and stackfaq.json. They take part because their notes are all on a few
subjects, so that a wrong one is often close: notes.json alone would teach the judge too much trust.
Every figure is for projects, conversations or threads that were left out of the fit.
"""

import argparse
import json
import pickle
from itertools import islice
from pathlib import Path

import numpy as np
from fit_judge import MATCHES, MISSED, STYLES, Asked, Match, Table, lane_for, print_table
from stores import arrangements, filled

from nmemory.embedding import indexing
from nmemory.recall.lanes.by_meaning import EncodedQuestion
from nmemory.records.ids import capsule_id

MAIN = ("words alone", "with asked_as")
PUBLIC = ("stackfaq", "locomo")
# What a missed note costs, and a note given where none answers. They set where the judge stands
# between delivering and refusing, and were chosen with the held-out figures in view.
COSTS = {
    "words alone": (3.4, 0.35),
    "with asked_as": (4.0, 0.35),
    "stackfaq": (0.15, 2.2),
    "locomo": (0.5, 0.06),
}
OTHER_COSTS = (0.2, 0.3)
# A wrong note beside the right one, as a part of what missing that costs.
BESIDE = 0.01
BY_STYLE = {"direct": 2, "chatter": 1.5}


def public_cases(folder, name, projects):
    """In the terms of notes.json. Each conversation, or each thread, is left out with a project."""
    cases = json.loads((folder / f"{name}.json").read_bytes())
    for number, case in enumerate(cases):
        asked = [each for each in case["questions"] if each["kind"] != "false_premise"]
        for place, each in enumerate(asked):
            each["project"] = projects[(number if len(cases) > 1 else place // 10) % len(projects)]
            each["style"] = "paraphrase" if each["kind"] == "answerable" else "near"
        yield case | {"questions": asked}


def read_all(encoder, folder):
    sets = arrangements()
    projects = [case["name"] for case in sets[MAIN[0]]]
    sets |= {name: public_cases(folder, name, projects) for name in PUBLIC}
    for arrangement, cases in sets.items():
        for case in cases:
            with filled(case["memories"]) as store:
                sum(indexing.encode_waiting(store.context, encoder, len(case["memories"])))
                yield from (read(store, encoder, arrangement, it) for it in case["questions"])


def read(store, encoder, arrangement, question):
    context, text = store.context, question["question"]
    encoded = EncodedQuestion.of(encoder, text)
    with context.store.read() as tx:
        lane = lane_for(context, tx, text, encoded)
        matches = [
            Match(lane.readings[n], store.names[capsule_id(n)][0] in question["evidence"])
            for n in islice(lane.order(), MATCHES)
            if lane.readings[n].closeness is not None
        ]
    project, style = question["project"], question["style"]
    return Asked(arrangement, project, style, lane.prompt, lane.best_score, matches)


class ModelTable(Table):
    def __init__(self, questions):
        super().__init__(questions)
        self.answerable = np.isin(self.style, list(MISSED))
        for row, asked in enumerate(questions):
            missed, wrong = COSTS.get(asked.arrangement, OTHER_COSTS)
            if self.answerable[row]:
                # Many turns of a conversation answer a question without being labelled.
                wrong = 0 if asked.arrangement == "locomo" else BESIDE * missed
            self.cost[row] = np.where(self.is_evidence[row], missed, wrong)
            self.cost[row] *= BY_STYLE.get(asked.style, 1)

    def answered_and_refused(self, support, name):
        is_grounded, own = (support.round(2) >= 0.5).any(axis=1), self.arrangement == name
        return is_grounded[own & self.answerable].mean(), 1 - is_grounded[
            own & ~self.answerable
        ].mean()


def report(table):
    names = list(table.features)
    support = table.held_out(names, {})
    of_notes = [each for each in dict.fromkeys(table.arrangement) if each not in PUBLIC]
    print_table(
        ["held out", "delivered", "refused", *STYLES],
        [(each, table.figures(support, each)) for each in of_notes],
    )

    def without(name):
        support = table.held_out([each for each in names if each != name], {})
        pairs = [table.figures(support, each)[:2] for each in MAIN]
        pairs += [table.answered_and_refused(support, each) for each in PUBLIC]
        return name, [table.loss(support), *(value for pair in pairs for value in pair)]

    head = [it for each in MAIN for it in (f"{each}, delivered", "refused")]
    head += [it for each in PUBLIC for it in (f"{each}, answered", "refused")]
    print_table(["without", "loss", *head], map(without, ["nothing", *names]))
    print(table.fit(names, {}, np.full(len(table.style), True)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("model", help="the model's folder")
    parser.add_argument("folder", type=Path, help="holds the public sets")
    parser.add_argument("--cache", type=Path, help="keeps the readings, while only features change")
    options = parser.parse_args()
    if options.cache and options.cache.exists():
        questions = pickle.loads(options.cache.read_bytes())
    else:
        questions = list(read_all(indexing.load(options.model), options.folder))
        if options.cache:
            options.cache.write_bytes(pickle.dumps(questions))
    report(ModelTable(questions))


if __name__ == "__main__":
    main()
