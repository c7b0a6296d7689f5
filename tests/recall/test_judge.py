"""The judge, on tasks, reports and wordings. The notes and prompts were written by a model."""

from contextlib import closing

import pytest

from conformance.repositories import repository
from nmemory.recall.question.prompt_parts import intent_of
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
        ("The importer isn’t picking up new rows", "statement"),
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


REPORT = """{title}
### What did you expect to happen?

The basket should keep what I put into it, also after I have logged in again on my phone.

### Which version of the staging server did you use?

```
const part = order?.line ? order.line : fallback;
  File "/srv/app/staging/port.py", line 3, in listen
```
It happens on every second try, and my colleague sees it too. We tried two browsers.
I could not find anything about it in the manual, nor in the older reports.
Nothing is written to the console.
Thanks for looking into it."""


def test_a_report_is_judged_by_its_request_and_not_by_its_template_or_code(memory):
    port, basket = fill(
        memory,
        ["The staging server listens on port 8443", "A login empties the basket of a guest"],
    )
    fill(memory, [note["text"] for note in ENGLISH[:30]])
    assert evidence(memory, REPORT.format(title="Basket is emptied after login")) == [basket]
    assert not evidence(memory, REPORT.format(title="Wrong colour of a button"))
    closing = "\nAnd on which port does the staging server listen?"
    assert port in evidence(memory, REPORT.format(title="Wrong colour of a button") + closing)


def test_a_question_after_pasted_code_is_the_request(memory):
    capsule = memory.add("The label printer needs postcodes in upper case")
    code = "".join(f"const part{n} = order?.line{n} ? order.line{n} : none;\n" for n in range(40))
    assert evidence(memory, f"{code}How does the label printer need postcodes?") == [capsule]


def test_support_does_not_grow_with_what_else_a_prompt_says(memory):
    capsule, *_ = fill(memory, [POOL, *(note["text"] for note in ENGLISH[:50])])

    def support(prompt):
        results = ask(memory, prompt, min_support=0, token_budget=10**6)["results"]
        return next(result["support"] for result in results if result["id"] == capsule)

    request = "The requests to the bank are slow."
    filler = "\nThe team met on a rainy day, and we talked about the office plants and our lunch."
    assert support(request) >= support(request + filler) >= support(request + 9 * filler)


def test_an_unknown_ticket_number_does_not_count_against_a_task(memory):
    fill(memory, ["Vouchers need the giftcard driver", "Logs go to Loki"])
    plain, numbered = (ask(memory, f"Add giftcard driver{end}") for end in ("", " (#4821)"))
    assert plain["results"][0]["support"] == numbered["results"][0]["support"] >= 0.5


def test_a_replaced_handoff_answers_only_about_the_past(memory):
    old, latest = (
        memory.call("session_finish", handoff=text)["handoff_capsule"]
        for text in ("Done: the oven timer. Next: legacy invoices.", "Next: the loyalty card.")
    )
    assert not evidence(memory, "fix the oven timer")
    assert evidence(memory, "what did we do about the oven timer?") == [old]
    assert evidence(memory, "loyalty card") == [latest]


def test_the_repositorys_own_name_is_weak_evidence(inside, sandbox):
    caller = inside(repository(sandbox, "bakery"))
    fill(caller, ["Bakery is a till", "The vans leave at six"])
    assert not evidence(caller, "bakery refunds")
    assert evidence(caller, "what is bakery?") == ["cap-1"]
