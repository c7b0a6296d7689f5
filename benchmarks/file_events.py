"""What the hook costs at a read, an edit or a shell command, beside Python's own start.

    .venv/bin/python -m benchmarks.file_events [--notes N] [--runs N]

The cases take turns, and are compared by the median of their CPU time.
"""

import argparse
import compileall
import json
import os
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

import nmemory
from benchmarks.speed import BARE_START
from benchmarks.timing import NMEMORY

FILES = 200
TRIGGERS = 500


def repository(folder: Path, notes: int) -> None:
    """Every note cites a line of one of the files, but none cites plain.py."""
    subprocess.run(["git", "init", "-q", folder], check=True)
    (folder / "plain.py").write_text("x = 1\n")
    for number in range(FILES):
        (folder / f"f{number}.py").write_text("".join(f"x{line} = 1\n" for line in range(300)))
    # Five on the file that is measured, and the rest on the others.
    anchors = (f"f{0 if n < 5 else 1 + n % (FILES - 1)}.py:{1 + n % 300}" for n in range(notes))
    items = (
        {"content": f"Note {n}", "source": "agent", "anchor": anchor}
        | ({"when": [f"make part{n}"]} if n < TRIGGERS else {})
        for n, anchor in enumerate(anchors)
    )
    (folder / "notes.jsonl").write_text("".join(json.dumps(item) + "\n" for item in items))
    load = [NMEMORY, "import", "--format", "jsonl", "notes.jsonl", "--db", folder / "m.sqlite3"]
    subprocess.run(load, cwd=folder, check=True, capture_output=True)


def cpu_seconds(command: list[object], sent: bytes) -> tuple[float, bytes]:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(list(map(str, command)), input=sent, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert not done.stderr, done.stderr
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=60)
    options = parser.parse_args()
    compileall.compile_dir(os.path.dirname(nmemory.__file__), quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        repository(Path(scratch), options.notes)
        hook = [NMEMORY, "hook", "--host", "claude-code", "--db", f"{scratch}/m.sqlite3"]

        def event(tool: str, file: str, session: str = "one") -> bytes:
            sent = {"hook_event_name": "PostToolUse", "session_id": session, "cwd": scratch}
            sent |= {"tool_name": tool, "tool_input": {"file_path": f"{scratch}/{file}"}}
            return json.dumps(sent).encode()

        def shell(name: str, command: str, session: str = "one", **more: str) -> bytes:
            sent = {"hook_event_name": name, "session_id": session, "cwd": scratch, **more}
            call = {"tool_name": "Bash", "tool_input": {"command": command}}
            return json.dumps(sent | call).encode()

        test, log = "cd . && make test | tail -20", "FAILED tests/test_a.py::test_b\n" * 100
        cpu_seconds(hook, event("Read", "f0.py"))
        # Each with its command, its input, and whether it prints anything.
        cases = {
            "Python's start": (BARE_START, b"", False),
            "A read of a file without notes": (hook, event("Read", "plain.py"), False),
            "An edit of a file without notes": (hook, event("Edit", "plain.py"), False),
            "A read of a file whose notes were shown": (hook, event("Read", "f0.py"), False),
            "An edit that leaves five cited lines alone": (hook, event("Edit", "f0.py"), False),
            "A read that shows five notes": (hook, event("Read", "f0.py", ""), True),
            "Before a command without notes": (hook, shell("PreToolUse", test), False),
            "After it": (hook, shell("PostToolUse", test), False),
            "After its failure": (hook, shell("PostToolUseFailure", test, error=log), False),
            "A command that shows a note": (hook, shell("PreToolUse", "make part7", ""), True),
        }
        times: dict[str, list[float]] = {name: [] for name in cases}
        for _ in range(options.runs):
            for name, (command, sent, prints) in cases.items():
                taken, printed = cpu_seconds(list(command), sent)
                assert bool(printed) == prints, name
                times[name].append(taken)
    medians = {name: statistics.median(each) for name, each in times.items()}
    start = medians["Python's start"]
    print("| Event | CPU, ms | Times Python's start |\n|---|--:|--:|")
    for name, median in medians.items():
        print(f"| {name} | {median * 1000:.1f} | {median / start:.2f} |")


if __name__ == "__main__":
    main()
