"""Sync against a real sshd. Every failure must leave both sides whole and say what to do."""

import os
import signal
import subprocess
import time
from contextlib import closing

import pytest

from conformance.harness import NMEMORY, Sandbox, store_bytes
from conformance.sshd import Sshd
from tests.exchange.stores import dump_of, texts
from tests.rust_store import RustStore
from tests.support import InProcess


@pytest.fixture(scope="module")
def sshd(tmp_path_factory):
    with closing(Sshd(tmp_path_factory.mktemp("sshd"))) as running:
        yield running


class Machine(InProcess):
    """A store that is filled in process and synced by the real command."""

    def __init__(self, root, sshd):
        self.sandbox, self.sshd = Sandbox(root), sshd
        self.bin, self.scratch = root / "bin", root / "tmp"
        self.bin.mkdir()
        self.scratch.mkdir()
        self.sandbox.env |= {"PATH": f"{self.bin}:{sshd.path}", "TMPDIR": str(self.scratch)}
        super().__init__(self.sandbox.db)

    def sync(self, remote, *flags, **options):
        done = self.sandbox.run("sync", f"--remote={remote}", *flags, **options)
        assert done.out == ""
        assert not any(self.scratch.iterdir())
        return done.err

    def start_push(self, remote):
        command = [NMEMORY, "sync", "--remote", remote, "--push"]
        return subprocess.Popen(command, env=self.sandbox.env, stderr=subprocess.PIPE, text=True)

    def before_upload(self, script):
        self.sshd.wrap(self.bin, "scp", f'case "$*" in *.pushing/*) {script};; esac')


@pytest.fixture
def machines(tmp_path, sshd):
    with closing(Machine(tmp_path / "a", sshd)) as a, closing(Machine(tmp_path / "b", sshd)) as b:
        a.add("Alpha deploys on Tuesdays")
        b.add("Beta pins its compiler")
        yield a, b


@pytest.fixture
def mirror(tmp_path):
    return tmp_path / "server" / "mirror.sqlite3"


def held_by(path):
    with closing(InProcess(path)) as store:
        return sorted(texts(store))


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


BOTH = ["Alpha deploys on Tuesdays", "Beta pins its compiler"]


def test_a_first_push_then_a_pull_then_a_forget(machines, mirror):
    (a, b), remote = machines, f"box:{mirror}"
    a.add("The zanzibar door code", local_only=True)
    doomed = a.add("The quillon host is retired")
    a.found("nosuchwordhere")
    assert f"To the new mirror {remote}: 2 notes sent" in a.sync(remote, "--push")
    assert mirror.stat().st_mode & 0o777 == 0o600
    first = mirror.read_bytes()
    assert [word for word in (b"quillon", b"zanzibar", b"nosuchword") if word in first] == [
        b"quillon"
    ]
    assert "2 notes received." in b.sync(remote)
    assert mirror.read_bytes() == first
    a.forget(doomed)
    a.sync(remote, "--push")
    assert ": 1 forgotten." in b.sync(remote, "--push")
    settled = mirror.stat()
    assert "nothing new sent" in a.sync(remote, "--push")
    assert mirror.stat().st_ino == settled.st_ino
    assert list(mirror.parent.iterdir()) == [mirror]
    assert dump_of(a) == dump_of(b)
    assert b"quillon" not in mirror.read_bytes() + store_bytes(b.db)


def test_two_racing_pushes_lose_nothing(machines, mirror):
    for machine in machines:
        machine.before_upload("sleep 1")
    for push in [machine.start_push(f"box:{mirror}") for machine in machines]:
        assert push.wait(120) == 0, push.stderr.read()
    assert list(mirror.parent.iterdir()) == [mirror]
    assert held_by(mirror) == BOTH


def test_a_push_while_a_server_holds_the_store(machines, mirror, launch, sandbox, sshd):
    server = launch()
    server.add("Only in the WAL so far")
    machines[0].sync(f"box:{mirror}", "--push")
    sandbox.run("sync", "--remote", f"box:{mirror}", "--push", env={"PATH": sshd.path})
    assert server.found("tuesdays")
    assert held_by(mirror) == [BOTH[0], "Only in the WAL so far"]
    # The store that the server holds is itself no file to copy.
    assert "[remote_in_use]" in machines[1].sync(f"box:{sandbox.db}", status=1)
    assert "[remote_in_use]" in machines[1].sync(f"box:{sandbox.db}", "--push", status=1)


