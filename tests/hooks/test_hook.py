"""A host's event in, and the answer out, without the process around it."""

import json
import os
import re
import time
from itertools import product

import pytest

from nmemory.cli.hook import parse_flags, read_usual_flags
from nmemory.hooks import adapters, dispatch, session_history
from nmemory.hooks.protocol import Event, HookOutput
from nmemory.importers.transcripts.transcript_lines import READERS
from nmemory.install import known_hosts
from tests.support import InProcess

CLAUDE, CODEX = adapters.named("claude-code"), adapters.named("codex")
PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-x\n+y\n*** Add File: b c.py\n*** End Patch"


def said(memory, kind, host=CLAUDE, session="one", **fields):
    event = Event(kind, "", session, "", **fields)
    output = dispatch.answer(memory.context, event, host)
    session_history.save(memory.context, event, host, output)
    return output.text


def heads(text):
    return re.findall(r"(?m)^- (cap-\d+[ \w]*):", text)


@pytest.fixture(autouse=True)
def fenced_as_the_hook(memory):
    memory.connection.settings = memory.connection.settings._replace(caller="hook")


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "retry.py"
    path.write_text("LIMIT = 3\nDELAY = 1\n")
    return path


def touched(memory, file, is_edit=False, **more):
    return heads(said(memory, "tool", files=(str(file),), is_edit=is_edit, **more))


def test_a_files_current_notes_come_once_in_a_session(memory, file):
    old = memory.add("The limit is two", anchor="retry.py:1")
    memory.add("The limit is three", anchor="retry.py:1", supersedes=old)
    memory.add("No sleep in Python code", applies_to=["*.py"], kind="constraint")
    memory.add("It is about another file", anchor="other.py:1")
    memory.add("It is about another project", anchor="retry.py:1", project_id="other")
    assert touched(memory, file) == ["cap-3 constraint", "cap-2"]
    assert touched(memory, file) == touched(memory, file, True) == []
    assert len(touched(memory, file, session="two")) == 2
    assert heads(said(memory, "start", source="compact")) == ["cap-3 constraint"]
    assert touched(memory, file) == ["cap-2"]


def test_many_notes_on_a_file_are_counted_and_do_not_trickle_in(memory, file):
    for number in range(8):
        memory.add(f"Note {number}", anchor="retry.py:1")
    assert "5 notes" in (text := said(memory, "tool", files=(str(file),))) and "3 more" in text
    assert touched(memory, file) == touched(memory, file, True) == []


def test_an_edit_brings_back_only_the_note_whose_lines_it_changed(memory, file):
    memory.add("The limit is low", anchor="retry.py:1")
    memory.add("The delay is a second", anchor="retry.py:2")
    touched(memory, file)
    file.write_text("import os\nLIMIT = 3\nDELAY = 1\n")
    assert touched(memory, file, True) == []
    file.write_text("LIMIT = 4\nDELAY = 1\n")
    assert touched(memory, file, True) == ["cap-1 changed"]
    assert touched(memory, file, True) == []
    memory.add("The limit is low", anchor="retry.py:1")
    file.write_text("LIMIT = 5\nDELAY = 1\n")
    assert touched(memory, file, True) == ["cap-1 changed"]


@pytest.mark.parametrize("kind", ["start", "prompt", "tool"])
def test_a_change_that_was_already_told_is_not_laid_to_an_edit(memory, file, kind):
    memory.add("The retry limit is three", anchor="retry.py:1", kind="constraint")
    file.write_text("LIMIT = 4\n")
    assert "CHECK" in said(memory, kind, prompt="retry limit?", files=(str(file),))
    assert touched(memory, file, True) == []


def test_a_subagent_gets_the_constraints_each_time_and_nothing_else(memory):
    memory.add("Never push on Fridays", kind="constraint")
    memory.add("Migrations use alembic", kind="decision")
    memory.call("session_finish", handoff="Next: the changelog.")
    said(memory, "start")
    for _ in range(2):
        text = said(memory, "subagent")
        assert heads(text) == ["cap-1 constraint"] and "left out" not in text


def test_a_start_tells_what_others_added_since_this_host_was_here(memory, tmp_path):
    def add_as(client, text, **more):
        memory.connection.settings = memory.connection.settings._replace(client=client)
        memory.add(text, **more)

    add_as("codex-mcp-client", "From before the first visit", kind="decision")
    assert "others added" not in said(memory, "start")
    add_as("claude-code", "Its own")
    add_as("codex-mcp-client", "From another agent")
    add_as("codex-mcp-client", "From another project", project_id="other")
    laptop = InProcess(tmp_path / "laptop.sqlite3")
    laptop.add("From another machine")
    laptop.close()
    add_as("claude-code", "Its own too")
    memory.call("merge", **{"from": str(tmp_path / "laptop.sqlite3")})
    text = said(memory, "start")
    assert 'others added 2 notes (by another machine or store, "codex-mcp-client").' in text
    assert heads(text) == ["cap-1 decision", "cap-6 new", "cap-3 new"]
    assert "No need to call memory_bootstrap" in text
    assert "others added" not in said(memory, "start") + said(memory, "start", CODEX)


