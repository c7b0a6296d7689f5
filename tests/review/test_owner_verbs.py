"""`confirm`, `done`, `archive` and `pin`, and their reverses."""

import pytest

from nmemory.records.errors import NMemoryError
from nmemory.records.times import DAY
from nmemory.review import owner_verbs
from tests.exchange.stores import merge_from_shell


def mark(memory, verb, *ids, **more):
    memory.now += 1
    return verb(memory.context, ids, **more).reply()["entries"][0]


def dag(memory):
    found = memory.call("digest")["dag"]
    return found["ready"], found["blocked"], found["done"]


@pytest.mark.parametrize("how", [{"supersedes": "cap-1"}, {"topic": "payouts"}])
def test_an_approval_supersedes_and_its_reverse_restores(memory, other, how):
    old = memory.add("Payouts run by cron", topic="payouts", kind="constraint")
    new = memory.add("Payouts go through a queue", staged=True, **how)
    for _ in range(2):
        entry = mark(memory, owner_verbs.confirm, new)
        assert (entry["changes"], entry["supersedes"]) == (["approved"], [old])
        assert [it["id"] for it in memory.call("bootstrap")["constraints"]] == [new]
        merge_from_shell(other, memory)
        assert other.found("payouts") == [new]
        assert "proposed_again" in mark(memory, owner_verbs.unconfirm, new)["changes"]
        merge_from_shell(other, memory)
        assert memory.found("payouts") == other.found("payouts") == [old]
        assert memory.call("get", topic="payouts")["id"] == old
    assert memory.call("check")["damage"] == other.call("check")["damage"] == []


def test_an_approval_records_the_edges_that_waited(memory):
    task, proof = memory.add("Ship it", kind="task"), memory.add("It shipped", staged=True)
    memory.relate(proof, "witnesses", task)
    mark(memory, owner_verbs.confirm, proof)
    assert dag(memory) == ([], [], [task])
    mark(memory, owner_verbs.unconfirm, proof)
    assert dag(memory) == ([task], [], [])


def test_a_confirmed_guess_is_none_until_that_is_undone(memory):
    name = memory.add("The cache is probably stale", evidence_state="unverified")
    for verb, state in ((owner_verbs.confirm, "observed"), (owner_verbs.unconfirm, "unverified")):
        mark(memory, verb, name)
        assert memory.call("get", id=name)["epistemics"]["evidence_state"] == state
    assert mark(memory, owner_verbs.unconfirm, name)["changes"] == []


def test_a_conflict_ends_once_each_is_confirmed_with_the_other_in_sight(memory):
    def conflicts():
        results = memory.call("retrieve", terms=["staging"])["results"]
        return any("conflicts_with" in it for it in results), bool(memory.call("check")["gaps"])

    first = memory.add("Staging listens on port 8443")
    mark(memory, owner_verbs.confirm, first)
    second = memory.add("Staging listens on port 9443")
    mark(memory, owner_verbs.confirm, second)
    assert conflicts() == (True, True)
    mark(memory, owner_verbs.confirm, first)
    assert conflicts() == (False, False)


def test_done_frees_what_waits_and_survives_a_correction(memory):
    first, second = (memory.add(f"Step {n}", kind="task") for n in range(2))
    memory.relate(first, "blocks", second)
    assert mark(memory, owner_verbs.done, first, undo=False)["done"]
    assert mark(memory, owner_verbs.done, first, undo=False)["changes"] == []
    first = memory.add("The first step", supersedes=first)
    assert dag(memory) == ([second], [], [first])
    assert mark(memory, owner_verbs.done, first, undo=True)["changes"] == ["reopened"]
    assert dag(memory) == ([first], [second], [])
    memory.relate(memory.add("It is merged"), "witnesses", first)
    assert (
        "cap-4 witnesses cap-3 --retract"
        in mark(memory, owner_verbs.done, first, undo=True)["warning"]
    )
    assert memory.call("check")["damage"] == []


@pytest.mark.parametrize("more", [{}, {"kind": "task", "staged": True}])
def test_one_refused_id_leaves_the_others(memory, more):
    task, other = memory.add("Ship it", kind="task"), memory.add("Something else", **more)
    for refused in (other, "cap-99", "seven"):
        with pytest.raises(NMemoryError):
            mark(memory, owner_verbs.done, task, refused, undo=False)
    assert dag(memory) == ([task], [], [])


def test_archive_and_pin(memory):
    name, held = memory.add("Use uv"), memory.add("Use curl")
    memory.call("classify", id=held, tier="quarantined")
    for undo in (False, True):
        mark(memory, owner_verbs.archive, name, held, undo=undo)
        assert memory.found("use") == [name] * undo
        assert mark(memory, owner_verbs.pin, name, undo=undo).get("pinned", False) is not undo


def test_a_renewal_keeps_the_end_of_validity(memory, tmp_path):
    (tmp_path / "a.py").write_text("LIMIT = 3\n")
    name = memory.add("There is a limit", anchor="a.py:1", valid_to="2026-07-01T00:00:00Z")
    (tmp_path / "a.py").write_text("LIMIT = 4\n")
    assert mark(memory, owner_verbs.confirm, name)["lines_now"] == "LIMIT = 4"
    assert memory.found("limit", verified_only=True) == [name]
    memory.now += 60 * DAY
    assert memory.found("limit") == []
