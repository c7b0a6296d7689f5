"""Secrets and private blocks on each way in, and what the caller is told about them."""

import json
from contextlib import closing

import pytest

from conformance.harness import store_bytes
from nmemory.gate import fields
from nmemory.importers import formats
from nmemory.importers.intake import ImportReport
from tests.exchange.stores import merge, texts
from tests.support import InProcess

BLOCK = "<Private>zanzibar</Private>"
SAID = f"The vendor is Initech {BLOCK}"


def assert_withheld(store):
    assert b"zanzibar" not in store_bytes(store.db).lower()


def load(memory, path):
    report = ImportReport()
    formats.load(memory.context, path, formats.detect(path), report)
    return report.as_reply()


@pytest.fixture
def stores(tmp_path):
    names = ("unmasked", "third")
    made = [InProcess(tmp_path / name / "memory.sqlite3") for name in names]
    with closing(made[0]), closing(made[1]):
        yield made


def test_a_private_block_is_dropped_from_every_field(memory):
    row = memory.offer(SAID, source=f"user {BLOCK}", tags=["ops", BLOCK], stale_if=SAID)
    assert (row["masked"], texts(memory)) == (4, ["The vendor is Initech"])
    memory.call("session_start")
    assert memory.call("transcript", turns=[{"role": "user", "text": SAID}])["masked"] == 1
    assert memory.call("outcome", description=SAID, actor="ci")["masked"] == 1
    assert memory.call("session_finish", summary=SAID, handoff=f"Next: ship {BLOCK}")["masked"] == 2
    assert_withheld(memory)


def test_a_text_that_is_all_private_is_refused(memory):
    memory.call("session_start")
    for tool, arguments in (
        ("session_finish", {"handoff": f" {BLOCK}\n"}),
        ("transcript", {"turns": [{"role": "user", "text": "<private>zanzibar"}]}),
    ):
        assert "nothing but <private> text" in memory.error(tool, **arguments)["message"]
    item = {"content": BLOCK, "source": "user", "anchor": "a chat"}
    (row,) = memory.call("ingest", items=[item])["outcomes"]
    assert "content holds nothing but <private> text" in row["error"]
    assert_withheld(memory)


def test_the_miss_log_keeps_no_private_word(memory):
    memory.add("Staging listens on 8443")
    memory.call("retrieve", question=f"who is the vendor {BLOCK}")
    memory.call("retrieve", terms=["initech", "<private>the", "zanzibar", "rep</private>"])
    assert b"initech" in store_bytes(memory.db)
    assert_withheld(memory)


def test_extract_proposes_nothing_private(memory):
    text = "We decided to use uv.\n<private>\nHello.\nWe decided on zanzibar.\n</private>"
    found = memory.call("extract", content=text)
    assert found["count"] == 1 and "zanzibar" not in json.dumps(found)


def test_a_block_is_dropped_before_a_file_is_cut_into_notes(memory, tmp_path):
    file = tmp_path / "CLAUDE.md"
    file.write_text(
        "- Use uv\n<private>\n\n## Zanzibar\n\n- Ask zanzibar\n\n</private>\n- Use ruff\n"
    )
    assert load(memory, file)["skipped"] == {"private blocks": 1}
    assert sorted(texts(memory)) == ["Use ruff", "Use uv"]
    assert memory.call("get", id="cap-2")["capsule"]["provenance"]["anchor"] == "CLAUDE.md:9"
    assert_withheld(memory)


def test_an_imported_turn_that_is_all_private_is_left_out(memory, tmp_path):
    lines = [
        {"type": "user", "sessionId": "s", "uuid": str(n), "message": {"content": text}}
        for n, text in enumerate([SAID, BLOCK])
    ]
    file = tmp_path / "s.jsonl"
    file.write_text("\n".join(map(json.dumps, lines)))
    report = load(memory, file)
    assert (report["captured"], report["rejected"]) == (1, 0)
    assert report["skipped"] == {"private turns": 1}
    assert_withheld(memory)


def test_text_stored_under_earlier_rules_is_masked_in_a_merge(memory, stores, monkeypatch):
    unmasked, third = stores
    with monkeypatch.context() as patch:
        patch.setattr(fields, "mask", lambda text, **_: (text, 0))
        unmasked.add(SAID, stale_if=BLOCK, tags=[BLOCK])
        unmasked.add("ENV DB_PASSWORD " + "zanzibar9")
        unmasked.add("existingSecret: [masked]")
        unmasked.add(BLOCK)
        unmasked.call("forget", id=unmasked.add("Gone"), mode="purged", reason=BLOCK)
    merged = merge(memory, unmasked)
    assert merged["capsules_added"] == 3
    assert ["<private>" in skipped["reason"] for skipped in merged["skipped"]] == [True]
    assert "The vendor is Initech [masked]" in texts(memory)
    assert memory.call("get", id="cap-4")["outcome"] == "tombstoned"
    assert merge(memory, unmasked)["records_changed"] == 0
    assert merge(unmasked, memory)["capsules_added"] == 0
    assert merge(third, memory)["capsules_added"] == 3
    for store in (memory, third):
        assert_withheld(store)
        assert store.call("check")["ok"]


def test_a_correction_that_masking_makes_a_duplicate_says_so(memory):
    old = memory.add("DB_PASSWORD=" + "first-one")
    row = memory.offer("DB_PASSWORD=" + "second-one", supersedes=old)
    assert (row["status"], "superseded" in row) == ("deduplicated", False)
    assert "Once masked" in row["warning"] and f"{old} was not superseded" in row["warning"]
    assert "Once masked" in memory.offer("DB_PASSWORD=" + "third-one")["warning"]


def test_a_correction_that_repeats_its_text_says_so(memory):
    old = memory.add("Use uv")
    assert "warning" not in memory.offer("Use uv")
    assert f"{old} was not superseded" in memory.offer("Use uv", supersedes=old)["warning"]


@pytest.mark.parametrize("text", ["Logs show <private> for strings", "It prints <PRIVATE>.\nWhy?"])
def test_a_tag_that_is_only_mentioned_is_refused_and_not_obeyed(memory, text):
    memory.call("session_start")
    assert "never closed" in memory.offer(text)["error"]
    assert "never closed" in memory.error("outcome", description=text, actor="ci")["message"]
    for name in ("summary", "handoff"):
        assert "never closed" in memory.error("session_finish", **{name: text})["message"]
