"""The recipe in ARCHITECTURE.md, followed on a copy of the source: a declaration and a column."""

import json
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

import nmemory
from conformance.harness import store_bytes
from nmemory.records.definitions import Text
from nmemory.records.tables import fields_of
from tests.exchange.stores import dump_of, with_every_record

SECRET = "made-up" + "-pw"
# The record, the last line of its class, and that of its table.
PLACES = {
    "attestation": ("    commit: Hex | None = None\n", '    "commit" TEXT\n'),
    "capsule": (
        "    local_only: Local[bool] = False\n",
        "    content TEXT  -- NULL once forgotten\n",
    ),
    "turn": ("    text: HashedText | None\n", "    text TEXT,  -- NULL once forgotten\n"),
}


def with_a_mood(source, declared, column):
    shutil.copytree(Path(nmemory.__file__).parent, source / "nmemory")
    records = source / "nmemory/records/definitions.py"
    text = records.read_text()
    records.write_text(text.replace(declared, f"{declared}    mood: Text | None = None\n", 1))
    for sql in (source / "nmemory/store/sql").iterdir():
        sql.write_text(sql.read_text().replace(column, f"    mood TEXT,\n{column}"))
    return {"command": (sys.executable, "-m", "nmemory"), "cwd": source}


def holder(lines, record):
    """The record of that sort which will be forgotten."""
    if record == "turn":
        return next(line for line in lines if line["type"] == "turn")
    capsule = next(line for line in lines if line.get("content") == "Staging listens on 8080")
    return capsule if record == "capsule" else capsule["attestations"][0]


@pytest.mark.parametrize(
    "record",
    ["attestation", *(pytest.param(it, marks=pytest.mark.long) for it in ("capsule", "turn"))],
)
def test_a_text_field_is_masked_merged_dumped_and_erased(sandbox, memory, record):
    changed = with_a_mood(sandbox.root / "source", *PLACES[record])
    lines = list(map(json.loads, dump_of(with_every_record(memory)).splitlines()))
    holder(lines, record)["mood"] = f"quizzical about postgres://app:{SECRET}@db.invalid/x"
    dump, second = sandbox.root / "dump.jsonl", sandbox.root / "second.sqlite3"
    dump.write_text("".join(json.dumps(line) + "\n" for line in lines))

    assert sandbox.json("merge", "--from", dump, **changed)["masked"] == 1
    assert SECRET.encode() not in store_bytes(sandbox.db)
    sandbox.run("merge", "--from", sandbox.db, "--db", second, **changed)
    dumped = sandbox.run("export", "--format", "dump", "--db", second, **changed).out
    mood = holder(list(map(json.loads, dumped.splitlines())), record)["mood"]
    assert mood.startswith("quizzical about postgres://app:[") and mood.endswith("@db.invalid/x")

    sandbox.run("forget", "sess-1:1" if record == "turn" else "cap-1", "--yes", **changed)
    sandbox.run("merge", "--from", sandbox.db, "--db", second, **changed)
    assert b"quizzical" not in store_bytes(sandbox.db) + store_bytes(second)
    assert sandbox.json("check", **changed)["damage"] == []


@pytest.mark.parametrize("hint", [str, str | None, list[Text]])
def test_a_field_with_no_role_is_refused(hint):
    with pytest.raises(TypeError, match=r"Note\.mood has no role"):
        fields_of(NamedTuple("Note", [("title", Text), ("mood", hint)]))
