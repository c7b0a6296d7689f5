"""A pinned capsule leads its section, does not decay, and stays out of the archive."""

import pytest

from nmemory.records.times import DAY
from nmemory.review import owner_verbs

SECTIONS = {"constraint": "constraints", "decision": "decisions", "failure_pattern": "traps"}


@pytest.mark.parametrize("terms", [[], ["newer"]])
@pytest.mark.parametrize("kind", SECTIONS)
def test_it_comes_first(memory, kind, terms):
    old = memory.add("An old rule", kind=kind, confidence=0.1)
    memory.now += 400 * DAY
    for number in range(12):
        memory.add(f"A newer rule, number {number}", kind=kind)
    for pinned in (True, False):
        assert memory.call("classify", id=old, pinned=pinned)["pinned"] is pinned
        first = memory.call("bootstrap", terms=terms)[SECTIONS[kind]][0]
        assert (first["id"] == old) is pinned


def test_a_pinned_task_is_next(memory):
    tasks = [memory.add(f"Step {number}", kind="task") for number in range(30)]
    memory.call("classify", id=tasks[-1], pinned=True)
    assert memory.call("bootstrap")["ready"]["next_action"]["id"] == tasks[-1]


def test_it_keeps_its_weight_passes_on_and_is_never_archived(memory):
    old = memory.add("Use pip", confidence=0.8)
    memory.call("classify", id=old, pinned=True)
    memory.now += 400 * DAY
    new = memory.add("Use uv", supersedes=old, confidence=0.8)
    memory.now += 400 * DAY
    (found,) = memory.call("retrieve", terms=["use"])["results"]
    assert (found["id"], found["decayed_weight"]) == (new, 0.8)
    assert memory.call("consolidate")["plan"]["tier_moves"] == []
    memory.call("classify", id=old, pinned=False)
    assert [it["id"] for it in memory.call("consolidate")["plan"]["tier_moves"]] == [old]


def test_only_the_users_unpinning_lets_a_tool_forget_it(memory):
    note = memory.add("Never push to main")
    for pinned in (True, False):
        memory.call("classify", id=note, pinned=pinned)
        assert (
            memory.error("forget", id=note, mode="purged", reason="old")["code"] == "pinned_capsule"
        )
    owner_verbs.pin(memory.context, [note], undo=True)
    memory.call("classify", id=note, pinned=False)
    memory.forget(note)
