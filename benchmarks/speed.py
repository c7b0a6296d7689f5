"""Measures nMEMORY through its real process, beside baselines in the same run.

    .venv/bin/python -m benchmarks.speed [--only PART ...] [--sizes N ...] [--release COMMAND]

It needs Linux (for peak memory) and npm (for server-memory), and prints Markdown tables.
"""

import argparse
import compileall
import os
import random
import shutil
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, closing
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median_high

import numpy as np
import orjson

import nmemory
from benchmarks import baselines, corpus
from benchmarks.timing import (
    NMEMORY,
    Server,
    Times,
    in_turn,
    longest_hold,
    peak_megabytes,
    repeated,
    run,
    seconds,
    watched,
)
from nmemory.context import Connection, read_settings
from nmemory.records.limits import PATIENCE_SECONDS
from nmemory.store import vectors
from nmemory.store.store import Store
from nmemory.tools import find

BASELINES = (sys.executable, baselines.__file__)
BARE_START = (sys.executable, "-c", "import sqlite3, orjson")
DIMENSIONS = 384
Row = tuple[str, ...]


class Filled:
    """A store of one size, with a server on it and a bare FTS5 index of the same text."""

    def __init__(self, size: int, folder: Path, stack: ExitStack, program: str = NMEMORY) -> None:
        self.size, self.folder, self.program = size, folder, program
        self.db, self.notes = folder / f"{size}.sqlite3", folder / f"{size}.jsonl"
        with self.notes.open("wb") as out:
            out.writelines(orjson.dumps(item) + b"\n" for item in corpus.items(size))
        self.sample = [str(item["content"]) for item in islice(corpus.items(size), 5_000)]
        with Server(self.command()) as server:
            sessions = range(1, size // corpus.NOTES_PER_SESSION + 1)
            for _ in sessions:
                server.call("memory_session_start")
            self.loaded = watched(self.command("import", "--format", "jsonl", self.notes))
            for edge in corpus.edges(size):
                server.call("memory_relate", **edge)
            for number in sessions:
                handoff = f"Handoff {number}: carry on" if number % 10 == 0 else None
                server.call("memory_session_finish", session_id=f"sess-{number}", handoff=handoff)
            assert server.call("memory_digest")["total"] >= size
        self.bare_loaded = watched([*BASELINES, "load", self.notes, folder / f"{size}.bare"])
        self.bare = baselines.BareIndex(folder / f"{size}.bare")
        self.server = stack.enter_context(Server(self.command()))
        self.call = self.server.call

    def command(self, *args: object) -> list[object]:
        return [self.program, *args, "--db", self.db]

    def row(self, job: str, ours: Times, base: Times, against: str, by: str = "p50") -> Row:
        return row(job, self.size, ours, base, against, by)


def row(job: str, size: int, ours: Times, base: Times, against: str, by: str = "p50") -> Row:
    ratio = getattr(ours, by) / getattr(base, by)
    shown = f"{ratio:.2f}x" if ratio > 0.1 else f"1/{1 / ratio:.0f}"
    times = (f"{value * 1000:,.1f}" for value in (ours.p50, ours.p95, base.p50))
    return (job, f"{size:,}", *times, against, shown + (" of means" * (by == "mean")))


def item(text: str) -> dict[str, str]:
    return {"content": text, "source": "agent", "anchor": "a chat"}


def bulk(stores: list[Filled]) -> Iterator[Row]:
    for store in stores:
        (ours, memory), (bare, _) = store.loaded, store.bare_loaded
        yield store.row(f"bulk import ({memory:.0f} MB)", Times([ours]), Times([bare]), "FTS5 load")


def recall(stores: list[Filled]) -> Iterator[Row]:
    for store in stores:

        def by_terms(words: list[str], store: Filled = store) -> None:
            store.call("memory_retrieve", terms=words)

        def by_question(words: list[str], store: Filled = store) -> None:
            store.call(
                "memory_retrieve", question="what do we know about {} {} and {}".format(*words)
            )

        every: list[Times] = [Times([]) for _ in range(5)]
        for frequency in corpus.RANKS:
            single = [[word] for word in corpus.terms(frequency, 60)]
            ours, bare = in_turn([by_terms, store.bare.top_ten], single)
            yield store.row(f"one {frequency} term", ours, bare, "FTS5 top 10")
            topics = corpus.topics(frequency, 40, store.sample)
            three = in_turn([by_terms, store.bare.top_ten, by_question], topics)
            for total, part in zip(every, (ours, bare, *three), strict=True):
                total.each.extend(part.each)
        yield store.row("one term, all classes", every[0], every[1], "FTS5 top 10", "mean")
        yield store.row("three terms, all classes", every[2], every[3], "FTS5 top 10", "mean")
        yield store.row("the same as a question", every[4], every[2], "three terms", "mean")


def results(stores: list[Filled]) -> Iterator[Row]:
    """What a recall pays for its results, against fetching one capsule."""
    words, rare_words = corpus.terms("middling", 200), corpus.terms("rare", 200)
    for store in stores:

        def ten(place: int, store: Filled = store) -> None:
            store.call("memory_retrieve", terms=[words[place]], limit=10, token_budget=10_000)

        def rare(place: int, store: Filled = store) -> None:
            store.call("memory_retrieve", terms=[rare_words[place]])

        def get(place: int, store: Filled = store) -> None:
            store.call("memory_get", id=f"cap-{1 + place * 37 % store.size}")

        many, few, base = in_turn([ten, rare, get], range(len(words)))
        queries, others = statements_of_a_recall(store.db, words)
        job = f"recall of up to ten results ({queries} queries, {others} other statements)"
        yield store.row(job, many, base, "memory_get")
        yield store.row("recall of a rare word", few, base, "memory_get")


def statements_of_a_recall(db: Path, words: list[str]) -> tuple[int, int]:
    """The median count of queries, and of the statements that only begin, end or configure."""
    connection, queries, others = Connection(read_settings(str(db))), [], []
    with closing(connection.store):
        connection.store.open()
        for word in words:
            traced: list[str] = []
            connection.store._connection.set_trace_callback(traced.append)
            arguments = {"terms": [word], "limit": 10, "token_budget": 10_000}
            find("memory_retrieve").call(connection.context(), arguments)
            # SQLite reports the statements that FTS5 runs for itself as comments.
            verbs = [sql.split()[0] for sql in traced if not sql.startswith("--")]
            queries.append(sum(verb in ("SELECT", "WITH", "INSERT") for verb in verbs))
            others.append(len(verbs) - queries[-1])
    return median_high(queries), median_high(others)


def everyday(stores: list[Filled]) -> Iterator[Row]:
    chance = random.Random(5)
    jobs: dict[str, Callable[[Filled], object]] = {
        "ingest with hints": lambda store: store.call("memory_ingest", **item(corpus.text(chance))),
        "digest": lambda store: store.call("memory_digest"),
        "bootstrap": lambda store: store.call("memory_bootstrap"),
        "bootstrap of a project": lambda store: store.call(
            "memory_bootstrap", project_id="acme/api"
        ),
        "get": lambda store: store.call("memory_get", id=f"cap-{chance.randint(1, store.size)}"),
        "list page": lambda store: store.call("memory_list"),
        "list page of a prefix": lambda store: store.call("memory_list", project_prefix="acme"),
    }
    for name, job in jobs.items():
        actions = [lambda _, store=store, job=job: job(store) for store in stores]
        timed = in_turn(actions, range(150))
        for store, ours in zip(stores[1:], timed[1:], strict=True):
            yield store.row(name, ours, timed[0], f"itself at {stores[0].size:,}")


def peer(stores: list[Filled]) -> Iterator[Row]:
    folder, chance = stores[0].folder, random.Random(6)
    run(["npm", "install", "--silent", "--prefix", folder, baselines.SERVER_MEMORY])
    script = folder / "node_modules" / baselines.SERVER_MEMORY / "dist" / "index.js"
    words = [word for frequency in corpus.RANKS for word in corpus.terms(frequency, 7)]
    for store in (store for store in stores if store.size <= 100_000):
        texts = [corpus.text(chance) for _ in range(21)]
        # Not in turn: server-memory's rewriting of its file would slow our next sync to disk.
        call = store.call
        search = repeated(lambda word, call=call: call("memory_retrieve", terms=[word]), words)
        write = repeated(lambda text, call=call: call("memory_ingest", **item(text)), texts)
        baselines.write_graph(store.notes, folder / "graph.jsonl")
        with Server(["node", script], MEMORY_FILE_PATH=str(folder / "graph.jsonl")) as theirs:
            call = theirs.call
            base = repeated(lambda word, call=call: call("search_nodes", query=word), words)
            yield store.row("search", search, base, "server-memory")
            entities = ([baselines.entity(text[:60], text)] for text in texts)
            base = repeated(lambda new, call=call: call("create_entities", entities=new), entities)
            yield store.row("single write", write, base, "server-memory")
        (folder / "graph.jsonl").unlink()


def verbs(store: Filled) -> dict[str, Callable[[list[str]], object]]:
    """Whole processes, each given some words."""
    chatter = " ".join(store.sample[:5])

    def hook(event: str, before: str, words: list[str]) -> None:
        session = f"{'-'.join(words)}-{len(before)}"
        sent = {"hook_event_name": event, "session_id": session, "cwd": "/"}
        sent["prompt"] = before + " what do we know about {} {} and {}?".format(*words)
        shown = run(store.command("hook", "--project", "acme/api"), orjson.dumps(sent))
        assert shown or event != "SessionStart"

    return {
        "recall --terms": lambda words: run(store.command("recall", "--terms", words[0]), cwd="/"),
        "recall QUESTION": lambda words: run(store.command("recall", " ".join(words[:3])), cwd="/"),
        "digest": lambda _: run(store.command("digest"), cwd="/"),
        "hook, on a prompt": partial(hook, "UserPromptSubmit", ""),
        "hook, on a long prompt": partial(hook, "UserPromptSubmit", chatter),
        "hook, on a start": partial(hook, "SessionStart", ""),
    }


def commands(stores: list[Filled]) -> Iterator[Row]:
    for store in stores[-2:]:
        jobs, topics = verbs(store), corpus.topics("middling", 30, store.sample)
        base, *timed = in_turn([lambda _: run(BARE_START), *jobs.values()], topics)
        for name, ours in zip(jobs, timed, strict=True):
            yield store.row(f"`nmemory {name}`", ours, base, "importing sqlite3, orjson")


def start(stores: list[Filled]) -> Iterator[Row]:
    store = stores[-1]
    first, listed, ready, empty, bare = (Times([]) for _ in range(5))
    for _ in range(21):
        with Server(store.command()) as server:
            first.each.append(server.started)
            listed.each.append(first.each[-1] + seconds(server.ask, "tools/list"))
            ready.each.append(listed.each[-1] + seconds(server.ask, "ping"))
        with Server([*BASELINES, "serve"]) as server:
            empty.each.append(server.started)
        bare.each.append(seconds(run, BARE_START))
    memory = peak_megabytes(store.server.process.pid)
    yield store.row("server start to first reply", first, bare, "importing sqlite3, orjson")
    yield store.row("server start to `tools/list`", listed, bare, "importing sqlite3, orjson")
    yield store.row(f"server ready ({memory:.0f} MB after the above)", ready, empty, "empty server")


def upkeep(stores: list[Filled]) -> Iterator[Row]:
    """Each in a server of its own, to show its peak memory."""
    for tool in ("consolidate", "check"):
        before = None
        for store in stores:
            with Server(store.command()) as server:
                job = lambda _, server=server, tool=tool: server.call(f"memory_{tool}")  # noqa: E731
                ours = repeated(job, range(3 if store.size < 100_000 else 1))
                memory = peak_megabytes(server.process.pid)
            if before:
                yield store.row(f"{tool} ({memory:.0f} MB)", ours, before, "a tenth the size")
            before = ours


def export(stores: list[Filled]) -> Iterator[Row]:
    store = stores[-1]
    for form in ("markdown", "html"):
        took, memory = watched(store.command("export", "--all", "--format", form))
        figures = (f"{store.size:,}", f"{took * 1000:,.1f}", "", "")
        yield f"`nmemory export` as {form}", *figures, "peak memory", f"{memory:.0f} MB"
    with Server(store.command()) as server:
        began = time.perf_counter()
        result = server.ask("tools/call", name="memory_export", arguments={})
        took, memory = time.perf_counter() - began, peak_megabytes(server.process.pid)
    job = "`memory_export`" + ", refused" * bool(result.get("isError"))
    yield job, f"{store.size:,}", f"{took * 1000:,.1f}", "", "", "peak memory", f"{memory:.0f} MB"


def release(stores: list[Filled], program: str) -> Iterator[Row]:
    """Against another version of nMEMORY, which fills a store of its own with the same notes."""
    store = stores[-1]
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        theirs = Filled(store.size, Path(folder), stack, program)
        topics = corpus.topics("middling", 15, store.sample)
        for (name, job), other in zip(verbs(store).items(), verbs(theirs).values(), strict=True):
            ours, base = in_turn([job, other], [[*words, "release"] for words in topics])
            yield store.row(f"`nmemory {name}`", ours, base, "the release")
        ours, base = (Times([seconds(run, each.command("check"))]) for each in (store, theirs))
        yield store.row("`nmemory check`", ours, base, "the release")
        ours, base = (Times([each.loaded[0]]) for each in (store, theirs))
        yield store.row("bulk import", ours, base, "the release")


def during_check(stores: list[Filled]) -> Iterator[Row]:
    store = stores[-1]
    with Server(store.command()) as server:
        get = partial(server.call, "memory_get", id="cap-1")
        idle = repeated(lambda _: get(), range(50))
        busy = server.meanwhile("memory_check", get)
    name = f"get during a check (the slowest {max(busy.each):.2f} s)"
    yield store.row(name, busy, idle, "itself when idle")


def locks(stores: list[Filled]) -> Iterator[Row]:
    """Fills an empty store by a merge, and forgets a fifth of it."""
    store = stores[-1]
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder, "new.sqlite3")
        jobs = {
            "a first merge": ("merge", "--from", store.db),
            "a forget of a project": ("forget", "--project", corpus.PROJECTS[0], "--yes"),
        }
        for name, args in jobs.items():
            held, took = longest_hold([NMEMORY, *args, "--db", db], db)
            job, limit = f"longest lock in {name} ({took:.1f} s in all)", Times([PATIENCE_SECONDS])
            yield store.row(job, Times([held]), limit, "the busy timeout")


