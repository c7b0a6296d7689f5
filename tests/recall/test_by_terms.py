"""Recall by terms: what matches, in what order, and what the reply counts."""

import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmemory.records.replies import estimate_tokens, to_text
from nmemory.records.times import DAY
from tests.support import InProcess


def tamper(memory, capsule):
    with closing(sqlite3.connect(memory.db)) as other, other:
        other.execute("UPDATE capsules SET content = content || '!' WHERE id = ?", (capsule[4:],))


@pytest.mark.parametrize(
    "term", ["pre-commit", "src/app.py", '"ruff', "RUFF runs", "ruff*", "^ruff"]
)
def test_a_term_is_never_query_syntax(memory, term):
    capsule = memory.add("pre-commit runs ruff on src/app.py")
    assert memory.found(term) == [capsule]


@pytest.mark.parametrize("term", ["ruff OR", "ruff AND", "OR ruff"])
def test_an_operator_left_beside_a_word_does_not_hide_it(memory, term):
    capsule = memory.add("pre-commit runs ruff on src/app.py")
    assert memory.found(term) == [capsule]
    assert memory.found("@acme/ui", "OR", "NOT ruff", "ruff NEAR(") == []


@pytest.mark.parametrize(
    ("content", "term"),
    [
        ("缓存目录每晚清空", "缓存"),
        ("先运行pytest再提交", "pytest"),
        ("ＡＰＩ gateway", "api"),
        ("Ask Søren", "soren"),
        ("Cafe\u0301 menu", "café"),
        ("parseConfig throws", "config"),
        ("max_retries is five", "maxRetries"),
    ],
)
def test_a_word_is_found_however_it_is_written(memory, content, term):
    memory.add(content)
    (result,) = memory.call("retrieve", terms=[term])["results"]
    assert (result["headline"], result["matched_terms"]) == (content, [term])


def test_terms_are_word_exact_and_need_all_their_words(memory):
    memory.add("Tokens rotate in C++ services")
    assert memory.found("token", "rotate daily", "c", "c#") == []


def test_more_terms_beat_bm25_which_beats_weight(memory):
    for filler in range(12):
        memory.add(f"unrelated {filler}")
    light = memory.add("redis one", confidence=0.2)
    heavy = memory.add("redis two", confidence=0.9)
    long = memory.add("redis is mentioned once in this longer note", confidence=1.0)
    both = memory.add("redis and the queue " + "padding " * 50, confidence=0.1)
    assert memory.found("redis", "queue") == [both, heavy, light, long]


def test_equal_matches_go_by_age_then_use_then_number(memory):
    old = memory.add("redis old", valid_from="2026-01-01T00:00:00Z")
    first, second, used = (memory.add(f"redis {word}") for word in ("first", "second", "used"))
    memory.found("used")
    assert memory.found("redis") == [used, first, second, old]


def test_weight_halves_in_ninety_days(memory):
    memory.add("redis", confidence=0.8)
    memory.now += 90 * DAY
    assert memory.call("retrieve", terms=["redis"])["results"][0]["decayed_weight"] == 0.4


def test_an_alias_goes_one_way_and_one_hop(memory):
    postgres, _ = memory.add("postgres runs here"), memory.add("psql is installed")
    memory.call("alias", term="db", alias="postgres")
    memory.call("alias", term="postgres", alias="psql")
    (result,) = memory.call("retrieve", terms=[" DB "])["results"]
    assert (result["id"], result["matched_terms"]) == (postgres, ["alias:DB"])
    assert len(memory.found("psql")) == 1


def test_each_match_is_excluded_once_under_its_first_reason(memory):
    ids = {name: memory.add(f"redis {name}") for name in ("a", "b", "c", "d", "e", "gone")}
    judge = memory.add("the judge")
    for name in "abcde":
        memory.relate(judge, "supersedes", ids[name])
    memory.call("classify", capsule_id=ids["a"], tier="quarantined")
    memory.relate(judge, "falsifies", ids["b"])
    memory.call("classify", capsule_id=ids["c"], tier="archived")
    tamper(memory, ids["e"])
    memory.add("redis past", valid_from="2020-01-01T00:00:00Z", valid_to="2021-01-01T00:00:00Z")
    memory.add("redis future", valid_from="2030-01-01T00:00:00Z")
    memory.forget(ids["gone"])
    reply = memory.call("retrieve", terms=["redis", ids["gone"]])
    assert (reply["outcome"], reply["excluded_count"]) == ("missing_evidence", 8)
    assert " ".join(reply["excluded"]) == (
        "corrupt quarantined falsified archived superseded expired not_yet_valid tombstoned"
    )


@pytest.mark.parametrize("limit", [None, 0])
def test_text_that_fails_its_hash_grounds_nothing(memory, limit):
    tamper(memory, memory.add("redis is a cache"))
    for query in ({"terms": ["redis"]}, {"question": "is redis a cache?"}):
        reply = memory.call("retrieve", limit=limit, **query)
        assert (reply["outcome"], reply["excluded"]) == ("missing_evidence", {"corrupt": 1})


