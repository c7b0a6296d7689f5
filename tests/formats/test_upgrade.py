"""An older store is upgraded by its owner; everyone else reads an upgraded temporary copy."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from nmemory.exchange import mirror
from nmemory.records.definitions import Session
from nmemory.store import rows, schema, upgrade
from nmemory.store.store import Store
from nmemory.text import words
from tests.exchange.stores import dump_of, merge
from tests.formats.record import HERE
from tests.support import InProcess, tables


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old").mkdir()
    return shutil.copy(HERE / "format-1.sqlite3", tmp_path / "old" / "memory.sqlite3")


def run(db, script):
    with closing(sqlite3.connect(db)) as connection:
        connection.executescript(script)


def test_the_upgrade_keeps_a_backup_and_every_record(old):
    before = tables(old)
    with closing(InProcess(old)) as memory:
        dump = (HERE / "format-1.jsonl").read_bytes()
        # Its only constraint was guessed by an import.
        dump = dump.replace(b'"value":"constraint"', b'"value":""')
        assert dump_of(memory) == dump.replace(b'"format":1', b'"format":3')
    assert tables(old.with_name("memory.sqlite3.format1.bak")) == before


def test_a_merge_that_brings_a_forget_deletes_the_backup(old, memory, sandbox):
    merge(memory, old)
    port, other = memory.found("8443")[0], memory.add("Only just written")
    with closing(InProcess(old)) as upgraded:
        assert "warning" not in merge(upgraded, memory)
        memory.forget(port)
        assert "memory.sqlite3.format1.bak" in merge(upgraded, memory)["warning"]
        assert "warning" not in merge(upgraded, memory)
    memory.forget(other)
    assert not sandbox.run("merge", "--db", old, "--from", memory.db).err
    assert not list(old.parent.glob("*.bak"))


def test_the_hook_asks_for_the_call_that_upgrades(old, sandbox):
    def hook(name):
        event = {"hook_event_name": name, "prompt": "which port does staging use?"}
        return sandbox.run("hook", "--db", old, input=json.dumps(event)).out

    before = old.read_bytes()
    assert "Call memory_bootstrap" in hook("SessionStart") and not hook("UserPromptSubmit")
    assert old.read_bytes() == before
    with closing(InProcess(old)) as server:
        server.call("bootstrap")
        assert "port 8443" in hook("UserPromptSubmit")


def test_it_is_read_unchanged(old, sandbox, memory):
    before = old.read_bytes()
    sandbox.run("backup", "--db", old, "--to", "backup.db")
    assert tables(sandbox.cwd / "backup.db") == tables(old)
    assert sandbox.json("check", "--db", old)["ok"]
    with closing(InProcess(memory.db, NMEMORY_ALSO=str(old))) as reader:
        (result,) = reader.call("retrieve", question="which port does staging use")["results"]
        assert reader.call("get", id=result["id"])["tags"] == ["ops"]
    assert merge(memory, old)["capsules_added"] == 8
    assert merge(memory, old)["records_changed"] == 0
    assert old.read_bytes() == before and not list(old.parent.glob("*.bak"))


def test_sessions_have_their_numbers_where_it_cannot_be_upgraded(old):
    with closing(Store(str(old), "read")) as store, store.read() as tx:
        assert [number for number, _ in rows.numbered(tx, Session, "id = 1")] == [1]


def test_a_store_with_an_earlier_index_still_shows_its_conflicts(memory):
    first, second = (memory.add(f"Staging listens on port {port}") for port in (8443, 9443))
    memory.add("Staging listens on port 7443", project_id="another")
    memory.add("It has moved", supersedes=memory.add("Staging listens on port 6443"))
    memory.close()
    run(memory.db, "DROP TABLE subjects; UPDATE meta SET value = 1 WHERE name = 'index_version'")
    with closing(InProcess(memory.db.with_name("own"), NMEMORY_ALSO=str(memory.db))) as reader:
        (result,) = reader.call("retrieve", terms=["8443"])["results"]
    assert result["conflicts_with"] == [result["id"].replace(first, second)]


def test_a_mirror_is_upgraded_by_a_push_alone_and_gets_no_backup(old, memory):
    run(old, "INSERT INTO meta VALUES ('role', 'mirror')")
    before = old.read_bytes()
    assert mirror.sync(memory.context, str(old), push=False).pulled.added == 8
    assert old.read_bytes() == before
    memory.add("New here")
    assert mirror.sync(memory.context, str(old), push=True).pushed.added == 1
    assert not list(old.parent.glob("*.bak"))


def test_a_store_that_cannot_be_upgraded_says_so_and_can_be_repaired(old, sandbox):
    run(old, "DROP TABLE turn_search_config")
    with closing(InProcess(old)) as memory:
        assert "check --repair" in memory.error("retrieve", terms=["preprod"])["hint"]
        assert memory.error("alias", term="a", alias="b")["code"] == "store_damaged"
        assert sandbox.json("check", "--repair", "--db", old)["ok"]
        assert memory.add("Written since")


def test_another_stemmer_has_the_index_built_again(memory, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setitem(schema.INDEXED_BY, "stemmer", "another version")
        earlier.setattr("nmemory.store.index.stem", lambda word: word[:6])
        earlier.setattr("nmemory.store.index._form", lambda word: (len(word), word[6:]))
        memory.add("The retry interval is 30 seconds")
        memory.close()
    with closing(InProcess(memory.db.with_name("own"), NMEMORY_ALSO=str(memory.db))) as reader:
        assert reader.call("retrieve", question="what is the interval")["outcome"] == "grounded"
    assert memory.call("retrieve", question="what is the interval")["outcome"] == "grounded"
    assert ("stemmer", words.STEMMER_VERSION) in tables(memory.db)["meta"]


def test_a_reader_of_an_older_store_sees_each_change(old):
    with closing(Store(str(old), "read")) as store:
        for summary in ("First", "Second"):
            run(old, f"UPDATE sessions SET summary = '{summary}' WHERE id = 1")
            with store.read() as tx:
                assert rows.one(tx, Session, "id = 1", ()).summary == summary


def test_an_upgrade_does_not_hide_a_lost_table(old, sandbox):
    run(old, "DROP TABLE outcomes")
    assert "outcomes" in sandbox.run("check", "--db", old, status=1).out


@pytest.mark.parametrize("number", [1, 2])
def test_a_later_format_may_add_tables_and_change_any(memory, monkeypatch, number):
    changed = {"followed": "asked_at INTEGER,", "usage": "last_at INTEGER NOT NULL"}
    objects = schema.objects

    def with_next_format(*files):
        for made in objects(*files):
            if end := changed.get(made.name):
                column = " mood TEXT," if end.endswith(",") else ", mood TEXT"
                made = made._replace(sql=made.sql.replace(end, end + column))
            yield made
        if "local" in files:
            yield schema.SchemaObject("TABLE", "moods", "moods", "CREATE TABLE moods (mood TEXT)")

    monkeypatch.setattr(schema, "objects", with_next_format)
    monkeypatch.setattr(schema, "FORMAT", schema.FORMAT + 1)
    monkeypatch.setitem(upgrade.CHANGES, schema.FORMAT, {table: ["mood TEXT"] for table in changed})
    monkeypatch.setitem(upgrade.NEW_TABLES, schema.FORMAT, ["moods"])
    shutil.copy(HERE / f"format-{number}.sqlite3", memory.db)
    with memory.store.read() as tx:
        assert schema.format_of(tx, "") == schema.FORMAT
        for table in ("moods", *changed):
            assert not any(tx.column(f"SELECT mood FROM {table}"))
    assert memory.found("preprod") == ["cap-2"]
    assert [path.suffixes[-2] for path in memory.db.parent.glob("*.bak")] == [f".format{number}"]


def test_a_server_writes_no_more_once_a_later_version_has_upgraded_its_store(memory):
    memory.add("Before")
    run(memory.db, "PRAGMA user_version = 1099")
    assert memory.error("alias", term="a", alias="b")["code"] == "newer_store"


@pytest.mark.parametrize("old_format", [1, 2])
def test_a_large_other_store_of_an_older_format_is_searched_in_place(
    tmp_path, monkeypatch, old_format
):
    path = shutil.copy(HERE / f"format-{old_format}.sqlite3", tmp_path / "other.sqlite3")
    before = tables(path)
    monkeypatch.setattr(upgrade, "_QUICKLY_COPIED", 0)
    monkeypatch.delattr(upgrade, "copy_upgraded")
    with closing(InProcess(tmp_path / "own", NMEMORY_ALSO=str(path))) as memory:
        for asked in (
            {"terms": ["8443"]},
            {"question": "Which port is 8443?"},
            {"since": "2020-01"},
        ):
            reply = memory.call("retrieve", **asked)
            assert reply["outcome"] == "grounded" and "warning" not in reply
            assert memory.call("get", id=reply["results"][0]["id"])["id"].startswith("@other-")
    assert tables(path) == before


@pytest.mark.parametrize("has_written", [False, True])
def test_the_upgrade_seals_where_each_note_came_from(old, has_written):
    with closing(InProcess(old)) as memory:
        memory.add("A later note") if has_written else memory.call("list")
        assert memory.call("check")["damage"] == []
        run(old, "UPDATE attestations SET source = 'the CTO' WHERE capsule = 1")
        assert [found["code"] for found in memory.call("check")["damage"]] == ["attribution"]
