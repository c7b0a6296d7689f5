"""Has Rust nMEMORY 0.3.0 write a store with every kind of record, and saves it with its verdicts.

cargo install nmemory --version 0.3.0 --root DIR
python -m tests.formats.record_rust DIR/bin/nmemory
"""

import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from tests.rust_store import AT, sha

STORE = Path(__file__).with_name("rust-21.sqlite3")
VERDICTS = STORE.with_suffix(".json")
# Each note has a word of its own, by which it is asked for.
NOTES = {
    "plain": {"kind": "fact", "evidence_state": "observed", "proof_hint": "curl it"},
    "outdated": {},
    "correction": {},
    "proposed": {"staged": True, "kind": "constraint"},
    "rejected": {"staged": True, "kind": "constraint"},
    "ratified": {"staged": True, "kind": "constraint"},
    "challenger": {"staged": True},
    "contested": {},
    "displaced": {},
    "disproved": {},
    "doubted": {},
    "pinned": {"kind": "constraint"},
    "unpinned": {},
    "instant": {"event_at": "2999-03-01T11:30:00+02:00"},
    "period": {"event_from": "2020-01-01T00:00:00Z", "event_to": "2020-02-01T00:00:00Z"},
    "epic": {"kind": "epic"},
    "step": {"kind": "task"},
    "sequel": {"kind": "task"},
    "finished": {"kind": "task"},
    "waiting": {"kind": "task"},
    "unproved": {"kind": "task"},
    "subject": {"kind": "doc"},
    "zanzibar": {"staged": True, "event_at": "2020-01-01T00:00:00Z"},
    "redacted": {},
    "expired": {"valid_from": "2020-01-01T00:00:00Z", "valid_to": "2020-02-01T00:00:00Z"},
    "future": {"valid_from": "2999-01-01T00:00:00Z"},
    "elsewhere": {"project_id": "acme/api"},
    "anchored": {},
    "thread": {"content": "ACTIVE(rollout) the thread goes on in Łódź", "project_id": "acme/api"},
}
EDGES = [
    ("correction", "supersedes", "outdated"),
    ("proposed", "supersedes", "displaced"),
    ("rejected", "falsifies", "doubted"),
    ("challenger", "proposes", "contested"),
    ("ratified", "proposes", "contested"),
    ("step", "part_of", "epic"),
    ("sequel", "part_of", "epic"),
    ("zanzibar", "part_of", "epic"),
    ("step", "grounded_in", "epic"),
    ("step", "blocks", "sequel"),
    ("step", "blocks", "finished"),
    ("proposed", "blocks", "waiting"),
    ("unproved", "blocks", "sequel"),
    ("proposed", "witnesses", "unproved"),
    ("plain", "witnesses", "finished"),
    ("plain", "about", "subject"),
    ("elsewhere", "about", "subject"),
    ("correction", "derived_from", "plain"),
]
ALL_WORDS = [*NOTES, "handover", "bullet", "notion", "revised", "merged"]


