"""Decides how well one note answers a prompt, as a score from 0 to 1 called `support`.

It is a logistic model, with one set of weights for questions and one for everything else. A note
answers a question if it lacks few of its words. It bears on a task or a report if it resembles
that more than the other notes do, since most words there are about the work in hand. With a local
model, a second step adds what that says of their meaning.

benchmarks/fit_judge.py fits the weights, and shows what each is worth.
"""

import math
from collections.abc import Callable, Collection
from heapq import nlargest
from typing import NamedTuple

from nmemory.recall.question.candidates import Reading
from nmemory.recall.question.parse import ParsedQuestion
from nmemory.recall.question.prompt_parts import Intent

Features = dict[str, float]

WEIGHTS: dict[str, Features] = {
    "question": {
        "code_name": 4.3,
        "coverage": 1.0,
        "wordings": -7.58,
        "wordings_evidence": -2.6,
        "wordings_for_a_fact": -2.09,
        "wordings_relevance": 2.06,
        "wordings_score": 4.2,
        "wordings_share": 5.85,
    },
    "task": {
        "code_name_alone": 2.6,
        "conversational": 1.26,
        "lacks_code_name": -0.68,
        "lead": 2.57,
        "note_length": -1.12,
        "order": -0.25,
        "order_evidence": 1.75,
        "relevance": 2.38,
        "report": -5.05,
        "report_similarity": 11.45,
        "rival_similarity": 3.81,
        "sentence_similarity": 5.8,
        "sentences": -0.45,
        "start": -5.51,
        "wording_share": 1.72,
    },
    "question with a model": {
        "behind_the_closest": -2.48,
        "closeness": 2.12,
        "fact": -0.96,
        "no_shared_word": -1.17,
        "start": -1.72,
        "wordings": 0.4,
        "words": 0.64,
    },
    "task with a model": {"words": 1.0, "lead": 2.86, "no_shared_word": -3.05, "start": -0.03},
}

# The most support for "go on", for a note that shares only everyday words with a task, for one on
# another ticket or version than was asked about, and for a handoff that later ones replaced.
_DOUBTFUL = 0.25
# A note whose own text covers this much of the request keeps that as its support, however many
# notes do the same. A question for one fact often names a known thing and asks what no note gives.
_ENOUGH_COVERAGE: dict[Intent, float] = {"question": 0.5, "fact": 0.7}
_ENOUGH_COVERAGE_OTHERWISE = 0.8
# So many matches after the best show what a note shares with a prompt by chance.
_RUNNERS_UP = 5
# In a store too small to have those, each is taken to have this similarity, and this score for
# each word of the request beyond the first few.
_USUAL_SIMILARITY, _USUAL_SCORE = 0.5, 0.3
# A shared name from code speaks for a note that shares no more words than this.
_FEW_WORDS = 3
# A note's length counts against it only within these numbers of distinct words.
_SHORT_NOTE, _LONG_NOTE = 16, 60


class Rivals(NamedTuple):
    """The best and the runner-up scores among a prompt's matches, to compare each note with."""

    best_score: float
    score: float
    similarity: float
    best_closeness: float
    closeness: float

    @classmethod
    def among(cls, readings: Collection[Reading]) -> "Rivals":
        """Return the top score of a prompt's matching notes, and the mean of the next few."""

        def runners_up(measure: Callable[[Reading], float]) -> float:
            return sum(nlargest(_RUNNERS_UP + 1, map(measure, readings))[1:]) / _RUNNERS_UP

        return cls(
            max((reading.score for reading in readings), default=0.0),
            runners_up(lambda reading: reading.own_score),
            runners_up(lambda reading: reading.sentence_similarity + reading.prompt_similarity),
            max((reading.closeness or 0.0 for reading in readings), default=0.0),
            runners_up(lambda reading: reading.closeness or 0.0),
        )


def support(prompt: ParsedQuestion, reading: Reading, rivals: Rivals) -> float:
    """Return how well a note answers a prompt, from 0 to 1, by a rule or the logistic model."""
    if (settled := settled_support(prompt, reading)) is not None:
        return round(settled, 2)
    return round(1 / (1 + math.exp(-_log_odds(*features(prompt, reading, rivals)))), 2)


