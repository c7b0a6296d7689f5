"""What `memory_session_finish` reports, and the limit on tasks in progress."""

import time

import pytest

from conformance.repositories import repository
from nmemory import Memory
from nmemory.capture.session_tools import missing_parts

ALL = ["goal", "done", "failed", "next"]


@pytest.mark.parametrize(
    ("handoff", "missing"),
    [
        ("Goal: ship\nDone: the API\nFailed: nothing\nNext: docs", []),
        ("GOAL: a. Done so far: b. What didn't work: c. Next steps: d.", []),
        ("## Goal\r\na\r\n## What was done\r\nb\r\n**Failed** - c\r\n# Next steps\r\nd", []),
        ('{"goal": "a", "done": "b", "next": "c"}', ["failed"]),
        ("Next: write the docs", ["goal", "done", "failed"]),
        ("The build failed and I am done with the goal for the next week.", ALL),
    ],
)
def test_the_parts_that_a_handoff_lacks(handoff, missing):
    assert missing_parts(handoff) == missing


def add(memory, content, anchor="a chat", **more):
    item = {"content": content, "source": "user", "anchor": anchor, **more}
    return memory.call("memory_ingest", **item)["outcomes"][0]


@pytest.mark.parametrize("is_started", [True, False])
def test_the_close_names_this_sessions_tasks_and_drifted_notes(sandbox, monkeypatch, is_started):
    folder = repository(sandbox, "api")
    monkeypatch.chdir(folder)
    (folder / "src").mkdir()
    names = ("before.py", "edited.py", "src/deleted.py", "grown.py")
    with Memory(sandbox.db, project="auto") as earlier:
        for name in names:
            (folder / name).write_text("LIMIT = 3\n")
            add(earlier, f"The limit in {name} is three", f"{name}:1")
        add(earlier, "An old task", kind="task")
        add(earlier, "An old task in hand", kind="task", tags=["In-Progress"])
    (folder / "before.py").write_text("LIMIT = 4\n")
    time.sleep(0.05)
    with Memory(sandbox.db, project="auto") as memory:
        if is_started:
            memory.call("memory_session_start")
        (folder / "edited.py").write_text("LIMIT = 5\n")
        (folder / "src/deleted.py").unlink()
        (folder / "grown.py").write_text("LIMIT = 3\nMORE = 1\n")
        new, done, proof = (
            add(memory, it, kind=it[:4])["id"] for it in ("task 1", "task 2", "fact")
        )
        memory.call("memory_relate", **{"from": proof, "kind": "witnesses", "to": done})
        reply = memory.call("memory_session_finish", handoff="Goal: a\nNext: b")
    assert reply["handoff_lacks"] == ["done", "failed"]
    assert reply["open_tasks"] == ["cap-6", new]
    assert reply["drifted"] == ["cap-2", "cap-3"]


def test_a_complete_close_has_nothing_to_add(memory):
    reply = memory.call("session_finish", handoff="Goal: a. Done: b. Failed: c. Next: d.")
    assert set(reply) == {"session_id", "finished_at", "handoff_capsule"}


@pytest.mark.parametrize(
    ("limit", "said"),
    [("", ""), ("0", ""), ("3", ""), ("2", "its tag off: cap-1, cap-2."), ("two", "was ignored")],
)
def test_a_task_past_the_limit_is_stored_with_a_warning(sandbox, monkeypatch, limit, said):
    monkeypatch.setenv("NMEMORY_WIP_LIMIT", limit)
    busy = {"kind": "task", "tags": ["in-progress"]}
    with Memory(sandbox.db) as memory:
        add(memory, "One", **busy)
        add(memory, "Two", **busy)
        add(memory, "Elsewhere", project_id="other", **busy)
        assert "warning" not in add(memory, "No task", tags=["in-progress"])
        row = add(memory, "Three", **busy)
        again = memory.call("memory_classify", capsule_id=row["id"], tags=["in-progress", "api"])
    assert row["status"] == "captured"
    for warning in (row.get("warning", ""), again.get("warning", "")):
        assert said in warning and bool(said) == bool(warning)
