import pytest

from nmemory.records.times import DAY, timestamp


@pytest.fixture
def week(memory):
    """Notes of the last days, by name. It is noon on 1 June 2026."""

    def add(text, days_ago, **more):
        return memory.add(text, valid_from=timestamp(memory.now - int(days_ago * DAY)), **more)

    return {
        "old": add("Sessions live in Redis", 40, kind="decision"),
        "trap": add("The linter hangs on symlinks", 1, kind="failure_pattern"),
        "webp": add("Moved thumbnails to WebP", 0.2, kind="decision"),
        "plain": add("We decided on tabs", 0.1),
        "fact": add("Staging listens on port 8443", 0),
    }


def found(memory, **arguments):
    return [result["id"] for result in memory.call("retrieve", **arguments).get("results", [])]


@pytest.mark.parametrize(
    ("question", "names"),
    [
        ("what did we decide today?", "plain webp"),
        ("Which decisions were made this morning", "webp"),
        ("what did we do today", "fact plain webp"),
        ("what happened yesterday?", "trap"),
        ("what went wrong in the last 3 days? list the problems", "trap"),
        ("what's new since yesterday", "fact plain webp trap"),
        ("what have we decided recently?", "plain webp"),
        ("what did we decide in April", "old"),
        ("what did we decide on 2026-04-22", "old"),
        ("what did we decide yesterday?", ""),
        # These have a subject, or look ahead.
        ("what did we decide about billing today?", ""),
        ("what did the weather do today?", ""),
        ("what should I do today?", ""),
    ],
)
def test_a_question_with_only_a_time_lists_that_time(memory, week, question, names):
    assert found(memory, question=question) == [week[name] for name in names.split()]


def test_since_or_until_is_enough_and_other_filters_still_hold(memory, week):
    assert found(memory, since="12h") == [week["fact"], week["plain"], week["webp"]]
    assert found(memory, until="2026-04") == [week["old"]]
    assert found(memory, since="60d", kind="decision") == [week["webp"], week["old"]]
    assert found(memory, since="60d", require=["redis"]) == [week["old"]]
    assert found(memory, since="60d", project_id="other") == []
    assert found(memory, since="30d", question="what did we decide?") == [
        week["plain"],
        week["webp"],
    ]
    assert memory.call("retrieve", until="2020-01")["outcome"] == "abstain"
    assert memory.call("digest")["recall_misses"] == 0


def test_time_offers_only_what_is_current(memory, week):
    memory.relate(week["fact"], "falsifies", week["trap"])
    reply = memory.call("retrieve", question="what happened yesterday?")
    assert (reply["outcome"], reply["excluded"]) == ("missing_evidence", {"falsified": 1})


def test_a_list_keeps_to_its_dates(memory, week):
    def listed(**bounds):
        return [row["id"] for row in memory.call("list", **bounds)["entries"]]

    assert listed(since="2d", until="2026-05-31") == [week["trap"]]
    assert listed(until="2026-04") == [week["old"]]
    assert listed(since="2026-06-01", limit=2) == [week["plain"], week["fact"]]
    assert memory.error("list", since="1d", until="2d")["code"] == "invalid_value"


@pytest.mark.parametrize(
    ("question", "is_answered"),
    [
        ("where did we leave off?", True),
        ("Let's pick up where we left off yesterday", True),
        ("ok, where were we?", True),
        ("what was I working on?", True),
        ("what did we do last session", True),
        ("where did we leave off on the importers?", True),
        ("where did we leave off on billing?", False),
        ("should we leave off the trailing slash?", False),
    ],
)
def test_where_we_left_off_is_the_last_handoff(memory, question, is_answered):
    memory.call("session_finish", handoff="Next: the parser")
    memory.now += DAY
    last = memory.call("session_finish", handoff="Importer half done. Next: stemming")
    assert found(memory, question=question) == [last["handoff_capsule"]] * is_answered


def test_a_miss_points_to_transcripts_only_if_they_would_answer(memory):
    memory.call("session_start")
    memory.call("transcript", turns=[{"role": "user", "text": "The invoice job runs at 03:15"}])
    asked = {"question": "when does the invoice job run"}
    assert "1 matching turn" in memory.call("retrieve", **asked)["hint"]
    assert "hint" not in memory.call("retrieve", **asked, project_id="other")
    assert "hint" not in memory.call("retrieve", question="who owns billing")
    assert found(memory, **asked, include_transcripts=True) == ["sess-1:1"]
    assert found(memory, since="1d", include_transcripts=True) == ["sess-1:1"]
    assert found(memory, since="1d", require=["payroll"], include_transcripts=True) == []