@contextmanager
def serving(program, db):
    """Yields a function that calls a tool of the Rust program and returns its reply."""
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": {}}
    with subprocess.Popen([program, "--db", db], cwd=db.parent, **options) as server:

        def send(method, **message):
            print(json.dumps({"jsonrpc": "2.0", "method": method, **message}), file=server.stdin)
            server.stdin.flush()
            return json.loads(server.stdout.readline()) if "id" in message else None

        def call(tool, **arguments):
            reply = send(
                "tools/call", id=1, params={"name": f"memory_{tool}", "arguments": arguments}
            )
            assert "result" in reply and not reply["result"].get("isError"), (arguments, reply)
            return json.loads(reply["result"]["content"][0]["text"])

        client = {"name": "claude-code", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        send("initialize", id=0, params=hello)
        send("notifications/initialized")
        yield call


def add(call, word, **more):
    item = {"content": f"The {word} note", "source": "user", "anchor": "a chat"} | more
    return call("ingest", **item)["outcomes"][0]["id"]


def save_notion_page(folder, text):
    (folder / "page.md").write_text(text)
    page = {"page_id": "ab" * 16, "title": "Plans", "url": "https://example.invalid/plans"}
    page |= {"file": "page.md", "content_sha256": sha(text), "last_edited_time": AT}
    manifest = {"version": 1, "source": "notion", "entries": [page]}
    (folder / "manifest.json").write_text(json.dumps(manifest))


def fill(program, db):
    folder = db.parent

    def git(*words):
        author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", *author, *words], cwd=folder, text=True)

    (folder / "ports.txt").write_text("8443\n")
    (folder / "CLAUDE.md").write_text("# Rules\nEvery bullet is short.\n")
    for step in (("init", "-q"), ("add", "ports.txt"), ("commit", "-qm", "Follow cap-1")):
        git(*step)
    NOTES["anchored"]["anchor"] = f"ports.txt:1@{git('rev-parse', 'HEAD')[:10]}"
    with serving(program, folder / "other.db") as call:
        add(call, "merged", staged=True)
    with serving(program, db) as call:
        session = call("session_start")["session_id"]
        ids = {word: add(call, word, session_id=session, **more) for word, more in NOTES.items()}
        for start, kind, end in EDGES:
            call("relate", kind=kind, to=ids[end], **{"from": ids[start]})
        for word, pinned in (("pinned", True), ("unpinned", True), ("unpinned", False)):
            call("pin", id=ids[word], pinned=pinned, reason="it matters")
        call("pin", id=ids["zanzibar"], pinned=True, reason="ask quillon")
        call("alias", term="preprod", alias="plain")
        call("vector", capsule_id=ids["plain"], embedding=[3, 4], model_tag="tiny")
        call("retrieve", terms=["plain"], query_embedding=[3, 4], lane="term")
        call("retrieve", terms=["kafka"])
        receipt = call("retrieve", terms=["plain", "quillon"])["receipt_id"]
        call("outcome", description="It helped", actor="ci", receipt_id=receipt, score=0.9)
        call("outcome", description="It broke", actor="ci", capsule_id=ids["disproved"])
        call("relate", kind="falsifies", to=ids["disproved"], **{"from": "out-2"})
        won, lost = ids["correction"], ids["outdated"]
        call("preference", preferred_id=won, rejected_id=lost, context="ports", actor="user")
        call("forget", id=ids["zanzibar"], mode="purged", reason="asked to")
        call("forget", id=ids["redacted"], mode="redacted", reason="asked to")
        call("session_finish", session_id=session, summary="Done", handoff="Next: the handover")
        call("import", source="project-claude-md")
        for text in ("The notion page", "The revised page"):
            save_notion_page(folder, text)
            call("import", source="notion-export-dir", dir=".")
        call("merge", **{"from": "other.db"})
    subprocess.run([program, "git-scan", "--repo", ".", "--db", db], cwd=folder, check=True)
    # No tool or verb of that release writes these two verdicts, though it reads both.
    with closing(sqlite3.connect(db)) as file, file:
        sql = """INSERT INTO review_events (capsule_id, verdict, reason, actor, at)
            SELECT ?, ?, 'reviewed', 'owner', max(at) FROM review_events"""
        file.executemany(sql, [(ids[word], word) for word in ("ratified", "rejected")])


def verdict(reply):
    """What a recall decided, in the fields that both programs have."""
    ids = sorted(result["id"] for result in reply.get("results", []))
    return {"outcome": reply["outcome"], "ids": ids, "excluded": reply.get("excluded", {})}


def main(program):
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder, "memory.db")
        fill(program, db)
        shutil.copyfile(db, STORE)
        with serving(program, db) as call:
            words = [*ALL_WORDS, "preprod", "kafka"]
            recalls = {word: verdict(call("retrieve", terms=[word])) for word in words}
            constraints = [row["id"] for row in call("bootstrap")["constraints"]]
            verdicts = {
                "recalls": recalls,
                "constraints": constraints,
                "dag": call("digest")["dag"],
            }
    VERDICTS.write_text(json.dumps(verdicts, indent=1) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
