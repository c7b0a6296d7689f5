"""Each statement of each write fails in turn: the write is undone whole, or was already safe."""

import shutil
import sqlite3
from itertools import count

import pytest

from nmemory.store.connection import StoreConnection
from nmemory.tools import TOOLS
from tests.support import InProcess, notes, tables

TURNS = [{"role": "user", "text": "hello"}, {"role": "assistant", "text": "hi"}]
WRITES = {
    "ingest": {"items": notes(2, "new", supersedes="cap-2", kind="task", tags=["a"])},
    "import": {"source": "project-claude-md"},
    "classify": {"id": "cap-2", "kind": "decision", "tier": "archived", "tags": ["b"]},
    "relate": {"kind": "supersedes", "from": "cap-1", "to": "cap-3"},
    "mark": {"id": "cap-2", "verdict": "obsolete"},
    "forget": {"id": "cap-2", "mode": "redacted", "reason": "asked to"},
    "session_start": {},
    "session_finish": {"summary": "Done", "handoff": "Next: the rest"},
    "alias": {"term": "db", "alias": "postgres"},
    "vector": {"id": "cap-2", "embedding": [1, 2], "model_tag": "tiny"},
    "outcome": {"description": "It worked", "actor": "ci"},
    "preference": {"preferred_id": "cap-1", "rejected_id": "cap-2", "context": "x", "actor": "y"},
    "consolidate": {"apply_tiers": True},
    "merge": {"from": "other.db"},
    "transcript": {"session_id": "sess-1", "turns": TURNS},
}


class Failing(StoreConnection):
    """Raises an I/O error in place of the statement that `countdown` reaches 0 at."""

    countdown = -1

    def execute(self, *args):
        self.count_down()
        return super().execute(*args)

    def executemany(self, *args):
        self.count_down()
        return super().executemany(*args)

    def count_down(self):
        Failing.countdown -= 1
        if Failing.countdown == -1:
            error = sqlite3.OperationalError("disk I/O error")
            error.sqlite_errorcode = sqlite3.SQLITE_IOERR
            raise error


def test_every_tool_that_writes_is_covered():
    writing = {name for name, tool in TOOLS.items() if tool.effect != "reads"}
    assert writing == {f"memory_{name}" for name in WRITES}


@pytest.mark.parametrize("tool", WRITES)
def test_a_write_fails_at_every_statement(memory, tmp_path, monkeypatch, tool):
    memory.call("session_start")
    memory.call("ingest", items=notes(3, "old", valid_to="2026-06-02T00:00:00Z"))
    memory.relate("cap-3", "supersedes", "cap-1")
    memory.now += 7 * 86_400 * 10**6
    (tmp_path / "CLAUDE.md").write_text("- Use uv\n- Never push to main\n")
    other = InProcess(tmp_path / "other.db")
    other.call("ingest", items=notes(2, "old") + notes(1, "theirs"))
    other.forget("cap-2")
    other.close()
    memory.close()
    seed = shutil.copy(memory.db, tmp_path / "seed.db")
    before = tables(seed)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("nmemory.store.connection.StoreConnection", Failing)

    journals = set()
    for step in count():
        memory.call("list")
        Failing.countdown = step
        reply, failed = memory.raw(tool, WRITES[tool])
        was_reached, Failing.countdown = Failing.countdown < 0, -1
        if failed:
            assert was_reached and reply["error"]["code"] == "store_unavailable", (step, reply)
            assert tables(memory.db) == before, step
            continue
        assert not reply.get("rejected") and memory.call("check")["damage"] == [], (step, reply)
        journals.add(memory.call("digest")["audit_events"])
        if not was_reached:
            break
        memory.close()
        shutil.copy(seed, memory.db)
    assert step > 5 and len(journals) == 1 and journals != {len(before["journal"])}
