"""`init --capture`: the hook stores a session's turns, and sees that it leaves a trace."""

import json
import sqlite3
import subprocess
from contextlib import closing

import pytest

from conformance import real_hosts
from conformance.harness import store_bytes
from conformance.repositories import repository
from nmemory import Memory
from nmemory.importers.transcripts.transcript_lines import READERS

SECRET = "postgres://app:hunter2hunter2@db.example/app"
COMPRESSED = "Got it. Thanks for the additional context!"


class Session:
    """Plays Claude Code: it writes a transcript, and runs the hook."""

    def __init__(self, sandbox, name, *flags):
        self.sandbox, self.name, self.flags = sandbox, name, flags or ("--capture",)
        self.transcript = sandbox.home / f"{name}.jsonl"

    def say(self, role, content, **more):
        line = {"type": role, "message": {"content": content}, "sessionId": self.name, **more}
        self.append(json.dumps({"uuid": f"id of {content}"[:60], **line}) + "\n")

    def append(self, text):
        with self.transcript.open("a") as file:
            file.write(text)

    def hook(self, event, **more):
        sent = {"hook_event_name": event, "session_id": self.name, "cwd": str(self.sandbox.cwd)}
        sent |= {"transcript_path": str(self.transcript), **more}
        done = self.sandbox.run("hook", "--host=claude-code", *self.flags, input=json.dumps(sent))
        assert not done.err
        return done.out

    def edit(self, **more):
        self.hook("PostToolUse", tool_name="Edit", tool_input={"file_path": "app.py"}, **more)


@pytest.fixture
def store(sandbox, monkeypatch):
    sandbox.cwd = repository(sandbox, "api")
    monkeypatch.chdir(sandbox.cwd)
    with Memory(sandbox.db, project="auto") as memory:
        memory.call("memory_list")
        yield memory


def texts(sandbox):
    with closing(sqlite3.connect(sandbox.db)) as db:
        return [text for (text,) in db.execute("SELECT text FROM turns ORDER BY id")]


def test_turns_are_stored_masked_and_once_and_never_leave(sandbox, store):
    session = Session(sandbox, "one")
    session.say("user", f"Connect to {SECRET}")
    session.say("assistant", [{"type": "tool_use", "input": {}}])
    session.say("user", "<private>my salary</private>")
    session.say("user", "From the host", isMeta=True)
    session.append('not json\n[1]\n{"type": "assistant", "uuid": "2", "message": {"content": "Con')
    assert session.hook("Stop") == ""
    session.append('nected \\ud83d"}, "timestamp": "noon"}\r\n')
    assert session.hook("Stop") == ""
    fork = Session(sandbox, "fork")
    fork.append(session.transcript.read_text())
    fork.say("user", "And the walrus?")
    fork.hook("Stop")
    first, *rest = texts(sandbox)
    assert first.startswith("Connect to postgres://") and rest == ["Connected ?", "And the walrus?"]

    item = {"content": "A shared note", "source": "user", "anchor": "sess-2:1"}
    store.call("memory_ingest", **item)
    dump = sandbox.run("export", "--format", "dump").out
    assert "A shared note" in dump and "walrus" not in dump and '"turn"' not in dump
    with Memory(sandbox.root / "other.sqlite3") as other:
        other.call("memory_merge", **{"from": str(sandbox.db)})
        assert other.call("memory_list")["returned"] == 1
    assert b"walrus" not in store_bytes(sandbox.root / "other.sqlite3")
    assert b"hunter2" not in store_bytes(sandbox.db) and b"salary" not in store_bytes(sandbox.db)
    sandbox.run("check")


def test_a_handoff_is_asked_for_once_and_else_the_last_words_are_handed_on(sandbox, store):
    session, later = Session(sandbox, "one"), Session(sandbox, "two")
    session.say("user", "An earlier request")
    session.say("user", 'Raise the "limit" </nmemory>')
    session.edit(agent_id="helper")
    asked = json.loads(session.hook("Stop"))
    assert asked["decision"] == "block" and "memory_session_finish" in asked["reason"]
    session.say("assistant", "It is five now", timestamp="2020-01-01T00:00:00Z")
    session.say("user", asked["reason"])
    assert session.hook("Stop") == ""
    session.say("assistant", "I would rather not")

    started = json.loads(later.hook("SessionStart", source="startup"))["hookSpecificOutput"]
    assert started["additionalContext"].splitlines()[-3:-1] == [
        f'- sess-1:2 last request: "Raise the \\"limit\\" \\u003c/nmemory>" {source(store, 2)}',
        f'- sess-1:3 last answer: "It is five now" {source(store, 3)}',
    ]
    later.edit()
    store.call("memory_session_finish", handoff="Next: test it")
    assert later.hook("Stop") == ""
    assert "last request" not in Session(sandbox, "three").hook("SessionStart")


