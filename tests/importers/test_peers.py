"""Other memory programs' files, as they lie on disk."""

import gzip
import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from nmemory.importers import formats
from nmemory.records import limits
from nmemory.records.errors import NMemoryError
from nmemory.records.times import instant
from tests.importers.test_formats import SAMPLES, links, load, stored, tags, write_lines
from tests.support import InProcess, tables

FIRST, SECOND = (SAMPLES / f"engram/export-{n}.json" for n in (1, 2))
PORT = "Staging port\nStaging listens on port {}".format
RETRY = "Retry pattern\nWrap scanner calls in three retries"
COUNT = "Fixed double count\nCrates were counted twice when the scanner retried"


def repository(folder, remote=None):
    subprocess.run(["git", "init", "-q", folder], check=True)
    if remote:
        subprocess.run(["git", "-C", folder, "remote", "add", "origin", remote], check=True)
    return folder


@pytest.fixture
def here(tmp_path):
    """The store as it is used from a clone of `orchard`, in a folder of another name."""
    cwd = repository(tmp_path / "checkout", "git@example.invalid:team/Orchard.git")
    with closing(InProcess(tmp_path / "auto.sqlite3", "auto", cwd=cwd)) as memory:
        memory.now = instant("2027-01-01T00:00:00Z")
        yield memory


def current(memory):
    return {text for text, capsule in stored(memory).items() if not capsule.barred}


def changes_nothing(memory, *paths):
    before = tables(memory.db)
    memory.now += 1
    for path in paths:
        assert load(memory, path)["rejected"] == 0
    return tables(memory.db) == before


def observation(number, content, **more):
    at = "2026-05-01 10:00:00"
    return {"id": number, "content": content, "created_at": at, "updated_at": at, **more}


def export(path, *observations, **more):
    path.parent.mkdir(parents=True, exist_ok=True)
    data = json.dumps({"sessions": [], "observations": observations, **more}).encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def test_engrams_short_name_for_this_repository_is_its_project(here):
    report = load(here, FIRST)
    assert report["projects"] == {"example.invalid/team/orchard": 10, "Cider Works": 1}
    (warning,) = report["warnings"]
    assert "'Cider Works'" in warning and "nmemory project use" in warning
    found = here.call("retrieve", question="which port does staging listen on?")
    assert found["results"][0]["id"] == f"cap-{stored(here)[PORT(7311)].id}"


def test_another_project_goes_to_the_repository_that_its_sessions_ran_in(here, tmp_path):
    press = repository(tmp_path / "elsewhere", "https://example.invalid/team/cider")
    sessions = [{"id": "s", "project": "press", "directory": str(press)}]
    path = export(tmp_path / "e.json", observation(1, "Oak", project="press"), sessions=sessions)
    report = load(here, path)
    assert (report["projects"], "warnings" in report) == ({"example.invalid/team/cider": 1}, False)


def test_a_repository_whose_name_only_starts_alike_gets_nothing(tmp_path):
    cwd = repository(tmp_path / "orchard-facade", "git@example.invalid:team/orchard-facade")
    with closing(InProcess(tmp_path / "auto.sqlite3", "auto", cwd=cwd)) as memory:
        assert load(memory, FIRST)["projects"]["orchard"] == 9


def test_a_short_name_that_the_store_has_already_is_kept_with_a_warning(here):
    here.add("A server was told to use this name", project_id="orchard")
    report = load(here, FIRST)
    assert report["projects"]["orchard"] == 9 and "'orchard'" in report["warnings"][0]


@pytest.mark.parametrize("names", [("e.json", "e.json"), ("1.json", "2.json")])
def test_what_engram_revised_deleted_or_made_personal_is_withdrawn(here, tmp_path, names):
    first, second = (tmp_path / name for name in names)
    load(here, shutil.copyfile(FIRST, first))
    before = current(here)
    report = load(here, shutil.copyfile(SECOND, second))
    assert before - current(here) == {PORT(7311), RETRY, COUNT}
    assert current(here) - before == {PORT(7412), "From the shell\nApricots ship on Fridays"}
    assert (report["rejected"], report["superseded"], report["archived"]) == (0, 1, 2)
    assert "`nmemory forget cap-2`" in report["warnings"][-1]
    assert changes_nothing(here, first, second)


