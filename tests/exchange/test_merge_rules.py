"""The merge, with its SQL, comes to what the pure rules say, and those ignore order."""

import json
import random
from functools import reduce
from itertools import permutations

import pytest

from nmemory.records.tables import identity, merged
from nmemory.records.times import DAY
from nmemory.store import outside_file, sync_records
from tests.exchange.stores import dump_of, merge, with_every_record
from tests.support import InProcess


def records(store):
    return {identity(it): it for it in map(json.loads, dump_of(store).splitlines()[1:-1])}


def change(store, chance):
    """A write of any sort, most often to a record that the other stores have too."""
    store.now += chance.randrange(-3, 4) * DAY
    first, second = (f"cap-{n}" for n in chance.sample(range(1, 7), 2))
    either, mode = chance.random() < 0.5, chance.choice(["purged", "redacted"])
    said = {"source": chance.choice("ab"), "anchor": chance.choice(["x", "sess-1:1", "sess-2"])}
    fact = {"content": f"Fact {chance.randrange(3)}", "confidence": chance.choice([0.6, 0.9])}
    calls = [
        ("ingest", fact | said),
        ("classify", {"id": first, "kind": chance.choice(["task", "fact"]), "tags": [mode]}),
        ("relate", {"from": first, "kind": "related", "to": second, "retract": either}),
        ("relate", {"from": "out-1", "kind": "falsifies", "to": first, "retract": either}),
        ("alias", {"term": "preprod", "alias": "staging", "retract": either}),
        (
            "forget",
            {"id": chance.choice([first, "sess-1:1", "sess-1"]), "mode": mode, "reason": "x"},
        ),
        ("session_start", {}),
        ("session_finish", {"session_id": "sess-2", "summary": mode if either else ""}),
        ("transcript", {"session_id": "sess-2", "turns": [{"role": "user", "text": mode}]}),
        ("outcome", {"description": "Seen", "actor": "ci", "capsule_id": first}),
        (
            "preference",
            {"preferred_id": first, "rejected_id": second, "context": "x", "actor": "y"},
        ),
    ]
    store.raw(*chance.choice(calls))


@pytest.mark.parametrize(
    "seed", [*range(3), *(pytest.param(n, marks=pytest.mark.long) for n in range(3, 40))]
)
def test_stores_that_have_drifted_apart(tmp_path, seed):
    chance = random.Random(seed)
    stores = ours, theirs, _ = [InProcess(tmp_path / f"{name}.sqlite3") for name in "abc"]
    with_every_record(ours).call("session_start")
    for store in stores[1:]:
        merge(store, ours)
    for _ in range(3):
        for _ in range(30):
            change(chance.choice(stores), chance)
        states = held, offered, _ = list(map(records, stores))
        for name in held:
            copies = [state[name] for state in states if name in state]
            results = [reduce(merged, order) for order in permutations(copies)]
            assert all(result == merged(result, copies[0]) == results[0] for result in results)

        news = outside_file.differing_records(str(theirs.db), str(ours.db), "theirs")
        with theirs.store.read() as tx:
            found = (sync_records.numbered(tx, sort, numbers) for sort, numbers in news.items())
            named = {identity(record) for each in found for _, record in each}
        expected = held | {name: merged(held.get(name), it) for name, it in offered.items()}
        assert {name for name in expected if expected[name] != held.get(name)} <= named
        # Edges are named by their start, with all the others that have it.
        assert all(name[0] == "edge" or offered[name] != held.get(name) for name in named)
        merge(ours, theirs)
        assert records(ours) == expected
    for store in stores:
        store.close()
