"""Times recall by `path` against a memory_get and the anchor checks of its further results.

.venv/bin/python -m benchmarks.paths [--size N]
"""

import argparse
import os
import random
import tempfile
from collections.abc import Iterator
from contextlib import chdir, closing
from pathlib import Path

import orjson

from benchmarks import corpus
from benchmarks.timing import NMEMORY, Server, Times, run, seconds
from nmemory.context import Connection, Context, read_settings
from nmemory.store import capsules
from nmemory.workspace.drift import Checkout

REPEATS = 150


def items(size: int) -> Iterator[dict[str, object]]:
    """The corpus shares 300 files. Here one note in 20 cites a file that has only five."""
    for place, item in enumerate(corpus.items(size)):
        del item["session_id"]
        if place % 20 == 0:
            item["anchor"] = f"lib/part{place // 100}.py:{place % 400 + 1}"
        yield item


def fill(size: int, folder: Path, db: Path) -> list[str]:
    """Writes the cited files and loads the notes. Returns the files' paths."""
    paths = sorted({str(item["anchor"]).partition(":")[0] for item in items(size)})
    for path in paths:
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text("".join(f"value_{n} = {n * 7}\n" for n in range(400)))
    with (folder / "notes.jsonl").open("wb") as out:
        out.writelines(orjson.dumps(item) + b"\n" for item in items(size))
    run([NMEMORY, "import", "--format", "jsonl", folder / "notes.jsonl", "--db", db])
    return paths


def row(server: Server, context: Context, job: str, paths: list[str], limit: int | None) -> str:
    ours, base, returned = Times([]), Times([]), 0
    for path in random.Random(7).choices(paths, k=REPEATS):

        def recall(path: str = path) -> list[dict[str, str]]:
            return server.call("memory_retrieve", path=path, limit=limit).get("results", [])

        if not (results := recall()):
            continue
        assert all(result["anchor_drift"] == "unchanged" for result in results)
        first, *others = (result["id"] for result in results)
        ours.each.append(seconds(recall))
        # The get checks the anchor of the first result itself.
        get = seconds(lambda name: server.call("memory_get", id=name), first)
        with context.store.read() as tx:
            checkout = Checkout(context.roots, tx)
            loaded = capsules.load(tx, (int(name.removeprefix("cap-")) for name in others))
            base.each.append(get + sum(seconds(checkout.check, each) for each in loaded))
        returned += len(results)
    times = " | ".join(f"{each.p50 * 1000:.1f}" for each in (ours, base))
    return f"| {job} | {returned / len(ours.each):.1f} | {times} | {ours.p50 / base.p50:.2f}x |"


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure recall by path.")
    parser.add_argument("--size", type=int, default=100_000, help="how many capsules")
    size = parser.parse_args().size
    # Inside a repository, every verb would be confined to that repository's project.
    with tempfile.TemporaryDirectory() as name, chdir(name):
        os.environ["NMEMORY_ANCHOR_ROOT"] = name
        db = Path(name, "store.sqlite3")
        paths = fill(size, Path(name), db)
        connection = Connection(read_settings(str(db), "default"), "read")
        print(f"| Recall by `path`, at {size:,} | Results | p50 ms | Baseline p50 ms | Ratio |")
        print("|---|--:|--:|--:|--:|")
        with Server([NMEMORY, "--db", db]) as server, closing(connection.store):
            for folder, notes in (("lib", 5), ("src", size // 300)):
                some = [path for path in paths if path.startswith(folder)]
                for limit in (1, None):
                    job = f"A file with {notes:,} notes" + ", `limit` 1" * bool(limit)
                    print(row(server, connection.context(), job, some, limit), flush=True)


if __name__ == "__main__":
    main()
