"""A dump from a later version gives all that is understood of it, and its forgets above all."""

import json
from contextlib import closing

import pytest

from conformance.harness import store_bytes
from nmemory.exchange.folder_sync import sync_folder
from nmemory.review import owner_verbs
from tests.exchange.stores import dump_of, merge, texts, with_every_record
from tests.support import InProcess

LABEL = {"name": "hue", "value": "red", "at": "2026-06-01T12:00:00Z", "stamp": f"{1:017d}-a"}


def rewritten(data, change):
    """`change` alters each record in place, and may return more of them."""
    first, *records, last = map(json.loads, data.splitlines())
    more = [new for record in records for new in change(record) or ()]
    return "".join(json.dumps(line) + "\n" for line in [first, *more, *records, last])


def saved(store, text):
    path = store.db.with_name("dump.jsonl")
    path.write_text(text)
    return path


def everywhere(record):
    for part in (record, record.get("tombstone"), *record.get("attestations", ())):
        if part:
            part["mood"] = "quizzical"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda r: r["type"] == "alias" and [{"type": "vote"}], "its type 'vote' is not known"),
        (lambda r: r["type"] == "alias" and [{}], "its type None is not known"),
        (lambda r: "start" in r and r.update(kind="refines"), "its kind 'refines' is not a known"),
        (everywhere, "its field 'mood' is not known"),
        (lambda r: r.get("content") and r["labels"].append(LABEL), "its label 'hue' is not known"),
        (lambda r: "key" in r and r.update(authority="oracle"), "its authority 'oracle' is not"),
        (lambda r: r.get("content") and r.update(attestations=[7], labels=7), "no JSON object"),
    ],
)
def test_a_forget_arrives_beside_what_is_not_known(memory, other, tmp_path, change, reason):
    folder = tmp_path / "carried"
    merge(memory, with_every_record(other))
    other.forget("cap-3")
    other.forget("sess-1:1")
    snapshot = folder / sync_folder(other.context, str(folder)).own
    snapshot.write_text(rewritten(snapshot.read_bytes(), change))
    (seen,) = sync_folder(memory.context, str(folder)).others
    assert seen.result.forgotten == 1
    assert [why for _, why in seen.result.first_skipped if reason in why]
    assert not [
        word for word in (b"safe to", b"Use port", b"quizz") if word in store_bytes(memory.db)
    ]
    assert memory.call("check")["damage"] == []


def test_a_forget_arrives_where_its_session_does_not(memory, other):
    other.call("session_start")
    other.forget(other.add("The quillon note"), "redacted")
    memory.add("The quillon note")

    def change(record):
        everywhere(record)
        (record.get("tombstone") or {})["mode"] = "shredded"

    assert merge(memory, saved(memory, rewritten(dump_of(other), change)))["tombstones_applied"]
    assert memory.call("get", id="cap-1")["mode"] == "purged"


def test_a_capsule_arrives_without_its_unknown_label_and_with_an_empty_unknown_field(memory, other):
    other.add("Use uv")
    text = rewritten(dump_of(other), lambda record: record.update(labels=[LABEL], mood=None))
    assert merge(memory, saved(memory, text))["skipped_count"] == 1
    assert (texts(memory), dump_of(memory)) == (["Use uv"], dump_of(other))


def test_the_facts_of_format_2_are_masked_merged_and_erased(memory, other):
    other.add("Use uv")
    url = "postgres://app:made-up" + "-pw@db.invalid/x"
    values = {
        "applies_to": '["quillon/**"]',
        "asked_as": json.dumps([f"quillon {url}"]),
        "pinned": "true",
        "staged": "true",
        "topic": "quillon",
    }

    def change(record):
        record["labels"] = [LABEL | {"name": name, "value": it} for name, it in values.items()]
        record["attestations"][0] |= {"branch": "quillon", "commit": "ab12", "origin": "proposal"}

    assert merge(memory, saved(memory, rewritten(dump_of(other), change)))["masked"] == 1
    with closing(InProcess(memory.db.with_name("third"))) as third:
        merge(third, memory)
        assert dump_of(third) == dump_of(memory) and dump_of(third).count(b"quillon") == 4
    assert memory.call("retrieve", terms=["uv"])["excluded"] == {"proposed": 1}
    assert memory.call("check")["damage"] == []
    owner_verbs.pin(memory.context, ["cap-1"], undo=True)
    memory.forget("cap-1")
    assert b"quillon" not in store_bytes(memory.db)


def test_sync_names_the_machines_to_upgrade(sandbox, memory):
    folder = sandbox.root / "carried"
    folder.mkdir()
    memory.add("Theirs")
    for name, number in (("old-laptop", b"1"), ("desk", b"3"), ("tower", b"4")):
        snapshot = dump_of(memory).replace(b'"format":3', b'"format":' + number)
        (folder / f"{name}-0123456789ab.nmemory.jsonl").write_bytes(snapshot)
    said = sandbox.run("sync", "--folder", folder).err
    assert said.lower().count("upgrade") == 2 and "Upgrade nMEMORY on old-laptop:" in said
    assert "tower-0123456789ab.nmemory.jsonl has format 4: upgrade nMEMORY on this machine" in said
