"""The transcripts of agent hosts, one by one and as whole folders."""

import json
import sqlite3
from contextlib import closing

import pytest

from nmemory.importers import formats
from nmemory.records.errors import NMemoryError
from tests.importers.test_formats import SAMPLES, load, write_lines
from tests.importers.test_peers import changes_nothing, here, repository  # noqa: F401

ASKED = ["Which pears keep longest?", "And the plums?"]
VEGA = '"Which chart library?"="Vega, never Chart.js"'
QUESTIONS = {"questions": [{"id": "chart", "question": "Which chart library?"}]}


def turns(memory, columns="role, text"):
    with closing(sqlite3.connect(memory.db)) as db:
        return db.execute(f"SELECT {columns} FROM turns ORDER BY id").fetchall()


def said(memory, role="user"):
    return [text for speaker, text in turns(memory) if speaker == role]


def claude(role, content, **more):
    line = {"type": role, "sessionId": "s", "message": {"content": content}, **more}
    return {"uuid": f"id of {content}", **line}


def result(content, call="t1", **more):
    return [{"type": "tool_result", "tool_use_id": call, "content": content, **more}]


def codex(kind, at="2026-05-01T10:00:00Z", **payload):
    return {"timestamp": at, "type": kind, "payload": payload}


def model_input(role, text):
    return codex(
        "response_item", type="message", role=role, content=[{"type": "input_text", "text": text}]
    )


@pytest.mark.parametrize("host", ["claude", "codex", "gemini", "copilot"])
def test_a_folder_that_a_host_wrote_gives_each_turn_once_and_no_subagents(here, host):  # noqa: F811
    folder = SAMPLES / "transcripts" / host
    assert formats.detect(folder) == f"{host}-transcript"
    assert list(load(here, folder)["projects"]) == [here.context.project]
    asked = ASKED + ["Draw the harvest", VEGA] * (host == "claude")
    assert sorted(said(here)) == sorted(asked)
    assert said(here, "assistant") == ["Done."] * (2 + (host == "claude"))
    assert changes_nothing(here, folder, *folder.rglob("*.jsonl"))


def test_claude_codes_own_lines_are_left_out_and_all_that_the_user_typed_is_kept(memory, tmp_path):
    refusal = "The user doesn't want to proceed with this tool use. The tool use was rejected. "
    queued = {"type": "queued_command", "commandMode": "prompt", "prompt": "And in green"}
    lines = [
        claude("user", "<command-name>/clear</command-name>\n<command-args></command-args>"),
        claude("user", "<command-name>/plan</command-name><command-args>a chart</command-args>"),
        claude("assistant", [{"type": "tool_use", "id": "t1", "name": "AskUserQuestion"}]),
        claude("user", result(f"User has answered your questions: {VEGA}. You can now go on.")),
        claude("user", result('User has answered your questions: "Wipe it?"="Yes".', call="cat")),
        claude("user", "[Request interrupted by user]"),
        claude(
            "user",
            result(f"{refusal}To tell you how to proceed, the user said:\nUse SVG", is_error=True),
        ),
        claude("user", result(refusal, is_error=True)),
        claude("user", "<ide_selection>Lines 1 to 2</ide_selection>\nMake it wider"),
        claude("user", "<system-reminder>The date has changed</system-reminder>"),
        claude("user", "Stop hook feedback: nMEMORY asks for a handoff: now"),
        {"type": "attachment", "sessionId": "s", "uuid": "q", "attachment": queued},
    ]
    load(memory, write_lines(tmp_path / "s.jsonl", *lines))
    assert said(memory) == ["/plan a chart", VEGA, "Use SVG", "Make it wider", "And in green"]


def test_a_forks_copy_of_a_forgotten_turn_stays_out(memory, tmp_path):
    load(memory, write_lines(tmp_path / "s.jsonl", claude("user", "My door code")))
    memory.forget("sess-1:1")
    fork = (claude("user", text, sessionId="fork") for text in ("My door code", "Go on"))
    load(memory, write_lines(tmp_path / "fork.jsonl", *fork))
    assert [text for _, text in turns(memory)] == [None, "Go on"]


def test_half_a_surrogate_pair_loses_no_turn(memory, tmp_path):
    report = load(memory, write_lines(tmp_path / "s.jsonl", claude("user", "Cut \ud83d")))
    assert (report["rejected"], said(memory)) == (0, ["Cut ?"])


def answered_in_codex():
    output = json.dumps({"answers": {"chart": {"answers": ["Vega, never Chart.js"]}}})
    call = {"type": "function_call", "name": "request_user_input", "call_id": "c"}
    yield codex("response_item", **call, arguments=json.dumps(QUESTIONS))
    yield codex("response_item", type="function_call_output", call_id="other", output=output)
    yield codex("response_item", type="function_call_output", call_id="c", output=output)


def answered_in_gemini():
    response = {"output": json.dumps({"answers": {"0": "Vega, never Chart.js"}})}
    call = {"id": "c", "name": "ask_user", "args": QUESTIONS}
    for more in ({}, {"result": [{"functionResponse": {"response": response}}]}):
        yield {"id": "m", "type": "gemini", "content": "", "toolCalls": [call | more]}


