"""A store on a full disk or a read-only mount is read as it is now, and can be backed up.

The mounts are real, in a namespace of the test's own. Not every user may make one.
"""

import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from conformance.harness import NMEMORY
from nmemory.records.errors import NMemoryError
from nmemory.store import connection
from tests.formats.record import HERE
from tests.rust_store import RustStore
from tests.support import InProcess

UNSHARE = ("unshare", "--map-root-user", "--mount")
needs_mounts = pytest.mark.skipif(
    not shutil.which("unshare")
    or subprocess.run([*UNSHARE, "true"], capture_output=True).returncode != 0,
    reason="this user cannot make a mount namespace",
)
ON_A_FULL_DISK = """
import glob, os, subprocess, sys
from tests.support import InProcess

store = InProcess("disk/m.db")
assert store.found("8443") and store.call("check")["damage"] == []
assert store.error("alias", term="a", alias="b")["code"] == "disk_full"
subprocess.run([sys.argv[1], "backup", "--db", "disk/m.db", "--to", "backup.db"], check=True)
assert InProcess("backup.db").found("8443")
assert not glob.glob("disk/*.bak") + glob.glob("disk/.*")
os.remove("disk/filler")
assert store.found("8443") and store.add("There is room again")
"""
ON_A_READ_ONLY_MOUNT = """
from contextlib import closing
from tests.support import InProcess

reader = InProcess("view/m.db")
assert reader.found("zebrafrog") == ["cap-1"]
with closing(InProcess("disk/m.db")) as owner:
    owner.forget("cap-1")
assert reader.found("zebrafrog") == []
assert reader.error("alias", term="a", alias="b")["code"] == "store_read_only"
owner.add("Written while the owner stays open")
assert reader.found("owner") == ["cap-2"]
"""


def with_mounts(sandbox, setup, program):
    run = shlex.join([sys.executable, "-c", program, NMEMORY])
    env = {"PYTHONPATH": str(HERE.parents[1])}
    sandbox.run(f"set -e; {setup}; {run}", command=(*UNSHARE, "sh", "-c"), env=env)


@needs_mounts
@pytest.mark.parametrize(
    "state",
    ["format 1", *(pytest.param(it, marks=pytest.mark.long) for it in ("closed", "killed"))],
)
def test_a_full_disk(sandbox, state):
    (seed := sandbox.cwd / "seed").mkdir()
    with closing(InProcess(seed / "m.db")) as store:
        if state == "format 1":
            shutil.copy(HERE / "format-1.sqlite3", store.db)
        else:
            store.add("Staging listens on port 8443")
        if state == "killed":
            # The note is in the WAL alone.
            seed = shutil.copytree(seed, sandbox.cwd / "killed", ignore=lambda *_: ["m.db-shm"])
    setup = f"mkdir disk; mount -t tmpfs -o size=4m tmpfs disk; cp {seed.name}/* disk"
    with_mounts(sandbox, f"{setup}; cat /dev/zero > disk/filler || true", ON_A_FULL_DISK)


@needs_mounts
def test_a_reader_on_a_read_only_mount_sees_each_change(sandbox):
    with closing(InProcess(sandbox.cwd / "disk" / "m.db")) as owner:
        owner.add("zebrafrog is a private plan")
    setup = "mkdir view; mount --bind disk view; mount -o remount,ro,bind view"
    with_mounts(sandbox, setup, ON_A_READ_ONLY_MOUNT)


def test_a_read_without_locks_is_refused_if_the_file_changed_meanwhile(memory):
    memory.add("Before")
    memory.close()
    with (
        closing(connection._fallback(str(memory.db))) as unlocked,
        pytest.raises(NMemoryError, match="changed while it was read"),
        unlocked.view(),
    ):
        memory.add("Meanwhile " * 2_000)
        memory.close()


def test_a_rust_store_is_backed_up_as_it_is(sandbox):
    sandbox.db.parent.mkdir()
    RustStore(sandbox.db).close()
    before = sandbox.db.read_bytes()
    sandbox.run("backup", "--to", "backup.db")
    assert sandbox.db.read_bytes() == before
    with closing(sqlite3.connect(sandbox.cwd / "backup.db")) as backup:
        assert backup.execute("PRAGMA user_version").fetchone() == (11,)
