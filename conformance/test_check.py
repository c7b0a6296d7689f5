import json
import sqlite3
from contextlib import closing

import pytest

from conformance.harness import at_instant
from conformance.repositories import git
from conformance.terminal import on_terminal, uncoloured


def tamper(db, script):
    with closing(sqlite3.connect(db)) as connection:
        connection.executescript(script)


def test_a_sound_store(server, wire):
    assert server.call("check")["journal"] == {"rows": 0, "head": None}
    server.add("Staging listens on port 8443", tags=["ops"])
    reply = server.call("check")
    assert json.loads(server.sandbox.run("check").out) == reply
    wire({**reply, "journal": {**reply["journal"], "head": len(reply["journal"]["head"])}})


def test_a_lost_index_entry_is_found_and_mended(server, wire):
    server.add("Staging listens on port 8443")
    server.add("Migrations use alembic")
    tamper(server.sandbox.db, "DELETE FROM search WHERE rowid = 2")
    wire(server.call("check")["damage"])
    assert "--repair" in server.sandbox.run("check", status=1).err
    assert server.sandbox.json("check", "--repair")["repaired"] == ["index"]
    server.add("The running server writes to the new index")
    assert server.call("check")["ok"]


def test_a_cut_journal_shows_against_an_earlier_head(server):
    server.add("Staging listens on port 8443")
    earlier = server.call("check")["journal"]["head"]
    server.call("session_start")
    head = server.call("check", expect_head=earlier.upper())["journal"]["head"]
    tamper(server.sandbox.db, "DELETE FROM journal WHERE seq = 2")
    assert server.call("check", expect_head=earlier)["ok"]
    reply = server.sandbox.json("check", "--repair", "--expect-head", head, status=1)
    assert [found["code"] for found in reply["damage"]] == ["journal_head"]


def test_gaps_do_not_fail_the_command(server, wire):
    server.call("session_finish", handoff="Next: the flaky test")
    server.call("session_start")
    first, second = server.add("Use npm"), server.add("Use pnpm")
    server.relate(first, "supersedes", second)
    server.relate(second, "supersedes", first)
    assert [gap["code"] for gap in server.call("check")["gaps"]] == ["supersession_loop"]
    wire(server.sandbox.json("check", command=at_instant(4_000_000_000))["gaps"])


@pytest.mark.parametrize("head", ["abc", "z" * 64])
def test_a_malformed_head_is_refused(server, head):
    assert server.error("check", expect_head=head)["code"] == "invalid_value"


def test_a_missing_store_is_an_error_and_is_not_created(sandbox):
    said = sandbox.run("check", "--repair", status=1).err
    assert "no_store" in said and "The first note" in said
    assert not sandbox.db.parent.exists()


def test_sources_that_changed_and_conflicts_are_gaps(server, wire):
    for name in ("changed", "deleted", "moved"):
        (server.sandbox.cwd / name).write_text("port = 8443\n")
        server.add(f"See {name}", anchor=f"{name}:1")
    (server.sandbox.cwd / "changed").write_text("port = 9443\n")
    (server.sandbox.cwd / "deleted").unlink()
    (server.sandbox.cwd / "moved").write_text("# ports\nport = 8443\n")
    old, new = server.add("Job timeout is 30 s"), server.add("Job timeout is 90 s")
    wire(server.call("check")["gaps"])
    server.relate(new, "supersedes", old)
    git(server.sandbox.cwd, "init")
    codes = [gap["code"] for gap in server.sandbox.json("check")["gaps"]]
    assert codes == ["drifted_source", "missing_source"]
    assert server.sandbox.json("check", "--project", "other")["gaps"] == []


def test_a_terminal_shows_the_findings_for_reading(server):
    server.add("Job timeout is 30 s")
    server.add("Job timeout is 90 s")
    reply = server.call("check")
    assert json.loads(on_terminal(server.sandbox, "check", "--json")) == reply
    shown = uncoloured(on_terminal(server.sandbox, "check"))
    assert shown.startswith("no damage") and "conflict" in shown and "cap-2  " in shown
    assert reply["journal"]["head"] in shown
    tamper(server.sandbox.db, "DELETE FROM search WHERE rowid = 2")
    assert "--repair" in on_terminal(server.sandbox, "check", status=1)
    assert "repaired  index" in uncoloured(on_terminal(server.sandbox, "check", "--repair"))