def test_a_fork_repeats_nothing(memory):
    memory.add("Never push on Fridays", kind="constraint")
    memory.add("Staging listens on port 8443")
    assert said(memory, "start") and said(memory, "prompt", prompt="staging port?")
    assert said(memory, "start", session="orphan", source="fork") == ""
    memory.add("Answer in English", kind="constraint")
    forked = said(memory, "start", session="fork", source="fork", parent="one")
    assert heads(forked) == ["cap-3 constraint"]
    assert heads(said(memory, "prompt", session="fork", prompt="staging port?")) == [
        "cap-2 reminder"
    ]


def test_a_forks_parent_is_named_only_when_it_is_certain(tmp_path):
    sent = {"hook_event_name": "SessionStart", "source": "fork", "seconds_since_last_response": 60}
    sent |= {"session_id": "new", "transcript_path": str(tmp_path / "new.jsonl")}
    for name in ("old", "parent", "new"):
        (tmp_path / f"{name}.jsonl").touch()
    assert CLAUDE.read_event(sent).parent == ""
    os.utime(tmp_path / "old.jsonl", (0, time.time() - 3600))
    assert CLAUDE.read_event(sent).parent == "parent"


def tool(name, event="PostToolUse", **arguments):
    return {"hook_event_name": event, "tool_name": name, "tool_input": arguments}


@pytest.mark.parametrize(
    ("host", "sent", "files", "is_edit"),
    [
        ("claude-code", tool("NotebookEdit", notebook_path="a.ipynb"), ["a.ipynb"], True),
        ("claude-code", tool("Glob", path="a.py"), [], False),
        ("codex", tool("apply_patch", command=PATCH), ["a.py", "b c.py"], True),
        ("codex", tool("Bash", command=f"apply_patch <<E\n{PATCH}"), ["a.py", "b c.py"], True),
        ("codex", tool("Bash", command="pytest a.py"), [], False),
        ("gemini", tool("write_file", "AfterTool", file_path="a.py"), ["a.py"], True),
        ("copilot", {"toolName": "view", "toolArgs": '{"path": "a.py"}'}, ["a.py"], False),
        ("copilot", {"toolName": "apply_patch", "toolArgs": PATCH}, ["a.py", "b c.py"], True),
        ("copilot", tool("Read", path="a.py"), ["a.py"], False),
        ("cursor", tool("Read", "postToolUse", file_path="a.py"), ["a.py"], False),
        (
            "vscode",
            tool("multi_replace_string_in_file", replacements=[{"filePath": "a.py"}, 3]),
            ["a.py"],
            True,
        ),
        ("vscode", tool("read_file", filePath=3), [], False),
    ],
)
def test_each_host_names_its_files_in_its_own_way(host, sent, files, is_edit):
    event = adapters.named(host).read_event(sent)
    assert (event.kind, list(event.files), event.is_edit) == ("tool", files, is_edit)


def test_cursor_gives_its_workspace_and_takes_its_own_reply():
    sent = {"hook_event_name": "sessionStart", "conversation_id": "c", "workspace_roots": ["/api"]}
    cursor = adapters.named("cursor")
    event = cursor.read_event(sent)
    assert (event.session, event.cwd) == ("c", "/api")
    assert json.loads(cursor.reply(event, HookOutput("x"))) == {"additional_context": "x"}


@pytest.mark.parametrize(
    ("sent", "environ", "sender", "files"),
    [
        ({"conversation_id": "c"}, {}, "cursor", ["cursor", "claude-code"]),
        ({"hookEventName": "SessionStart"}, {}, "vscode", ["vscode", "copilot", "claude-code"]),
        ({"timestamp": "2026-03-01"}, {}, "vscode", ["vscode", "copilot", "claude-code"]),
        ({"timestamp": "2026-03-01"}, {"COPILOT_CLI": "1"}, "copilot", ["copilot", "vscode"]),
        ({}, {"COPILOT_CLI": "1"}, "claude-code", ["claude-code"]),
    ],
)
def test_of_the_hook_files_that_a_host_runs_one_answers(
    tmp_path, monkeypatch, sent, environ, sender, files
):
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path)})
    for count, name in enumerate(reversed(files), 1):
        path = known_hosts.chosen([name])[0].hooks
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"nmemory hook --host {name}")
        found = [adapters.sender(adapters.named(it), sent, environ) for it in files[-count:]]
        assert [it.name for it in found if it] == [sender]


def test_the_hosts_that_can_be_captured_are_those_with_a_reader():
    assert {name for name in adapters.NAMES if adapters.named(name).can_capture} == set(READERS)


def test_the_quick_reading_of_flags_agrees_with_the_parser():
    words = ["--db", "--project", "--host", "--capture", "--also", "--db=x", "codex", "a b", " "]
    lines = [list(line) for length in range(5) for line in product(words, repeat=length)]
    read = [(line, options) for line in lines if (options := read_usual_flags(line))]
    assert ["--db", "a b", "--host", "codex"] in [line for line, _ in read]
    for line, options in read:
        assert options == parse_flags(line), line