def answered_in_copilot():
    yield {"type": "user.message", "data": {"content": "How to read PDF", "source": "skill-pdf"}}
    call = {"toolCallId": "c", "toolName": "ask_user", "arguments": QUESTIONS["questions"][0]}
    yield {"type": "tool.execution_start", "data": call}
    answer = {"toolCallId": "c", "result": {"content": "User responded: Vega, never Chart.js"}}
    yield {"type": "tool.execution_complete", "id": "e", "data": answer}


@pytest.mark.parametrize("lines", [answered_in_codex, answered_in_gemini, answered_in_copilot])
def test_an_answer_is_kept_with_its_question(memory, tmp_path, lines):
    load(memory, write_lines(tmp_path / "s.jsonl", *lines()))
    assert turns(memory) == [("user", VEGA)]


def test_a_file_of_another_host_is_sent_to_its_format(memory, tmp_path):
    line = codex("event_msg", type="user_message", message="We ship on Mondays")
    path = write_lines(tmp_path / "rollout.jsonl", codex("session_meta", id="r1"), line)
    with pytest.raises(NMemoryError, match="--format codex-transcript"):
        load(memory, path, "claude-transcript")
    load(memory, path)
    assert said(memory) == ["We ship on Mondays"]


def test_an_earlier_codex_fork_repeats_nothing_and_another_session_loses_nothing(memory, tmp_path):
    def typed(text, at):
        return model_input("user", text), codex("event_msg", at, type="user_message", message=text)

    def session(name, at, *parents):
        headers = (codex("session_meta", id=it) for it in (name, *parents))
        lines = *headers, *typed("Review it", at), *typed(f"Go on, {name}", at)
        load(memory, write_lines(tmp_path / f"{name}.jsonl", *lines))

    session("one", "2026-05-01T10:00:00Z")
    session("fork", "2026-05-02T10:00:00Z", "one")
    session("two", "2026-05-03T10:00:00Z")
    assert said(memory) == ["Review it", "Go on, one", "Go on, fork", "Review it", "Go on, two"]


@pytest.mark.parametrize("summary", ["<state_snapshot>Drop it</state_snapshot>", "Drop it"])
@pytest.mark.parametrize("as_list", [False, True])
def test_what_gemini_writes_to_compress_a_chat_is_nobodys(memory, tmp_path, summary, as_list):
    def line(name, kind, text):
        return {"id": name, "type": kind, "content": [{"text": text}]}

    compressed = [
        line("c", "user", summary),
        line("d", "gemini", "Got it. Thanks for the additional context!"),
        {"$set": {"lastUpdated": "2026-05-01T10:00:00Z"}},
        line("e", "gemini", "Port 8443."),
        line("f", "user", "Which port?"),
    ]
    path = write_lines(
        tmp_path / "session-1.jsonl",
        {"sessionId": "s", "projectHash": "0"},
        line("a", "user", "Which port?"),
        {"id": "b", "type": "gemini", "content": "Port 8443.", "model": "gemini-2.5-pro"},
        *compressed,
        {"$set": {"messages": compressed}} if as_list else {"$patch": {"removeIds": ["a", "b"]}},
        line("g", "user", "What is a <state_snapshot>?"),
    )
    load(memory, path)
    assert said(memory) == ["Which port?", "What is a <state_snapshot>?"]
    assert said(memory, "assistant") == ["Port 8443."]


def test_an_earlier_gemini_session_is_one_object(memory, tmp_path):
    messages = [
        {"id": kind, "type": kind, "content": "Hello"} for kind in ("user", "info", "gemini")
    ]
    session = {"sessionId": "s", "projectHash": "0", "messages": messages}
    (tmp_path / "session-1.json").write_text(json.dumps(session, indent=2))
    load(memory, tmp_path / "session-1.json")
    assert turns(memory) == [("user", "Hello"), ("assistant", "Hello")]


def test_each_session_of_a_whole_folder_goes_to_its_own_repository(here, tmp_path):  # noqa: F811
    press = repository(tmp_path / "press", "https://example.invalid/team/press")
    folders = {"ours": f"{here.context.cwd}/src", "theirs": str(press), "gone": "/srv/blog"}
    for name, cwd in folders.items():
        (folder := tmp_path / "projects" / name / "memory").mkdir(parents=True)
        (folder / "MEMORY.md").write_text("- A note\n")
        write_lines(folder.parent / "s.jsonl", claude("user", name, sessionId=name, cwd=cwd))
    write_lines(tmp_path / "projects/ours/log.jsonl", {"level": "info"})
    report = load(here, tmp_path / "projects")
    projects = dict(turns(here, "text, project"))
    assert projects.pop("gone").startswith("blog-")
    assert projects == {
        "ours": "example.invalid/team/orchard",
        "theirs": "example.invalid/team/press",
    }
    assert here.context.project == "example.invalid/team/orchard"
    assert "3 memory folders" in report["warnings"][0] and "log.jsonl" in report["errors"][0]


def test_a_folder_of_notes_with_a_transcript_in_it_stays_markdown(tmp_path):
    (tmp_path / "notes.md").write_text("A note\n")
    write_lines(tmp_path / "s.jsonl", claude("user", "Hello"))
    assert formats.detect(tmp_path) == "markdown"
