"""A store or a dump of any released format opens whole."""

import json
import shutil

import pytest

from nmemory.store import hook_history, schema
from tests.formats.record import FILES, HERE

# For each released format: its fixture's highest number, its live capsules and its edges in force.
RELEASED = {1: (11, 8, 4), 2: (16, 12, 5), 3: (19, 14, 5)}
every_format = pytest.mark.parametrize("number", RELEASED)


def test_the_present_format_has_a_fixture():
    assert max(RELEASED) == schema.FORMAT


def as_far_as(reply, recorded):
    """The reply without the fields that later releases have added."""
    if isinstance(reply, dict) and isinstance(recorded, dict):
        return {key: as_far_as(reply[key], recorded[key]) for key in recorded.keys() & reply.keys()}
    if isinstance(reply, list) and isinstance(recorded, list) and len(reply) == len(recorded):
        return list(map(as_far_as, reply, recorded))
    return reply


def without_guess(reply):
    """The recorded reply without the kind that its import guessed for cap-10."""
    if isinstance(reply, list):
        return list(map(without_guess, reply))
    if not isinstance(reply, dict):
        return reply
    is_guessed = "cap-10" in (reply.get("id"), reply.get("capsule", {}).get("id"))
    gone = ("kind", "classification") if is_guessed else ()
    if "constraints_total" in reply:
        gone = ("handles",)
        rules = [row for row in reply["constraints"] if row["id"] != "cap-10"]
        reply = reply | {"constraints": rules, "constraints_total": len(rules)}
        gone += () if rules else ("constraints",)
    return {key: without_guess(value) for key, value in reply.items() if key not in gone}


@pytest.fixture
def recorded(memory, number):
    for name, text in FILES.items():
        memory.db.with_name(name).write_text(text)
    record = json.loads((HERE / f"format-{number}.json").read_text())
    memory.now = record["now"]
    return without_guess(record["replies"]) if number < 3 else record["replies"]


@every_format
def test_a_store_gives_the_replies_that_it_gave_then(memory, recorded, number):
    shutil.copy(HERE / f"format-{number}.sqlite3", memory.db)
    for tool, arguments, reply in recorded:
        # Added fields cost tokens too.
        reply.get("budget", {}).pop("used_tokens", None)
        assert as_far_as(memory.call(tool, **arguments), reply) == reply
    assert [memory.found(word) for word in ("lodz", "缓存", "config")] == [["cap-3"]] * 3
    (result,) = memory.call("retrieve", terms=["preprod"], query_embedding=[3, 4])["results"]
    assert (result["anchor_drift"], result["vector_similarity"]) == ("unchanged", 1)
    assert memory.offer("Purged text")["code"] == "tombstoned_capsule"
    assert memory.add("Written since") == f"cap-{RELEASED[number][0] + 1}"
    assert memory.call("check")["damage"] == []
    assert (
        memory.call("merge", **{"from": str(HERE / f"format-{number}.jsonl")})["records_changed"]
        == 0
    )


@every_format
def test_a_dump_fills_an_empty_store(memory, recorded, number):
    merged = memory.call("merge", **{"from": str(HERE / f"format-{number}.jsonl")})
    assert (merged["capsules_added"], merged["relations_added"]) == RELEASED[number][1:]
    excluded = memory.call("retrieve", terms=["staging", "cache", "plan"])["excluded"]
    assert excluded == {"falsified": 1, "archived": 1, "superseded": 1}
    assert "Never push" not in str(memory.call("list", kind="constraint"))


@pytest.mark.parametrize("number", [2, 3])
@pytest.mark.parametrize("form", ["sqlite3", "jsonl"])
def test_what_format_2_added_arrives_by_a_merge(memory, recorded, number, form, tmp_path):
    source = shutil.copy(HERE / f"format-{number}.{form}", tmp_path / "source")
    memory.call("merge", **{"from": str(source)})
    found = memory.call("retrieve", question="may I resend a payment", path="pay/card.py")
    rule = memory.call("get", id=found["results"][0]["id"])
    assert (rule["capsule"]["content"], rule["pinned"]) == ("Never retry a charge", True)
    assert memory.call("retrieve", terms=["once"])["excluded"] == {"proposed": 1}
    latest = memory.call("get", topic="refunds")["capsule"]
    assert latest["content"] == "Refunds take three days"
    assert memory.offer("Imported by mistake")["status"] == "captured"


@pytest.mark.parametrize("number", [3])
@pytest.mark.parametrize("form", ["sqlite3", "jsonl"])
def test_what_format_3_added_arrives_by_a_merge(memory, recorded, number, form, tmp_path):
    source = shutil.copy(HERE / f"format-{number}.{form}", tmp_path / "source")
    memory.call("merge", **{"from": str(source)})
    trap, muted = (memory.call("get", id=memory.found(word)[0]) for word in ("drops", "ferret"))
    assert (trap["when"], trap["also_at"]) == (["make deploy"], ["deploy.toml:1"])
    assert (trap["guarded"], muted["muted"]) == (True, True)
    private = memory.call("retrieve", terms=["June"], include_transcripts=True)
    assert private["outcome"] == "abstain"


@pytest.mark.parametrize("number", [3])
def test_a_store_keeps_its_log_of_deliveries(memory, recorded, number):
    shutil.copy(HERE / f"format-{number}.sqlite3", memory.db)
    with memory.store.read() as tx:
        assert [given.notes for given in hook_history.deliveries(tx)] == [{"cap-17": None}]
