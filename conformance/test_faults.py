"""Real processes in a hostile place: locks, crowds, full disks, files that change under them."""

import json
import os
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from conformance.harness import NMEMORY, OPENING, Sandbox, tool_call
from tests.support import notes

# Root ignores permission bits unless it gives up the right to.
UNPRIVILEGED = ("setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all")


def answers(done):
    """The tools' replies after the handshake, in the order of their ids."""
    messages = sorted(map(json.loads, done.stdout.splitlines()[1:]), key=lambda m: m["id"])
    return [json.loads(m["result"]["content"][0]["text"]) if "result" in m else m for m in messages]


def is_sound(sandbox):
    return sandbox.json("check")["damage"] == []


def test_under_a_held_lock_recall_answers_and_capture_says_it_was_not_saved(sandbox):
    sandbox.run("remember", "Staging listens on port 8443")
    calls = tool_call(1, "ingest", items=notes(1, "late")) + tool_call(
        2, "retrieve", terms=["port"]
    )
    with closing(sqlite3.connect(sandbox.db, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        done = sandbox.run(input=OPENING + calls)
    assert [json.loads(line)["id"] for line in done.stdout.splitlines()] == [0, 2, 1]
    capture, recall = answers(done)
    assert (
        capture["error"]["code"] == "store_busy" and "Nothing was saved" in capture["error"]["hint"]
    )
    assert (recall["outcome"], sandbox.json("digest")["total"]) == ("grounded", 1)


def test_eight_servers_and_hooks_at_once_from_a_first_open(sandbox):
    def serve(number):
        items = notes(10, f"server{number}")
        calls = b"".join(tool_call(n, "ingest", **item) for n, item in enumerate(items, 1))
        return [reply["outcomes"][0]["id"] for reply in answers(sandbox.run(input=OPENING + calls))]

    def hook(number):
        event = {"hook_event_name": "UserPromptSubmit", "session_id": f"s{number}"}
        sandbox.run("hook", input=json.dumps({**event, "cwd": str(sandbox.cwd), "prompt": "build"}))

    with ThreadPoolExecutor(10) as pool:
        served, hooked = pool.map(serve, range(8)), pool.map(hook, range(8))
        ids = [capsule for captured in served for capsule in captured]
        list(hooked)
    assert sorted(ids) == sorted(f"cap-{n}" for n in range(1, 81))
    assert is_sound(sandbox)


def test_others_read_and_write_during_a_long_import(server):
    sandbox = server.sandbox
    lines = (json.dumps(item) + "\n" for item in notes(8_000, "topic{n}"))
    (sandbox.cwd / "notes.jsonl").write_text("".join(lines))
    with ThreadPoolExecutor(1) as pool:
        importing = pool.submit(sandbox.run, "import", "--format", "jsonl", "notes.jsonl")
        totals = []
        while not importing.done():
            totals.append(server.call("digest")["total"] - len(totals))
            server.add(f"Captured meanwhile, number {len(totals)}")
            assert server.found("meanwhile", limit=1)
            time.sleep(0.1)
        importing.result()
    assert totals == sorted(totals) and any(0 < total < 8_000 for total in totals)
    assert server.call("digest")["total"] == 8_000 + len(totals)


@pytest.mark.parametrize("fate", ["replaced", "deleted", "deleted with its folder"])
def test_a_file_that_goes_from_under_a_server_is_rescued(server, fate):
    db = server.sandbox.db
    server.add("Acknowledged before")
    if fate == "replaced":
        other = Sandbox(server.sandbox.home / "other")
        other.run("remember", "From the other store")
        other.db.replace(db)
    else:
        for path in [db] if fate == "deleted" else list(db.parent.iterdir()):
            path.unlink()
        if fate != "deleted":
            db.parent.rmdir()

    error = server.error("ingest", items=notes(1, "refused"))
    assert error["code"] == "store_replaced"
    server.add("Acknowledged after")
    (rescued,) = db.parent.glob("*.rescued-*")
    assert str(rescued) in error["hint"]
    server.call("merge", **{"from": str(rescued)})
    expected = {"Acknowledged before", "Acknowledged after"}
    expected |= {"From the other store"} if fate == "replaced" else set()
    assert {row["headline"] for row in server.sandbox.json("digest")["newest"]} == expected
    assert is_sound(server.sandbox)


def test_a_file_that_cannot_grow(sandbox):
    sandbox.run("remember", "Staging listens on port 8443")
    big = [{**item, "content": item["content"] + " pad" * 25_000} for item in notes(12, "big")]
    calls = [tool_call(n, "ingest", **item) for n, item in enumerate(big, 1)]
    calls.append(tool_call(99, "retrieve", terms=["staging"]))
    cramped = ("prlimit", f"--fsize={1 << 20}", NMEMORY)
    *captures, recall = answers(sandbox.run(input=OPENING + b"".join(calls), command=cramped))
    errors = [reply["error"] for reply in captures if "error" in reply]
    assert 0 < len(errors) < 12 and all("space" in error["hint"] for error in errors)
    assert recall["outcome"] == "grounded"
    assert sandbox.json("digest")["total"] == 13 - len(errors) and is_sound(sandbox)


def test_a_full_disk(memory):
    memory.add("Staging listens on port 8443")
    with memory.store.read() as tx:
        tx.run(f"PRAGMA max_page_count = {tx.value('PRAGMA page_count')}")
    assert memory.error("ingest", items=notes(200, "topic{n}"))["code"] == "disk_full"
    assert (memory.call("digest")["total"], memory.found("staging")) == (1, ["cap-1"])
    assert memory.call("check")["damage"] == []


def test_a_read_only_folder_answers_recalls_and_refuses_writes(sandbox):
    sandbox.run("remember", "Staging listens on port 8443")
    for path in (*sandbox.db.parent.iterdir(), sandbox.db.parent):
        path.chmod(0o500 if path.is_dir() else 0o400)
    user = {"command": (*UNPRIVILEGED, NMEMORY) if os.geteuid() == 0 else (NMEMORY,)}
    assert sandbox.json("recall", "staging port", **user)["outcome"] == "grounded"
    for db in (sandbox.db, sandbox.db.with_name("new.sqlite3")):
        refused = sandbox.run("remember", "More", "--db", db, status=1, **user)
        assert "[store_read_only]" in refused.err
    sandbox.db.parent.chmod(0o700)


def test_every_limit_is_refused_by_name_under_a_memory_cap(sandbox):
    item = notes(1, "x")[0]
    calls = [
        ("ingest", item | {"content": "x" * (31 << 20)}),
        ("ingest", item | {"tags": ["t"] * 257}),
        ("ingest", item | {"project_id": "p" * 1_001}),
        ("ingest", {"items": [item] * 10_001}),
        ("retrieve", {"terms": [f"t{n}" for n in range(257)]}),
        ("retrieve", {"question": "why " * 5_001}),
        ("retrieve", {"terms": ["x"], "query_embedding": [1] * 8_193}),
        ("vector", {"id": "cap-1", "embedding": [1] * 8_193, "model_tag": "t"}),
        ("ingest", item | {"content": "x" * (200 << 20)}),
    ]
    feed = [tool_call(n, tool, **arguments) for n, (tool, arguments) in enumerate(calls, 1)]
    # orjson reserves about twelve times a line's size, and parses the line of 31 MB.
    capped = ("prlimit", f"--data={640 << 20}", NMEMORY)
    done = sandbox.run(input=b"".join([OPENING, *feed, tool_call(99, "digest")]), command=capped)
    *refusals, digest = answers(done)
    assert ["limit_exceeded" in json.dumps(reply) for reply in refusals] == [True] * len(calls)
    assert digest["total"] == 0
