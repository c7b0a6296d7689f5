"""The copies that a forget reaches, and what it says of the rest."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from conformance.harness import store_bytes
from conformance.terminal import on_terminal
from nmemory.exchange.folder_sync import sync_folder
from tests.exchange.stores import dump_of, merge
from tests.formats.record import HERE
from tests.support import InProcess

ADDRESS = "Zebrafrog lives at 12 Elm Street."


def test_forgetting_a_session_erases_its_summary_in_every_store(memory, tmp_path):
    memory.call("session_finish", summary="zebrafrog is private")
    with closing(InProcess(tmp_path / "other" / "m.db")) as other:
        merge(other, memory)
        assert memory.forget("sess-1")["summary"] == "forgotten"
        assert "summary" not in memory.forget("sess-1")
        merge(memory, other)
        merge(other, memory)
        for store in (memory, other):
            assert b"zebrafrog" not in store_bytes(store.db)
            assert store.call("check")["damage"] == []


def test_a_range_of_turns_leaves_the_summary_and_an_open_session_can_still_get_one(memory):
    memory.call("session_start")
    memory.call("transcript", turns=[{"role": "user", "text": "Hello"}])
    memory.forget("sess-1")
    memory.call("session_finish", summary="zebrafrog came later")
    memory.forget("sess-1:1")
    assert b"zebrafrog" in store_bytes(memory.db) and memory.call("check")["damage"] == []


def test_a_project_takes_the_summaries_that_are_its_alone(memory, sandbox):
    for summary, projects in (
        ("zebrafrog", "p"),
        ("mixed", "pq"),
        ("foreign", "q"),
        ("unknown", ""),
    ):
        memory.call("session_start")
        for project in projects:
            memory.add(f"A note of the {len(summary)} kind", project_id=project)
        memory.call("session_finish", summary=summary)
    forget = ("forget", "--db", memory.db, "--project", "p")
    assert "summaries" not in sandbox.json(*forget, "--since", "2026-01", "--dry-run")
    assert sandbox.json(*forget, "--dry-run")["summaries"] == ["sess-1"]
    done = sandbox.run(*forget, "--yes")
    assert (
        json.loads(done.out.splitlines()[-1])["id"] == "sess-1"
        and "stay: sess-2, sess-4." in done.err
    )
    kept = [
        word in store_bytes(memory.db) for word in (b"zebrafrog", b"mixed", b"foreign", b"unknown")
    ]
    assert kept == [False, True, True, True]


def record_everywhere(memory, text, about):
    """Put a text into a turn, a summary, an outcome and a preference."""
    memory.call("session_start")
    memory.call("transcript", turns=[{"role": "user", "text": words} for words in ("Hello", text)])
    memory.call("session_finish", summary=text)
    memory.call("outcome", description="Done", evidence_ref=text, actor="ann", capsule_id=about[0])
    memory.call("preference", preferred_id=about[0], rejected_id=about[1], context=text, actor="bo")


@pytest.mark.parametrize(
    ("note", "quote", "word"),
    [
        (ADDRESS, "Note: **ZEBRAFROG** lives\nat 12 elm street, I think", "zebrafrog"),
        ("张伟住在榆树街", "请记住张伟住在榆树街十二号", "榆树"),
    ],
)
def test_quotes_go_with_a_note_in_every_store(memory, tmp_path, note, quote, word):
    about = [memory.add(note), memory.add("Orders ship weekly")]
    with closing(InProcess(tmp_path / "other" / "m.db")) as other:
        record_everywhere(memory, quote, about)
        merge(other, memory)
        record_everywhere(other, quote, about)
        erased = memory.forget(about[0])["quotes_erased"]
        assert erased == ["sess-1", "out-1", "pref-1", "sess-1:2"]
        merge(other, memory)
        merge(memory, other)
        assert dump_of(memory) == dump_of(other)
        for store in (memory, other):
            content = store_bytes(store.db).lower()
            assert word.encode() not in content and b"hello" in content
            assert store.call("check")["damage"] == []


def test_what_only_resembles_a_note_stays_and_is_named(memory):
    about = [memory.add(ADDRESS), memory.add("Use pnpm")]
    record_everywhere(memory, "Zebrafrog lives at 12 Elm Streets Ahead, and we use pnpm", about)
    other_note = memory.add("Call Zebrafrog back")
    reply = memory.forget(about[0])
    assert set(reply["mentioned_in"]) == {"sess-1", "sess-1:2", "out-1", "pref-1", other_note}
    assert "quotes_erased" not in reply | memory.forget(about[1])
    memory.forget("out-1")
    assert memory.call("outcome")["outcomes"][0]["description"] == "[forgotten]"


def test_matching_takes_every_type_of_record_and_keeps_to_the_project(inside, sandbox):
    ours, theirs = inside(sandbox.home, "ours"), inside(sandbox.home, "theirs")
    for caller in (ours, theirs):
        about = [caller.add("A note", source="Zébra  Frog"), caller.add("Nothing of it")]
        record_everywhere(caller, "Ask the zebra\nfrogs", about)
    forget = ("forget", "--db", sandbox.db, "--matching", "zebra frog")
    preview = sandbox.json(*forget, "--project", "ours", "--dry-run")
    assert [row["id"] for row in preview["entries"]] == ["cap-1"]
    assert [row["id"] for row in preview["records"]] == ["sess-1", "out-1", "pref-1", "sess-1:2"]
    assert "5 records" in preview["warning"]
    assert "out-2 outcome" in on_terminal(sandbox, *forget, "--all", "--dry-run")
    sandbox.run(*forget, "--all", status=1)
    assert b"frog" in store_bytes(sandbox.db)
    sandbox.run(*forget, "--all", "--yes")
    assert b"frog" not in store_bytes(sandbox.db).lower()


def test_a_project_takes_its_records_and_spares_global_notes(inside, sandbox):
    for project in ("zebrafrog", "quillon"):
        caller = inside(sandbox.home, project[0])
        about = [caller.add(f"The {project} plan"), caller.add("Be brief", scope="global")]
        record_everywhere(caller, f"All of {project}", about)
    done = sandbox.run("forget", "--db", sandbox.db, "--project", "z", "--yes")
    assert "cap-2" in done.err and "cap-2" in caller.found("brief")
    assert b"zebrafrog" not in store_bytes(sandbox.db)
    assert len(caller.forget("cap-3")["mentioned_in"]) == 4


def test_only_the_shell_forgets_a_pinned_note(memory, sandbox):
    name = memory.add(ADDRESS)
    sandbox.run("pin", "--db", memory.db, name)
    reply, failed = memory.raw("forget", {"id": name, "mode": "purged", "reason": "why"})
    assert failed and reply["error"]["code"] == "pinned_capsule"
    sandbox.run("forget", "--db", memory.db, "--all", name)
    assert b"Zebrafrog" not in store_bytes(memory.db)


@pytest.mark.parametrize("old_format", [1, 2])
@pytest.mark.parametrize("name", ["cap-1", "sess-1", "out-1"])
def test_the_backup_of_an_upgrade_goes_once_it_holds_forgotten_text(memory, old_format, name):
    shutil.copy(HERE / f"format-{old_format}.sqlite3", memory.db)
    assert "warning" not in memory.forget(memory.add("Stored since the upgrade"))
    backup = memory.db.with_name(f"memory.sqlite3.format{old_format}.bak")
    assert backup.exists()
    assert f"Deleted {backup}" in memory.forget(name)["warning"]
    assert not list(memory.db.parent.glob("*.bak*"))
    backup.write_text("It cannot be read, so it may hold anything. " * 9)
    assert f"may remain in {backup}" in memory.forget(memory.add("Stored later"))["warning"]


@pytest.mark.parametrize("news", [{"content": "Only here"}, {"content": "Kept", "tags": ["new"]}])
def test_a_rescued_file_goes_only_once_it_is_merged(memory, news):
    name, rescued = memory.add(ADDRESS), memory.db.with_name("memory.sqlite3.rescued-0a")
    memory.add("Kept")
    memory.store.copy_to(str(rescued))
    with closing(InProcess(rescued)) as old:
        old.call("ingest", source="s", anchor="a", **news)
    assert f"may remain in {rescued}" in memory.forget(name)["warning"]
    assert "Deleted" in memory.call("merge", **{"from": str(rescued)})["warning"]
    assert not rescued.exists() and b"Zebrafrog" not in store_bytes(memory.db)


@pytest.mark.parametrize(
    "change",
    [
        "attestations SET source = 'the CTO'",
        "attestations SET anchor = 'policy.md'",
        "capsules SET authority = 'observed-fact'",
    ],
)
def test_the_journal_vouches_for_where_a_note_came_from(memory, change):
    memory.add(ADDRESS)
    with closing(sqlite3.connect(memory.db)) as connection, connection:
        connection.execute(f"UPDATE {change}")
    memory.add(ADDRESS, source="someone else")
    assert "attribution" in [finding["code"] for finding in memory.call("check")["damage"]]


@pytest.mark.parametrize(
    "page",
    [
        "# {}\n\n- Zebrafrog lives at 12 Elm Street\n- Orders ship weekly\n",
        "# Shop\n\n## Part 1: {}\n\nWho: Zebrafrog,\nElm Street.\n\n## Orders\n\nWeekly.\n",
    ],
)
def test_forgotten_lines_stay_out_under_another_heading(memory, sandbox, page):
    path = sandbox.home / "notes.md"
    path.write_text(page.format("Customers"))
    sandbox.run("import", "--db", memory.db, path)
    memory.forget(*memory.found("zebrafrog"))
    path.write_text(page.format("Our clients"))
    sandbox.run("import", "--db", memory.db, path)
    assert memory.found("orders") and b"zebrafrog" not in store_bytes(memory.db).lower()


def test_an_alias_that_quotes_a_note_goes_with_it_for_good(memory, other, tmp_path):
    note, folder = memory.add(ADDRESS), tmp_path / "synced"
    memory.call("alias", term="customer", alias=ADDRESS)
    memory.call("alias", term="db", alias="postgres")
    own = folder / sync_folder(memory.context, str(folder)).own
    merge(other, memory)
    assert memory.forget(note)["quotes_erased"] == ["alias-1"]
    assert b"zebrafrog" not in own.read_bytes().lower()
    for target, source in [(memory, other), (other, memory), (memory, other)]:
        merge(target, source)
    assert dump_of(memory) == dump_of(other)
    for store in (memory, other):
        assert b"zebrafrog" not in store_bytes(store.db).lower()
        assert [row["term"] for row in store.call("alias")["aliases"]] == ["db"]
        assert store.call("check")["damage"] == []
    assert "forgotten" in other.error("alias", term="customer", alias=ADDRESS)["message"]


def test_an_alias_with_a_rare_word_is_named_and_can_be_forgotten(memory, other, sandbox):
    for term in ("customer", "tenant"):
        memory.call("alias", term=term, alias="Zebrafrog")
    memory.call("alias", term="tenant", alias="Zebrafrog", retract=True)
    merge(other, memory)
    assert memory.forget(memory.add(ADDRESS))["mentioned_in"] == ["alias-1", "alias-2"]
    memory.forget("alias-1")
    sandbox.run("forget", "--db", memory.db, "--all", "--yes", "--matching", "zebrafrog")
    merge(other, memory)
    assert not any(b"zebrafrog" in store_bytes(store.db) for store in (memory, other))
