import hmac
import shutil
import sqlite3
from contextlib import closing

import pytest

from conformance.harness import is_private, store_bytes
from tests.rust_store import AT, KEY, RustStore


def dumped(path):
    with closing(sqlite3.connect(path)) as db:
        return list(db.iterdump())


@pytest.fixture
def rust(sandbox):
    store = RustStore(sandbox.db).with_every_record()
    yield store
    store.close()


def test_every_record_arrives_under_its_own_id(rust, sandbox, launch, wire):
    rust.close()
    server = launch()
    wire([server.call("get", id=name) for name in ("cap-2", "cap-3")])
    digest = server.call("digest")
    wire(digest)
    assert server.call("get", id="cap-1")["created_at"] == AT
    assert server.call("get", id="cap-1")["session_id"] == "sess-1"
    assert "session_id" not in server.call("get", id="cap-6")
    assert [row["id"] for row in digest["handoff"]] == ["cap-4"]
    assert server.call("alias")["aliases"] == [{"term": "preprod", "alias": "staging", "at": AT}]

    assert server.offer("The zanzibar passphrase is in the drawer")["code"] == "tombstoned_capsule"
    assert server.add("Came by sync") == "cap-6"
    assert server.add("New since the conversion") == "cap-10"
    assert server.call("session_start")["session_id"] == "sess-3"
    signed = b"nmemory-tombstone-hmac-v1cap-6\0Came by sync"
    expected = "hmac-sha256:" + hmac.new(KEY.encode(), signed, "sha256").hexdigest()
    assert server.forget("cap-6")["content_hmac"] == expected


def test_a_file_imported_before_the_conversion_is_still_followed(rust, sandbox):
    rust.close()
    (sandbox.cwd / "CLAUDE.md").write_text("# Rules\nNever push to main or release.\n")
    sandbox.run("call", "memory_import", '{"source": "project-claude-md"}')
    assert sandbox.json("call", "memory_get", '{"id": "cap-7"}')["superseded"]


def test_recall_uses_the_old_aliases_vectors_and_file_hashes(rust, sandbox):
    rust.close()
    (sandbox.cwd / "ports.txt").write_bytes(b"8443\n")
    asked = '{"terms": ["preprod"], "query_embedding": [3, 4]}'
    reply = sandbox.json("call", "memory_retrieve", asked, "--project", "acme/api")
    (result,) = reply["results"]
    assert result["id"] == "cap-2"
    assert (result["vector_similarity"], result["anchor_drift"]) == (1, "unchanged")


def test_the_backup_holds_what_was_only_in_the_wal(rust, sandbox, tmp_path):
    crashed = tmp_path / "crashed" / "old.db"
    crashed.parent.mkdir()
    for suffix in ("", "-wal"):
        shutil.copy(f"{sandbox.db}{suffix}", f"{crashed}{suffix}")
    assert b"Staging" not in crashed.read_bytes()

    done = sandbox.run("digest", "--db", crashed)
    backup = crashed.with_name("old.db.schema11.bak")
    assert '"total":8' in done.out and backup.as_posix() in done.err
    assert dumped(backup) == dumped(sandbox.db)
    assert is_private(crashed) and is_private(backup)
    assert sandbox.run("digest", "--db", crashed).err == ""


def test_what_the_old_store_forgot_is_not_in_the_new_one(rust, sandbox):
    rust.close()
    assert b"zanzibar" in store_bytes(sandbox.db)
    sandbox.run("digest")
    sandbox.db.with_name("memory.sqlite3.schema11.bak").unlink()
    assert b"zanzibar" not in store_bytes(sandbox.db)
    assert b"quillon" not in store_bytes(sandbox.db)


def test_an_earlier_backup_is_kept(rust, sandbox):
    rust.close()
    earlier = sandbox.db.with_name("memory.sqlite3.schema11.bak")
    earlier.write_text("an earlier backup")
    assert "schema11.2.bak" in sandbox.run("digest").err
    assert earlier.read_text() == "an earlier backup"


def test_a_broken_audit_chain_is_reported(rust, sandbox):
    rust.db.execute("UPDATE audit_events SET actor = 'someone else' WHERE seq = 4")
    rust.close()
    assert "broken at row 4" in sandbox.run("digest").err


@pytest.mark.parametrize(
    ("damage", "code"),
    [
        ("PRAGMA user_version = 10", "unsupported_store"),
        ("PRAGMA user_version = 22", "unsupported_store"),
        ("UPDATE capsules SET canonical_json = '{\"content' WHERE seq = 8", "store_damaged"),
        ("DROP TABLE tiers", "store_damaged"),
    ],
)
def test_a_store_that_cannot_be_converted_is_left_as_it_was(rust, sandbox, damage, code):
    rust.db.execute(damage)
    rust.close()
    before = sandbox.db.read_bytes()
    assert f"[{code}]" in sandbox.run("digest", status=1).err
    assert sandbox.db.read_bytes() == before


def test_a_converted_store_passes_the_check(rust, sandbox):
    rust.close()
    before = sandbox.db.read_bytes()
    assert sandbox.json("check")["damage"] == [] and sandbox.db.read_bytes() == before
    sandbox.run("digest")
    assert sandbox.json("check")["damage"] == []
