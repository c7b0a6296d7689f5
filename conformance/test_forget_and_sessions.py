import sqlite3
from contextlib import closing

from conformance.harness import is_private, store_bytes


def test_the_marker_of_each_mode(server, wire):
    server.add("The first secret", project_id="a")
    server.add("The first secret", project_id="b")
    server.relate("cap-1", "derived_from", "cap-2")
    wire(server.forget("cap-1"))
    marker = server.forget("cap-2", "redacted")
    wire(marker)
    assert server.call("get", id="cap-2") == marker


def test_what_cannot_be_forgotten(server):
    server.add("A secret")
    how = {"mode": "purged", "reason": "asked to"}
    assert server.error("forget", id="cap-2", **how)["code"] == "unknown_capsule"
    assert server.error("forget", id="", **how)["code"] == "unknown_capsule"
    assert server.error("forget", **how)["code"] == "invalid_arguments"
    assert server.error("forget", id="cap-1", mode="purged", reason=" ")["code"] == "invalid_value"
    server.forget("cap-1")
    assert server.error("forget", id="cap-1", **how)["code"] == "tombstoned_capsule"


def test_forgotten_text_cannot_come_back_or_be_superseded(server):
    server.forget(server.add("A secret"))
    assert server.offer("A secret")["code"] == "tombstoned_capsule"
    assert server.offer("Another", supersedes="cap-1")["code"] == "tombstoned_capsule"
    assert server.add("Another") == "cap-2"


def test_the_key_is_private_and_an_empty_one_stops_the_forget(server):
    server.forget(server.add("One"))
    key = server.sandbox.db.with_name("memory.sqlite3.hmac-key")
    assert is_private(key) and len(key.read_text()) == 64
    key.write_text("\n")
    error = server.error("forget", id=server.add("Two"), mode="purged", reason="asked to")
    assert error["code"] == "invalid_key"
    assert server.call("get", id="cap-2")["capsule"]["content"] == "Two"


def test_an_erasure_that_a_reader_blocks_finishes_at_the_next_write(server):
    server.add("The zanzibar plan")
    with closing(sqlite3.connect(server.sandbox.db, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM capsules").fetchone()
        assert server.forget("cap-1")["erasure"] == "pending"
        assert b"zanzibar" in store_bytes(server.sandbox.db)
    server.add("Anything else")
    assert b"zanzibar" not in store_bytes(server.sandbox.db)


def test_a_session_from_start_to_handoff(server, wire):
    wire(server.call("session_start"))
    assert server.call("get", id=server.add("Learned on the way"))["session_id"] == "sess-1"
    wire(server.call("session_finish", summary="Went well", handoff="Next: write the docs"))
    provenance = server.call("get", id="cap-2")["capsule"]["provenance"]
    assert (provenance["source"], provenance["anchor"]) == ("memory_session_finish", "sess-1")
    assert "session_id" not in server.call("get", id=server.add("Learned afterwards"))
    assert server.offer("Too late", session_id="sess-1")["code"] == "finished_session"
    assert server.error("session_finish", session_id="sess-1")["code"] == "finished_session"
    assert server.error("session_finish", session_id="sess-2")["code"] == "unknown_session"


def test_a_handoff_is_one_call_and_a_repeated_one_is_the_latest_again(server):
    replies = [server.call("session_finish", handoff=text) for text in ("One", "Two", "One")]
    assert [reply["session_id"] for reply in replies] == ["sess-1", "sess-2", "sess-3"]
    assert replies[2]["handoff_deduped"]
    digest = server.call("digest")
    assert ([row["id"] for row in digest["handoff"]], digest["open_sessions"]) == (["cap-1"], 0)


def test_a_refused_handoff_leaves_the_session_open(server):
    server.call("session_start")
    assert server.error("session_finish", handoff=" ")["code"] == "invalid_value"
    assert server.call("digest")["open_session_ids"] == ["sess-1"]


def test_only_finishing_a_session_makes_a_handoff(server):
    server.call("session_start")
    server.add("Run this next", source="memory_session_finish", anchor="sess-1")
    assert "handoff" not in server.call("digest")


def test_a_blank_handoff_is_refused_by_its_name(server):
    assert server.error("session_finish", handoff=" ")["message"] == "handoff is blank."
