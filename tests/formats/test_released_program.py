"""The programs that released each format, installed from git history, beside this one."""

import multiprocessing
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from functools import partial
from itertools import count

import pytest

from conformance.harness import Sandbox, Server, store_bytes
from conformance.repositories import repository
from nmemory.store.connection import StoreConnection
from nmemory.store.schema import FORMAT
from tests.exchange.stores import dump_of, merge, texts
from tests.formats.record import FILES, HERE, READS, READS_SINCE_FORMAT_2, fill, fill_format_2
from tests.formats.test_formats import as_far_as, without_guess
from tests.importers.test_formats import SAMPLES
from tests.support import InProcess, notes

pytestmark = pytest.mark.long

RELEASES = {1: "0f64436", 2: "1c364df"}
WORDS = ["staging", "preprod", "cache", "plan", "importer", "main", "ship", "purged", "kafka"]


@pytest.fixture(scope="module", params=RELEASES)
def number(request):
    """The format of the released program."""
    return request.param


def records_of(sandbox):
    """The lines of its dump, less the kind that its import guessed."""
    guess = b'"value":"constraint"'
    lines = (sandbox.root / "dump").read_bytes().splitlines()[1:]
    return [line.replace(guess, b'"value":""') if b"Never push" in line else line for line in lines]


def only_formats(*numbers):
    return pytest.mark.parametrize("number", numbers, indirect=True)


@pytest.fixture(scope="module")
def released(number, tmp_path_factory):
    """Its command. It shares this environment's libraries."""
    root = tmp_path_factory.mktemp("released")
    subprocess.run(["git", "clone", "-q", HERE.parents[1], root / "source"], check=True)
    subprocess.run(["git", "-C", root / "source", "checkout", "-q", RELEASES[number]], check=True)
    install = ["-m", "pip", "install", "-q", "--no-deps", "--target", root / "installed"]
    subprocess.run([sys.executable, *install, root / "source"], check=True)
    return "env", f"PYTHONPATH={root / 'installed'}", sys.executable, "-m", "nmemory"


@pytest.fixture(scope="module")
def written(number, released, tmp_path_factory):
    """A sandbox with its store, mirror, folder and dump; and what it replies of them."""
    sandbox = Sandbox(tmp_path_factory.mktemp("written"))
    for name, text in FILES.items():
        (sandbox.cwd / name).write_text(text)
    run = partial(sandbox.run, command=released)
    with closing(Server(sandbox, command=released)) as server:
        server.now = 0
        fill(server)
        if number > 1:
            fill_format_2(server, sandbox.cwd, partial(run, "import", "--undo"))
        replies = {"verdicts": verdicts(server)}
        reads = READS if number == 1 else READS + READS_SINCE_FORMAT_2
        replies["reads"] = [(tool, given, server.call(tool, **given)) for tool, given in reads]
    run("sync", "--remote", sandbox.root / "mirror", "--push")
    run("sync", "--folder", sandbox.root / "folder")
    (sandbox.root / "dump").write_bytes(run("export", "--format", "dump").stdout)
    assert version_of(sandbox.db) == version_of(sandbox.root / "mirror") == 1000 + number
    return sandbox, replies


@pytest.fixture
def old(written, sandbox):
    """`sandbox`, with a copy of that store."""
    shutil.copytree(written[0].db.parent, sandbox.db.parent)
    shutil.copytree(written[0].cwd, sandbox.cwd, dirs_exist_ok=True)
    return sandbox