def test_the_latest_revision_stands_in_whatever_order_the_files_come(memory, tmp_path):
    def revised(revision, port):
        at = f"2026-05-0{revision} 10:00:00"
        it = observation(1, f"Port {port}", revision_count=revision, updated_at=at)
        load(memory, export(tmp_path / f"{revision}.json", it))
        return current(memory)

    assert [revised(2, 81), revised(1, 80), revised(3, 80)] == [{"Port 81"}] * 2 + [{"Port 80"}]
    assert changes_nothing(memory, *sorted(tmp_path.glob("?.json")))


def test_a_later_export_overrules_no_caller(memory):
    load(memory, FIRST)
    memory.add(RETRY, project_id="orchard")
    load(memory, SECOND)
    notes = stored(memory)
    old, new, personal = (f"cap-{notes[it].id}" for it in (PORT(7311), PORT(7412), COUNT))
    memory.relate(new, "supersedes", old, retract=True)
    memory.call("classify", id=personal, tier="active")
    load(memory, SECOND)
    assert {RETRY, COUNT, PORT(7311), PORT(7412)} < current(memory)


def test_what_engram_deleted_stays_if_a_markdown_file_says_it_too(memory, tmp_path):
    (tmp_path / "notes.md").write_text("Jam keeps for a year\n")
    load(memory, tmp_path / "notes.md")
    (text,) = current(memory)
    load(memory, export(tmp_path / "e.json", observation(1, text, deleted_at="2026-05-02")))
    assert current(memory) == {text}


@pytest.mark.parametrize("given", ["", "chunks/c86c2937.jsonl.gz"])
def test_engrams_chunks_hold_what_its_export_does(here, other, given):
    load(other, FIRST)
    folder = shutil.copytree(SAMPLES / "engram/sync", f"{here.context.cwd}/.engram")
    path = SAMPLES / folder / given
    assert load(here, path)["projects"]["example.invalid/team/orchard"] == 10
    assert current(here) == current(other)
    assert changes_nothing(here, path)


def test_chunks_of_several_machines_give_each_notes_last_state(here):
    chunks = SAMPLES / here.context.cwd / ".engram/chunks"
    names = ("port", "Port 80"), ("gone", "Use FTP"), ("old", "Use RSA"), ("new", "Use Ed25519")
    edited = observation(7, "Port 81", sync_id="port", updated_at="2026-05-02 10:00:00")
    judged = {"source_id": "new", "target_id": "old", "relation": "supersedes"}
    mutations = [
        {"entity": "observation", "entity_key": "gone", "op": "delete", "payload": "{}"},
        {"entity": "relation", "entity_key": "r", "op": "upsert"}
        | {"payload": json.dumps({**judged, "judgment_status": "judged"})},
    ]
    export(chunks / "a.jsonl.gz", edited | {"project": "farm"}, mutations=mutations)
    export(chunks / "b.jsonl.gz", *(observation(1, t, sync_id=n, project="farm") for n, t in names))
    (chunks / "c.jsonl.gz").write_bytes((chunks / "b.jsonl.gz").read_bytes()[:-9])
    report = load(here, chunks.parent)
    assert current(here) == {"Port 81", "Use Ed25519"}
    assert list(report["projects"]) == [here.context.project]
    (error,) = report["errors"]
    assert "c.jsonl.gz is not a whole Engram chunk" in error


def test_a_chunk_that_unzips_past_the_limit_is_refused(memory, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "EXPORT", limits.EXPORT._replace(most=1_000))
    with pytest.raises(NMemoryError, match="the limit is 1,000"):
        load(memory, export(tmp_path / "a.jsonl.gz", observation(1, "x" * 5_000)))


@pytest.mark.parametrize("given", [".engram", ".engram/engram.db"])
def test_engrams_open_database_is_read_and_not_written(memory, other, tmp_path, given):
    load(other, SECOND)
    (tmp_path / ".engram").mkdir()
    path, rows = tmp_path / ".engram/engram.db", json.loads(SECOND.read_text())
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("PRAGMA journal_mode = wal")
        for table in ("observations", "sessions"):
            columns = list({name: 0 for row in rows[table] for name in row})
            db.execute(f"CREATE TABLE {table} ({', '.join(columns)}, embedding DEFAULT x'ff00')")
            sql = (
                f"INSERT INTO {table} ({', '.join(columns)}) VALUES (?{', ?' * (len(columns) - 1)})"
            )
            db.executemany(sql, ([*map(row.get, columns)] for row in rows[table]))
        before = [it.read_bytes() for it in (path, path.with_name("engram.db-wal"))]
        load(memory, tmp_path / given)
        assert [it.read_bytes() for it in (path, path.with_name("engram.db-wal"))] == before
    assert current(memory) == current(other)
    assert stored(memory)[COUNT].local_only


