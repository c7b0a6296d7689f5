"""`asked_as`: other wordings find a note, and are never what it says."""

import json
import sqlite3
from contextlib import closing

import pytest

from conformance.harness import store_bytes
from nmemory.cli.verbs import entry_point
from tests.support import InProcess

NOTE = "Payouts run every Tuesday through PayoutBatchJob"
WORDINGS = ["When do vendors get their money?", "Why was a shop not paid this week?"]


def results(memory, **asked):
    return memory.call("retrieve", **asked).get("results", [])


def lacking(memory):
    return [row["id"] for row in memory.call("list", without="asked_as")["entries"]]


def test_a_term_finds_a_wording_after_the_notes_that_say_it(memory):
    asked = memory.add(NOTE, asked_as=WORDINGS)
    said = memory.add("Two vendors left in March")
    found = results(memory, terms=["vendors"])
    assert [(each["id"], each["matched_terms"]) for each in found] == [
        (said, ["vendors"]),
        (asked, ["asked_as:vendors"]),
    ]
    assert "money" not in json.dumps(found)


def test_required_words_must_be_in_the_note_itself(memory):
    capsule = memory.add(NOTE, asked_as=WORDINGS)
    assert memory.found("vendors", require=["tuesday"]) == [capsule]
    assert memory.found("vendors", require=["money"]) == []


def test_a_wording_does_not_bring_back_a_superseded_note(memory):
    memory.add("Payouts are daily now", supersedes=memory.add(NOTE, asked_as=WORDINGS))
    assert memory.call("retrieve", terms=["vendors"])["excluded"] == {"superseded": 1}


def test_wordings_are_shown_by_get_and_replaced_on_each_write(memory):
    capsule = memory.add(NOTE, asked_as=WORDINGS)
    memory.add(NOTE)
    assert memory.call("get", id=capsule)["asked_as"] == WORDINGS
    saved = memory.call("classify", capsule_id=capsule, asked_as=[" Seller transfers ", ""])
    assert saved["asked_as"] == ["Seller transfers"]
    assert (memory.found("vendors"), memory.found("seller")) == ([], [capsule])
    assert memory.call("check")["ok"]


def test_notes_that_lack_wordings_are_told_so_and_listed(memory):
    assert "hint" not in memory.offer(NOTE, asked_as=WORDINGS)
    assert "asked_as" in memory.offer("Logs go to Loki")["hint"]
    assert lacking(memory) == ["cap-2"]
    memory.call("classify", capsule_id="cap-1", asked_as=[])
    memory.call("classify", capsule_id="cap-2", asked_as=["Where can I read the output?"])
    assert lacking(memory) == ["cap-1"]


@pytest.mark.parametrize("wordings", [[f"way {n}" for n in range(9)], ["x" * 301]])
def test_too_much_is_refused(memory, wordings):
    assert memory.offer(NOTE, asked_as=wordings)["code"] == "limit_exceeded"


def test_a_merge_brings_wordings_and_a_forget_erases_them_everywhere(memory, tmp_path):
    capsule = memory.add(NOTE, asked_as=["an earlier quokka"])
    memory.call("classify", capsule_id=capsule, asked_as=["When do\nzebrafish get paid?"])
    source = {"from": str(tmp_path / "memory.sqlite3")}
    with closing(InProcess(tmp_path / "other.db")) as other:
        other.call("merge", **source)
        assert other.found("zebrafish") == ["cap-1"]
        memory.forget(capsule)
        other.call("merge", **source)
        for store, path in ((memory, source["from"]), (other, tmp_path / "other.db")):
            assert store.call("check")["ok"]
            assert b"ebrafish" not in store_bytes(path)
            assert b"uokka" not in store_bytes(path)


@pytest.mark.parametrize("damage", ["DELETE FROM wording_search", "DELETE FROM wording_forms"])
def test_check_finds_and_rebuilds_a_lost_wording(memory, tmp_path, damage):
    capsule = memory.add(NOTE, asked_as=WORDINGS)
    with closing(sqlite3.connect(tmp_path / "memory.sqlite3")) as connection, connection:
        connection.execute(damage)
    assert [each["code"] for each in memory.call("check")["damage"]] == ["index"]
    assert entry_point("check")(["--db", str(tmp_path / "memory.sqlite3"), "--repair"]) == 0
    assert memory.found("vendors") == [capsule]


def test_remember_takes_wordings(sandbox):
    sandbox.run("remember", NOTE, "--asked-as", WORDINGS[0], "--asked-as", "Dues, and when")
    assert sandbox.json("get", "cap-1")["asked_as"] == [WORDINGS[0], "Dues, and when"]
