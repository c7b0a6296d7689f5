"""One current capsule for each topic of a project."""

from contextlib import ExitStack, closing
from itertools import permutations
from pathlib import Path

from nmemory.store.other_stores import prefix
from tests.exchange.stores import merge
from tests.support import InProcess


def current(memory, topic="release"):
    return memory.call("get", topic=topic)["capsule"]["content"]


def recalled(memory):
    reply = memory.call("retrieve", terms=["release"])
    return [it["headline"] for it in reply.get("results", [])]


def test_a_version_replaces_the_last_and_keeps_its_labels(memory):
    first = memory.add("Release by hand", topic="Release  Steps", kind="procedure", tags=["ops"])
    row = memory.offer("Release by tag", topic="release steps")
    third = memory.add("Release by merge", supersedes=row["id"])
    assert row["superseded"] == first and recalled(memory) == ["Release by merge"]
    reply = memory.call("get", topic="RELEASE STEPS")
    assert (reply["id"], reply["tags"], reply["topic"]) == (third, ["ops"], "release steps")
    assert [it["id"] for it in reply["history"]] == [first, row["id"], third]


def test_an_earlier_text_can_come_back(memory):
    for text in ("Release by hand", "Release by tag", "Release by hand", "Release by hand"):
        memory.add(text, topic="release")
        assert recalled(memory) == [text] == [current(memory)]
    assert memory.call("check")["damage"] == []


def test_each_project_has_its_own(memory):
    memory.add("Release by hand", topic="release")
    theirs = memory.add("Release by tag", topic="release", project_id="acme")
    memory.add("Deploy by tag", topic="deploy", project_id="acme")
    assert current(memory) == "Release by hand" and theirs in memory.found("release")
    assert current(memory, "deploy") == "Deploy by tag"
    assert memory.error("get", topic="nothing")["code"] == "unknown_capsule"
    memory.error("get", topic="release", id=theirs)


def test_forgetting_the_current_version_revives_no_other(memory):
    memory.add("Release by hand", topic="release")
    memory.forget(memory.add("Release by tag", topic="release"))
    assert recalled(memory) == [] and memory.call("get", topic="release")["superseded"]
    memory.add("Release by merge", topic="release")
    assert recalled(memory) == ["Release by merge"]


def test_merges_in_any_order_leave_the_latest_version(tmp_path):
    with ExitStack() as stack:

        def store(name):
            return stack.enter_context(closing(InProcess(tmp_path / name / "memory.sqlite3")))

        a, b, c = machines = [store(name) for name in "abc"]
        a.add("Release by hand", topic="release")
        merge(b, a)
        # The last returns to the first text, on a machine that never saw it replaced.
        writes = [(a, "by tag"), (b, "by merge"), (c, "by bot"), (b, "by mail"), (c, "by hand")]
        for second, (machine, how) in enumerate(writes, 1):
            machine.now += second * 1_000_000
            machine.add(f"Release {how}", topic="release")
        for place, order in enumerate(permutations(machines)):
            merged = store(str(place))
            for machine in order:
                merge(merged, machine)
                assert len(recalled(merged)) == 1
            assert recalled(merged) == ["Release by hand"] == [current(merged)]
        assert len(merged.call("get", topic="release")["history"]) == 5
        assert merged.call("check")["damage"] == []


def test_a_store_of_format_1_is_read_without_topics(tmp_path):
    old = tmp_path / "old.sqlite3"
    old.write_bytes((Path(__file__).parents[1] / "formats/format-1.sqlite3").read_bytes())
    with closing(InProcess(tmp_path / "memory.sqlite3", NMEMORY_ALSO=str(old))) as memory:
        name = f"{prefix(str(old))}cap-2"
        assert memory.call("get", id=name)["id"] == name
