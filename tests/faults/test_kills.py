"""SIGKILL at random moments: what was acknowledged is there, and nothing is half there."""

import multiprocessing
import random
import shutil
import time

import pytest

from conformance.harness import store_bytes
from tests import crashing
from tests.rust_store import RustStore
from tests.support import InProcess, notes

processes = multiprocessing.get_context("forkserver")
# Loaded before the fork, so that a victim dies in its work and not in its imports.
USED = (
    "capture.ingest",
    "exchange.merge",
    "upkeep.forget",
    "records.arguments",
    "store.upgrade",
)
processes.set_forkserver_preload(["tests.crashing", *(f"nmemory.{name}" for name in USED)])

in_both_tiers = pytest.mark.parametrize("kills", [10, pytest.param(100, marks=pytest.mark.long)])


def survivors(seed, calls, kills):
    """Runs the calls on copies of a store's folder. Yields each reopened, with its acknowledged."""
    chance, duration = random.Random(kills), None
    for attempt in range(kills + 1):
        db = shutil.copytree(seed.parent, seed.parent.with_name(f"try{attempt}")) / seed.name
        ours, theirs = processes.Pipe(duplex=False)
        victim = processes.Process(target=crashing.work, args=(db, calls, theirs))
        victim.start()
        theirs.close()
        assert ours.recv() == "started"
        began = time.monotonic()
        # The first run is left to finish, to learn how long the work takes.
        victim.join(duration and chance.uniform(0, duration))
        duration = duration or time.monotonic() - began
        victim.kill()
        victim.join()
        assert victim.exitcode in (0, -9)
        acknowledged = 0
        with pytest.raises(EOFError):
            while True:
                acknowledged = ours.recv() + 1
        memory = InProcess(db)
        assert memory.call("check")["damage"] == []
        yield memory, acknowledged
        memory.close()
        shutil.rmtree(db.parent)


def seeded(path, items):
    memory = InProcess(path)
    memory.call("ingest", items=items)
    memory.close()
    return path


@in_both_tiers
def test_ingest(tmp_path, kills):
    """From a first open. Each call brings three capsules and, after the first, one edge."""
    batches = [notes(3, f"batch{n}", kind="task") for n in range(12)]
    for n, batch in enumerate(batches[1:]):
        batch[0]["supersedes"] = f"cap-{3 * n + 1}"
    (tmp_path / "seed").mkdir()
    calls = [("ingest", {"items": batch}) for batch in batches]
    for memory, acknowledged in survivors(tmp_path / "seed" / "m.db", calls, kills):
        digest = memory.call("digest")
        stored, rest = divmod(digest["total"], 3)
        assert rest == 0 and stored in (acknowledged, acknowledged + 1)
        assert digest["relations"] == max(0, stored - 1)
        assert all(len(memory.found(f"batch{n}")) >= 2 for n in range(stored))


@in_both_tiers
def test_forget(tmp_path, kills):
    seed = seeded(tmp_path / "seed" / "m.db", notes(60, "secret{n}word"))
    calls = [("forget", {"id": f"cap-{n + 1}", "mode": "purged", "reason": "x"}) for n in range(6)]
    for memory, acknowledged in survivors(seed, calls, kills):
        gone = 60 - memory.call("digest")["total"]
        assert gone in (acknowledged, acknowledged + 1)
        assert not [n for n in range(acknowledged) if b"secret%dword" % n in store_bytes(memory.db)]
        # A forget that committed but was cut off before its reply is erased by the next write.
        memory.add("Any write")
        left = store_bytes(memory.db)
        assert [n for n in range(60) if b"secret%dword" % n not in left] == list(range(gone))


@in_both_tiers
def test_merge(tmp_path, kills):
    seed = seeded(tmp_path / "seed" / "m.db", notes(40, "shared"))
    other = InProcess(seeded(tmp_path / "other.db", notes(40, "shared") + notes(150, "theirs")))
    other.forget("cap-1")
    other.close()
    for memory, acknowledged in survivors(seed, [("merge", {"from": str(other.db)})], kills):
        outcome = memory.call("digest")["total"], memory.call("get", id="cap-1").get("outcome")
        assert outcome == (189, "tombstoned") or (outcome == (40, None) and not acknowledged)


@in_both_tiers
def test_conversion(tmp_path, kills):
    rust = RustStore(tmp_path / "seed" / "m.db").with_every_record()
    for item in notes(150, "old"):
        rust.add(item["content"])
    rust.close()
    for memory, _ in survivors(rust.path, [("list", {})], kills):
        digest = memory.call("digest")
        assert (digest["total"], digest["relations"]) == (158, 3)
        (backup,) = memory.db.parent.glob("*.bak")
        restored = InProcess(backup)
        assert restored.call("digest") == digest
        restored.close()
