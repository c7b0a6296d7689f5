"""A long merge or forget from the shell commits in steps, and each leaves a true store."""

import random
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from conformance.harness import store_bytes
from nmemory.exchange.merge import merge_file
from nmemory.gate import writer
from nmemory.records import limits
from nmemory.records.errors import NMemoryError
from nmemory.upkeep.forget import forget_all, plan_forget
from tests.exchange.stores import dump_of, merge, with_every_record
from tests.support import InProcess

STATES = "SELECT content, barred, work FROM state JOIN capsules USING (id)"
NUMBERS = "SELECT id, key FROM capsules UNION ALL SELECT id, uid FROM outcomes"


@pytest.fixture
def between(monkeypatch):
    """Makes each step as small as can be. What is put in the list runs between two steps."""
    actions = []
    clock = SimpleNamespace(monotonic=time.monotonic, sleep=lambda _: [act() for act in actions])
    monkeypatch.setattr(limits, "STEP_SECONDS", 0)
    monkeypatch.setattr("nmemory.exchange.merge._BATCH_BYTES", 0)
    monkeypatch.setattr(writer, "time", clock)
    return actions


def rows(store, sql):
    with store.store.read() as tx:
        return set(tx.rows(sql))


def in_steps(store, path):
    return merge_file(store.context, str(path), "the source")


def tangled(store, seed):
    """Every sort of record, and edges that run both ways and in loops."""
    chance = random.Random(seed)
    with_every_record(store)
    items = [
        {"content": f"Task {n}", "source": "a", "anchor": "b", "kind": "task"} for n in range(14)
    ]
    store.call("ingest", items=items)
    for _ in range(16):
        start, end = chance.sample(range(6, 20), 2)
        kind = chance.choice(["supersedes", "supersedes", "falsifies", "blocks", "witnesses"])
        store.relate(f"cap-{start}", kind, f"cap-{end}")
    return store


@pytest.mark.parametrize("seed", range(3))
def test_each_capsule_arrives_in_its_last_state(memory, other, between, tmp_path, seed):
    final, seen = rows(tangled(other, seed), STATES), []
    between.append(lambda: seen.append(rows(memory, STATES)))
    tally = in_steps(memory, other.db)
    assert len({len(each) for each in seen}) > 4
    assert all(each <= final for each in seen)
    with closing(InProcess(tmp_path / "once" / "memory.sqlite3")) as once:
        assert merge(once, other).items() >= tally.counters().items()
        assert rows(memory, NUMBERS) == rows(once, NUMBERS)
    assert dump_of(memory) == dump_of(other)
    assert memory.call("check")["damage"] == []


def test_forgets_come_first_and_an_interrupted_merge_can_be_repeated(memory, other, between):
    for n in range(5):
        other.add(f"Note {n}")
    other.forget(other.add("The zanzibar host"))
    memory.add("The zanzibar host")

    def interrupt():
        raise KeyboardInterrupt

    between.append(interrupt)
    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            in_steps(memory, other.db)
        assert b"zanzibar" not in store_bytes(memory.db)
    between.clear()
    in_steps(memory, other.db)
    assert len(rows(memory, STATES)) == 5
    assert memory.call("check")["damage"] == []


def test_others_write_between_the_steps_of_a_merge(memory, other, between):
    final, added = rows(tangled(other, 0), STATES), []
    with closing(InProcess(memory.db)) as second:
        second.store.patience = 0
        between.append(lambda: added.append(second.add(f"Written meanwhile {len(added)}")))
        in_steps(memory, other.db)
    assert len(rows(memory, STATES) - final) == len(added) > 4
    assert rows(memory, STATES) > final
    assert memory.call("check")["damage"] == []


def test_what_a_skipped_record_outdates_stays_behind(memory, other, between, tmp_path):
    last = None
    for version in ("first", "second", "third"):
        last = other.add(f"The {version} version", supersedes=last)
    other.add("Another note")
    dump = tmp_path / "dump.jsonl"
    dump.write_bytes(dump_of(other).replace(b"The third", b"The altered"))
    tally = in_steps(memory, dump)
    assert rows(memory, STATES) == {("Another note", None, None)}
    assert (tally.added, tally.collapsed, tally.skipped) == (1, 0, 5)


def test_the_loops_of_many_edges_are_marked_at_once(memory, other):
    ring = [other.add(f"Task {n}", kind="task") for n in range(6)]
    for kind in ("supersedes", "blocks"):
        for start, end in zip(ring, ring[1:] + ring[:1], strict=True):
            other.relate(start, kind, end)
    merge(memory, other)
    assert len(rows(memory, "SELECT * FROM loop_edges")) == 12
    for start in (0, 3):
        other.relate(ring[start], "supersedes", ring[start + 1], retract=True)
    merge(memory, other)
    assert rows(memory, "SELECT kind, count(*) FROM loop_edges") == {("blocks", 6)}


@pytest.fixture
def one_by_one(monkeypatch):
    monkeypatch.setattr("nmemory.upkeep.forget._BATCH", 1)


def test_a_forget_of_many_erases_once_at_the_end(memory, between, one_by_one):
    ids = [memory.add(f"The {word} host") for word in ("quorvex", "zanzibar", "xylitol")]
    ids.append(memory.add("The quorvex host", project_id="other"))
    with pytest.raises(NMemoryError, match="cap-9"):
        plan_forget(memory.context, [*ids, "cap-9"])
    pending = []
    between.append(lambda: pending.append(memory.store.erasure_pending))
    between.append(lambda: len(pending) == 2 and memory.forget(ids[2]))
    results = forget_all(memory.context, plan_forget(memory.context, ids), "purged", "why")
    assert pending == [True, True, True] and not results[-1].erasure_pending
    assert [(result.id, result.copies) for result in results] == [(name, []) for name in ids]
    assert not any(word in store_bytes(memory.db) for word in (b"quorvex", b"zanzibar"))


def test_the_next_write_erases_what_an_interrupted_forget_removed(memory, between, one_by_one):
    ids = [memory.add(f"The {word} host") for word in ("quorvex", "zanzibar")]
    memory.call("session_start")
    memory.call("transcript", turns=[{"role": "user", "text": "Use the quorvex host"}])
    between.append(lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        forget_all(memory.context, plan_forget(memory.context, ids), "purged", "why")
    memory.add("Any later write")
    assert b"quorvex" not in store_bytes(memory.db) and memory.found("zanzibar") == [ids[1]]
    assert memory.call("check")["ok"]
