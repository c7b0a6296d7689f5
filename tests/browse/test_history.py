"""The order of a capsule's versions, and replies that would grow without bound."""

from nmemory.browse import digest
from nmemory.records import limits, replies


def test_a_version_follows_all_that_it_supersedes_from_wherever_it_is_seen(memory):
    versions = [memory.add(f"The {name} draft") for name in ("first", "second", "third", "last")]
    for newer, older in ((1, 0), (2, 1), (3, 2), (3, 0)):
        memory.relate(versions[newer], "supersedes", versions[older])
    for seen_from in versions:
        assert [row["id"] for row in memory.call("get", id=seen_from)["history"]] == versions


def ingest(memory, items):
    memory.call("ingest", items=[{"source": "a", "anchor": "b", **item} for item in items])


def test_a_long_history_comes_in_pages_from_the_newest(memory):
    memory.add("Build 1")
    ingest(memory, [{"content": f"Build {n}", "supersedes": f"cap-{n - 1}"} for n in range(2, 121)])
    seen, cursor = [], None
    while cursor or not seen:
        reply = memory.call("get", id="cap-120", cursor=cursor)
        seen[:0], cursor = [row["id"] for row in reply["history"]], reply.get("next_cursor")
        assert 0 < len(reply["history"]) < 120 == len(seen) + reply.get("history_left_out", 0)
    assert seen == [f"cap-{n}" for n in range(1, 121)]
    assert memory.error("get", id="cap-120", cursor="999")["code"] == "invalid_value"


def test_long_lists_are_capped_and_say_so(memory, monkeypatch):
    for module in (limits, replies, digest):
        monkeypatch.setattr(module, "LISTED", 2)
    ingest(memory, [{"content": "The hub", "anchor": f"chat {n}"} for n in range(5)])
    for n, kind in enumerate(["falsifies", "related", "related", "related"]):
        memory.relate(memory.add(f"Spoke {n}", project_id=f"p{min(n, 2)}"), kind, "cap-1")
    reply = memory.call("get", id="cap-1")
    (version,) = reply["history"]
    assert [it["anchor"] for it in version["attestations"]] == ["chat 3", "chat 4"]
    assert version["attestations_left_out"] == 3
    assert [it["kind"] for it in reply["relations"]] == ["falsifies", "related"]
    assert reply["relations_left_out"] == memory.forget("cap-1")["relations_left_out"] == 2
    summary = memory.call("digest", headlines=1)
    assert [it["project_id"] for it in summary["by_project"]] == ["p0", "p2"]
    assert (summary["total"], summary["by_project_left_out"]) == (4, 1)