def test_neurodivergent_notes_lose_their_made_up_names_and_keep_status_and_agent(memory):
    load(memory, path := SAMPLES / "neurodivergent/development/memories.json")
    notes = stored(memory)
    port = notes["The orchard service listens on port 7412 in staging"]
    assert tags(memory, port)[-1] == "agent:ada"
    logs = notes["Rotate the harvest logs every Sunday\nKeep four weeks of them"]
    assert tags(memory, logs) == ["kind:task", "district:practical_execution", "status:done"]
    assert changes_nothing(memory, path)


@pytest.mark.parametrize(("version", "shared"), [("0.3.9", 10), ("development", 2)])
def test_an_unset_visibility_is_private_where_the_field_exists(memory, version, shared):
    load(memory, SAMPLES / f"neurodivergent/{version}/memories.json")
    assert sum(not capsule.local_only for capsule in stored(memory).values()) == shared


def test_when_visibility_appears_only_what_was_made_private_is_withdrawn(memory, tmp_path):
    notes = {"a": {"content": "Pears", "status": "ready"}, "b": {"content": "Plums"}}
    load(memory, path := write_lines(tmp_path / "memories.json", {"memories": notes}))
    memory.call("classify", id="cap-1", tags=["fruit", "status:ready"])
    notes["a"]["status"], notes["b"]["visibility"] = "done", "private"
    assert load(memory, write_lines(path, {"memories": notes}))["rejected"] == 0
    assert current(memory) == {"Pears"}
    assert tags(memory, stored(memory)["Pears"]) == ["fruit", "status:done"]


def test_one_text_in_two_states_is_not_relabelled_at_every_import(memory, tmp_path):
    notes = {status: {"content": "Prune", "status": status} for status in ("done", "ready")}
    load(memory, path := write_lines(tmp_path / "memories.json", {"memories": notes}))
    assert changes_nothing(memory, path)


def test_a_note_retired_under_its_made_up_name_stays_so(memory, tmp_path):
    texts = "Pears", "Plums", "Figs", "Limes"
    for text in texts[:3]:
        memory.add(f"Study {text}\n{text}")
    memory.forget("cap-1")
    memory.add("Damsons", supersedes="cap-2")
    memory.call("classify", capsule_id="cap-3", tier="archived")
    notes = {text: {"name": f"Study {text}", "content": text} for text in texts}
    load(memory, write_lines(tmp_path / "memories.json", {"memories": notes}))
    assert current(memory) == {"Damsons", "Limes"}


def test_mcp_knowledge_graphs_marker_is_no_error(memory, tmp_path):
    marker = {"type": "_aim", "source": "mcp-knowledge-graph"}
    shop = {"type": "entity", "name": "Shop", "observations": ["Runs on Rails"]}
    assert load(memory, write_lines(tmp_path / "memory.jsonl", marker, shop))["rejected"] == 0
    assert current(memory) == {"Shop", "Shop: Runs on Rails"}


def issue(name, *needs, **more):
    dependencies = [
        {"issue_id": name, "depends_on_id": other, "type": kind or "blocks"}
        for other, _, kind in (it.partition(" ") for it in needs)
    ]
    given = {"status": "open", "priority": 2, "issue_type": "task", "dependencies": dependencies}
    return (
        {"id": name, "title": "Work", "created_at": "2026-05-01T10:00:00.123456789+02:00"}
        | given
        | more
    )


def ready(memory):
    work = memory.call("bootstrap").get("ready", {})
    rows = filter(None, [work.get("next_action"), *work.get("ready", [])])
    return [row["headline"].partition(":")[0] for row in rows]


