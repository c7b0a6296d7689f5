"""A store that is swapped while several processes have it open. `InProcess` stands for each."""

import shutil

import pytest

from tests.support import InProcess, notes


@pytest.fixture
def replacement(tmp_path):
    other = InProcess(tmp_path / "other.db")
    other.call("ingest", items=notes(30, "replacement"))
    other.close()
    return other.db


def test_a_newcomer_does_not_replay_the_old_wal_into_the_new_file(memory, replacement):
    memory.add("Acknowledged before")
    whole = replacement.read_bytes()
    replacement.replace(memory.db)
    newcomer = InProcess(memory.db)
    assert newcomer.error("digest")["code"] == "store_replaced"
    assert memory.db.read_bytes() == whole

    memory.close()
    assert (newcomer.call("digest")["total"], newcomer.call("check")["damage"]) == (30, [])
    (rescued,) = memory.db.parent.glob("*.rescued-*")
    assert InProcess(rescued).found("acknowledged") == ["cap-1"]


def test_a_second_server_that_notices_later_leaves_the_new_file_alone(memory, replacement):
    second = InProcess(memory.db)
    memory.add("By the first")
    second.add("By the second")
    replacement.replace(memory.db)
    assert memory.error("digest")["code"] == "store_replaced"
    memory.add("Acknowledged after")

    assert second.error("digest")["code"] == "store_replaced"
    assert second.found("acknowledged") == memory.found("acknowledged") == ["cap-31"]
    assert second.call("check")["damage"] == []
    rescued = memory.db.parent.glob("*.rescued-*")
    assert [InProcess(path).call("digest")["total"] for path in list(rescued)] == [2, 2]


def test_a_store_that_was_moved_away_is_whole_where_it_went(memory, tmp_path):
    memory.add("Only in the WAL so far")
    moved = memory.db.replace(tmp_path / "moved.db")
    memory.close()
    assert not list(tmp_path.glob("*.rescued-*"))
    assert InProcess(moved).found("wal") == ["cap-1"]


def test_a_folder_copied_with_its_wal_opens(memory, tmp_path_factory):
    memory.add("Only in the WAL so far")
    copy = shutil.copytree(memory.db.parent, tmp_path_factory.mktemp("copy") / "store")
    assert InProcess(copy / memory.db.name).found("wal") == ["cap-1"]