def large(_: list[Filled]) -> Iterator[Row]:
    """The hook, when each of the five notes that it shows is huge, or cites a huge changed file."""
    chance = random.Random(9)
    event = {"hook_event_name": "UserPromptSubmit", "prompt": "fixture country rows"}
    names = ("1 MiB notes", "1 MiB notes that match at their end", "8 MB cited files")
    with tempfile.TemporaryDirectory() as folder:
        places = [("--db", Path(folder, f"{n}.sqlite3"), "--project", "p") for n in range(4)]
        for number in range(5):
            note = f"Fixture {number} holds country rows."
            filler = "\n".join(corpus.text(chance) for _ in range(8_000))[:1_040_000]
            cited = Path(folder, f"{number}.csv")
            cited.write_text(rows := "".join(f"{n},{number},abcdef\n" for n in range(480_000)))
            texts = (note, f"{note}\n{filler}", f"{filler}\n{note}", note)
            anchors = ("a chat", "a chat", "a chat", f"{cited.name}:1000-1002")
            for place, text, anchor in zip(places, texts, anchors, strict=True):
                run([NMEMORY, "remember", *place, "--anchor", anchor, "-"], text.encode(), folder)
            cited.write_text(f"header\n{rows}")

        def hook(place: tuple[object, ...], _: int) -> None:
            assert b"cap-" in run([NMEMORY, "hook", *place], orjson.dumps(event), folder)

        plain, *others = in_turn([partial(hook, place) for place in places], range(9))
    for name, ours in zip(names, others, strict=True):
        yield row(f"`nmemory hook`, with {name}", 5, ours, plain, "a plain one")


