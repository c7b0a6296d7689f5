"""Derived state, kept up write by write, equals what a rebuild derives from scratch."""

import random

import pytest

from nmemory.records.times import DAY
from nmemory.store import derived
from tests.support import notes, tables

DERIVED = ("state", "counts", "loop_edges", "tagged", "forms")


def meddle(memory, chance):
    first, second = (f"cap-{n}" for n in chance.sample(range(1, 8), 2))
    kind = chance.choice(["blocks", "blocks", "supersedes", "supersedes", "witnesses", "falsifies"])
    ends = chance.choice([None, "2026-06-03T00:00:00Z"])
    calls = [
        ("relate", {"from": first, "kind": kind, "to": second}),
        ("relate", {"from": first, "kind": kind, "to": second, "retract": True}),
        ("classify", {"id": first, "tier": chance.choice(["active", "archived"]), "tags": [kind]}),
        ("ingest", chance.choice(notes(7, "topic{n}", valid_to=ends, kind="task"))),
        ("forget", {"id": first, "mode": "purged", "reason": "asked to"}),
    ]
    memory.raw(*chance.choices(calls, weights=[10, 14, 3, 3, 0.3])[0])


@pytest.mark.parametrize("seed", range(4))
def test_after_any_writes(memory, seed):
    chance = random.Random(seed)
    memory.call("ingest", items=notes(7, "topic{n}"))
    for _ in range(12):
        for _ in range(8):
            meddle(memory, chance)
        kept_up, digest = tables(memory.db), memory.call("digest")
        with memory.store.write() as tx:
            derived.rebuild(tx)
        rebuilt = tables(memory.db)
        assert [kept_up[name] for name in DERIVED] == [rebuilt[name] for name in DERIVED]
        assert memory.call("digest") == digest


def test_work_follows_the_clock_without_a_write(memory):
    memory.call("ingest", items=notes(2, "task{n}", kind="task"))
    memory.relate("cap-1", "blocks", "cap-2")
    memory.relate(
        memory.add("Approved for a day", valid_to="2026-06-02T12:00:00Z"), "witnesses", "cap-1"
    )
    assert memory.call("digest")["dag"]["ready"] == ["cap-2"]
    memory.now += DAY + 1
    dag = memory.call("digest")["dag"]
    assert (dag["ready"], dag["blocked"], dag["done_total"]) == (["cap-1"], ["cap-2"], 0)


def test_a_clock_that_runs_backwards_does_not_undo_a_change(memory):
    memory.add("Use uv", kind="fact")
    memory.now -= 400 * DAY
    memory.add("Use uv", kind="constraint")
    assert memory.call("get", id="cap-1")["classification"]["kind"] == "constraint"
