"""Stores of the Rust nMEMORY. conformance/test_rust_store.py has the conversion itself."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from conformance.harness import store_bytes
from nmemory import tools
from nmemory.records.errors import NMemoryError
from nmemory.records.times import instant
from nmemory.store.rust_stores import split_commit
from tests.exchange.stores import dump_of, merge, merge_from_shell
from tests.formats.record_rust import NOTES, STORE, VERDICTS, verdict
from tests.rust_store import AT, RustStore
from tests.support import InProcess

RUST_SAID = json.loads(VERDICTS.read_text())
IDS = {word: f"cap-{number}" for number, word in enumerate(NOTES, 1)}


@pytest.fixture
def converted(memory, other):
    """A store that Rust nMEMORY 0.3.0 wrote, which the first call converts."""
    shutil.copyfile(STORE, memory.db)
    memory.now = other.now = instant("2030-01-01T00:00:00Z")
    return memory


def verdicts(store):
    return {word: verdict(store.call("retrieve", terms=[word])) for word in RUST_SAID["recalls"]}


def test_a_store_of_the_last_release_gives_that_programs_verdicts(converted):
    # A rejected note is out of recall in both, under another name.
    rejected = {"outcome": "missing_evidence", "ids": [], "excluded": {"archived": 1}}
    assert verdicts(converted) == RUST_SAID["recalls"] | {"rejected": rejected}
    constraints = converted.call("bootstrap")["constraints"]
    assert [row["id"] for row in constraints] == RUST_SAID["constraints"]
    digest = converted.call("digest")
    assert {row["id"] for row in digest["handoff"]} == {IDS["thread"], "cap-30"}
    # Here a proposal is no work, and proves nothing.
    work, rust_work = digest["dag"], RUST_SAID["dag"]
    assert set(work["ready"]) ^ set(rust_work["ready"]) == {IDS["proposed"], IDS["unproved"]}
    assert (work["blocked"], work["done"]) == (rust_work["blocked"], [IDS["finished"]])
    assert converted.call("check")["ok"]


@pytest.mark.parametrize("way", ["the file", "the shell", "a dump"])
def test_its_verdicts_survive_a_merge(converted, other, tmp_path, way):
    def without_ids(store):
        return {word: {**said, "ids": len(said["ids"])} for word, said in verdicts(store).items()}

    if way == "a dump":
        (tmp_path / "dump.jsonl").write_bytes(dump_of(converted))
        merge(other, tmp_path / "dump.jsonl")
    else:
        (merge if way == "the file" else merge_from_shell)(other, converted)
    assert without_ids(other) == without_ids(converted)
    assert other.call("check")["ok"]


def test_its_pins_groups_events_and_commits_are_kept(converted, caplog):
    def listed(tag):
        return [row["id"] for row in converted.call("list", tags=[tag])["entries"]]

    assert listed(f"part_of:{IDS['epic']}") == [IDS["step"], IDS["sequel"]]
    assert listed(f"about:{IDS['subject']}") == [IDS["plain"], IDS["elsewhere"]]
    assert listed("event:2999-03-01T11:30:00+02:00") == [IDS["instant"]]
    assert listed("event:2020-01-01T00:00:00Z/2020-02-01T00:00:00Z") == [IDS["period"]]
    pins = [converted.call("get", id=IDS[word]).get("pinned") for word in ("pinned", "unpinned")]
    assert pins == [True, None]
    converted.db.with_name("ports.txt").write_text("8443\n")
    # That release names the project after the client.
    with closing(InProcess(converted.db, "claude-code")) as in_project:
        in_project.now = converted.now
        (result,) = in_project.call("retrieve", path="ports.txt")["results"]
    assert (result["provenance"]["anchor"], result["anchor_live"]) == ("ports.txt:1", True)
    assert "recall receipts (2)" in caplog.text


def test_what_it_forgot_is_only_in_the_backup(converted):
    converted.call("digest")
    backup = converted.db.with_name(f"{converted.db.name}.schema21.bak")
    assert b"quillon" in backup.read_bytes()
    backup.unlink()
    assert not any(word in store_bytes(converted.db) for word in (b"quillon", b"zanzibar"))


def test_a_schema_between_the_releases_may_lack_any_later_table(converted):
    with closing(sqlite3.connect(converted.db)) as file:
        for table in ("pin_events", "event_time", "recall_receipts", "corroborations"):
            file.execute(f"DROP TABLE {table}")
        file.execute("PRAGMA user_version = 15")
    assert (converted.found("ratified"), converted.found("proposed")) == ([IDS["ratified"]], [])


@pytest.mark.parametrize("anchor", ["repo@4be19c07d2", "see a.py@4be19c07d2", "a.py:1@main"])
def test_only_a_file_is_split_from_its_commit(anchor):
    assert split_commit(anchor) == (anchor, None)


@pytest.mark.parametrize(("schema", "advice"), [(10, "Open it"), (22, "later"), (1, "later")])
def test_another_schema_gets_advice_that_can_help(memory, schema, advice):
    with closing(RustStore(memory.db)) as rust:
        if schema == 1:
            rust.db.execute("CREATE TABLE verification_events (seq)")
        rust.db.execute(f"PRAGMA user_version = {schema}")
    assert advice in memory.error("digest")["hint"]


def test_a_converted_capsule_with_a_secret_is_not_its_own_hint(memory):
    text = "The staging deploy logs in as admin on the build host with password=Xk29fjq8Lm3vTz"
    with closing(RustStore(memory.db)) as rust:
        rust.add(text)
    row = memory.offer(text)
    assert (row["id"], row["masked"], row["dedup_hint"]) == ("cap-1", 1, None)


def test_the_first_import_splits_a_section_and_the_next_changes_nothing(memory):
    section = "# Rules\n- Never push to main\n- Run the tests with make"
    memory.db.with_name("CLAUDE.md").write_text(section)
    with closing(RustStore(memory.db)) as rust:
        name = rust.add(section, anchor="CLAUDE.md:1", authority="externally-imported")
        rust.put("import_blocks", "project-claude-md\nCLAUDE.md", "hash", name, 0, "2026-01-01")
    for captured in (2, 0):
        assert memory.call("import", source="project-claude-md")["captured"] == captured
        assert (memory.found("main"), memory.found("make")) == (["cap-2"], ["cap-3"])


@pytest.mark.parametrize(
    ("tool", "arguments", "our_way"),
    [
        ("relate", {"kind": "part_of", "from": "cap-1", "to": "cap-2"}, "related"),
        ("ingest", {"content": "x", "source": "s", "anchor": "a", "event_at": AT}, "valid_from"),
        ("retrieve", {"terms": ["x"], "time_window": {"from": AT}}, "since and until, which"),
        ("retrieve", {"terms": ["x"], "effort_id": "cap-1"}, "part_of:"),
        ("list", {"review_state": "proposed"}, "nmemory review"),
        ("import", {"source": "notion-export-dir", "dir": "pages"}, "as Markdown"),
    ],
)
def test_a_call_of_the_last_rust_release_is_told_our_way(memory, tool, arguments, our_way):
    assert our_way in memory.error(tool, **arguments)["hint"]


def test_memory_pin_names_memory_classify():
    with pytest.raises(NMemoryError, match="memory_classify with id and pinned"):
        tools.find("memory_pin")
