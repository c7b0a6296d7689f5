"""A merge and a folder sync do not keep the texts of a whole store in memory."""

import tracemalloc

import pytest

from nmemory.exchange.folder_sync import sync_folder
from nmemory.exchange.merge import merge_file
from tests.exchange.stores import dump_of, merge

COUNT, LENGTH = 100, 20_000


@pytest.fixture
def large(other, monkeypatch):
    """A store that is far larger than the buffers, which are made small."""
    monkeypatch.setattr("nmemory.exchange.merge._IN_MEMORY_BYTES", 1)
    monkeypatch.setattr("nmemory.exchange.dump.lru_cache", lambda _: lambda function: function)
    for number in range(COUNT):
        other.add(f"Note {number} is {'long'.rjust(LENGTH)}")
    return other


def bytes_when_writing(monkeypatch, action):
    """Return the most that was allocated and still in use when a batch was about to be merged."""
    in_use = []

    def measure(*_):
        in_use.append(tracemalloc.get_traced_memory()[0])

    monkeypatch.setattr("nmemory.exchange.merge.apply", measure)
    # The first run loads modules and compiles patterns.
    action()
    tracemalloc.start()
    try:
        action()
    finally:
        tracemalloc.stop()
    return max(in_use)


@pytest.mark.parametrize("way", ["tool", "store", "dump", "folder", "unchanged folder"])
def test_the_source_is_not_kept_in_memory(memory, large, tmp_path, monkeypatch, way):
    dump, folder = tmp_path / "dump.jsonl", str(tmp_path / "folder")
    dump.write_bytes(dump_of(large))
    sync_folder(large.context, folder)
    actions = {
        "tool": lambda: merge(memory, large),
        "store": lambda: merge_file(memory.context, large.store.path, "the source"),
        "dump": lambda: merge_file(memory.context, str(dump), "the source"),
        "folder": lambda: sync_folder(memory.context, folder),
        "unchanged folder": lambda: sync_folder(large.context, folder),
    }
    assert 0 < bytes_when_writing(monkeypatch, actions[way]) < COUNT * LENGTH / 4
