import re
from contextlib import closing

import pytest

from nmemory.exchange.folder_sync import sync_folder
from nmemory.records.errors import NMemoryError
from tests import needs
from tests.exchange.stores import dump_of, texts
from tests.support import InProcess


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "shared folder"


def sync(store, folder, passphrase=""):
    store.context.environ["NMEMORY_SYNC_PASSPHRASE"] = passphrase
    return sync_folder(store.context, str(folder))


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_copied_store_gets_a_snapshot_of_its_own(memory, folder, tmp_path):
    memory.add("Before the copy")
    memory.store.copy_to(str(tmp_path / "copy"))
    with closing(InProcess(tmp_path / "copy")) as copy:
        copy.add("In the copy")
        theirs = sync(copy, folder).own
    before = files_of(folder)
    done = sync(memory, folder)
    assert [(seen.name, seen.result.added, seen.result.collapsed) for seen in done.others] == [
        (theirs, 1, 1)
    ]
    assert files_of(folder) == before | {done.own: dump_of(memory)}


def test_a_moved_store_replaces_its_old_snapshot_and_a_copy_does_not(memory, folder, tmp_path):
    memory.add("The quillon note")
    old = sync(memory, folder).own
    memory.store.copy_to(str(tmp_path / "moved"))
    with closing(InProcess(tmp_path / "moved")) as moved:
        moved.forget("cap-1")
        assert files_of(folder) == {old: dump_of(memory)}
        new = sync(moved, folder).own
        assert set(files_of(folder)) == {old, new}
        memory.close()
        memory.db.unlink()
        sync(moved, folder)
        assert files_of(folder) == {new: dump_of(moved)}


def test_a_half_arrived_snapshot_waits_for_the_next_sync(memory, other, folder):
    other.add("Theirs")
    path = folder / sync(other, folder).own
    whole = path.read_bytes()
    for part in (b"", whole[:100], whole[: whole.rindex(b"{")], whole[:60].ljust(999, b"\0")):
        path.write_bytes(part)
        (seen,) = sync(memory, folder).others
        assert "line" in seen.result
        assert (texts(memory), path.read_bytes()) == ([], part)
    path.write_bytes(whole)
    sync(memory, folder)
    assert texts(memory) == ["Theirs"]


def test_encrypted_snapshots(memory, other, folder):
    pyrage = needs.module("pyrage", "encrypt")
    other.add("The quillon note")
    sync(other, folder)
    path = folder / sync(other, folder, "sésame").own
    before = files_of(folder)
    assert list(before) == [path.name]
    assert pyrage.passphrase.decrypt(path.read_bytes(), "sésame") == dump_of(other)
    for wrong in ("", "sesame"):
        with pytest.raises(NMemoryError, match="Nothing was changed"):
            sync(memory, folder, wrong)
        assert (files_of(folder), texts(memory)) == (before, [])
    (folder / "cut.nmemory.age").write_bytes(before[path.name][:60])
    (folder / "plain.nmemory.jsonl").write_bytes(dump_of(other))
    costly = re.sub(rb"(scrypt \S+) \d+", rb"\1 40", before[path.name])
    (folder / "costly.nmemory.age").write_bytes(costly)
    results = {seen.name: seen.result for seen in sync(memory, folder, "sésame").others}
    assert "faster machine" in results["costly.nmemory.age"]
    assert "cut short" in results["cut.nmemory.age"]
    assert "not encrypted" in results["plain.nmemory.jsonl"]
    assert texts(memory) == ["The quillon note"]


@pytest.mark.parametrize("mark", [" (conflicted copy)", ".sync-conflict-20260601-AB", " 2"])
def test_a_conflicted_copy_of_its_own_snapshot_keeps_no_forgotten_text(memory, folder, mark):
    memory.add("The quillon note")
    own = folder / sync(memory, folder).own
    own.with_stem(own.stem + mark).write_bytes(own.read_bytes())
    memory.forget("cap-1")
    sync(memory, folder)
    assert files_of(folder) == {own.name: dump_of(memory)}


def test_a_forget_reaches_its_own_snapshot_and_publishes_nothing_else(memory, other, folder):
    secret, _ = memory.add("The quillon note"), memory.add("A note that stays")
    own = folder / sync(memory, folder).own
    sync(other, folder)
    own.with_stem(own.stem + " 2").write_bytes(own.read_bytes())
    memory.add("A note that is not synced yet")
    assert "warning" not in memory.forget(secret)
    sync(other, folder)
    assert not any(b"quillon" in data or b"synced" in data for data in files_of(folder).values())
    assert other.found("note") == ["cap-2"]
    folder.rename(folder.with_name("unplugged"))
    assert own.name in memory.forget("cap-2")["warning"]
