"""A machine whose clock is wrong hides nothing, and wins nothing for good."""

from contextlib import closing

import pytest

from nmemory.records.times import DAY, timestamp
from tests.exchange.stores import merge
from tests.support import InProcess


@pytest.fixture
def fast(tmp_path):
    """Another machine's store, a month ahead."""
    with closing(InProcess(tmp_path / "fast" / "memory.sqlite3")) as store:
        store.now += 30 * DAY
        yield store


def test_what_a_fast_clock_wrote_is_current_at_once(memory, fast):
    memory.add("Never deploy on Friday", kind="constraint")
    merge(fast, memory)
    fast.add("Never deploy on Thursday or Friday", kind="constraint", supersedes="cap-1")
    fast.add("Move the deploy script", kind="task", valid_to=timestamp(fast.now + DAY))
    merge(memory, fast)

    pack = memory.call("bootstrap")
    assert [row["id"] for row in pack["constraints"]] == ["cap-2"]
    assert pack["ready"]["next_action"]["id"] == "cap-3"
    assert memory.call("digest")["dag"]["ready"] == ["cap-3"]
    assert sorted(memory.found("deploy")) == sorted(memory.found("deploy", since="1d"))
    (result,) = memory.call("retrieve", terms=["thursday"])["results"]
    assert result["decayed_weight"] == result["confidence"]
    assert memory.call("consolidate")["plan"]["tier_moves"] == []


def test_a_renewal_outranks_what_a_fast_clock_attested(memory, fast):
    fast.add("Staging listens on 8443", source="old runbook")
    merge(memory, fast)
    assert memory.offer("Staging listens on 8443", source="deploy.toml")["attested"]
    merge(fast, memory)
    for store in (memory, fast):
        assert store.call("get", id="cap-1")["capsule"]["provenance"]["source"] == "deploy.toml"


def test_a_start_that_a_caller_gave_is_still_waited_for(memory, fast):
    fast.add("Deploys freeze", kind="constraint", valid_from=timestamp(fast.now + DAY))
    merge(memory, fast)
    assert (memory.found("freeze"), memory.call("bootstrap")["constraints_total"]) == ([], 0)
    memory.now = fast.now + DAY
    assert memory.found("freeze") == ["cap-1"]


def test_the_latest_handoff_goes_by_its_stamp_and_its_age_by_its_time(memory, fast):
    fast.call("session_finish", handoff="The old handoff")
    merge(memory, fast)
    assert memory.call("bootstrap")["handoff"]["age_seconds"] == 0
    memory.call("session_finish", handoff="The new handoff")
    merge(fast, memory)
    memory.now = fast.now = memory.now + 60 * DAY
    for store in (memory, fast):
        handoff = store.call("bootstrap")["handoff"]
        assert (handoff["headline"], handoff["age_seconds"]) == ("The new handoff", 60 * 86_400)
        assert [row["headline"] for row in store.call("digest")["handoff"]] == ["The new handoff"]