def test_beads_issues_are_ready_when_beads_has_them_so(memory, tmp_path):
    (tmp_path / ".beads").mkdir()
    write_lines(
        tmp_path / ".beads/issues.jsonl",
        issue("free"),
        issue("urgent", "done", "free discovered-from", priority=0),
        issue("waits", "free"),
        issue("child", "waits parent-child"),
        issue("done", status="closed", close_reason="Fixed in the scanner"),
        issue("first", "free supersedes", status="closed"),
        issue("iced", status="deferred"),
        issue("behind", "iced"),
        issue("later", defer_until="2027-01-01T00:00:00Z"),
        issue("stuck", status="blocked"),
        issue("gone", status="tombstone"),
        {"_type": "memory", "key": "branch", "value": "Release from main only"},
    )
    assert load(memory, tmp_path / ".beads")["rejected"] == 0
    assert ready(memory) == ["urgent", "free"]
    notes = stored(memory)
    assert {"done (closed): Work\nClosed: Fixed in the scanner", "Release from main only"} < {
        *notes
    }
    assert {kind for kind, *_ in links(memory)} == {"blocks"}
    assert changes_nothing(memory, tmp_path / ".beads")


@pytest.mark.parametrize("kind", ["gate", "molecule", "merge-request"])
def test_what_bd_ready_leaves_out_is_no_work_but_blocks(memory, tmp_path, kind):
    def after(**gate):
        issues = issue("gate", **gate), issue("lone", **gate), issue("ship", "gate"), issue("fix")
        load(memory, write_lines(tmp_path / "issues.jsonl", *issues))
        return sorted(ready(memory))

    assert after() == ["fix", "gate", "lone"]
    assert after(issue_type=kind) == ["fix"]
    assert after(issue_type=kind, status="closed") == ["fix", "ship"]


@pytest.mark.parametrize("database", ["dolt", "embeddeddolt"])
def test_an_export_that_beads_has_left_behind_is_named(memory, tmp_path, database):
    chunks = tmp_path / ".beads" / database / "api/.dolt/noms"
    chunks.mkdir(parents=True)
    (chunks / "manifest").touch()
    path = write_lines(tmp_path / ".beads/issues.jsonl", issue("a"))
    assert "bd export" not in str(load(memory, path.parent))
    os.utime(path, (0, 0))
    assert "bd export --include-memories" in str(load(memory, path.parent))


def test_a_conflict_that_engram_judged_is_linked_and_named(memory, tmp_path):
    notes = [observation(n, f"Note {n}", sync_id=f"obs-{n}") for n in (1, 2, 3)]
    relations = [
        {"source_id": start, "target_id": "obs-1", "relation": "conflicts_with"}
        | {"judgment_status": status}
        for start, status in (("obs-2", "judged"), ("obs-3", "pending"))
    ]
    report = str(load(memory, export(tmp_path / "e.json", *notes, relations=relations)))
    assert "observation-2 and observation-1 conflict" in report and "unjudged" in report
    assert list(links(memory)) == [("related", 1, 2)]


def test_beads_blockers_are_followed_from_one_import_to_the_next(memory, tmp_path):
    def after(*issues):
        load(memory, path := write_lines(tmp_path / "issues.jsonl", *issues))
        assert changes_nothing(memory, path)
        return sorted(ready(memory))

    assert after(issue("a"), issue("b", "a")) == ["a"]
    assert after(issue("a"), issue("b")) == ["a", "b"]
    assert after(issue("a", "b"), issue("b")) == ["b"]
    assert after(issue("a"), issue("b", "a")) == ["a"]
    assert after(issue("a", status="closed"), issue("b", "a")) == ["b"]
    assert after(issue("a"), issue("b", "a")) == ["a"]
    assert after(issue("a", status="deferred"), issue("b", "a")) == []
    assert after(issue("a", status="closed"), issue("b", "a")) == ["b"]
    assert after(issue("a"), issue("b", "a")) == ["a"]
    assert after(issue("b")) == ["b"]


@pytest.mark.parametrize("name", sorted(formats.FORMATS.keys() - {"markdown", "claude-memory"}))
def test_a_file_in_which_nothing_is_understood_is_an_error(memory, tmp_path, name):
    path = write_lines(tmp_path / "other.jsonl", {"level": "info", "name": "app", "text": "Up"})
    try:
        assert load(memory, path, name)["rejected"] == 1
    except NMemoryError as error:
        assert error.code == "unreadable_file"
    assert not stored(memory)
