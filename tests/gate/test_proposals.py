"""A staged note changes nothing until its owner approves it, and no tool can do that."""

import json
from contextlib import closing

import pytest

from nmemory.review import owner_verbs
from nmemory.review.owner_verbs import confirm
from tests.exchange.stores import dump_of, merge, merge_from_shell
from tests.hooks.test_hook import said
from tests.support import InProcess

TEXT = "Payouts are retried through the zanzibar queue"


def is_proposed(memory, name):
    return memory.call("get", id=name).get("proposed", False)


@pytest.mark.parametrize("kind", ["constraint", "task", "decision", "failure_pattern"])
def test_a_proposal_is_offered_nowhere(memory, tmp_path, kind):
    (tmp_path / "pay.py").write_text("RETRIES = 3\n")
    row = memory.offer(TEXT, staged=True, kind=kind, anchor="pay.py:1", applies_to=["*.py"])
    assert row["proposed"] and "nmemory confirm cap-1" in row["warning"]
    question = "Which queue are payouts retried through?"
    for asked in ({"terms": ["zanzibar"]}, {"question": question}, {"path": "pay.py"}):
        reply = memory.call("retrieve", **asked)
        assert reply["excluded"] == {"proposed": 1} and TEXT not in json.dumps(reply)
    start = memory.call("bootstrap")
    assert start["proposals_waiting"] == 1 and "cap-1" not in json.dumps(start)
    assert memory.call("digest")["dag"]["ready"] == []
    assert memory.call("list")["entries"][0]["proposed"]
    file = str(tmp_path / "pay.py")
    events = {"start": {}, "prompt": {"prompt": question}, "tool": {"files": (file,)}}
    for is_approved in (False, True):
        for event, fields in events.items():
            shown = said(memory, event, session=f"{event} {is_approved}", **fields)
            assert ("zanzibar" in shown) is is_approved
        confirm(memory.context, ["cap-1"])


def test_no_tool_approves(memory, tmp_path):
    name, other = memory.add(TEXT, staged=True), memory.add("Another note")
    (tmp_path / "CLAUDE.md").write_text(f"- {TEXT}\n")
    assert memory.offer(TEXT, source="README", staged=False)["proposed"]
    assert memory.offer(TEXT, supersedes=other, topic="retries")["proposed"]
    for tier in ("archived", "active"):
        memory.call("classify", id=name, tier=tier, pinned=True)
    for label in ("approved", "confirmed", "staged"):
        memory.error("classify", id=name, **{label: label != "staged"})
    memory.error("ingest", content=TEXT, source="user", anchor="a chat", approved=True)
    memory.relate(other, "witnesses", name)
    memory.call("import", source="project-claude-md")
    memory.call("session_start")
    memory.call("session_finish", handoff=TEXT)
    memory.call("consolidate", apply_tiers=True)
    assert is_proposed(memory, name) and memory.found("zanzibar", "another") == [other]
    assert memory.call("check")["damage"] == []


@pytest.mark.parametrize("kind", ["supersedes", "falsifies", "corrects", "witnesses", "blocks"])
def test_its_edges_wait_with_it(memory, kind):
    task, name = memory.add("Move payouts", kind="task"), memory.add(TEXT, staged=True)
    before = memory.call("get", id=task)
    assert "proposal" in memory.relate(name, kind, task)["warning"]
    assert memory.call("get", id=task) == before
    assert memory.call("digest")["dag"]["ready"] == [task]
    assert [it["kind"] for it in memory.call("get", id=name)["once_approved"]] == [kind]
    memory.relate(name, kind, task, retract=True)
    assert "once_approved" not in memory.call("get", id=name)


def test_it_supersedes_nothing_by_id_or_topic(memory):
    old = memory.add("Payouts are retried by cron", topic="retries")
    for more in ({"supersedes": old}, {"topic": "retries"}):
        assert "superseded" not in memory.offer(f"{TEXT} {list(more)}", staged=True, **more)
    assert memory.found("payouts") == [old]
    assert memory.call("get", topic="retries")["id"] == old


@pytest.mark.parametrize("later", [1_000_000, -1_000_000])
def test_proposing_a_known_text_hides_nothing_here_or_by_merge(memory, other, later):
    name = memory.add(TEXT)
    assert "nothing was proposed" in memory.offer(TEXT, staged=True, kind="task")["warning"]
    other.now += later
    other.add(TEXT, staged=True)
    merge(memory, other), merge_from_shell(other, memory)
    assert memory.found("zanzibar") == other.found("zanzibar") == [name]


@pytest.mark.parametrize("how", ["approved", "plain", "dump"])
def test_a_merge_through_a_tool_approves_no_proposal(memory, other, how):
    for store in (memory, other):
        old = store.add("Payouts are retried by cron")
        new = store.add(TEXT, staged=store is memory or how != "plain", supersedes=old)
        other.now += 1_000
    owner_verbs.confirm(other.context, [new] * (how != "plain"))
    source = other.db
    if how == "dump":
        source = other.db.with_name("dump.jsonl")
        source.write_bytes(dump_of(other))
    assert "would approve a proposal" in merge(memory, source)["skipped"][0]["reason"]
    assert memory.found("payouts") == [old]
    merge_from_shell(memory, other)
    assert memory.found("payouts") == [new]


def test_a_proposal_arrives_by_merge_as_one(memory, other):
    old = memory.add("Payouts are retried by cron")
    memory.add(TEXT, staged=True, supersedes=old)
    merge(other, memory)
    assert other.call("retrieve", terms=["payouts"])["excluded"] == {"proposed": 1}
    assert len(other.found("payouts")) == 1


def test_it_hides_no_note_of_another_store(other, tmp_path):
    other.add(TEXT)
    with closing(InProcess(tmp_path / "own.sqlite3", NMEMORY_ALSO=str(other.db))) as memory:
        memory.add(TEXT, staged=True)
        assert [name[0] for name in memory.found("zanzibar")] == ["@"]


def test_one_that_was_archived_is_not_proposed_again(memory):
    memory.call("classify", id=memory.add(TEXT, staged=True), tier="archived")
    assert "not asked again" in memory.offer(TEXT, staged=True)["warning"]
    assert "proposals_waiting" not in memory.call("digest")


def test_consolidation_does_not_offer_it_for_a_merger(memory):
    memory.add(f"{TEXT} now"), memory.add(TEXT, staged=True)
    assert memory.call("consolidate")["plan"]["merge_proposals"] == []
