"""Times a merge of two large stores that differ little, against a SQLite backup of one of them.

python -m benchmarks.merge [--size 100000]
"""

import argparse
import shutil
import sqlite3
import statistics
from contextlib import chdir, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from benchmarks import corpus
from benchmarks.timing import NMEMORY, Server, run, seconds, watched

DIFFERENCE = 100
REPEATS = 3


def fill(db: Path, size: int) -> None:
    notes = db.with_suffix(".jsonl")
    with notes.open("wb") as out:
        out.writelines(orjson.dumps(item) + b"\n" for item in corpus.items(size))
    with Server([NMEMORY, "--db", db]) as server:
        for _ in range(-(-size // corpus.NOTES_PER_SESSION)):
            server.call("memory_session_start")
        run([NMEMORY, "import", "--db", db, "--format", "jsonl", notes])
        for edge in corpus.edges(size):
            server.call("memory_relate", **edge)


def back_up(source: Path, target: Path) -> None:
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=100_000)
    size = parser.parse_args().size
    # Inside a repository, every verb would be confined to that repository's project.
    with TemporaryDirectory() as name, chdir(name):
        ours, theirs = Path(name, "ours.sqlite3"), Path(name, "theirs.sqlite3")
        fill(ours, size)
        back_up(ours, theirs)
        items = [
            {"content": f"Shard {n} is served from rack {n}", "source": "user", "anchor": "a chat"}
            for n in range(DIFFERENCE)
        ]
        run([NMEMORY, "call", "memory_ingest", "--db", theirs, "-"], orjson.dumps({"items": items}))
        backups, merges = [], []
        for repeat in range(REPEATS):
            copy = Path(name, str(repeat), "copy.sqlite3")
            copy.parent.mkdir()
            backups.append(seconds(back_up, ours, copy))
            merge = [NMEMORY, "merge", "--db", copy, "--from", theirs]
            assert orjson.loads(run([*merge, "--dry-run"]))["capsules_added"] == DIFFERENCE
            merges.append(watched(merge))
            assert orjson.loads(run([*merge, "--dry-run"]))["records_changed"] == 0
            shutil.rmtree(copy.parent)
        first = watched([NMEMORY, "merge", "--db", Path(name, "new"), "--from", theirs])
        dump = Path(name, "dump.jsonl")
        dump.write_bytes(run([NMEMORY, "export", "--all", "--db", theirs, "--format", "dump"]))
        from_dump = watched([NMEMORY, "merge", "--db", ours, "--from", dump])
        megabytes = ours.stat().st_size / 1e6
    backup, took = statistics.median(backups), statistics.median(each[0] for each in merges)
    print(f"{size:,} capsules, {megabytes:.0f} MB, {DIFFERENCE} apart; median of {REPEATS}")
    print(f"SQLite backup  {backup:.2f} s")
    print(f"nmemory merge  {took:.2f} s (target {10 * backup + 2:.2f} s)")
    print(f"peak memory    {max(each[1] for each in merges):.0f} MB (target 300 MB)")
    print("the same from a dump, once     {:.1f} s, {:.0f} MB".format(*from_dump))
    print("all into an empty store, once  {:.1f} s, {:.0f} MB".format(*first))


if __name__ == "__main__":
    main()