def version_of(db):
    with closing(sqlite3.connect(db)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def verdicts(caller):
    replies = (caller.call("retrieve", terms=[word]) for word in WORDS)
    return [
        (it["outcome"], it.get("excluded"), sorted(r["headline"] for r in it.get("results", ())))
        for it in replies
    ]


def test_its_store_gives_the_same_replies(written, old, launch):
    server, replies = launch(), written[1]
    for tool, given, reply in map(without_guess, map(list, replies["reads"])):
        # Bootstrap gives the handoff's age.
        if tool != "bootstrap":
            assert as_far_as(server.call(tool, **given), reply) == reply
    assert verdicts(server) == replies["verdicts"]
    assert (server.call("check")["damage"], version_of(old.db)) == ([], 1000 + FORMAT)


@pytest.mark.parametrize(
    "command",
    [
        ("merge", "--from", "store/memory.sqlite3"),
        ("merge", "--from", "dump"),
        ("sync", "--remote", "mirror"),
        ("sync", "--folder", "folder"),
    ],
)
def test_what_it_wrote_fills_a_new_store(number, written, sandbox, launch, command):
    theirs, replies = written
    source = theirs.root / command[-1]
    if source.is_dir():
        source = shutil.copytree(source, sandbox.root / "folder")
    files = list(source.iterdir()) if source.is_dir() else [source]
    before = [path.read_bytes() for path in files]
    done = sandbox.run(*command[:-1], source)
    assert ("Upgrade nMEMORY on" in done.err) == (source.is_dir() and number < FORMAT)
    assert [path.read_bytes() for path in files] == before
    assert verdicts(launch()) == replies["verdicts"]
    dumped = sandbox.run("export", "--format", "dump").stdout
    assert dumped.splitlines()[1:] == records_of(theirs)


@only_formats(1)
def test_a_memory_that_it_imported_is_withdrawn_with_its_file(sandbox, released):
    (folder := sandbox.cwd / "memory").mkdir()
    for name in ("MEMORY", "kept", "deleted", "emptied"):
        (folder / f"{name}.md").write_text(f"This memory is {name}")
    sandbox.run("import", folder, command=released)
    (folder / "deleted.md").unlink()
    (folder / "emptied.md").write_text("")
    assert sandbox.json("import", folder)["archived"] == 2
    (folder / "deleted.md").write_text("This memory is deleted")
    reply = sandbox.json("import", folder)
    assert (reply["captured"], reply["restored"]) == (0, 1)


@only_formats(1)
@pytest.mark.parametrize(
    ("name", "reworded"),
    [
        ("engram/export-1.json", 0),
        ("neurodivergent/0.3.9/memories.json", 8),
        ("neurodivergent/development/memories.json", 9),
        ("server-memory.jsonl", 0),
    ],
)
def test_another_programs_file_that_it_imported_is_not_doubled(sandbox, released, name, reworded):
    def current():
        with closing(sqlite3.connect(sandbox.db)) as db:
            return db.execute("SELECT count(*) FROM state WHERE barred IS NULL").fetchone()[0]

    sandbox.cwd = repository(sandbox, "orchard")
    sandbox.run("import", SAMPLES / name, command=released)
    sandbox.run("forget", "cap-2", "--yes", command=released)
    before = current()
    reply = sandbox.json("import", SAMPLES / name)
    assert (reply["captured"], reply.get("superseded", 0), current()) == (
        reworded,
        reworded,
        before,
    )
    assert reply["skipped"]["forgotten texts"] == 1
    assert sandbox.json("import", SAMPLES / name)["captured"] == 0
    sandbox.run("check")


@only_formats(1)
def test_a_transcript_that_it_imported_gains_only_the_users_answer(sandbox, released):
    (path,) = SAMPLES.glob("transcripts/claude/*/46a094c2*.jsonl")
    sandbox.run("import", path, command=released)
    reply = sandbox.json("import", path)
    assert (reply["captured"], reply["deduped"], reply["sessions"]) == (1, 2, ["sess-1"])


def die_at_statement(db, step):
    left = count(step, -1)
    connect = StoreConnection.__init__

    def trace(sql):
        # Statements that FTS5 runs inside another are traced as comments.
        if not sql.startswith("--") and next(left) == 0:
            os.kill(os.getpid(), signal.SIGKILL)

    def traced(connection, *args):
        connect(connection, *args)
        connection.set_trace_callback(trace)

    StoreConnection.__init__ = traced
    InProcess(db).call("list")


@only_formats(*range(1, FORMAT))
def test_a_kill_at_each_statement_of_the_upgrade_loses_nothing(number, written, tmp_path):
    expected = records_of(written[0])
    processes, versions = multiprocessing.get_context("forkserver"), set()
    processes.set_forkserver_preload([__name__, "nmemory.store.upgrade"])
    for step in count():
        db = shutil.copytree(written[0].db.parent, tmp_path / "try") / "memory.sqlite3"
        victim = processes.Process(target=die_at_statement, args=(db, step))
        victim.start()
        victim.join()
        assert victim.exitcode in (0, -signal.SIGKILL)
        versions.add(version_of(db))
        with closing(InProcess(db)) as memory:
            assert dump_of(memory).splitlines()[1:] == expected, step
            assert memory.call("check")["damage"] == [], step
            assert "Łódź 缓存目录 parseConfig" in texts(memory)
        (backup,) = db.parent.glob("*.bak")
        assert version_of(backup) == 1000 + number and not list(db.parent.glob(".*"))
        shutil.rmtree(db.parent)
        if victim.exitcode == 0:
            break
    assert step > 100 and versions == {1000 + number, 1000 + FORMAT}


@only_formats(1)
def test_its_server_outlives_the_upgrade_and_does_no_harm(old, launch, released, memory):
    server, acknowledged, refused = launch(command=released), [], []
    server.call("ingest", items=notes(2_000, "bulk{n}"))

    def keep_writing():
        for n in range(100_000):
            item = {"content": f"Written {n}", "source": "user", "anchor": "a chat"}
            reply, failed = server.raw("ingest", item)
            (refused if failed else acknowledged).append(reply if failed else item["content"])
            if len(refused) == 3:
                return

    writer = threading.Thread(target=keep_writing)
    writer.start()
    old.run("digest")
    writer.join()
    assert acknowledged and "restart this server" in refused[-1]["error"]["message"]
    for tool, arguments in (
        ("forget", {"id": "cap-2", "mode": "purged", "reason": "x"}),
        ("relate", {"from": "cap-4", "kind": "supersedes", "to": "cap-5"}),
        ("classify", {"id": "cap-2", "tier": "archived"}),
    ):
        assert "restart this server" in server.error(tool, **arguments)["message"]
    assert server.found("preprod") == ["cap-2"]
    merge(memory, old.db)
    held = memory.call("list", limit=100_000)["entries"]
    assert [it["headline"] for it in held if it["headline"].startswith("Written")] == acknowledged
    assert old.json("check")["damage"] == [] and b"Purged text" not in store_bytes(old.db)


def test_a_store_indexed_under_pystemmer_3_0(sandbox):
    target = sandbox.root / "stemmer"
    install = [sys.executable, "-m", "pip", "install", "-q", "--target", target, "PyStemmer==3.0.0"]
    subprocess.run(install, check=True)
    earlier = {"PYTHONPATH": str(target)}
    sandbox.run("remember", "The retry interval is 30 seconds", env=earlier)
    for env in ({}, earlier):
        assert sandbox.json("recall", "what is the interval", env=env)["outcome"] == "grounded"
        assert sandbox.json("check", env=env)["ok"]
