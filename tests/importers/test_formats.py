import json
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmemory.importers import formats, jsonl
from nmemory.importers.intake import ImportReport
from nmemory.records import limits
from nmemory.records.errors import NMemoryError
from nmemory.store import capsules, edges, journal, labels
from tests.exchange.stores import dump_of
from tests.support import InProcess

SAMPLES = Path(__file__).with_name("samples")


def load(memory, path, name=None):
    report = ImportReport()
    formats.load(memory.context, path, name or formats.detect(path), report)
    return report.as_reply()


def sample(name, folder):
    return Path(shutil.copy(SAMPLES / name, folder))


def stored(memory):
    """Each live capsule, by its text."""
    with memory.store.read() as tx:
        return {c.content: c for c in capsules.load(tx, range(1, 100))}


def tags(memory, capsule):
    with memory.store.read() as tx:
        return labels.list_value(labels.of_capsule(tx, capsule.id), "tags")


def links(memory):
    with memory.store.read() as tx:
        return {(edge.kind, *sorted((edge.from_id, edge.to_id))) for edge in edges.standing(tx)}


def write_lines(path, *values):
    path.write_text("".join(f"{json.dumps(value)}\n" for value in values))
    return path


def item(content, **more):
    return {"content": content, "source": "user", "anchor": "a conversation", **more}


def bridge(path, *rows):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA journal_mode = wal")
        db.execute("CREATE TABLE nodes (node_id, content, tags, migration, confidence, created_at)")
        db.execute("CREATE TABLE edges AS SELECT 'n1' AS src, 'n2' AS dst, 0.8 AS weight")
        db.executemany("INSERT INTO nodes VALUES (?, ?, ?, ?, ?, ?)", rows)
    return path


def test_a_graph_that_server_memory_wrote(memory, tmp_path):
    assert load(memory, sample("server-memory.jsonl", tmp_path))["links"] == 5
    notes = stored(memory)
    assert list(notes) == [
        "billing-api (service)",
        "billing-api: Listens on port 8443",
        "billing-api: Is written in Go",
        "ledger db (database)",
        'ledger db: Backed up nightly to "Łódź"\nKept for 30 days',
        "缓存 (cache)",
        "billing-api writes_to ledger db",
        "billing-api reads_from 缓存",
    ]
    port = notes["billing-api: Listens on port 8443"]
    assert port.attestation[:2] == ("server-memory", "server-memory.jsonl#billing-api")
    assert (port.authority, port.taint, tags(memory, port)) == (
        "externally-imported",
        True,
        ["service"],
    )
    assert {("related", 1, 2), ("related", 1, 4)} < links(memory)


def test_engram_keeps_dates_projects_and_privacy_and_leaves_deleted_rows(memory, tmp_path):
    assert load(memory, sample("engram.json", tmp_path))["skipped"] == {"deleted observations": 1}
    queue, editor, summary = stored(memory).values()
    assert (queue.content, queue.project) == ("Queue choice\nOrders go through NATS", "shop")
    assert (queue.kind, tags(memory, queue)) == ("decision", ["decision", "architecture/queue"])
    assert queue.attestation.valid_from == "2026-02-01T09:15:00Z"
    assert (queue.local_only, editor.local_only) == (False, True)
    assert summary.attestation.anchor == "engram.json#session-s1"


def test_another_machines_export_under_the_same_name_retires_nothing(memory, tmp_path):
    path = sample("engram.json", tmp_path)
    load(memory, path)
    other = {"id": 1, "content": "Docs build with Sphinx", "created_at": "2026-03-01 09:00:00"}
    load(memory, write_lines(path, {"observations": [other], "sessions": None}))
    assert [capsule.barred for capsule in stored(memory).values()] == [None] * 4


def test_a_neurodivergent_snapshot(memory, tmp_path):
    report = load(memory, sample("memories.json", tmp_path))
    assert report["skipped"] == {"links to absent notes": 1}
    builds, _, runner = stored(memory).values()
    assert (builds.content, builds.project) == ("Builds are cached per branch", "shop")
    assert builds.attestation.valid_from == "2026-01-05T10:00:00Z"
    assert tags(memory, builds) == ["topic:ci", "district:logical_analysis"]
    assert runner.tier == "archived"
    assert links(memory) == {("related", 1, 2), ("derived_from", 1, 2)}


def test_the_log_beside_a_snapshot_is_replayed(memory, tmp_path):
    changes = [
        ("store", {"memory": {"id": "memory_4", "content": "CI runs on Actions"}}),
        ("update", {"memory_id": "memory_2", "updates": {"content": "It may reach 9 GB"}}),
        ("delete", {"memory_id": "memory_3"}),
        ("connect", {"memory_id_1": "memory_4", "memory_id_2": "memory_1", "bidirectional": True}),
        ("register_district", {"key": "ops"}),
        ("compact", {}),
    ]
    log = tmp_path / "memories.json.wal.jsonl"
    write_lines(log, *({"op": op, "payload": payload} for op, payload in changes))
    (error,) = load(memory, sample("memories.json", tmp_path))["errors"]
    assert "wal.jsonl line 6" in error
    assert list(stored(memory))[1:] == ["It may reach 9 GB", "CI runs on Actions"]
    assert ("related", 1, 3) in links(memory)