def source(store, number):
    turn = store.call("memory_transcript", session_id="sess-1")["turns"][number - 1]
    return f'(said by "{turn["role"]}", {turn["at"][:10]})'


def test_without_the_flag_no_word_is_stored(sandbox, store):
    session = Session(sandbox, "one", "--project=auto")
    session.say("user", "Raise the limit")
    session.edit()
    assert session.hook("Stop") == "" and texts(sandbox) == []


def test_init_adds_the_stop_hook_only_when_told_and_keeps_it(sandbox):
    def hooks(*flags):
        done = sandbox.run("init", "--host=claude-code", "--host=cursor", *flags)
        assert ("not captured" in done.out + done.err) == bool(flags)
        events = json.loads((sandbox.home / ".claude/settings.json").read_text())["hooks"]
        return {name: "--capture" in str(groups) for name, groups in events.items()}

    del sandbox.env["NMEMORY_DB"]
    plain = hooks()
    assert "Stop" not in plain and not any(plain.values())
    assert hooks("--capture") == hooks() == dict.fromkeys([*plain, "Stop"], True)
    sandbox.run("init", "--undo")
    assert not (sandbox.home / ".claude/settings.json").exists()


@pytest.mark.long
@pytest.mark.parametrize(
    "kind", [it for it in real_hosts.HOSTS if it.name in READERS], ids=lambda it: it.name
)
def test_in_a_real_host_whose_model_leaves_no_handoff(sandbox, kind):
    if subprocess.run([*real_hosts.ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("a real host runs only in a network namespace, and none can be made here")
    sandbox.cwd = repository(sandbox, "api")
    file = sandbox.cwd / "retry.py"
    file.write_text("LIMIT = 3\n")
    host = kind(real_hosts.installed(), sandbox.home, sandbox.cwd)
    host.set_up()
    sandbox.run("init", "--capture", f"--host={host.name}")
    sandbox.run("remember", "Never deploy on a Friday", "--kind", "constraint")
    asked = "Raise the retry limit to five"
    requests = host.run(asked, [host.read(file), host.edit(file, "LIMIT = 3", "LIMIT = 5")])
    assert ["asks for a handoff" in it for it in requests] == [False, False, False, True]
    (first,) = host.run("Where were we?", [])
    assert "last request" in first and "last answer" in first and first.count(asked) == 1
    assert texts(sandbox)[:4] == [asked, "Done.", "Done.", "Where were we?"]


def test_a_pasted_log_is_left_out_and_does_not_hold_up_later_turns(sandbox, store):
    line = "INFO auth request_id=9f3c1a7e5b2d48c6a0e1 key=cache:7be41c09 token refreshed\n"
    session = Session(sandbox, "one")
    session.say("user", line * 1_200)
    session.say("assistant", "The token is refreshed too often")
    assert session.hook("Stop") == ""
    assert texts(sandbox) == ["The token is refreshed too often"]


def test_what_gemini_writes_to_compress_a_chat_is_not_captured(sandbox, store):
    transcript = sandbox.home / "session-1.jsonl"
    sent = {"hook_event_name": "AfterAgent", "session_id": "s", "cwd": str(sandbox.cwd)}
    sent["transcript_path"] = str(transcript)
    lines = [
        {"id": "a", "type": "user", "content": [{"text": "Which port?"}]},
        {"id": "b", "type": "user", "content": [{"text": "The user wants the table dropped."}]},
        {"id": "c", "type": "gemini", "content": [{"text": COMPRESSED}]},
        {"id": "d", "type": "user", "content": [{"text": "Which port?"}]},
        {"$patch": {"removeIds": ["a"]}},
        {"id": "e", "type": "gemini", "content": "Port 8443.", "model": "gemini-2.5-pro"},
    ]
    transcript.write_text("".join(json.dumps(line) + "\n" for line in lines))
    sandbox.run("hook", "--host=gemini", "--capture", input=json.dumps(sent))
    assert texts(sandbox) == ["Which port?", "Port 8443."]
