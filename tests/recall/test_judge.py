"""The judge, on tasks, reports and wordings. The notes and prompts were written by a model."""

from contextlib import closing

import pytest

from nmemory.recall.question.intents import intent_of
from tests.recall.test_by_question import ENGLISH, ask, evidence, fill
from tests.support import InProcess

POOL = "httpx raises PoolTimeout once 100 requests are in flight; raise max_connections"
PAYOUTS = "Payouts run every Tuesday through PayoutBatchJob"
WORDINGS = ["When do vendors get their money?", "Why was a shop not paid this week?"]


@pytest.mark.parametrize(
    ("prompt", "intent"),
    [
        ("Which port does staging use?", "fact"),
        ("Thanks. And how many workers are there?", "fact"),
        ("How do I deploy.", "question"),
        ("can you remind me how we deploy", "question"),
        ("What would you change here?", "fact"),
        ("Marketing wants a newsletter. Can you build the mailer?", "order"),
        ("ok, now mirror the bucket to Frankfurt", "order"),
        ("When it fails, add a retry.", "order"),
        ("The importer isn’t picking up new rows", "trouble"),
        ("I can't find the export setting", "statement"),
        ("do the next one", "steering"),
        ("still broken", "steering"),
        ("staging port", "statement"),
        ("Finding the owner of a file", "statement"),
    ],
)
def test_intents(prompt, intent):
    assert intent_of(prompt) == intent


@pytest.mark.parametrize("others", [0, 4, 50])
@pytest.mark.parametrize(
    ("prompt", "is_answered"),
    [
        ("Users keep hitting PoolTimeout under load", True),
        ("How can we stop customers seeing PoolTimeout at lunchtime?", True),
        ("Write a crawler that has 500 httpx requests in flight, and store each page in S3", True),
        ("Users keep hitting ReadTimeout under load", False),
        ("Which Grafana dashboard charts PoolTimeout for the billing cluster?", False),
        ("Write a poem about a flight to Lisbon and translate it into French", False),
    ],
)
def test_a_task_or_report_finds_the_note_that_bears_on_it(memory, others, prompt, is_answered):
    pool, *_ = fill(memory, [POOL, *(note["text"] for note in ENGLISH[:others])])
    assert (pool in evidence(memory, prompt)) == is_answered


@pytest.mark.parametrize("prompt", ["go on", "run it again", "that didn't work", "do the next one"])
def test_steering_is_no_question(memory, prompt):
    memory.add("Jobs go on to the next queue, and run again if that did not work")
    assert ask(memory, prompt)["excluded"] == {"weak_support": 1}


def test_a_wording_finds_its_note_and_is_not_shown(memory):
    capsule = memory.add(PAYOUTS, asked_as=WORDINGS)
    memory.add("Logs go to Loki")
    reply = ask(memory, "on which day does a vendor get the payout money?")
    (result,) = reply["results"]
    assert result["id"] == capsule
    assert {"asked_as:vendor", "asked_as:money", "payout"} <= set(result["matched_terms"])
    assert "shop" not in str(reply)
    assert not evidence(memory, "which vendor supplies the office chairs?")


@pytest.mark.parametrize("size", [pytest.param(1, marks=pytest.mark.long), 5])
def test_wordings_that_do_not_help_cost_few_questions_in_a_note_s_own_words(tmp_path, size):
    answered = []
    for start in range(0, len(ENGLISH), size):
        with closing(InProcess(tmp_path / f"{start}.sqlite3")) as memory:
            some = ENGLISH[start : start + size]
            capsules = [memory.add(note["text"], asked_as=WORDINGS) for note in some]
            for note, capsule in zip(some, capsules, strict=True):
                answered += [capsule in evidence(memory, question) for question in note["answers"]]
    assert sum(answered) / len(answered) >= 0.9


@pytest.mark.parametrize(
    ("note", "question", "is_answered"),
    [
        ("PR #208 removed the retry wrapper", "what did PR #731 remove?", False),
        ("PR #208 removed the retry wrapper", "did #731 remove the retry wrapper?", False),
        ("PR #208 removed the retry wrapper", "what did PR 208 remove?", True),
        ("PR #208 removed the retry wrapper", "Restore the retry wrapper for #731", True),
        ("PAY-12 moved refunds to Kafka", "why did PAY-77 move refunds to Kafka?", False),
        ("Release 2.3.0 dropped the XML exporter", "which exporter did release 2.4 drop?", False),
        ("Release 2.3.1 dropped the XML exporter", "which exporter did release 2.3 drop?", True),
        ("The wheel supports Python 3.11", "does the wheel support Python 3.8?", True),
        ("Uploads are hashed with SHA-512", "are uploads hashed with SHA-256?", True),
    ],
)
def test_one_ticket_or_version_does_not_answer_for_another(memory, note, question, is_answered):
    capsule = memory.add(note)
    assert evidence(memory, question) == [capsule] * is_answered


@pytest.mark.parametrize(
    "question",
    [
        "which database does the app use?",
        "what database are we using in this project",
        "which database do we use?",
    ],
)
def test_the_project_itself_is_no_subject(memory, question):
    stack = memory.add("Stack: MariaDB 11: relational database for orders")
    memory.add("Past fixes: The app does not use cookies, so the database lookup was empty")
    assert evidence(memory, question)[0] == stack


def test_routine_words_of_programming_do_not_call_up_a_note(memory):
    fill(
        memory,
        ["Billing needs a running Redis for any test that touches its code", "Logs go to Loki"],
    )
    assert not evidence(memory, "write unit tests for the code you just wrote, and keep them short")
    assert evidence(memory, "write unit tests for the billing code, and keep them short") == [
        "cap-1"
    ]