def test_memory_bridge_keeps_local_notes_local_and_is_not_written(memory, tmp_path):
    path = bridge(
        tmp_path / "bridge.db",
        ("n1", "Deploys go out on Mondays", '["ops"]', "cloud", 0.9, 1767225600.5),
        ("n2", "The door code is on the fridge", "", "local", 1, None),
        ("n3", "A label from a later version", None, "sealed", None, None),
    )
    before = path.read_bytes()
    assert load(memory, path)["skipped"] == {"similarity edges": 1}
    deploys, *private = stored(memory).values()
    assert (deploys.confidence, deploys.attestation.valid_from) == (0.9, "2026-01-01T00:00:00.5Z")
    assert tags(memory, deploys) == ["ops", "migration:cloud"]
    assert [capsule.local_only for capsule in (deploys, *private)] == [False, True, True]
    assert (path.read_bytes(), list(tmp_path.glob("bridge.db?*"))) == (before, [])


def test_claude_codes_memory_folder(memory, tmp_path):
    folder = tmp_path / "memory"
    folder.mkdir()
    (folder / "MEMORY.md").write_text("- [Mocks](mocks.md): none\n- Lint with ruff\n")
    (folder / "mocks.md").write_text(
        "---\nname: no-mocks\ndescription: >\n  Tests use a\n  real database\nmetadata:\n"
        "  type: feedback\n  modified: 2026-04-02T10:00:00+02:00\n---\n\n"
        "Never mock it.\n\n- See [[board]].\n"
    )
    (folder / "x.md").write_text("---\nname: board\ntitle: a: b\nprivate: true\n---\nIn Linear.")
    assert load(memory, folder)["skipped"] == {"index entries": 1}
    lint, mocks, board = stored(memory).values()
    assert lint.content == "Lint with ruff"
    assert mocks.content == "Tests use a real database\nNever mock it.\n\n- See [[board]]."
    assert (mocks.kind, tags(memory, mocks)) == ("constraint", ["feedback"])
    assert mocks.attestation.anchor == "memory/mocks.md:11-13"
    assert mocks.attestation.valid_from == "2026-04-02T08:00:00Z"
    assert board.local_only
    assert links(memory) == {("related", 2, 3)}


@pytest.mark.parametrize("given", ["memory", "memory/MEMORY.md"])
def test_the_index_loses_its_pointers_and_keeps_what_it_says_itself(memory, tmp_path, given):
    build = "## Build\nRun make twice. Details are in [debug](debug.md)."
    (tmp_path / "memory").mkdir()
    (tmp_path / "memory/debug.md").write_text("")
    (tmp_path / "memory/MEMORY.md").write_text(
        f"{build}\n## Tools\n- Use gdb, see [[debug]]\n- **[Debug](debug.md)** - how\n"
        "## People\n[Pay](deleted.md) - what Ann earns\n[[debug]]\n"
    )
    assert load(memory, tmp_path / given)["skipped"] == {"index entries": 2}
    assert list(stored(memory)) == [build, "Tools: Use gdb, see [[debug]]"]


@pytest.mark.parametrize("name", ["markdown", "claude-memory"])
@pytest.mark.parametrize(
    ("head", "private"),
    [
        ("---\ntitle: a: b\nlocal_only: true\n---", True),
        ("---\ntitle: a: b\nprivate: true  # payroll\n---", True),
        ("---\nprivate:true\n---", True),
        ("---\nPrivate: 1\n---", True),
        ("---\nprivate:\n  true\n---", True),
        ("---\n{private: false, local_only: true}\n---", True),
        ('---\nmetadata: {type: user, "private": yes}\n---', True),
        ("\n---\nprivate: true\n---", True),
        ("---\nprivate: true", True),
        ("+++\nprivate = true\n+++", True),
        ("---\nprivate: 'False' # for now\n---", False),
        ("---\nprivate:\n# private: true\ntitle: Keys are private: yes\n---", False),
        ("private: marks a member", False),
    ],
)
def test_a_privacy_label_holds_however_it_is_typed(memory, tmp_path, name, head, private):
    (tmp_path / "pay.md").write_text(f"{head}\n\nAnn earns 90,000\n")
    load(memory, tmp_path / "pay.md", name)
    assert {capsule.local_only for capsule in stored(memory).values()} == {private}


