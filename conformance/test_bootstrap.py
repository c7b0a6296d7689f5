import json
import sqlite3
import sys
from contextlib import closing

import pytest

PAST = {"valid_from": "2020-01-01T00:00:00Z", "valid_to": "2020-02-01T00:00:00Z"}


def ids(rows):
    return [row["id"] for row in rows]


def test_a_briefing(server, wire):
    server.add("Never push to main", kind="constraint")
    server.add("We chose alembic for migrations", kind="decision")
    server.add("The cache breaks when the clock jumps", kind="failure_pattern")
    design, build, _ = (server.add(text, kind="task") for text in ("Design", "Build", "Document"))
    server.relate(design, "blocks", build)
    server.call("session_finish", handoff="Goal: ship the importer\nNext: design it")
    reply = server.call("bootstrap")
    assert 0 <= reply["handoff"]["age_seconds"] < 60
    # These depend on the moment, and on how many digits its fraction has.
    reply["handoff"]["age_seconds"] = reply["budget"]["used_tokens"] = 0
    wire(reply)


def test_an_empty_store_and_a_mistyped_project(server, wire):
    wire(server.call("bootstrap"))
    server.add("Never push to main", kind="constraint", project_id="acme")
    assert "No such project" in server.call("bootstrap", project_id="acne")["warning"]


@pytest.mark.parametrize("kind", ["constraint", "decision", "failure_pattern", "task"])
def test_bootstrap_offers_nothing_that_recall_would_exclude(server, kind):
    note = server.add("A note")
    server.add("Expired", kind=kind, **PAST)
    server.add("Not yet valid", kind=kind, valid_from="2999-01-01T00:00:00Z")
    server.add("Its successor", kind="fact", supersedes=server.add("Superseded", kind=kind))
    server.relate(note, "falsifies", server.add("Falsified", kind=kind))
    server.forget(server.add("Forgotten", kind=kind))
    damaged = server.add("Damaged", kind=kind)
    with closing(sqlite3.connect(server.sandbox.db)) as db, db:
        db.execute("UPDATE capsules SET content = 'Altered' WHERE id = ?", (damaged[4:],))
    current = server.add("Current", kind=kind, valid_to="2999-01-01T00:00:00Z")
    reply = server.call("bootstrap")
    assert reply["handles"] == [current]
    totals = [reply[f"{name}_total"] for name in ("constraints", "decisions", "traps")]
    assert sum(totals) + reply["ready"]["ready_total"] == 1


@pytest.mark.parametrize("budget", [0, 1, 300])
def test_constraints_are_never_cut(server, budget):
    rules = {server.add(f"Rule {number} holds", kind="constraint") for number in range(40)}
    server.add("A decision", kind="decision")
    task = server.add("A task", kind="task")
    reply = server.call("bootstrap", token_budget=budget)
    assert set(ids(reply["constraints"])) == rules
    assert "decisions" not in reply
    assert reply["ready"].get("next_action", {}).get("id") == (task if budget else None)
    assert reply["budget"]["trimmed_by_budget"] == (1 if budget else 2)


def test_a_long_text_comes_whole_only_where_it_fits(server):
    rule = "Deploy on weekdays only.\nThe exception is a security fix."
    server.add(rule, kind="constraint")
    server.add("A decision", kind="decision")
    server.call("session_finish", handoff="word " * 10_000)
    reply = server.call("bootstrap")
    assert reply["constraints"][0]["content"] == rule
    assert "content" not in reply["handoff"]
    assert len(reply["decisions"]) == 1
    assert reply["budget"]["used_tokens"] <= 1500


def test_only_a_finished_session_leaves_a_handoff(server):
    first = server.call("session_finish", handoff="First")["handoff_capsule"]
    second = server.call("session_finish", handoff="Second")["handoff_capsule"]
    forged = server.add("Forged", source="memory_session_finish", anchor="sess-1")
    assert server.call("bootstrap")["handoff"]["id"] == second
    server.relate(forged, "falsifies", second)
    assert server.call("bootstrap")["handoff"]["id"] == first


def test_a_loop_blocks_only_what_is_on_it(server):
    one, two, free = (server.add(text, kind="task") for text in ("One", "Two", "Free"))
    server.relate(one, "blocks", two)
    server.relate(two, "blocks", one)
    ready = server.call("bootstrap")["ready"]
    assert (ready["next_action"]["id"], ready["cycle"]) == (free, [one, two])


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"project_prefix": "acme/"}, "invalid_value"),
        ({"token_budget": -1}, "invalid_arguments"),
        ({"terms": ["a"] * 257}, "limit_exceeded"),
    ],
)
def test_bad_arguments(server, arguments, code):
    assert server.error("bootstrap", **arguments)["code"] == code


def test_the_verb_prints_the_tools_reply_and_loads_nothing_heavy(server):
    server.add("We chose alembic", kind="decision", project_id="acme/api")
    server.add("We chose ruff", kind="decision", project_id="acme")
    server.add("We chose make", kind="decision")
    done = server.sandbox.run(
        *("bootstrap", "--project-prefix", "acme", "--terms", "x,alembic", "--budget", "900"),
        command=(sys.executable, "-X", "importtime", "-m", "nmemory"),
    )
    asked = {"project_prefix": "acme", "terms": ["x", "alembic"], "token_budget": 900}
    assert json.loads(done.out) == server.call("bootstrap", **asked)
    assert ids(json.loads(done.out)["decisions"]) == ["cap-1", "cap-2"]
    loaded = {line.rpartition("|")[2].strip() for line in done.err.splitlines()}
    assert "sqlite3" in loaded
    assert not loaded & {"pydantic", "mcp", "numpy", "rich"}
