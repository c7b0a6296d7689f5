"""Stores of the Rust nMEMORY. conformance/test_rust_store.py has the conversion itself."""

from contextlib import closing

import pytest

from nmemory import tools
from nmemory.records.errors import NMemoryError
from tests.rust_store import AT, RustStore


@pytest.mark.parametrize(("schema", "advice"), [(10, "Open it"), (12, "later"), (21, "later")])
def test_another_schema_gets_advice_that_can_help(memory, schema, advice):
    with closing(RustStore(memory.db)) as rust:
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
