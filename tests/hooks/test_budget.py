"""How much the hook says unasked, what it takes back, and what the user can see and quiet."""

import json
import re
from itertools import cycle
from pathlib import Path

import pytest

from nmemory.hooks import adapters, dispatch, session_history
from nmemory.hooks.protocol import Event, HookOutput
from nmemory.records.times import DAY
from nmemory.review import owner_verbs
from nmemory.review.delivery_log import delivery_log
from nmemory.server import catalog
from nmemory.store import hook_history

CLAUDE = adapters.named("claude-code")
PORT = "Staging listens on port 8443"
ASKED = "which port does staging use?"


def fifty_notes():
    """The first model-written notes of the benchmark, each citing lines of a file."""
    projects = json.loads((Path(__file__).parents[2] / "benchmarks/notes.json").read_text())
    texts = [note["content"] for project in projects for note in project["memories"]][:50]
    kinds = cycle(["constraint", "trap", "decision", "fact", "trap", "decision", "procedure"])
    return [
        {"content": text, "source": "user", "anchor": f"src/app.py:{line}", "kind": kind}
        for line, (text, kind) in enumerate(zip(texts, kinds, strict=False), 10)
    ]


@pytest.fixture
def hook(memory):
    memory.connection.settings = memory.connection.settings._replace(caller="hook")

    def answer(kind, session="one", budget=4_000, **fields):
        event = Event(kind, "", session, "", **fields)
        output = dispatch.answer(memory.context, event, CLAUDE, budget=budget)
        session_history.save(memory.context, event, CLAUDE, output)
        return output.text

    return answer


def ids(text):
    return re.findall(r"(?m)^- (cap-\d+)", text)


def test_tools_instructions_and_briefing_fit_their_rooms(memory, hook):
    memory.call("ingest", items=fifty_notes())
    tools = len(
        json.dumps(catalog.Catalog(only_core=True).listing("tools/list"), separators=(",", ":"))
    )
    briefing = hook("start")
    assert tools <= 6_000 and 3_000 < len(briefing) <= 4_000
    assert tools + len(catalog.INSTRUCTIONS) + len(briefing) <= 11_000
    assert briefing.count(" constraint: ") == 8