def test_a_markdown_folder_is_walked_and_one_bad_file_stops_nothing(memory, tmp_path):
    for name, data in {
        "a.md": b"---\ntags: [ci, Ops]\ndate: 01/02/2026\n---\nFirst note",
        "deep/B.MD": b"Second note",
        "latin.md": b"caf\xe9",
        ".git/c.md": b"hidden",
        "node_modules/d.md": b"vendored",
    }.items():
        path = tmp_path / "notes" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    report = load(memory, tmp_path / "notes")
    assert list(stored(memory)) == ["First note", "Second note"]
    assert tags(memory, stored(memory)["First note"]) == ["ci", "Ops"]
    assert "latin.md: is not UTF-8" in report["errors"][0]
    assert "'01/02/2026'" in report["warnings"][0]


def test_a_transcript_becomes_turns_and_only_its_new_ones_are_added(memory, tmp_path):
    def line(role, content, **more):
        message, at = {"role": role, "content": content}, "2026-05-01T08:00:00.250Z"
        return {"type": role, "message": message, "sessionId": "s", "timestamp": at, **more}

    lines = [
        {"type": "summary", "summary": "Ports"},
        line("user", "Caveat from the host", uuid="a", isMeta=True),
        line("user", "<local-command-stdout>Set model</local-command-stdout>", uuid="g"),
        line("user", "Which port?", uuid="b"),
        line("assistant", [{"type": "tool_use", "name": "Bash", "input": {}}], uuid="c"),
        line("user", [{"type": "tool_result", "content": "8443"}], uuid="d"),
        line("assistant", [{"type": "text", "text": "8443, with DB_PASS=" + "x1y2"}], uuid="e"),
        line("user", "Which port?", uuid="f"),
    ]
    first = load(memory, write_lines(tmp_path / "s.jsonl", *lines[:-1]))
    assert (first["captured"], first["masked"], first["sessions"]) == (2, 1, ["sess-1"])
    again = load(memory, write_lines(tmp_path / "s.jsonl", *lines))
    assert (again["captured"], again["deduped"], again.get("masked")) == (1, 2, None)
    turns = memory.call("transcript", session_id="sess-1")["turns"]
    assert [(turn["role"], turn["text"]) for turn in turns] == [
        ("user", "Which port?"),
        ("assistant", "8443, with DB_PASS=[masked]"),
        ("user", "Which port?"),
    ]
    assert turns[0]["at"] == "2026-05-01T08:00:00.25Z"


@pytest.mark.parametrize("name", ["server-memory.jsonl", "engram.json", "memories.json"])
def test_a_repeat_writes_nothing_even_after_windows_saved_the_file(memory, tmp_path, name):
    path = sample(name, tmp_path)
    first = load(memory, path)
    with memory.store.read() as tx:
        head = journal.head(tx)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n\r\n")
    memory.now += 1
    again = load(memory, path)
    assert (again["captured"], again["deduped"], again["rejected"]) == (0, first["captured"], 0)
    with memory.store.read() as tx:
        assert journal.head(tx) == head


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_json_lines_may_end_in_any_way(memory, tmp_path, line_end):
    # In UTF-8, Å has the byte that is a line break in Latin-1.
    texts = "Åsa owns billing", "Łódź has\u2028two racks"
    items = ({"content": text, "source": "wiki", "anchor": "page"} for text in texts)
    lines = [json.dumps(item, ensure_ascii=False) for item in items]
    path = tmp_path / "notes.jsonl"
    path.write_bytes(line_end.join([lines[0], "", "{", lines[1], ""]).encode())
    (error,) = load(memory, path)["errors"]
    assert error.startswith("line 3: not JSON") and set(stored(memory)) == set(texts)


def test_a_record_that_cannot_be_read_is_not_taken_for_a_removed_one(memory, tmp_path):
    entities = [{"type": "entity", "name": name} for name in ("api", "db")]
    path = write_lines(tmp_path / "graph.json", *entities)
    load(memory, path)
    assert load(memory, write_lines(path, entities[0], {"name": []}))["rejected"] == 1
    assert stored(memory)["db"].tier == "active"
    assert load(memory, write_lines(path, entities[0]))["archived"] == 1


def test_jsonl_names_bad_lines_and_keeps_the_rest(memory, tmp_path):
    path = write_lines(
        tmp_path / "items.jsonl",
        item("one", confidence="0.9", kind=""),
        item("two", source=" "),
        [1],
        item("three", supersedes="cap-1"),
    )
    path.write_bytes(b'{"cut\n\n\xff\n' + path.read_bytes())
    report = load(memory, path)
    assert sorted(error.partition(":")[0] for error in report["errors"]) == [
        f"line {number}" for number in (1, 3, 5, 6)
    ]
    one, three = stored(memory).values()
    assert (one.confidence, one.superseded, three.taint) == (0.9, True, False)