def test_a_term_that_only_excluded_capsules_hold_is_unmatched_beside_evidence(memory):
    memory.add("We deploy with Argo", supersedes=memory.add("We deploy with Capistrano"))
    reply = memory.call("retrieve", terms=["deploy", "capistrano", "kafka", "!!"])
    assert reply["unmatched_terms"] == ["capistrano", "kafka"]
    assert reply["excluded"] == {"superseded": 1}


def test_the_budget_and_the_limit_say_what_they_left_out(memory):
    items = [{"content": f"redis {'x' * n}", "source": "s", "anchor": "a"} for n in range(1, 31)]
    memory.call("ingest", items=items)

    def counts(**arguments):
        reply = memory.call("retrieve", terms=["redis"], **arguments)
        assert (reply["outcome"], reply["matched"]) == ("grounded", 30)
        return reply["returned"], reply["trimmed_by_limit"], reply["trimmed_by_budget"]

    assert counts(limit=3) == (3, 27, 0)
    assert counts(limit=0) == (0, 30, 0)
    assert counts(token_budget=0) == (0, 0, 30)
    assert counts(token_budget=1, limit=5) == (1, 0, 29)
    results = memory.call("retrieve", terms=["redis"])["results"]
    assert 1300 < sum(estimate_tokens(to_text(result)) for result in results) <= 1500


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"project_id": "acme"}, [1]),
        ({"project_prefix": "acme"}, [1, 2]),
        ({"kind": "decision"}, [2]),
        ({"tags": ["Ops", "db"]}, [1]),
        ({"require": ["cache", "nightly"]}, [3]),
        ({"since": "2026-03"}, [2, 3]),
        ({"until": "2026-03"}, [1, 2]),
        ({"since": "2026-03-31", "until": "2026-03-31"}, [2]),
        ({"since": "7d"}, [3]),
        ({"until": "2026-03-31T22:59:59Z"}, [1]),
    ],
)
@pytest.mark.parametrize("query", [{"terms": ["redis"]}, {"question": "what about redis?"}])
def test_a_filter_hides_and_does_not_count(memory, query, filters, expected):
    memory.add(
        "redis cache", project_id="acme", tags=["ops", "db"], valid_from="2026-01-05T00:00:00Z"
    )
    memory.add(
        "redis queue", project_id="acme/api", kind="decision", valid_from="2026-03-31T23:00:00Z"
    )
    memory.add("redis cache, nightly", project_id="acme2", tags=["ops"])
    reply = memory.call("retrieve", **query, **filters)
    assert sorted(result["id"] for result in reply["results"]) == [f"cap-{n}" for n in expected]
    assert "excluded" not in reply


def test_a_mistyped_project_is_named(memory):
    memory.add("redis", project_id="acme")
    reply = memory.call("retrieve", terms=["redis"], project_id="acem")
    assert reply["outcome"] == "abstain"
    assert "No such project" in reply["warning"]


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({}, "invalid_value"),
        ({"terms": ["", "?!"]}, "invalid_value"),
        ({"question": "?"}, "invalid_value"),
        ({"terms": ["a"], "require": ["->"]}, "invalid_value"),
        ({"terms": ["a"], "since": "last tuesday"}, "invalid_value"),
        ({"terms": ["a"], "until": "2026-02-30"}, "invalid_value"),
        ({"terms": ["a"], "since": "2026-02", "until": "2026-01"}, "invalid_value"),
        ({"question": "a", "min_support": 1.5}, "invalid_value"),
        ({"terms": ["a"] * 257}, "limit_exceeded"),
        ({"question": "a" * 20_001}, "limit_exceeded"),
    ],
)
def test_a_bad_request_is_an_error(memory, arguments, code):
    assert memory.error("retrieve", **arguments)["code"] == code


def test_use_and_misses_are_recorded_but_never_a_secret(memory):
    memory.add("redis one"), memory.add("redis two")
    secret = "ghp" + "_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    memory.found("redis", limit=1)
    memory.found("Kafka", "kafka", secret)
    memory.call("retrieve", question=f"is {secret} still valid for flink")
    memory.call("retrieve", question="where is the redis sentinel dashboard")
    assert len(memory.call("digest")["most_recalled"]) == 1
    with memory.store.read() as tx:
        assert set(tx.column("SELECT term FROM misses")) == {"kafka", "sentinel", "dashboard"}


def test_a_correction_is_pointed_to(memory):
    wrong = memory.add("redis listens on 6380")
    right = memory.add("That port was a typo")
    memory.relate(right, "corrects", wrong)
    assert memory.call("retrieve", terms=["redis"])["results"][0]["corrected_by"] == [right]


def test_any_stored_text_is_found_by_itself(tmp_path):
    memory = InProcess(tmp_path / "memory.sqlite3")

    @settings(max_examples=25)
    @given(st.text(min_size=1, max_size=40))
    def check(text):
        capsule = memory.add(f"{text} zebra")
        assert capsule in memory.found(f"{text} zebra", token_budget=10**6)
        reply = memory.call("retrieve", question=f"{text} zebra", token_budget=10**6)
        assert capsule in [result["id"] for result in reply["results"]]

    with closing(memory):
        check()
