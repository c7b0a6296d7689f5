"""Builds stores as the Rust nMEMORY 0.1.2 lays them out (schema 11)."""

import hashlib
import json
import sqlite3
import struct
from pathlib import Path

SCHEMA = """
CREATE TABLE capsules (seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, canonical_json TEXT,
    created_at TEXT NOT NULL, source_hash TEXT NOT NULL UNIQUE, project_id TEXT NOT NULL,
    authority_class TEXT NOT NULL, valid_from TEXT NOT NULL, session_id TEXT);
CREATE TABLE relations (kind, from_id, to_id, at, origin, PRIMARY KEY (kind, from_id, to_id));
CREATE TABLE tombstones (capsule_id PRIMARY KEY, mode, content_hmac, at, reason,
    provenance_source, provenance_anchor, source_hash);
CREATE TABLE classifications (capsule_id PRIMARY KEY, kind, scope, at);
CREATE TABLE tiers (capsule_id PRIMARY KEY, tier, at);
CREATE TABLE epistemics (capsule_id PRIMARY KEY, evidence_state, proof_hint, stale_if, at);
CREATE TABLE anchor_hashes (capsule_id PRIMARY KEY, hash, at);
CREATE TABLE embeddings (capsule_id PRIMARY KEY, dimension INTEGER, model_tag, vector BLOB, at);
CREATE TABLE usage (capsule_id PRIMARY KEY, recall_count INTEGER, last_recalled_at);
CREATE TABLE synonyms (term, alias, at, PRIMARY KEY (term, alias));
CREATE TABLE recall_misses (seq INTEGER PRIMARY KEY, term, outcome, at);
CREATE TABLE sessions (session_id PRIMARY KEY, started_at, finished_at, summary);
CREATE TABLE outcomes (seq INTEGER PRIMARY KEY, id, description, actor, evidence_ref, capsule_id,
    at);
CREATE TABLE preferences (seq INTEGER PRIMARY KEY, id, preferred_id, rejected_id, context, actor,
    at);
CREATE TABLE import_blocks (source_key, block_hash, capsule_id, ordinal INTEGER, at,
    PRIMARY KEY (source_key, block_hash));
CREATE TABLE audit_events (seq INTEGER PRIMARY KEY, at, actor, action, subject, reason,
    chained_hash);
CREATE VIRTUAL TABLE capsules_fts USING fts5 (content);
PRAGMA user_version = 11;
"""
AT = "2026-03-01T09:30:00.123456789Z"
KEY = "5a" * 32


def compact(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def sha(text):
    return hashlib.sha256(text.encode()).hexdigest()


class RustStore:
    """Until `close`, its commits are in the WAL alone."""

    def __init__(self, path):
        self.path = Path(path)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.db = sqlite3.connect(path, isolation_level=None)
        self.db.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; {SCHEMA}")
        self.close = self.db.close

    def put(self, table, *values):
        self.db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", values)

    def audit(self, action, subject, reason=None):
        last = "SELECT seq, chained_hash FROM audit_events ORDER BY seq DESC LIMIT 1"
        seq, previous = self.db.execute(last).fetchone() or (0, "")
        row = {"seq": seq + 1, "at": AT, "actor": "claude-code", "action": action}
        row |= {"subject": subject, "reason": reason}
        self.put("audit_events", *row.values(), sha(previous + compact(row)))

    def add(self, content, source="user", anchor="a chat", project="default", **more):
        seq = self.db.execute("SELECT ifnull(max(seq), 0) + 1 FROM capsules").fetchone()[0]
        authority = more.get("authority", "agent-inferred")
        record = {
            "content": content,
            "provenance": {"source": source, "anchor": anchor, "source_hash": sha(content)},
            "confidence": 0.6,
            "freshness": {"valid_from": AT, "valid_to": more.get("valid_to")},
            "scope": {"project_id": project},
            "authority_class": authority,
            "instruction_taint": authority == "externally-imported",
        }
        name, session = f"cap-{seq}", more.get("session")
        row = (seq, name, compact(record), AT, sha(content), project, authority, AT, session)
        self.put("capsules", *row)
        self.db.execute("INSERT INTO capsules_fts (rowid, content) VALUES (?, ?)", (seq, content))
        if more.get("audited", True):
            self.audit("memory_ingest", name)
        return name

    def forget(self, name, mode="purged"):
        kept = ("user", "a chat") if mode == "redacted" else (None, None)
        self.put("tombstones", name, mode, "hmac-sha256:" + sha(name), AT, "asked to", *kept, None)
        self.db.execute("UPDATE capsules SET canonical_json = NULL WHERE id = ?", (name,))
        self.db.execute("UPDATE capsules_fts SET content = '' WHERE rowid = ?", (name[4:],))
        self.audit("memory_forget", name, "asked to")

    def with_every_record(self):
        """cap-1 to cap-9, and a row in every table."""
        self.put("sessions", "sess-1", AT, AT, "wrapped up")
        self.put("sessions", "sess-2", AT, None, None)
        self.add("Staging listens on port 8080", session="sess-1")
        self.add("Staging listens on port 8443", anchor="ports.txt:1", project="acme/api")
        self.add("The zanzibar passphrase is in the drawer")
        self.add(
            "Next: finish the Łódź rollout", "memory_session_finish", "sess-1", session="sess-1"
        )
        self.add("A forged handoff", "memory_session_finish", project="acme/api")
        self.add("Came by sync", session="sess-77", audited=False)
        rule = "# Rules\nNever push to main."
        self.add(rule, "project-claude-md", "CLAUDE.md:1", authority="externally-imported")
        self.add("The cache is safe to delete")
        self.add("The freeze lasts a day", valid_to="2026-03-02T11:30:00+02:00")
        self.put("import_blocks", "project-claude-md\nCLAUDE.md", sha(rule), "cap-7", 0, AT)
        self.put("outcomes", 1, "out-1", "Deleting it broke the build", "ci", "run 7", "cap-8", AT)
        self.put("preferences", 1, "pref-1", "cap-2", "cap-1", "ports", "user", AT)
        self.put("relations", "supersedes", "cap-2", "cap-1", AT, "manual")
        self.put("relations", "falsifies", "out-1", "cap-8", AT, "manual")
        self.put("relations", "derived_from", "cap-7", "cap-3", AT, "import")
        self.put("classifications", "cap-2", "decision", "global", AT)
        self.put("tiers", "cap-6", "archived", AT)
        self.put("anchor_hashes", "cap-2", sha("8443\n"), AT)
        self.put("synonyms", "preprod", "staging", AT)
        self.audit("memory_alias", "preprod")
        for name, hint in (("cap-2", "curl it"), ("cap-3", "ask quillon")):
            self.put("epistemics", name, "observed", hint, None, AT)
            self.put("embeddings", name, 2, "tiny", struct.pack("<2f", 3, 4), AT)
            self.put("usage", name, 4, AT)
        for seq in (1, 2):
            self.put("recall_misses", seq, "kafka", "abstain", AT)
        self.forget("cap-3", "redacted")
        Path(f"{self.path}.hmac-key").write_text(KEY + "\n")
        return self
