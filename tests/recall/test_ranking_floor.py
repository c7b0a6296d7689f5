"""Floors on the order of a recall, so that a ranking weight cannot be lost unnoticed."""

import json
from pathlib import Path
from statistics import fmean

import pytest

PROJECTS = json.loads((Path(__file__).parents[2] / "benchmarks" / "notes.json").read_bytes())


def add_all(memory, memories, session=None):
    """Store the memories in order, in a session of their own if one is asked for."""
    more = {"session_id": memory.call("session_start")["session_id"]} if session else {}
    items = [{"source": "user", "anchor": "a chat", **memory, **more} for memory in memories]
    ids = [row["id"] for row in memory.call("ingest", items=items)["outcomes"]]
    memory.connection.last_session.uid = None
    return ids


def ranked(memory, question, **more):
    reply = memory.call("retrieve", question=question, min_support=0, token_budget=10**6, **more)
    return [result["id"] for result in reply.get("results", [])]


def reciprocal_rank(memory, question, evidence):
    ids = ranked(memory, question, limit=5)
    return next((1 / place for place, name in enumerate(ids, 1) if name in evidence), 0)


@pytest.mark.parametrize(
    ("fields", "in_sessions", "floor"),
    [(["content"], False, 0.58), (["content", "asked_as"], False, 0.92), (["content"], True, 0.58)],
    ids=["words alone", "with asked_as", "in sessions"],
)
def test_the_mean_reciprocal_rank_on_coding_notes(memory, fields, in_sessions, floor):
    asked = []
    for project in PROJECTS[:3]:
        memories = [{name: note[name] for name in fields} for note in project["memories"]]
        groups = (memories[start : start + 5] for start in range(0, len(memories), 5))
        ids = [name for group in groups for name in add_all(memory, group, in_sessions)]
        id_of = dict(zip((note["id"] for note in project["memories"]), ids, strict=True))
        asked += [
            (question["question"], {id_of[name] for name in question["evidence"]})
            for question in project["questions"]
            if question["kind"] == "answerable"
        ]
    rank = fmean(reciprocal_rank(memory, *question) for question in asked)
    assert rank >= floor


# Each case has a question and some groups of notes. The note marked + must come before the one
# marked -, which is newer and so wins a tie. A group of several notes is one session.
CONTESTS = {
    "the note before it names the subject": (
        "billing export timeout",
        ["The billing export runs nightly.", "+Its timeout is nine minutes."],
        ["-Its timeout is four minutes.", "Lunch is at noon.", "Desks are shared.",
         "The billing export writes files."],
    ),
    "the note after it names the subject": (
        "billing export timeout",
        ["+Its timeout is nine minutes.", "The billing export runs nightly."],
        ["-Its timeout is four minutes.", "Lunch is at noon.", "Desks are shared.",
         "The billing export writes files."],
    ),
    "it replies to a question on the subject": (
        "billing export timeout",
        ["Is the billing export slow?", "+Its timeout is nine minutes."],
        ["The billing export is slow.", "-Its timeout is four minutes."],
    ),
    "its session is on the subject": (
        "billing export timeout",
        ["The billing export runs nightly.", "Lunch is at noon.", "Desks are shared.",
         "+Its timeout is nine minutes."],
        ["Parking is free.", "-Its timeout is four minutes."],
    ),
    "it opens with the subject": (
        "auth rotation",
        ["+Auth: keys that we hold for partners get a rotation monthly."],
        ["-For auth, rotation of keys that partners hold is done monthly."],
    ),
    "it has the name from code": (
        "fix the pool_timeout",
        ["+We saw pool_timeout under load on staging."],
        ["-Pool timeout showed up under load."],
    ),
}  # fmt: skip


@pytest.mark.parametrize("reason", CONTESTS)
def test_a_note_comes_first_because(memory, reason):
    question, *groups = CONTESTS[reason]
    marked = {}
    for texts in groups:
        ids = add_all(memory, [{"content": text.lstrip("+-")} for text in texts], len(texts) > 1)
        marked |= {text[0]: name for text, name in zip(texts, ids, strict=True)}
        memory.now += 10**6
    order = ranked(memory, question)
    assert order.index(marked["+"]) < order.index(marked["-"])


def test_a_term_beside_a_question_raises_its_note(memory):
    older = memory.add("Deploys need a review on staging.")
    memory.now += 10**6
    newer = memory.add("Deploys need a review on production.")
    assert ranked(memory, "deploy review") == [newer, older]
    assert ranked(memory, "deploy review", terms=["staging"]) == [older, newer]


def test_a_date_in_a_question_raises_the_notes_of_that_date(memory):
    march = memory.add("The outage came from a full disk.", valid_from="2026-03-10T09:00:00Z")
    may = memory.add("The outage came from a bad cable.", valid_from="2026-05-10T09:00:00Z")
    assert ranked(memory, "the outage") == [may, march]
    assert ranked(memory, "the outage in March 2026") == [march, may]
