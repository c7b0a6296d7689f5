"""The judge: decides how far one capsule is evidence for a question, as `support` from 0 to 1.

It is a logistic model. A plain question put to a note without `asked_as` is judged by word
coverage alone. A task is judged by what it shares with a note and not by what the note lacks,
since most of its words are about the work in hand.

benchmarks/fit_judge.py fits the weights, and shows what each is worth.
"""

import math
from typing import NamedTuple

from nmemory.recall.question.intents import TASKS, Intent
from nmemory.recall.question.scoring import Coverage, TermPositions

Features = dict[str, float]

# Each set of weights, by what recall has to go on.
WEIGHTS: dict[str, Features] = {
    "words": {
        # The log odds of word coverage. For a task it earns nothing, and is left out.
        "coverage": 1.0,
        "code_name": 4.3,
        # An order or a report of trouble.
        "task": -4.76,
        "task_evidence": 3.95,
        "task_score": 1.45,
        "task_length": -1.76,
        "task_store_size": -0.65,
        # A note with `asked_as` has many more words to match by chance, and so must match better.
        "wordings": -4.55,
        "wordings_for_a_fact": -1.54,
        "wordings_closest": 2.98,
        "wordings_score": 1.35,
        "wordings_relevance": 2.13,
    },
    # With a local model, for a capsule that has its vector. benchmarks/fit_model.py fits these.
    "model": {
        "start": -6.05,
        "closeness": 3.67,
        # A note with no word of the question has no relevance by words, and is not held to that.
        "relevance": 1.92,
        "no_shared_word": 2.63,
        "code_name": 3.37,
        "wordings_closest": 2.99,
        # Asked for one fact, a note is judged by the words that it lacks more than by those it has.
        "fact": 2.24,
        "fact_coverage": 0.85,
        "fact_evidence": -2.61,
        "task_evidence": 2.89,
        "length": -0.66,
        "store_size": -0.47,
    },
}

# Past this many words, or this many notes, a task shares more with some note by chance. The fit
# saw no store of over 400 notes, so the allowance for size stops growing at 1,000.
_SHORT_TASK = 12
_SMALL_STORE = 50
_MOST_TIMES = 20
# The most support for "go on", or of a note on another ticket or version than the one asked about.
_DOUBTFUL = 0.25
# A note whose own text gives this much support keeps it, so that `asked_as` seldom hides a note.
# A question for one fact needs more, since it often names a known thing and asks what no note
# gives. So does a task of as few words as "fix the failing test".
_KEPT, _KEPT_FOR_A_FACT, _KEPT_FOR_A_SHORT_TASK = 0.5, 0.7, 0.75
_FEW_WORDS = 3
# A model can tell the right words on the wrong subject, so it is overruled less readily.
_KEPT_WITH_A_MODEL = 0.8


class PromptFacts(NamedTuple):
    """What the judge knows of a question before any capsule is read."""

    intent: Intent
    # How many words of subject it has, and how many capsules the store has.
    words: int
    store_size: int


class Reading(NamedTuple):
    """What reading one capsule showed. Sets of the question's words are bit masks."""

    positions: TermPositions
    # The words that it matches in any way, and those that are in its `asked_as`.
    covered: int
    reworded: int
    # By its text alone, and with its `asked_as`.
    own_coverage: Coverage
    coverage: Coverage
    # The weight that its closest wording shares with the question. None if it has no wording.
    closest_wording: float | None
    # The weight of a name from code that it shares with the question, such as `PoolTimeout`.
    code_name: float
    has_other_number: bool
    # Its score in the order, and that without what its session lends.
    score: float
    own_score: float
    # In meaning, on the scale of recall/lanes/by_meaning.py. None for a capsule that has no vector.
    closeness: float | None = None


def features(prompt: PromptFacts, reading: Reading, best_score: float) -> Features:
    """`best_score` is that of the first match in the order. A feature left out is zero."""
    if reading.closeness is not None:
        return _features_with_a_model(prompt, reading, reading.closeness, best_score)
    found = {"code_name": reading.code_name} if prompt.intent != "fact" else {}
    if prompt.intent in TASKS:
        found |= {
            "task": 1.0,
            "task_evidence": math.log1p(reading.coverage.evidence),
            "task_score": math.log1p(reading.own_score),
            "task_length": _length(prompt),
            "task_store_size": _store_size(prompt),
        }
    else:
        found["coverage"] = reading.coverage.log_odds()
    if reading.closest_wording is not None:
        found |= {
            "wordings": 1.0,
            "wordings_for_a_fact": float(prompt.intent == "fact"),
            "wordings_closest": reading.closest_wording,
            "wordings_score": math.log1p(reading.own_score),
            "wordings_relevance": min(1.0, reading.score / best_score) if best_score else 1.0,
        }
    return found


def _features_with_a_model(
    prompt: PromptFacts, reading: Reading, closeness: float, best_score: float
) -> Features:
    is_fact, is_task = prompt.intent == "fact", prompt.intent in TASKS
    evidence = math.log1p(reading.coverage.evidence)
    return {
        "start": 1.0,
        "closeness": closeness,
        "relevance": min(1.0, reading.score / best_score) if best_score else 0.0,
        "no_shared_word": float(not evidence),
        "code_name": (not is_fact) * reading.code_name,
        "wordings_closest": reading.closest_wording or 0.0,
        "fact": float(is_fact),
        "fact_coverage": is_fact * reading.coverage.log_odds(),
        "fact_evidence": is_fact * evidence,
        "task_evidence": is_task * evidence,
        "length": _length(prompt),
        "store_size": _store_size(prompt),
    }


def _length(prompt: PromptFacts) -> float:
    return math.log(max(1.0, prompt.words / _SHORT_TASK))


def _store_size(prompt: PromptFacts) -> float:
    return math.log(min(max(1.0, prompt.store_size / _SMALL_STORE), _MOST_TIMES))


def support(prompt: PromptFacts, reading: Reading, best_score: float) -> float:
    value = fixed_support(prompt, reading)
    if value is None:
        found = features(prompt, reading, best_score)
        weights = WEIGHTS["words" if reading.closeness is None else "model"]
        log_odds = sum(weights.get(name, 0.0) * each for name, each in found.items())
        value = 1 / (1 + math.exp(-log_odds))
    return round(value, 2)


def fixed_support(prompt: PromptFacts, reading: Reading) -> float | None:
    """The support in the cases that a rule settles, so that no weight bears on them."""
    own = reading.own_coverage.support()
    if prompt.intent == "steering" or reading.has_other_number:
        return min(own, _DOUBTFUL)
    if reading.closeness is not None:
        return own if own >= _KEPT_WITH_A_MODEL else None
    if own >= _kept(prompt) or not reading.coverage.evidence:
        return own
    return None


def _kept(prompt: PromptFacts) -> float:
    if prompt.intent in TASKS and prompt.words <= _FEW_WORDS:
        return _KEPT_FOR_A_SHORT_TASK
    return _KEPT_FOR_A_FACT if prompt.intent == "fact" else _KEPT