def test_a_transfer_killed_halfway_and_the_lock_that_it_leaves(machines, mirror, tmp_path):
    (a, b), remote = machines, f"box:{mirror}"
    a.sync(remote, "--push")
    before, pid_file = mirror.read_bytes(), tmp_path / "scp.pid"
    b.add(" ".join(f"filler{n}" for n in range(20_000)))
    b.before_upload(f'echo $$ > {pid_file}; set -- -l 400 "$@"')
    push = b.start_push(remote)
    until(lambda: any(part.stat().st_size for part in mirror.parent.glob("*.pushing/*/mirror")))
    push.kill()
    push.wait()
    os.killpg(int(pid_file.read_text()), signal.SIGKILL)
    assert mirror.read_bytes() == before
    assert b.call("check")["ok"]
    # The lock names a process of this machine that is gone, so it is taken over at once.
    a.add("Gamma came later")
    a.sync(remote, "--push")
    assert list(mirror.parent.iterdir()) == [mirror]
    assert held_by(mirror) == [BOTH[0], "Gamma came later"]


@pytest.mark.long
def test_a_stalled_transfer_times_out_and_unlocks(machines, mirror):
    a = machines[0]
    a.before_upload("sleep 600")
    said = a.sync(f"box:{mirror}", "--push", status=1, env={"NMEMORY_SYNC_TIMEOUT": "4"})
    assert "raise NMEMORY_SYNC_TIMEOUT" in said
    assert list(mirror.parent.iterdir()) == []


def test_a_push_whose_lock_was_broken_publishes_nothing(machines, mirror, tmp_path):
    (a, b), remote = machines, f"box:{mirror}"
    waiting, go = tmp_path / "waiting", tmp_path / "go"
    a.sync(remote, "--push")
    a.add("Gamma came later")
    a.before_upload(f"touch {waiting}; while [ ! -e {go} ]; do sleep 0.05; done")
    slow = a.start_push(remote)
    try:
        until(waiting.exists)
        locked = b.sync(mirror, "--push", status=1, env={"NMEMORY_SYNC_TIMEOUT": "1"})
        assert "[mirror_locked]" in locked
        (holder,) = mirror.parent.glob("*.pushing/*")
        # The same lock, as it would look an hour later from another machine.
        holder.rename(holder.with_name(f"{int(time.time()) - 3600}-00000000-1-00000000"))
        b.sync(remote, "--push")
    finally:
        go.touch()
    assert slow.wait(120) == 1
    assert "run this again" in slow.stderr.read()
    assert held_by(mirror) == BOTH


@pytest.mark.parametrize(
    "damage", ["zeroed", *(pytest.param(way, marks=pytest.mark.long) for way in ("cut", "text"))]
)
def test_a_corrupt_mirror_changes_neither_side(machines, mirror, damage):
    a, b = machines
    a.sync(mirror, "--push")
    whole = mirror.read_bytes()
    broken = {
        "cut": whole[: len(whole) // 2],
        "zeroed": whole[:-20_000] + bytes(20_000),
        "text": b"garbage\n" * 100,
    }[damage]
    mirror.write_bytes(broken)
    before = dump_of(b)
    assert "Nothing was changed" in b.sync(f"box:{mirror}", "--push", status=1)
    assert (mirror.read_bytes(), dump_of(b)) == (broken, before)
    assert not list(mirror.parent.glob("*.pushing*"))


@pytest.mark.parametrize(
    "name", ["my notes/the mirror.db", "-o dé/g[1]*?{a,b} $(id) \"q\" 'r' \\s#"]
)
def test_a_path_is_taken_as_written(machines, sshd, name):
    a, b = machines
    a.sync(f"box:{name}", "--push", env={"NMEMORY_SYNC_TIMEOUT": "20"})
    b.sync(f"box:~/{name}", "--push")
    assert list((sshd.home / name).parent.iterdir()) == [sshd.home / name]
    assert held_by(sshd.home / name) == BOTH


def test_an_unreachable_host_is_not_a_missing_mirror(machines, mirror):
    a = machines[0]
    for flags in ((), ("--push",)):
        said = a.sync(f"down:{mirror}", *flags, status=1)
        assert "Connection refused" in said and "[transfer_failed]" in said
    assert "[no_mirror]" in a.sync(f"box:{mirror}", status=1)
    assert not mirror.parent.exists()


def test_a_store_is_read_but_never_replaced(machines):
    a, b = machines
    b.close()
    before = b.db.read_bytes()
    assert "[not_a_mirror]" in a.sync(f"box:{b.db}", "--push", status=1)
    assert a.sandbox.json("merge", "--from", f"box:{b.db}")["capsules_added"] == 1
    assert b.db.read_bytes() == before


def test_a_rust_mirror_is_replaced_with_its_records_kept(machines, mirror):
    RustStore(mirror).with_every_record().close()
    machines[0].sync(f"box:{mirror}", "--push")
    assert b"kafka" not in mirror.read_bytes()
    assert held_by(mirror) == sorted(texts(machines[0]))
    assert len(held_by(mirror)) == 9


def test_an_mcp_session_over_ssh(launch, sshd, tmp_path):
    far = tmp_path / "far" / "memory.sqlite3"
    server = launch(command=(str(sshd.bin / "ssh"), "box", NMEMORY, "--db", str(far)))
    capsule = server.add("Łódź staging listens on 8443")
    assert server.found("łódź") == [capsule]
    assert b"8443" in store_bytes(far)
