"""What a forget takes from a session, and what it says that it cannot reach."""

import json
import shutil
from contextlib import closing

from conformance.harness import store_bytes
from conformance.terminal import on_terminal
from tests.exchange.stores import merge
from tests.formats.record import HERE
from tests.support import InProcess


def test_forgetting_a_session_erases_its_summary_in_every_store(memory, tmp_path):
    memory.call("session_finish", summary="zebrafrog is private")
    with closing(InProcess(tmp_path / "other" / "m.db")) as other:
        merge(other, memory)
        assert memory.forget("sess-1")["summary"] == "forgotten"
        assert "summary" not in memory.forget("sess-1")
        merge(memory, other)
        merge(other, memory)
        for store in (memory, other):
            assert b"zebrafrog" not in store_bytes(store.db)
            assert store.call("check")["damage"] == []


def test_a_range_of_turns_leaves_the_summary_and_an_open_session_can_still_get_one(memory):
    memory.call("session_start")
    memory.call("transcript", turns=[{"role": "user", "text": "Hello"}])
    memory.forget("sess-1")
    memory.call("session_finish", summary="zebrafrog came later")
    memory.forget("sess-1:1")
    assert b"zebrafrog" in store_bytes(memory.db) and memory.call("check")["damage"] == []


def test_a_project_takes_the_summaries_that_are_its_alone(memory, sandbox):
    for summary, projects in (
        ("zebrafrog", "p"),
        ("mixed", "pq"),
        ("foreign", "q"),
        ("unknown", ""),
    ):
        memory.call("session_start")
        for project in projects:
            memory.add(f"A note of the {len(summary)} kind", project_id=project)
        memory.call("session_finish", summary=summary)
    forget = ("forget", "--db", memory.db, "--project", "p")
    assert "summaries" not in sandbox.json(*forget, "--since", "2026-01", "--dry-run")
    assert sandbox.json(*forget, "--dry-run")["summaries"] == ["sess-1"]
    done = sandbox.run(*forget, "--yes")
    assert (
        json.loads(done.out.splitlines()[-1])["id"] == "sess-1" and "in sess-2 sess-4." in done.err
    )
    kept = [
        word in store_bytes(memory.db) for word in (b"zebrafrog", b"mixed", b"foreign", b"unknown")
    ]
    assert kept == [False, True, True, True]


def test_it_names_the_backup_of_an_upgrade_while_that_holds_the_text(memory, sandbox):
    shutil.copy(HERE / "format-1.sqlite3", memory.db)
    assert "warning" not in memory.forget(memory.add("Stored since the upgrade"))
    backup = memory.db.with_name("memory.sqlite3.format1.bak")
    before = backup.read_bytes()
    for name in ("cap-1", "sess-1"):
        assert str(backup) in memory.forget(name)["warning"]
    assert backup.name in on_terminal(sandbox, "forget", "cap-2", "--db", memory.db, columns=300)
    assert backup.read_bytes() == before
    backup.write_text("It cannot be read, so it may hold anything. " * 9)
    assert "warning" in memory.forget(memory.add("Stored later still"))
    backup.unlink()
    assert "warning" not in memory.forget(memory.add("And one more"))
