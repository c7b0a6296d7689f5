"""`nmemory review` and the owner's verbs, through a real terminal."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from conformance.harness import store_bytes
from conformance.repositories import git
from conformance.terminal import Person, on_terminal, uncoloured
from nmemory.records.times import system_clock

# It reads the new text from the terminal, as a real editor does, and lives through Ctrl-C.
EDITOR = """
import os, signal, sys
signal.signal(signal.SIGINT, lambda *_: os.write(1, b"interrupted"))
print("editing", open(sys.argv[1], errors="replace").read().strip(), "in", sys.argv[1], "...")
typed = input()
open(sys.argv[1], "wb").write(typed.encode().decode("unicode_escape").encode("latin-1"))
sys.exit(typed == "fail")
"""


@pytest.fixture
def agent(sandbox, inside):
    git(sandbox.cwd, "init")
    caller = inside(sandbox.cwd)
    caller.now = system_clock()
    return caller


@pytest.fixture
def editor(sandbox):
    (sandbox.root / "my editor.py").write_text(EDITOR)
    (sandbox.root / "tmp").mkdir()
    command = f"{sys.executable} '{sandbox.root}/my editor.py'"
    return {"EDITOR": command, "TMPDIR": str(sandbox.root / "tmp")}


def test_a_person_goes_through_the_queue(sandbox, agent, editor):
    (sandbox.cwd / "retry.py").write_text("LIMIT = 3\n")
    git(sandbox.cwd, "add", ".")
    git(sandbox.cwd, "commit", "-m", "Add a limit")
    agent.add("Payouts run on Fridays \x1b]0;title\x07[bold]\nexcept at quarter close", staged=True)
    agent.add("We retry three times", anchor="retry.py:1")
    agent.add("Staging listens on port 8443")
    agent.add("Staging listens on port 9443")
    for text in ("To be skipped", "To be archived", "The zanzibar host"):
        agent.add(text)
    (sandbox.cwd / "retry.py").write_text("import os\n\nLIMIT = 5\n")
    git(sandbox.cwd, "commit", "-am", "Retry more")
    with Person(sandbox, "review", env=editor) as person:
        shown = person.reads()
        assert r"\x1b]0;title\x07[bold]" in shown and "except at quarter close" in shown
        # Neither an arrow key nor a paste is taken for its letters.
        assert person.types("\x1b[A") == person.types("\x1b[200~a coffee\x1b[201~") == ""
        with closing(sqlite3.connect(sandbox.db, timeout=0)) as other:
            assert other.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0
        shown = person.types("c")
        assert "Approved cap-1" in shown and "Retry more" in shown and "+LIMIT = 5" in shown
        assert "We retry three times" in person.types("e", "...")
        agent.add("Written while the editor is open", project_id="other")
        person.types("\x03", "interrupted")
        shown = person.types("\\xef\\xbb\\xbfWe retry five times\\r\\n\n")
        assert any("9443" in line and "8443" in line for line in shown.splitlines())
        assert "keep only cap-3" in person.types("o")
        assert "zanzibar" in person.types("k")
        person.types("f")
        assert "Nothing was changed" in person.types("n")
        person.types("f")
        assert "Forgot cap-7" in person.types("y")
        assert "Archived cap-6" in person.types("a")
        last = person.leaves("s")
    assert "2 confirmed · 1 corrected · 1 forgotten · 1 archived · 1 skipped" in last
    assert b"\x1b]" not in person.sent and b"zanzibar" not in store_bytes(sandbox.db)
    assert agent.call("get", id="cap-9")["capsule"]["content"] == "We retry five times"
    assert sorted(agent.found("payouts", "retry", "staging")) == ["cap-1", "cap-3", "cap-9"]
    assert [it["content"] for it in sandbox.json("review")["items"]] == ["To be skipped"]
    assert list((sandbox.root / "tmp").iterdir()) == []


@pytest.mark.parametrize(
    ("key", "status"), [("\x03", 130), pytest.param("\x04", 0, marks=pytest.mark.long)]
)
def test_leaving_keeps_what_was_done_and_restores_the_terminal(sandbox, agent, key, status):
    first, _ = (agent.add(f"Proposal {n}", staged=True) for n in range(2))
    with Person(sandbox, "review", columns=40) as person:
        person.reads()
        person.types("c")
        assert "1 confirmed" in person.leaves(key, status)
    assert agent.found("proposal") == [first]


@pytest.mark.long
def test_an_edit_that_fails_changes_nothing_and_loses_nothing(sandbox, agent, editor):
    name = agent.add("Use pip")
    with Person(sandbox, "review", env=editor) as person:
        person.reads()
        for typed in ("fail", "", "Use pip"):
            person.types("e", "...")
            assert "Nothing was changed" in person.types(f"{typed}\n")
        person.types("e", "...")
        assert "UTF-8" in person.types("Use uv, s'il vous pla\\xeet\n")
        assert "Use uv, s'il vous pla" in person.types("e", "...")
        newer = agent.add("Use poetry", supersedes=name)
        last = person.leaves("Use uv\n")
    assert "your text was not stored:\nUse uv" in last and agent.found("use") == [newer]


@pytest.mark.long
def test_an_editor_that_does_not_exist_is_named(sandbox, agent):
    agent.add("Use pip")
    with Person(sandbox, "review", env={"VISUAL": "no-such-editor"}) as person:
        person.reads()
        assert "'no-such-editor' cannot be run" in person.types("e")
        person.leaves("q")


@pytest.mark.long
def test_with_no_terminal_it_only_lists(sandbox, agent):
    assert sandbox.json("review", "--db", sandbox.root / "typo")["items"] == []
    sandbox.run("pin", "cap-1", "--db", sandbox.root / "typo", status=1)
    assert not list(sandbox.root.glob("typo*"))
    agent.add("A long note " * 40 + "with an exception", staged=True)
    agent.add("Another project's", staged=True, project_id="other")
    reply = sandbox.json("review", input="ccc")
    assert (
        reply["items"][0]["content"].endswith("with an exception") and "--all" in reply["warning"]
    )
    assert len(json.loads(on_terminal(sandbox, "review", "--all", "--json"))["items"]) == 2
    with Person(sandbox, "review", stdin=subprocess.DEVNULL) as person:
        assert json.loads(person.leaves(""))["items"] == reply["items"]
    assert agent.found("exception") == []


@pytest.mark.long
def test_the_verbs_and_check_show_the_text(sandbox, agent):
    (sandbox.cwd / "a.py").write_text("LIMIT = 3\n")
    git(sandbox.cwd, "add", ".")
    git(sandbox.cwd, "commit", "-m", "first")
    agent.add("Raise the limit", kind="task", anchor="a.py:1")
    (sandbox.cwd / "a.py").write_text("LIMIT = 4\n")
    assert "cap-1  Raise the limit" in uncoloured(on_terminal(sandbox, "check"))
    shown = uncoloured(on_terminal(sandbox, "confirm", "cap-1"))
    assert "Renewed cap-1  Raise the limit" in shown and "LIMIT = 4" in shown
    for verb, change in {"done": "done", "pin": "pinned", "archive": "archived"}.items():
        assert sandbox.json(verb, "cap-1")["entries"][0]["changes"] == [change]


def test_a_huge_note_is_cut_and_says_so(sandbox, agent):
    agent.add("word " * 10_100 + "zanzibar", staged=True)
    shown = uncoloured(on_terminal(sandbox, "review", typed="q"))
    assert "508 more characters" in shown and "zanzibar" not in shown
