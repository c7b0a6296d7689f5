"""Truncated and bit-flipped files: a named error or a true answer, and `check` says which."""

import json
import random

import pytest

from tests.support import InProcess, notes

READS = [
    ("retrieve", {"terms": ["build"], "token_budget": 100_000}),
    ("retrieve", {"question": "what is note 7 about"}),
    ("get", {"id": "cap-8"}),
    ("list", {"limit": 100}),
    ("bootstrap", {}),
    ("digest", {}),
    ("export", {"stamp": False}),
]
ITEMS = notes(60, "topic{n}", kind="decision", tags=["kept"])
CONTENTS = {item["content"] for item in ITEMS}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    memory = InProcess(tmp_path_factory.mktemp("sound") / "m.db")
    memory.call("ingest", items=ITEMS)
    memory.relate("cap-2", "supersedes", "cap-1")
    memory.close()
    return memory.db.read_bytes()


def examine(path, data):
    """Whether `check` sees damage. Either way, no call may offer text that was never stored."""
    path.write_bytes(data)
    memory = InProcess(path, tolerant=True)
    report, failed = memory.raw("check", {})
    assert not failed or report["error"]["code"] != "internal_error", report
    is_damaged = failed or not report["ok"]
    for tool, arguments in READS:
        reply, failed = memory.raw(tool, arguments)
        assert is_damaged or not failed, (tool, reply)
        assert not failed or reply["error"]["hint"]
        assert {result["headline"] for result in reply.get("results", [])} <= CONTENTS
        if not is_damaged and "terms" in arguments:
            assert reply["matched"] == 59, json.dumps(reply)[:300]
    memory.close()
    return is_damaged


def test_a_truncated_file_is_named(sound, tmp_path):
    assert not examine(tmp_path / "whole.db", sound)
    for size in (2, 99, 4096, 4097, len(sound) // 2, len(sound) - 4096, len(sound) - 1000):
        assert examine(tmp_path / f"{size}.db", sound[:size]), size


@pytest.mark.parametrize("flips", [40, pytest.param(1500, marks=pytest.mark.long)])
def test_a_flipped_bit_never_changes_what_is_offered_as_evidence(sound, tmp_path, flips):
    chance = random.Random(flips)
    used = [place for place, byte in enumerate(sound) if byte]
    noticed = 0
    for attempt in range(flips):
        data = bytearray(sound)
        data[chance.choice(used)] ^= 1 << chance.randrange(8)
        noticed += examine(tmp_path / f"{attempt}.db", data)
        (tmp_path / f"{attempt}.db").unlink()
    assert noticed > flips // 3