def forget(stores: list[Filled]) -> Iterator[Row]:
    for store in stores[-2:]:
        numbers = iter(random.Random(7).sample(range(1, store.size), 600))

        def one(_: int, store: Filled = store, numbers: Iterator[int] = numbers) -> None:
            store.call("memory_forget", id=f"cap-{next(numbers)}", mode="purged", reason="timing")

        def hundred(_: int, store: Filled = store, numbers: Iterator[int] = numbers) -> None:
            ids = [f"cap-{number}" for number in islice(numbers, 100)]
            run(store.command("forget", *ids, "--yes", "--reason", "timing"))

        bare, single, many = in_turn([store.bare.optimize_without, one, hundred], range(1, 6))
        yield store.row("forget one", single, bare, "FTS5 optimize")
        yield store.row("`nmemory forget` of 100", many, bare, "FTS5 optimize")


def forget_half(stores: list[Filled]) -> Iterator[Row]:
    """`nmemory forget` of 5,000 notes among 10,000, each time on a fresh copy of the store."""
    for store in (store for store in stores if store.size == 10_000):
        copy, times = store.folder / "copy.sqlite3", {1: Times([]), 5_000: Times([])}
        for count in [*times] * 3:
            run(store.command("backup", "--to", copy))
            ids = [f"cap-{number}" for number in range(1, 2 * count, 2)]
            times[count].each.append(seconds(run, [NMEMORY, "forget", *ids, "--yes", "--db", copy]))
            for file in store.folder.glob("copy.*"):
                file.unlink()
        yield store.row("`nmemory forget` of 5,000", times[5_000], times[1], "of one")


