"""memory_merge, the dump, a shared folder, backup and restore, through the real process."""

import re
import sqlite3
from contextlib import closing

from conformance.harness import is_private
from conformance.terminal import on_terminal
from tests.exchange.stores import dump_of, texts, with_every_record
from tests.support import InProcess


def test_a_dump_from_the_shell_merges_over_mcp(server, memory, wire):
    dumped = server.sandbox.run("export", "--format", "dump", "--db", with_every_record(memory).db)
    assert dumped.stdout == dump_of(memory)
    (server.sandbox.cwd / "memory.jsonl").write_bytes(dumped.stdout)
    wire(server.call("merge", **{"from": "memory.jsonl"}))
    assert server.found("preprod") == ["cap-2"]


def test_a_dry_run_creates_no_store(sandbox, memory):
    flags = ("--project", "default", "--tag", "ops", "--dry-run")
    memory.add("Chosen", tags=["ops"])
    memory.add("Passed over")
    assert sandbox.json("merge", "--from", memory.db, *flags)["capsules_added"] == 1
    assert not sandbox.db.parent.exists()


def test_a_merge_speaks_to_a_person(sandbox, memory):
    def merged(*flags):
        shown = on_terminal(sandbox, "merge", "--from", memory.db, *flags)
        return shown.replace(str(memory.db), "laptop")

    first = memory.add("Redis is the cache")
    assert merged("--dry-run") == "Dry run, which changed nothing. From laptop: 1 note received.\n"
    assert merged() == "From laptop: 1 note received.\n"
    assert merged() == "From laptop: nothing new received.\n"
    memory.call("classify", capsule_id=first, tags=["cache"])
    assert "From laptop: no new note, " in merged()
    memory.forget(first)
    memory.add("Payouts run on Fridays")
    memory.add("Logs go to Loki")
    assert merged() == "From laptop: 2 notes received, 1 forgotten.\n"


def test_a_folder_sync_names_the_stores_seen(sandbox, memory):
    folder = sandbox.root / "carried"
    memory.add("Theirs")
    assert "no other store" in sandbox.run("sync", "--folder", folder, "--db", memory.db).err
    (folder / "late.nmemory.jsonl").touch()
    said = sandbox.run("sync", "--folder", folder).err
    assert re.search(r"From \S+, as of 20.* UTC: 1 note received\.\n", said)
    assert "warning: skipped late.nmemory.jsonl" in said


def test_a_backup_taken_while_serving_restores_everything(launch, sandbox):
    server, backup = launch(), sandbox.root / "backups" / "monday.sqlite3"
    with_every_record(server).add("The door code", local_only=True)
    expected = texts(server)
    with closing(sqlite3.connect(sandbox.db)) as writer:
        writer.execute("UPDATE capsules SET content = 'not committed'")
        sandbox.run("backup", "--to", backup)
    server.add("After the backup")
    assert list(backup.parent.iterdir()) == [backup]
    assert is_private(backup)
    assert (
        "[file_exists]" in sandbox.run("backup", "--db", backup, "--to", sandbox.db, status=1).err
    )
    server.close()
    sandbox.db.rename(sandbox.root / "damaged")
    sandbox.run("backup", "--db", backup, "--to", sandbox.db)
    with closing(InProcess(sandbox.db)) as restored:
        assert texts(restored) == expected
        assert restored.add("Life goes on")
        assert restored.call("check")["damage"] == []


def test_there_is_no_backup_of_nothing(sandbox):
    assert "[no_store]" in sandbox.run("backup", "--to", "copy", status=1).err
    assert list(sandbox.cwd.iterdir()) == []
