"""How well anchors follow real history, and what a scan and a large cited file cost.

python -m benchmarks.anchors replay REPOSITORY [--back 120] [--spans 300] [--seed 1]
python -m benchmarks.anchors scan [--notes 10000] [--commits 1000]
python -m benchmarks.anchors hook
"""

import argparse
import os
import random
import resource
import statistics
from collections import Counter
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import orjson

from benchmarks.timing import NMEMORY, run
from nmemory import Memory

_LONGEST_SPAN = 12
_CHECKPOINTS = 4


class Span(NamedTuple):
    path: str
    first: int
    length: int

    @property
    def anchor(self) -> str:
        last = self.first + self.length - 1
        return f"{self.path}:{self.first}" + (f"-{last}" if last > self.first else "")


def git(*arguments: str, given: bytes = b"") -> str:
    return run(["git", "-c", "core.quotePath=false", *arguments], given).decode(errors="replace")


def cpu_seconds(action: Callable[..., object], *arguments: object) -> float:
    """Of the processes that the action starts."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    action(*arguments)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def text_files() -> list[str]:
    return git("grep", "-Ilz", "").split("\0")[:-1]


def drawn_spans(count: int, chance: random.Random) -> list[Span]:
    """Every line that is not blank is as likely as another to start one."""
    starts = []
    for path in text_files():
        lines = Path(path).read_bytes().splitlines()
        starts += [(path, at + 1, len(lines) - at) for at, line in enumerate(lines) if line.strip()]
    return [
        Span(path, first, min(left, chance.randint(1, _LONGEST_SPAN)))
        for path, first, left in chance.sample(starts, count)
    ]


def cite(memory: Memory, spans: list[Span]) -> list[str]:
    items = [
        {"content": f"Note {number}", "source": "benchmark", "anchor": span.anchor}
        for number, span in enumerate(spans)
    ]
    batches = (items[start : start + 500] for start in range(0, len(items), 500))
    return [row["id"] for it in batches for row in memory.call("ingest", items=it)["outcomes"]]


def places_by_blame(old: str) -> dict[tuple[str, int], set[tuple[str, int]]]:
    """For each line of the old commit, where `git blame -M -C` finds it in the checkout."""
    places: dict[tuple[str, int], set[tuple[str, int]]] = {}
    for path in text_files():
        blame = git("blame", "-M", "-C", "--line-porcelain", f"{old}..HEAD", "--", path)
        header = None
        for line in blame.split("\n"):
            if header is None:
                header = line.split()
            elif line.startswith("filename ") and header[0] == old:
                origin = line.removeprefix("filename "), int(header[1])
                places.setdefault(origin, set()).add((path, int(header[2])))
            elif line.startswith("\t"):
                header = None
    return places


def survivors(span: Span, places: dict[tuple[str, int], set[tuple[str, int]]]) -> list[Span]:
    """Where all of its lines still follow each other."""
    return [
        Span(path, first, span.length)
        for path, first in sorted(places.get((span.path, span.first), ()))
        if all(
            (path, first + step) in places.get((span.path, span.first + step), ())
            for step in range(span.length)
        )
    ]


def replay(options: argparse.Namespace) -> None:
    git("clone", "-q", "--no-checkout", options.repository, "clone")
    os.chdir("clone")
    commits = git("rev-list", "--first-parent", f"-{options.back + 1}", options.until).split()[::-1]
    git("checkout", "-q", "--detach", commits[0])
    spans = drawn_spans(options.spans, random.Random(options.seed))
    contents = {span.path: Path(span.path).read_bytes() for span in spans}
    counts: Counter[tuple[str, str]] = Counter()
    with Memory("../store.sqlite3", project="auto") as memory:
        ids = cite(memory, spans)
        for step in range(1, _CHECKPOINTS + 1):
            git("checkout", "-q", "--detach", commits[step * (len(commits) - 1) // _CHECKPOINTS])
            places = places_by_blame(commits[0])
            run([NMEMORY, "git-scan", "--db", "../store.sqlite3", "--project", "auto"])
            for span, name in zip(spans, ids, strict=True):
                expected, got = survivors(span, places), memory.get(name)
                is_away = all(it.path != span.path for it in expected)
                truth = "changed" if not expected else "moved" if is_away else "in place"
                is_unchanged = got.get("anchor_drift") == "unchanged"
                now, file = got.get("anchor_now", span.anchor), Path(span.path)
                counts[truth, "spans"] += 1
                counts[truth, "unchanged"] += is_unchanged
                counts[truth, "same place"] += is_unchanged and now in (e.anchor for e in expected)
                counts[truth, "hash"] += file.is_file() and file.read_bytes() == contents[span.path]
                if options.verbose and is_unchanged != bool(expected):
                    print(step, span.anchor, "git:", [it.anchor for it in expected], "ours:", now)
    print(f"{len(spans)} spans cited at {commits[0][:7]}, checked up to {commits[-1][:7]}\n")
    print("| By git blame | Checks | `unchanged` after a scan | At git's place | Whole-file hash |")
    print("|---|--:|--:|--:|--:|")
    rows = {"Survived": ("in place", "moved"), "of those, in another file": ("moved",)}
    for label, truths in (rows | {"Changed": ("changed",)}).items():
        columns = ("spans", "unchanged", "same place", "hash")
        total, *found = (sum(counts[truth, it] for truth in truths) for it in columns)
        print(f"| {label} | {total} |", *(f"{n / max(1, total):.3f} |" for n in found))


def made_history(commits: int, chance: random.Random) -> bytes:
    """For `git fast-import`: 500 files of 200 lines. Each later commit edits three of them; every
    tenth also renames one, and every tenth moves twenty lines from one to another."""

    def line() -> str:
        return f"value_{chance.getrandbits(40):x} = compute({chance.getrandbits(20)})\n"

    files = {f"src/part{n % 20}/file{n}.py": [line() for _ in range(200)] for n in range(500)}
    stream = []
    for number in range(commits + 1):
        stream.append(f"commit refs/heads/main\ncommitter b <b@b> {10**9 + number} +0000\ndata 0\n")
        paths = chance.sample(sorted(files), 3) if number else list(files)
        for path in paths if number else ():
            at = chance.randrange(len(files[path]))
            files[path][at : at + 2] = [line() for _ in range(3)]
        if number % 10 == 3:
            stream.append(f"D {paths[0]}\n")
            files[f"lib/renamed{number}.py"] = files.pop(paths[0])
            paths[0] = f"lib/renamed{number}.py"
        if number % 10 == 7:
            files[paths[1]] += files[paths[0]][50:70]
            del files[paths[0]][50:70]
        for path in paths:
            text = "".join(files[path])
            stream.append(f"M 644 inline {path}\ndata {len(text)}\n{text}\n")
    return "".join(stream).encode()


def scan(options: argparse.Namespace) -> None:
    chance = random.Random(1)
    git("init", "-q", "-b", "main", "clone")
    os.chdir("clone")
    git("fast-import", "--quiet", given=made_history(options.commits, chance))
    git("checkout", "-q", "--detach", f"main~{options.commits}")
    with Memory("../fresh.sqlite3", project="auto") as memory:
        cite(memory, drawn_spans(options.notes, chance))
    git("checkout", "-q", "main")
    fresh, replies = Path("../fresh.sqlite3").read_bytes(), []
    for round_ in range(3):
        Path(f"../{round_}.sqlite3").write_bytes(fresh)

    def scan_once(round_: int) -> None:
        command = [NMEMORY, "git-scan", "--db", f"../{round_}.sqlite3", "--project", "auto"]
        replies.append(orjson.loads(run(command)))

    git_log = "log", "--name-status", "-M"
    rounds = [(cpu_seconds(scan_once, it), cpu_seconds(git, *git_log)) for it in range(3)]
    ours, log = map(statistics.median, zip(*rounds, strict=True))
    print({state: len(replies[0][state]) for state in ("moved", "drifted", "missing")})
    print(f"CPU seconds: git-scan {ours:.2f}, git log {log:.2f}, target {5 * log + 2:.2f}")


def hook(_: argparse.Namespace) -> None:
    """Three notes come up, and each cites a file of 7 MB."""
    rows = [f"{n},0,abcdef\n" for n in range(480_000)]
    cases = {
        "no file": ("chat", rows),
        "lines near the start, moved by one": ("{}.csv:1000-1002", ["header\n", *rows]),
        "lines near the end, moved by one": ("{}.csv:470000-470002", ["header\n", *rows]),
        "lines that changed": ("{}.csv:1000-1002", rows[:1000] + rows[1001:]),
        "the whole file": ("{}.csv", rows),
    }
    asked = b'{"hook_event_name": "UserPromptSubmit", "prompt": "fixture country rows"}'

    def prompt(db: str) -> None:
        assert run([NMEMORY, "hook", "--db", db, "--project", "p"], asked).count(b"Fixture") == 3

    for number, (label, (anchor, later)) in enumerate(cases.items()):
        with Memory(f"{number}.sqlite3", project="p") as memory:
            remember = partial(memory.remember, source="benchmark")
            for name in ("alpha", "beta", "gamma"):
                Path(f"{name}.csv").write_text("".join(rows))
                remember(f"Fixture {name} holds country rows.", anchor=anchor.format(name))
                Path(f"{name}.csv").write_text("".join(later))
        dbs = f"{number}.sqlite3", "0.sqlite3"
        ratios = [cpu_seconds(prompt, dbs[0]) / cpu_seconds(prompt, dbs[1]) for _ in range(5)]
        print(f"{label}: {statistics.median(ratios):.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    parsers = {action: commands.add_parser(action.__name__) for action in (replay, scan, hook)}
    for action, own in parsers.items():
        own.set_defaults(action=action)
    parsers[replay].add_argument("repository", type=os.path.abspath)
    parsers[replay].add_argument("--until", default="HEAD", help="the last commit to check at")
    parsers[replay].add_argument("--back", type=int, default=120, help="commits before that")
    parsers[replay].add_argument("--spans", type=int, default=300)
    parsers[replay].add_argument("--seed", type=int, default=1)
    parsers[replay].add_argument("--verbose", action="store_true", help="list each disagreement")
    parsers[scan].add_argument("--notes", type=int, default=10_000)
    parsers[scan].add_argument("--commits", type=int, default=1_000)
    options = parser.parse_args()
    with TemporaryDirectory() as folder, chdir(folder):
        options.action(options)


if __name__ == "__main__":
    main()
