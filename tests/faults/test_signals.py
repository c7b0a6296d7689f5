"""A process that is stopped leaves no copy of the store's text, and reports no damage."""

import os
import signal
import subprocess
import sys

import pytest

from conformance.harness import OPENING, tool_call
from nmemory.system import scratch

# The real command, which sends itself a signal just after a function of its own has run.
STOPPED_AFTER = """
import os, pkgutil, sys
from nmemory.cli import main

number, module, name = (sys.argv.pop(1) for _ in range(3))
module = pkgutil.resolve_name(module)
real = getattr(module, name)

def stopped(*args):
    result = real(*args)
    if any(".scratch-" in file for file in os.listdir(os.path.dirname(os.environ["NMEMORY_DB"]))):
        os.kill(os.getpid(), int(number))
    return result

setattr(module, name, stopped)
sys.exit(main())
"""
COPY = ("nmemory.store.connection:StoreConnection", "copy_to")
DRY_RUN = OPENING + tool_call(1, "merge", dry_run=True, **{"from": "notes.jsonl"})
# Where each is stopped, its arguments and its input.
WORK = {
    "backup": (COPY, ("backup", "--to", "backup.db"), b""),
    "dry run": (COPY, ("import", "--dry-run", "--format", "jsonl", "notes.jsonl"), b""),
    "sync": (("os", "fsync"), ("sync", "--folder", "shared"), b""),
    "server": (COPY, (), DRY_RUN),
}
long = pytest.mark.long


@pytest.fixture
def stop(sandbox, memory):
    """Stops some work with a signal. Returns its run, and a function that lists what is left."""
    memory.add("zebrafrog is a private plan")
    (sandbox.cwd / "notes.jsonl").write_text('{"content": "x", "source": "a", "anchor": "b"}\n')
    sandbox.env |= {"NMEMORY_DB": str(memory.db), "TMPDIR": str(sandbox.home)}

    def left():
        patterns = ("**/*.partial*", "home/*", "*.scratch-*")
        return [path for pattern in patterns for path in sandbox.root.glob(pattern)]

    def run(work, number):
        place, arguments, given = WORK[work]
        command = (sys.executable, "-c", STOPPED_AFTER, str(int(number)), *place)
        return sandbox.run(*arguments, command=command, input=given, status=None), left

    return run


@pytest.mark.parametrize(
    ("work", "number"),
    [
        ("backup", signal.SIGTERM),
        ("sync", signal.SIGHUP),
        ("server", signal.SIGTERM),
        pytest.param("dry run", signal.SIGTERM, marks=long),
        pytest.param("server", signal.SIGHUP, marks=long),
        pytest.param("sync", signal.SIGINT, marks=long),
    ],
)
def test_a_stopped_process_cleans_up_and_says_nothing(stop, work, number):
    done, left = stop(work, number)
    assert (done.returncode, left()) == (128 + number, [])
    assert [line for line in done.err.splitlines() if "nmemory: version" not in line] == []


@pytest.mark.parametrize(
    "work", ["backup", *(pytest.param(it, marks=long) for it in list(WORK)[1:])]
)
def test_a_forget_clears_what_a_killed_process_left(stop, memory, work):
    done, left = stop(work, signal.SIGKILL)
    assert done.returncode == -signal.SIGKILL and len(left()) == 2
    memory.forget("cap-1")
    assert left() == []


def test_the_next_run_clears_it_too(stop, memory):
    _, left = stop("dry run", signal.SIGKILL)
    assert len(left()) == 2
    memory.close()
    memory.call("digest")
    assert left() == []


def test_what_is_in_use_or_is_no_scratch_file_stays(memory, tmp_path):
    (precious := tmp_path / "precious").write_text("Not ours")
    (tmp_path / f"{memory.db.name}.scratch-{'0' * 16}").write_text(str(precious))
    with scratch.folder(str(memory.db)) as folder:
        memory.forget(memory.add("Gone"))
        assert os.path.isdir(folder) and precious.exists()
    assert not os.path.exists(folder)


@long
def test_an_idle_server_closes_its_store(sandbox):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", "nmemory"], env=sandbox.env, **pipes) as server:
        server.stdin.write(OPENING)
        server.stdin.flush()
        server.stdout.readline()
        server.terminate()
        assert server.wait(30) == 143 and len(server.stderr.readlines()) == 1
    assert not list(sandbox.db.parent.glob("*-wal"))


def test_a_stop_while_a_class_is_being_made_is_no_error(sandbox):
    program = """
import signal, sys, nmemory.cli as cli
class Stops:
    def __set_name__(self, *_):
        signal.raise_signal(signal.SIGTERM)
cli.entry_point = lambda _: lambda _: type("Made", (), {"field": Stops()})
sys.exit(cli.main())"""
    assert not sandbox.run(command=[sys.executable, "-c", program], status=143).err