def test_jsonl_commits_as_it_goes_and_finishes_on_a_second_run(memory, tmp_path, monkeypatch):
    monkeypatch.setattr(jsonl, "BATCH_ITEMS", 2)
    path = write_lines(tmp_path / "items.jsonl", *(item(f"note {n}") for n in range(5)))

    def interrupt(share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        formats.load(memory.context, path, "jsonl", ImportReport(progress=interrupt))
    assert len(stored(memory)) == 2
    memory.forget("cap-1")
    report = load(memory, path)
    assert (report["captured"], report["deduped"], report["rejected"]) == (3, 1, 0)
    assert report["skipped"] == {"forgotten texts": 1}


@pytest.mark.parametrize("field", ["anchor", "source", "valid_from", "valid_to"])
def test_the_work_for_one_text_on_every_line_grows_with_the_lines(tmp_path, field):
    def steps(count):
        times = (f"2030-01-01T00:00:00.{n:04}Z" for n in range(count))
        path = write_lines(tmp_path / "log.jsonl", *(item("Fine") | {field: at} for at in times))
        memory, taken = InProcess(tmp_path / f"{count}.sqlite3"), []
        memory.add("The store is open")
        memory.store._connection.set_progress_handler(lambda: taken.append(1), 100)
        assert [load(memory, path)["deduped"] for _ in range(2)] == [count - 1, count]
        (version,) = memory.call("get", id="cap-2")["history"]
        assert len(version["attestations"]) + version.get("attestations_left_out", 0) == count
        memory.close()
        return len(taken)

    assert steps(400) < 5 * steps(100)


def test_jsonl_run_again_undoes_no_retraction_and_needs_no_open_session(memory, tmp_path):
    session = memory.call("session_start")["session_id"]
    items = item("one", session_id=session), item("two", supersedes="cap-1")
    load(memory, path := write_lines(tmp_path / "items.jsonl", *items))
    memory.call("session_finish")
    memory.relate("cap-2", "supersedes", "cap-1", retract=True)
    assert load(memory, path) == {"captured": 0, "deduped": 2, "rejected": 0}
    assert not stored(memory)["one"].superseded


def test_a_store_or_a_dump_is_sent_to_merge(memory, other, tmp_path):
    other.add("Theirs")
    other.close()
    (tmp_path / "dump").write_bytes(dump_of(other))
    for path in (other.db, tmp_path / "dump"):
        with pytest.raises(NMemoryError, match="nmemory merge"):
            load(memory, path)


def test_an_overlong_line_is_passed_over(memory, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MESSAGE", limits.MESSAGE._replace(most=100))
    report = load(memory, write_lines(tmp_path / "a.jsonl", item("x" * 500), item("short")))
    assert (report["errors"], report["captured"]) == (["line 1: longer than 100 bytes."], 1)


@pytest.mark.parametrize("name", formats.FORMATS)
def test_a_missing_or_utf_16_file_is_named(memory, tmp_path, name):
    (tmp_path / "wide").write_text('{"content": "x"}', "utf-16")
    for path in (tmp_path / "missing", tmp_path / "wide"):
        try:
            said = load(memory, path, name)["errors"][0]
        except NMemoryError as error:
            said = error.message
        assert str(path) in said


KEYS = "type name from to relationType observations sessions prompts memories id content tags"
KEYS += " created created_at connections source anchor op payload message uuid sessionId role"
JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=4) | st.sampled_from(["relation", "0001-01-01"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(KEYS.split()), inner),
    max_leaves=12,
)


@settings(max_examples=60)
@given(st.binary(max_size=60) | JSON.map(lambda value: json.dumps(value).encode()))
def test_no_file_makes_a_reader_crash(memory, tmp_path, data):
    path = tmp_path / "any"
    path.write_bytes(data)
    for name in (None, *formats.FORMATS):
        with suppress(NMemoryError):
            report = load(memory, path, name)
            assert len(report.get("errors", [])) == min(report["rejected"], 50)


def test_a_small_file_of_too_many_lines_is_refused(memory, tmp_path):
    (tmp_path / "list.md").write_text("- a\n" * 1_000_000)
    with pytest.raises(NMemoryError, match="has 1,000,000 lines"):
        load(memory, tmp_path / "list.md")


def test_a_hosts_rule_file_is_markdown(memory, tmp_path):
    (tmp_path / ".cursorrules").write_text("- Use uv\n- Never push to main\n")
    assert load(memory, tmp_path / ".cursorrules")["captured"] == 2


def test_a_path_that_gives_nothing_says_so(memory, tmp_path):
    rules = tmp_path / "repository/.cursor"
    rules.mkdir(parents=True)
    (rules / "python.mdc").write_text("Use uv.\n")
    assert "Hidden folders" in load(memory, rules.parent)["warnings"][0]
    assert ["warnings" in load(memory, rules) for _ in range(2)] == [False, False]
