"""A failure leaves its code for `doctor`, and gives a traceback under NMEMORY_DEBUG."""

import fcntl
import os
import subprocess
import sys
from pathlib import Path

import pytest

from conformance.harness import NMEMORY, OPENING, tool_call
from nmemory.system import error_log


def traced_run(sandbox, *args, feed=b""):
    """Return a command's stderr under NMEMORY_DEBUG. `sandbox.run` would refuse a traceback."""
    env = {"HOME": str(sandbox.home), "NMEMORY_DB": str(sandbox.db), "NMEMORY_DEBUG": "1"}
    done = subprocess.run(
        [NMEMORY, *args], input=feed, env=env, cwd=sandbox.cwd, capture_output=True
    )
    return done.stderr.decode()


def last_errors(sandbox):
    findings = sandbox.json("doctor", "--json")["findings"]
    return [finding["detail"] for finding in findings if finding["subject"] == "last errors"]


def test_doctor_shows_the_failures_of_a_verb_without_their_text(sandbox):
    sandbox.run("remember", "Staging listens on port 8443")
    quiet = sandbox.run("get", "quillon", status=1)
    traced = traced_run(sandbox, "get", "quillon", "--db", sandbox.db)
    assert "Traceback" not in quiet.err and "quillon" in quiet.err
    assert "Traceback" in traced and traced.endswith(quiet.err)
    (line,) = last_errors(sandbox)
    assert " in get at 2" in line and line.endswith("and 1 time before")
    assert "quillon" not in Path(f"{sandbox.db}.errors").read_text()


def test_the_server_and_the_hook_trace_and_log_their_failures(sandbox):
    sandbox.run("remember", "Staging listens on port 8443")
    assert "Traceback" in traced_run(sandbox, feed=OPENING + tool_call(1, "get", id="cap-9"))
    assert "Traceback" in traced_run(sandbox, "hook", feed=b"no JSON")
    assert [line.partition(" at ")[0] for line in last_errors(sandbox)] == [
        "invalid_arguments in hook",
        "unknown_capsule in memory_get",
    ]


def test_a_hook_that_gives_up_is_logged(sandbox):
    sandbox.run("remember", "Staging listens on port 8443")
    patient = "from nmemory.cli import hook; hook._LOGGING_SECONDS = 1.9; hook.run([])"
    with subprocess.Popen(
        [sys.executable, "-c", patient], stdin=subprocess.PIPE, env=sandbox.env
    ) as hook:
        assert hook.wait() == 0
    assert [error.code for error in error_log.read(str(sandbox.db))] == ["timed_out"]


def test_a_failure_creates_nothing_where_there_is_no_store(sandbox):
    sandbox.run("get", "cap-1", status=1)
    assert not sandbox.db.parent.exists()
    (sandbox.cwd / "notes.txt").write_text("This is no store. " * 20)
    sandbox.run("get", "cap-1", "--db", "notes.txt", status=1)
    assert not list(sandbox.cwd.glob("*.errors"))


@pytest.fixture
def store(memory):
    memory.add("Staging listens on port 8443")
    return str(memory.db)


def test_the_log_keeps_the_newest_entries_and_drops_garbage(store):
    Path(f"{store}.errors").write_bytes(b"\xff\x1b[2J garbage\n" * 5000)
    for number in range(30):
        error_log.record(store, "git-scan", f"code_{number}")
    assert [error.code for error in error_log.read(store)] == [f"code_{n}" for n in range(10, 30)]
    assert os.path.getsize(f"{store}.errors") < 1000


def test_logging_does_not_wait_for_another_process(store):
    with open(f"{store}.errors", "wb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        error_log.record(store, "hook", "store_busy")
    assert error_log.read(store) == []


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, lambda path: os.symlink("elsewhere", path)])
def test_logging_passes_over_a_log_that_is_no_file(store, make):
    make(f"{store}.errors")
    error_log.record(store, "hook", "store_busy")
    assert error_log.read(store) == []
