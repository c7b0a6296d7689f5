"""Times the hook with a model, beside Python's start and the hook without one.

    .venv/bin/python -m benchmarks.model_speed MODEL_DIR [--size 10000]

The store holds the 400 coding notes, which the model encodes, among made-up ones with `asked_as`.
Those get random vectors, which take as long to search, since encoding them takes many minutes.
"""

import argparse
import compileall
import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import numpy as np
import orjson

import nmemory
from benchmarks import corpus
from benchmarks.timing import NMEMORY
from nmemory.embedding import indexing
from nmemory.embedding.encoder import packed
from nmemory.store import model_vectors
from nmemory.store.store import Store

BARE_START = (sys.executable, "-c", "import sqlite3, orjson")
WORDINGS = 3


def timed(command, given=b""):
    """Its output, and the seconds that it took by the clock and of the processors."""
    began, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(list(map(str, command)), input=given, capture_output=True, check=True)
    elapsed, after = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    return done, elapsed, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def load(db, memories):
    path = db.with_suffix(".jsonl")
    source = {"source": "agent", "anchor": "a chat", "project_id": "acme"}
    parts = ({name: memory[name] for name in ("content", "asked_as")} for memory in memories)
    path.write_bytes(b"".join(orjson.dumps(source | part) + b"\n" for part in parts))
    timed([NMEMORY, "import", "--format", "jsonl", path, "--db", db])


def made_up(count):
    chance = random.Random(1)
    for _ in range(count):
        wordings = [" ".join(corpus.text(chance).split()[:8]) for _ in range(WORDINGS)]
        yield {"content": corpus.text(chance), "asked_as": wordings}


def give_random_vectors(db, encoder):
    chance = np.random.default_rng(2)
    with closing(Store(str(db))) as store, store.write() as tx:
        for number in tx.column("SELECT id FROM state"):
            rows = chance.standard_normal((1 + WORDINGS, encoder.dimension), np.float32)
            model_vectors.put(tx, encoder.fingerprint, number, packed(rows))


def hook(db, prompt):
    event = orjson.dumps({"hook_event_name": "UserPromptSubmit", "prompt": prompt, "cwd": "/"})
    done, *seconds = timed([NMEMORY, "hook", "--project", "acme", "--db", db], event)
    assert not done.stderr, done.stderr
    return done, *seconds


def print_rows(name, prompts, plain, indexed):
    jobs = {
        "Python's start": lambda _: timed(BARE_START),
        f"{name}, words alone": lambda prompt: hook(plain, prompt),
        f"{name}, with the model": lambda prompt: hook(indexed, prompt),
    }
    # In turn, so that a busy moment slows them all alike.
    runs = list(zip(*([job(prompt) for job in jobs.values()] for prompt in prompts), strict=True))
    medians = [[median(run[column] for run in each) for column in (1, 2)] for each in runs]
    for job, each, (clock, processor) in zip(jobs, runs, medians, strict=True):
        ratios = f"{clock / medians[0][0]:.1f}x | {processor / medians[0][1]:.1f}x"
        answered = sum(bool(run[0].stdout) for run in each)
        print(f"| {job} | {clock * 1000:.0f} | {ratios} | {answered} of {len(each)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("model", help="the model's folder")
    parser.add_argument("--size", type=int, default=10_000, help="capsules in the store")
    options = parser.parse_args()
    os.environ.pop(indexing.VARIABLE, None)
    compileall.compile_dir(Path(nmemory.__file__).parent, quiet=1)
    projects = orjson.loads(Path(__file__).with_name("notes.json").read_bytes())
    notes = [memory for project in projects for memory in project["memories"]]
    prompts = [each["question"] for project in projects for each in project["questions"]]
    prompts = random.Random(3).sample(prompts, 30)
    with tempfile.TemporaryDirectory() as folder:
        plain, indexed = Path(folder, "plain.sqlite3"), Path(folder, "indexed.sqlite3")
        load(plain, made_up(options.size - len(notes)))
        shutil.copy(plain, indexed)
        give_random_vectors(indexed, indexing.load(options.model))
        for db in (plain, indexed):
            load(db, notes)
        _, seconds, _ = timed([NMEMORY, "model", "use", options.model, "--db", indexed])
        print(f"Indexing a note with its asked_as took {seconds / len(notes) * 1000:.0f} ms.\n")
        print(f"| {options.size:,} capsules | p50 ms | Ratio | In processor time | Answered |")
        print("|---|--:|--:|--:|--:|")
        print_rows("A prompt", prompts, plain, indexed)
        long = [" ".join(prompts[start : start + 15]) for start in range(15)]
        print_rows("A long prompt", long, plain, indexed)


if __name__ == "__main__":
    main()