def vector(stores: list[Filled]) -> Iterator[Row]:
    chance = np.random.default_rng(8)
    for store in (store for store in stores[-2:] if store.size <= 100_000):
        matrix = chance.standard_normal((store.size, DIMENSIONS), dtype=np.float32)
        # Loading is not what is measured, and a durable call for each vector would take minutes.
        with closing(Store(str(store.db))) as file, file.write() as tx:
            for (number,) in tx.rows("SELECT id FROM state WHERE id <= ?", (store.size,)):
                vectors.put(
                    tx, number, "random", "2026-01-01T00:00:00Z", matrix[number - 1].tobytes()
                )
        queries = [
            (row + chance.standard_normal(DIMENSIONS) / 2).astype("f4") for row in matrix[:40]
        ]
        with Server(store.command()) as server:
            actions = [
                lambda query, server=server: server.call(
                    "memory_retrieve", terms=["absent"], query_embedding=query.tolist()
                ),
                lambda query, matrix=matrix: matrix @ query,
            ]
            # Not in turn: NumPy's threads spin after a product, and would slow the other process.
            ours, bare = (repeated(action, queries) for action in actions)
            memory = peak_megabytes(server.process.pid)
        yield store.row(f"vector recall ({memory:.0f} MB)", ours, bare, "NumPy product")