def test_most_of_a_briefing_is_the_notes(memory, hook, tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/app.py").write_text("".join(f"x = {n}\n" for n in range(99)))
    notes = fifty_notes()
    memory.call("ingest", items=notes)
    briefing = hook("start")
    text = sum(len(notes[int(name[4:]) - 1]["content"]) for name in ids(briefing))
    assert text / len(briefing) >= 0.65


@pytest.mark.parametrize("budget", [0, 2_500, 7_000])
def test_only_constraints_take_a_briefing_past_its_budget(memory, hook, budget):
    rules = {memory.add(f"Rule {n} holds", kind="constraint") for n in range(5)}
    for n in range(60):
        memory.add(f"Trap {n} " + "bites " * 25, kind="trap")
    briefing = hook("start", budget=budget)
    assert rules <= set(ids(briefing))
    assert budget - 500 < len(briefing) <= budget if budget else set(ids(briefing)) == rules


@pytest.mark.parametrize("verdict", ["Rejected.", "**Forbidden**", "Never again."])
def test_a_cut_is_marked_and_keeps_the_verdict(memory, hook, verdict):
    memory.add(f"Move sessions to Redis, {'as the others do, ' * 60}. {verdict}", kind="decision")
    for text in hook("start"), hook("prompt", prompt="move sessions to Redis?"):
        assert f'"… "{verdict}" (cut)' in text


def test_a_prompt_gets_three_notes_and_then_short_reminders(memory, hook):
    for region in ("north", "south", "east", "west"):
        memory.add(f"Staging in the {region} has its own port, {'which is open, ' * 12}")
    first = hook("prompt", prompt="staging port?")
    assert len(ids(first)) == 3 and "1 more left out" in first and len(first) <= 1_500
    again = hook("prompt", prompt="staging port?")
    assert again.count(" reminder: ") == 3 and len(again) < len(first) / 2


@pytest.mark.parametrize(
    ("change", "told", "given"),
    [
        (lambda m: m.add("It is 9000", supersedes="cap-1"), "superseded (see cap-2)", ["cap-2"]),
        (
            lambda m: m.relate(m.add("90"), "corrects", "cap-1"),
            "corrected (see cap-2)",
            ["cap-2"],
        ),
        (lambda m: owner_verbs.archive(m.context, ["cap-1"], False), "archived.", []),
        (lambda m: m.call("forget", id="cap-1", mode="purged", reason="x"), "forgotten.", []),
    ],
)
def test_a_note_that_no_longer_holds_is_taken_back_once(memory, hook, change, told, given):
    memory.add(PORT)
    assert ids(hook("prompt", prompt=ASKED)) == ["cap-1"]
    change(memory)
    assert hook("prompt", "another", prompt="go on") == ""
    text = hook("prompt", prompt="go on")
    assert f"cap-1 is {told}" in text and ids(text) == given and "8443" not in text
    assert "grounded" not in text and hook("prompt", prompt="go on") == ""


def test_a_correction_that_came_with_its_note_takes_nothing_back(memory, hook):
    memory.relate(memory.add("Not in the north"), "corrects", memory.add(PORT, kind="decision"))
    assert "corrected by cap-1" in hook("start")
    assert hook("prompt", prompt="go on") == ""


def test_a_muted_note_never_comes_unasked(memory, hook, tmp_path):
    (tmp_path / "app.py").write_text("PORT = 8443\n")
    hook("start")
    memory.add(PORT, kind="constraint", anchor="app.py:1")
    memory.call("session_finish", handoff="Next: the changelog.")
    events = {"start": {}, "subagent": {}, "prompt": {"prompt": ASKED}}
    events["tool"] = {"files": (str(tmp_path / "app.py"),)}
    owner_verbs.mute(memory.context, ["cap-1", "cap-2"], False)
    assert not any(hook(kind, kind, **fields) for kind, fields in events.items())
    assert memory.call("retrieve", question=ASKED)["outcome"] == "grounded"
    assert memory.call("get", id="cap-1")["muted"]
    owner_verbs.mute(memory.context, ["cap-1"], True)
    assert all(PORT in hook(kind, kind, **fields) for kind, fields in events.items())


def test_the_log_has_each_delivery_and_is_bounded(memory, hook, monkeypatch):
    monkeypatch.setattr(hook_history, "_MOST_DELIVERIES", 3)
    memory.add(PORT, kind="constraint")
    hook("start", "dropped")
    hook("start", "old")
    memory.now += 8 * DAY
    sizes = [len(hook("start")), len(hook("prompt", prompt=ASKED))]
    hook("prompt", prompt="zeppelin?")
    log = delivery_log(memory.context, 5).reply()
    assert [session["session"] for session in log["sessions"]] == ["old", "one"]
    start, prompt = log["sessions"][1]["deliveries"]
    assert (start["event"], start["notes"]) == ("start", [{"id": "cap-1"}])
    assert prompt["notes"][0]["support"] >= 0.5
    assert log["week"] == {"sessions": 1, "deliveries": 2, "notes": 2, "characters": sum(sizes)}
    assert log["most_often"] == [{"id": "cap-1", "times": 2, "headline": PORT}]
    memory.call("forget", id="cap-1", mode="purged", reason="x")
    assert delivery_log(memory.context, 5).reply()["most_often"] == [{"id": "cap-1", "times": 2}]


def test_the_log_tells_a_file_from_a_command_and_its_error(memory, hook, tmp_path):
    (tmp_path / "app.py").write_text("PORT = 8443\n")
    memory.add(PORT, anchor="app.py:1")
    memory.add("Use pnpm here", when=["npm install"])
    memory.add("Delete the lock file first", when=["ERESOLVE"])
    hook("tool", files=(str(tmp_path / "app.py"),))
    hook("command", command="npm install")
    hook("tool", failure="npm ERR! code ERESOLVE")
    (session,) = delivery_log(memory.context, 5).reply()["sessions"]
    assert [row["event"] for row in session["deliveries"]] == ["file", "command", "error"]


@pytest.mark.parametrize("name", adapters.NAMES)
def test_the_user_gets_a_line_where_the_host_shows_one(name):
    output = HookOutput("text", given=(("cap-4", 0.9), ("cap-9", None)))
    reply = adapters.named(name).reply(Event("prompt", "", "", ""), output, tells_user=True)
    shows = name in ("claude-code", "codex", "gemini", "vscode")
    assert ('"systemMessage": "nMEMORY: 2 notes, cap-4 and cap-9"' in reply) == shows
    no_notes = adapters.named(name).reply(
        Event("prompt", "", "", ""), HookOutput("text"), tells_user=True
    )
    assert "systemMessage" not in no_notes
