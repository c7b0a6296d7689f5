"""What 500 shared notes add to the hook, beside a checkout of the same repository with none.

    .venv/bin/python -m benchmarks.team [--shared N] [--runs N]

Both checkouts use one store, which has the user's own notes. The prompts ask for those, so that
the hook has something to say in both. The two take turns, and are compared by the median of their
CPU time.
"""

import argparse
import compileall
import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import chdir
from itertools import islice
from pathlib import Path
from typing import Any

import nmemory
from benchmarks.file_events import cpu_seconds
from benchmarks.timing import NMEMORY, run

FILES = 100
OWN = 100
KINDS = ["constraint", *["decision", "failure_pattern"] * 6, *["fact"] * 37]
PROJECTS = json.loads(Path(__file__).with_name("notes.json").read_text())
NOTES = [note for project in PROJECTS for note in project["memories"]]


def checkout(folder: Path) -> None:
    subprocess.run(["git", "init", "-q", folder], check=True)
    run(["git", "remote", "add", "origin", "https://example.com/acme/shop.git"], cwd=str(folder))
    (folder / "plain.py").write_text("x = 1\n")
    for number in range(FILES):
        (folder / f"f{number}.py").write_text("".join(f"x{line} = 1\n" for line in range(300)))


def notes() -> Iterator[dict[str, Any]]:
    """The notes of the recall benchmark, and then blends of two, which have the same words."""
    yield from NOTES
    chance = random.Random(0)
    while True:
        one, other = chance.sample(NOTES, 2)
        first, second = one["content"].split(), other["content"].split()
        words = first[: len(first) // 2] + second[len(second) // 2 :]
        yield {"content": " ".join(words), "asked_as": one["asked_as"][:2] + other["asked_as"][:1]}


def store(db: Path, folder: Path, chosen: Iterable[dict[str, Any]]) -> None:
    items = [
        {
            "content": note["content"],
            "asked_as": note["asked_as"],
            "kind": KINDS[n % len(KINDS)],
            "source": "agent",
            "anchor": f"f{n % FILES}.py:{1 + n % 300}",
        }
        for n, note in enumerate(chosen)
    ]
    ingest = [NMEMORY, "call", "memory_ingest", "-", "--project", "auto", "--db", db]
    run(ingest, json.dumps({"items": items}).encode(), str(folder))


def events(folder: Path, turn: int) -> dict[str, dict[str, object]]:
    def after(tool: str, file: str) -> dict[str, object]:
        given = {"file_path": f"{folder}/{file}"}
        return {"hook_event_name": "PostToolUse", "tool_name": tool, "tool_input": given}

    prompt = NOTES[turn % OWN]["asked_as"][0]
    return {
        "A prompt": {"hook_event_name": "UserPromptSubmit", "prompt": prompt},
        "A session's start": {"hook_event_name": "SessionStart", "source": "startup"},
        "A read of a file with notes": after("Read", f"f{turn % FILES}.py"),
        "An edit of a file without notes": after("Edit", "plain.py"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=int, default=500)
    parser.add_argument("--runs", type=int, default=60)
    options = parser.parse_args()
    compileall.compile_dir(os.path.dirname(nmemory.__file__), quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        bare, team, mine, theirs = (Path(scratch, it) for it in ("bare", "team", "mine", "theirs"))
        checkout(bare)
        checkout(team)
        store(mine, bare, islice(notes(), OWN))
        store(theirs, team, islice(notes(), OWN, OWN + options.shared))
        ids = (f"cap-{n + 1}" for n in range(options.shared))
        subprocess.run(
            [NMEMORY, "share", *ids, "--db", theirs], cwd=team, check=True, capture_output=True
        )
        time.sleep(0.1)
        run([NMEMORY, "share", "--trust", "--db", mine], cwd=str(team))
        hook = [NMEMORY, "hook", "--host", "claude-code", "--db", mine]

        def cost(folder: Path, event: dict[str, object]) -> tuple[float, bytes]:
            return cpu_seconds(hook, json.dumps(event | {"cwd": str(folder)}).encode())

        times: dict[str, dict[Path, list[float]]] = {}
        served = dict.fromkeys(events(team, 0), 0)
        for turn in range(options.runs):
            for name in served:
                for folder in (bare, team) if turn % 2 else (team, bare):
                    taken, printed = cost(folder, events(folder, turn)[name])
                    times.setdefault(name, {bare: [], team: []})[folder].append(taken)
                    served[name] += b"shared by" in printed or b"shared in" in printed
        files = sorted((team / ".nmemory").iterdir())
        once = {}
        for count in (1, len(files)):
            for file in files[:count]:
                file.write_text(f"{file.read_text()}Edited.\n")
            time.sleep(0.1)
            recall = [NMEMORY, "recall", "--path", "f0.py", "--db", mine]
            with chdir(team):
                once[count] = cpu_seconds(recall, b"")[0]
    print(f"| Event | None, ms | {options.shared:,} shared, ms | Ratio | Showed a shared note |")
    print("|---|--:|--:|--:|--:|")
    for name, each in times.items():
        none, some = (statistics.median(each[folder]) * 1000 for folder in (bare, team))
        shown = f"{served[name]} of {options.runs}"
        print(f"| {name} | {none:.1f} | {some:.1f} | {some / none:.2f} | {shown} |")
    for count, taken in once.items():
        print(f"The first recall after {count:,} of the files changed: {taken * 1000:.0f} ms")


if __name__ == "__main__":
    main()