# In the order in which they run: the last two change the stores.
PARTS = (
    *(bulk, recall, results, everyday, peer, commands, large, start, release),
    *(upkeep, during_check, export, locks, forget_half, forget, vector),
)


def main() -> None:
    names = [part.__name__ for part in PARTS]
    parser = argparse.ArgumentParser(description="Measure nMEMORY beside its baselines.")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--sizes", nargs="+", type=int, default=[1_000, 10_000, 100_000])
    parser.add_argument("--million", action="store_true", help="also 1,000,000 capsules")
    parser.add_argument("--release", metavar="COMMAND", help="another nmemory to compare with")
    options = parser.parse_args()
    if min(options.sizes) < 1_000:
        parser.error("the smallest size is 1000")
    if not options.release and "release" in options.only:
        print("The part `release` is left out: it needs --release.", file=sys.stderr)
        options.only = [name for name in options.only if name != "release"]
    if "peer" in options.only and not shutil.which("npm"):
        parser.error("the part `peer` needs npm; install it, or choose parts with --only")
    compileall.compile_dir(Path(nmemory.__file__).parent, quiet=1)
    python = sys.version.split()[0]
    print(f"{os.cpu_count()} cores, Python {python}, SQLite {sqlite3.sqlite_version}\n")
    print("| Job | Capsules | p50 ms | p95 ms | Baseline p50 ms | Baseline | Ratio |")
    print("|---|--:|--:|--:|--:|---|--:|", flush=True)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        # Inside a repository, every verb would be confined to that repository's project.
        stack.enter_context(chdir(folder))
        sizes = sorted({*options.sizes, *[1_000_000] * options.million})
        stores = [Filled(size, Path(folder), stack) for size in sizes]
        for part in (part for part in PARTS if part.__name__ in options.only):
            for line in release(stores, options.release) if part is release else part(stores):
                print("|", " | ".join(line), "|", flush=True)


if __name__ == "__main__":
    main()