def settled_support(prompt: ParsedQuestion, reading: Reading) -> float | None:
    """Score from 0 to 1 how well a note answers a prompt in clear-cut cases, or return None."""
    coverage = reading.own_coverage.support()
    is_outdated = reading.is_old_handoff and not prompt.asks_about_the_past
    if prompt.intent == "steering" or reading.has_other_number or is_outdated:
        return min(coverage, _DOUBTFUL)
    if reading.closeness is None and not reading.covered:
        return 0.0
    # A model can tell the right words on the wrong subject, so it is overruled less readily.
    is_by_words = prompt.is_question and reading.closeness is None
    enough = _ENOUGH_COVERAGE[prompt.intent] if is_by_words else _ENOUGH_COVERAGE_OTHERWISE
    if coverage >= enough:
        return coverage
    is_by_chance = not (prompt.is_question or reading.covered & prompt.telling)
    if is_by_chance and not _meaning_counts(prompt, reading):
        return min(coverage, _DOUBTFUL)
    return None


def _meaning_counts(prompt: ParsedQuestion, reading: Reading) -> bool:
    """Return whether embedding closeness helps decide if a note answers, besides ranking it."""
    # Every note of a project is somewhat close to a title or a report on it.
    is_headline = prompt.is_report or not (prompt.is_question or prompt.is_conversational)
    return reading.closeness is not None and not (is_headline and reading.covered)


def features(prompt: ParsedQuestion, reading: Reading, rivals: Rivals) -> tuple[str, Features]:
    """Return which logistic model scores how well a note answers a prompt, and its inputs."""
    kind = "question" if prompt.is_question else "task"
    by_words = _word_features(prompt, reading, rivals)
    if not _meaning_counts(prompt, reading):
        return kind, by_words
    by_meaning = _model_features(prompt, reading, rivals)
    # A note that shares no word has nothing to say for or against it but its meaning.
    words = _log_odds(kind, by_words) if reading.covered else 0.0
    return f"{kind} with a model", by_meaning | {"words": words}


def _word_features(prompt: ParsedQuestion, reading: Reading, rivals: Rivals) -> Features:
    relevance = min(1.0, reading.score / rivals.best_score) if rivals.best_score else 1.0
    score, evidence = math.log1p(reading.own_score), math.log1p(reading.coverage.evidence)
    if not prompt.is_question:
        absent = max(0, _RUNNERS_UP + 1 - prompt.vocabulary.texts) / _RUNNERS_UP
        by_chance = _USUAL_SCORE * min(max(0, prompt.request_words - _FEW_WORDS), _RUNNERS_UP)
        is_slight = reading.covered.bit_count() <= _FEW_WORDS
        return {
            "start": 1.0,
            "sentence_similarity": reading.sentence_similarity,
            "lead": score - math.log1p(rivals.score + absent * by_chance),
            "relevance": relevance,
            "rival_similarity": rivals.similarity + absent * _USUAL_SIMILARITY,
            "wording_share": reading.wording_share or 0.0,
            "note_length": math.log(min(max(reading.distinct_words, _SHORT_NOTE), _LONG_NOTE)),
            "lacks_code_name": float(bool(prompt.code_names) and not reading.code_name),
            "code_name_alone": reading.code_name * is_slight * (not prompt.is_report),
            "order": float(prompt.intent == "order"),
            # An order needs the notes on what it touches; a report needs the one on its fault.
            "order_evidence": (prompt.intent == "order") * evidence,
            "conversational": float(prompt.is_conversational),
            "sentences": 0.0 if prompt.is_report else math.log(max(1, prompt.sentence_count)),
            "report": float(prompt.is_report),
            "report_similarity": prompt.is_report * reading.prompt_similarity,
        }
    found = {
        "coverage": reading.coverage.log_odds(),
        "code_name": (prompt.intent != "fact") * reading.code_name,
    }
    if reading.wording_share is not None:
        # A note with `asked_as` has many more words to match by chance, and so must match better.
        found |= {
            "wordings": 1.0,
            "wordings_for_a_fact": float(prompt.intent == "fact"),
            "wordings_share": reading.wording_share,
            "wordings_score": score,
            "wordings_evidence": evidence,
            "wordings_relevance": relevance,
        }
    return found


def _model_features(prompt: ParsedQuestion, reading: Reading, rivals: Rivals) -> Features:
    closeness = reading.closeness or 0.0
    found = {"start": 1.0, "no_shared_word": float(not reading.covered)}
    if not prompt.is_question:
        return found | {"lead": closeness - rivals.closeness}
    return found | {
        "closeness": closeness,
        "behind_the_closest": max(0.0, rivals.best_closeness - closeness),
        "wordings": float(reading.wording_share is not None),
        "fact": float(prompt.intent == "fact"),
    }


def _log_odds(kind: str, features: Features) -> float:
    return sum(weight * features.get(name, 0.0) for name, weight in WEIGHTS[kind].items())
