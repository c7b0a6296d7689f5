import json

import pytest

from conformance.harness import store_bytes

SEEN = {"description": "The migration failed on staging", "actor": "ci"}
CHOSEN = {"preferred_id": "cap-1", "rejected_id": "cap-2", "context": "speed", "actor": "user"}


@pytest.fixture
def server(server):
    server.add("Migrations are safe to rerun")
    server.add("Migrations need a lock")
    return server


def test_outcomes_are_recorded_and_listed(server, wire):
    wire(server.call("outcome", **SEEN, evidence_ref="run 41", capsule_id="cap-1"))
    server.call("outcome", **SEEN, evidence_ref=" ", capsule_id=" ")
    wire(server.call("outcome", description=" "))


def test_preferences_are_recorded_and_listed(server, wire):
    server.forget("cap-2")
    wire(server.call("preference", **CHOSEN))
    wire(server.call("preference"))


def test_an_outcome_changes_a_capsule_only_by_an_edge(server):
    outcome = server.call("outcome", **SEEN, capsule_id="cap-1")["recorded"]["id"]
    assert "falsified" not in server.call("get", id="cap-1")
    server.relate(outcome, "falsifies", "cap-1")
    assert server.call("get", id="cap-1")["falsified"]


@pytest.mark.parametrize(
    ("tool", "record", "field"),
    [("outcome", SEEN, "description"), ("preference", CHOSEN, "context")],
)
def test_lists_come_in_pages_and_secrets_are_masked(server, tool, record, field):
    password = "made-up" + "-pw"
    text = f"postgres://app:{password}@db.invalid/x " + "long " * 500
    made = [server.call(tool, **{**record, field: text}) for _ in range(8)]
    assert made[0]["masked"] == 1
    assert password.encode() not in store_bytes(server.sandbox.db)
    pages = [server.call(tool)]
    while "next_cursor" in pages[-1]:
        pages.append(server.call(tool, cursor=pages[-1]["next_cursor"]))
    assert [entry for page in pages for entry in page[f"{tool}s"]] == [m["recorded"] for m in made]
    assert all(page["total"] == 8 and len(json.dumps(page)) < 10_240 for page in pages)


@pytest.mark.parametrize(
    ("tool", "arguments", "code"),
    [
        ("outcome", {"description": "It failed"}, "invalid_value"),
        ("outcome", {"capsule_id": "cap-1"}, "invalid_value"),
        ("outcome", {**SEEN, "capsule_id": "cap-9"}, "unknown_capsule"),
        ("outcome", {**SEEN, "cursor": "1"}, "invalid_value"),
        ("outcome", {"cursor": "next"}, "invalid_value"),
        ("outcome", {**SEEN, "actor": 7}, "invalid_arguments"),
        ("preference", {**CHOSEN, "context": " "}, "invalid_value"),
        ("preference", {**CHOSEN, "rejected_id": "cap-1"}, "invalid_value"),
        ("preference", {**CHOSEN, "rejected_id": "out-1"}, "unknown_capsule"),
    ],
)
def test_a_refused_call_records_nothing(server, tool, arguments, code):
    assert server.error(tool, **arguments)["code"] == code
    assert server.call(tool)["total"] == 0
