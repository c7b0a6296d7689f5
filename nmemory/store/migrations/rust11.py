"""Converts a store of the Rust nMEMORY to the present format, keeping its ids.

This reads the tables of schema 11, and `rust21.py` what came later. Stamps and uids are made from
the records themselves, so that two machines which convert the same history agree on them. Text is
kept byte for byte; `check` reports any secret in it.
"""

import logging
from collections.abc import Iterator
from functools import partial
from hashlib import sha256
from typing import Any

import orjson

from nmemory.records import definitions
from nmemory.records.definitions import Attestation, CapsuleRecord, Label, LabelName, Tombstone
from nmemory.records.fingerprints import WholeFile
from nmemory.records.ids import Series, capsule_id, capsule_key, content_hash, parse_id
from nmemory.records.times import instant
from nmemory.safety.secrets.masking import mask
from nmemory.store import (
    capsules,
    derived,
    edges,
    erasure,
    imports,
    journal,
    labels,
    meta,
    rows,
    schema,
    sessions,
)
from nmemory.store.connection import store_error
from nmemory.store.imported_files import origin_of
from nmemory.store.migrations.rust21 import LOOSE_EDGES, LaterRecords, split_commit
from nmemory.store.transaction import Transaction, text_hash
from nmemory.text.words import fold

CLIENT = "rust-nmemory"
_SERIES: tuple[Series, ...] = ("cap", "out", "pref", "sess")
_LABEL_TABLES: dict[str, tuple[LabelName, ...]] = {
    "classifications": ("kind", "scope"),
    "tiers": ("tier",),
    "epistemics": definitions.EPISTEMICS,
}
_TOMBSTONE = """SELECT mode, at, reason, provenance_source, provenance_anchor, content_hmac
    FROM tombstones WHERE capsule_id = ?"""


def convert_in_place(original: Transaction, tx: Transaction, path: str) -> None:
    """Replace a Rust file's tables with today's, filled from a copy of the original."""
    # A virtual table goes first, and takes its shadow tables along.
    tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    for name in tx.column(f"{tables} ORDER BY rootpage"):
        tx.run('DROP TABLE IF EXISTS "{}"'.format(name.replace('"', '""')))
    convert(original, tx, path)
    # The old index may still spell words that were forgotten, and its pages are now free.
    erasure.ask_for_rewrite(tx)
    if left_out := LaterRecords(original).left_out():
        logging.getLogger("nmemory").warning("nmemory: the conversion leaves out %s", left_out)


def convert(original: Transaction, tx: Transaction, shown: str) -> None:
    """Fill an empty database with a Rust store's records. Errors name that store as `shown`."""
    schema.create(tx)
    try:
        broken = _RustRecords(original, tx).copy()
        derived.settle(tx)
    except (ValueError, KeyError, TypeError) as error:
        detail = f"a record cannot be converted: {error!r}; the file was not changed"
        raise store_error("store_damaged", shown, detail) from error
    if broken is not None:
        message = "nmemory: the audit chain of %s was broken at row %d"
        logging.getLogger("nmemory").warning(message, shown, broken)


class _RustRecords:
    """Copies the records of a Rust store into a new store, table by table."""

    def __init__(self, old: Transaction, new: Transaction) -> None:
        self._old = old
        self._new = new
        self._later = LaterRecords(old)

    def copy(self) -> int | None:
        """Copy every record, and return the first old audit row that fails its hash, if any."""
        self._sessions()
        self._capsules()
        self._labels()
        self._imports()
        self._outcomes_and_preferences()
        self._edges()
        self._recall_aids()
        return self._journal()

    def _sessions(self) -> None:
        sql = "SELECT session_id, started_at, finished_at, summary FROM sessions"
        for name, started, finished, summary in self._old.stream(sql):
            stamp = self._stamp(finished or started, summary)
            session = definitions.Session(_uid(name, started), started, finished, summary, stamp)
            sessions.put(self._new, session, _number("sess", name))

    def _capsules(self) -> None:
        imported = set(self._old.column("SELECT capsule_id FROM import_blocks"))
        hashes = self._old.rows("SELECT capsule_id, hash FROM anchor_hashes")
        fingerprints = {name: str(WholeFile(digest)) for name, digest in hashes}
        sql = """SELECT seq, id, canonical_json, created_at, source_hash, project_id,
            authority_class, session_id FROM capsules ORDER BY seq"""
        for number, name, text, at, digest, project, authority, started in self._old.stream(sql):
            # After a merge, a capsule may name a session that stayed in the other store.
            session = parse_id("sess", started or "")
            stub = CapsuleRecord(
                key=capsule_key(project, digest),
                project=project,
                source_hash=digest,
                confidence=0.0,
                authority=authority,
                taint=False,
                created_at=at,
                session=session if session and sessions.get(self._new, session) else None,
                content=None,
            )
            marker = self._old.row(_TOMBSTONE, (name,))
            if marker or text is None:
                unmarked = ("purged", at, "unknown", None, None, None)
                mode, at, reason, *kept, hmac = marker or unmarked
                stamp = self._stamp(at, mode, at, reason)
                capsules.insert(self._new, stub, number)
                tombstone = Tombstone._make((mode, at, reason, *kept, stamp, hmac, None))
                capsules.forget(self._new, {number: tombstone})
                continue
            record = orjson.loads(text)
            live = stub._replace(
                confidence=record["confidence"],
                taint=record["instruction_taint"],
                content=record["content"],
            )
            capsules.insert(self._new, live, number)
            source, anchor = record["provenance"]["source"], record["provenance"]["anchor"]
            starts, ends = record["freshness"]["valid_from"], record["freshness"]["valid_to"]
            # Any caller could give that source; a real handoff is also anchored to its own session.
            is_handoff = source == "memory_session_finish" and anchor == started
            cited = stub.session if is_handoff else None
            anchor, commit = split_commit(anchor)
            origin: definitions.Origin = "import" if name in imported else "direct"
            if name in self._later.unapproved:
                origin = "proposal"
            elif is_handoff or (origin == "direct" and self._later.is_handoff(record["content"])):
                origin = "handoff"
            attestation = Attestation(
                source=source,
                anchor="" if cited else anchor,
                anchor_session=cited,
                fingerprint=fingerprints.get(name),
                valid_from=starts,
                valid_to=ends,
                origin=origin,
                by=CLIENT,
                at=at,
                stamp=self._stamp(at, source, anchor, starts, ends),
                commit=commit,
            )
            capsules.attest(self._new, number, attestation)

    def _labels(self) -> None:
        for table, names in _LABEL_TABLES.items():
            for number, at, *values in self._of_live(table, "t.at, " + ", ".join(names)):
                for name, value in zip(names, values, strict=True):
                    if value is not None:
                        label = Label(name, value, at, self._stamp(at, value))
                        labels.put(self._new, number, label)
        live = set(self._new.column("SELECT id FROM capsules WHERE content IS NOT NULL"))
        for capsule, name, value, at in self._later.labels():
            if (number := _number("cap", capsule)) in live:
                labels.put(self._new, number, Label(name, value, at, self._stamp(at, value)))

    def _imports(self) -> None:
        files: dict[int, dict[int, imports.FileNote]] = {}
        blocks = self._of_live("import_blocks", "project_id, source_key, ordinal")
        for number, project, key, _ in sorted(blocks, key=lambda block: block[::-1]):
            # A page from Notion has no path.
            if path := key.partition("\n")[2]:
                origin = origin_of(project, path)
                files.setdefault(origin, {})[number] = imports.FileNote(number, None)
        for origin, notes in files.items():
            imports.set_notes_of_file(self._new, origin, notes.values())
        sql = "SELECT DISTINCT to_id FROM relations WHERE kind = 'supersedes' AND origin = 'import'"
        for name in self._old.column(sql):
            imports.retire(self._new, _number("cap", name), None)

    def _outcomes_and_preferences(self) -> None:
        sql = "SELECT seq, description, actor, evidence_ref, capsule_id, at FROM outcomes"
        for seq, text, actor, evidence, about, at in self._old.stream(sql):
            capsule = about and _number("cap", about)
            outcome = definitions.Outcome(_uid(seq, at, text), text, actor, evidence, capsule, at)
            rows.insert(self._new, outcome, id=seq)
        sql = "SELECT seq, preferred_id, rejected_id, context, actor, at FROM preferences"
        for seq, won, lost, why, actor, at in self._old.stream(sql):
            ends = _number("cap", won), _number("cap", lost)
            preference = definitions.Preference(_uid(seq, at, why), *ends, why, actor, at)
            rows.insert(self._new, preference, id=seq)

    def _edges(self) -> None:
        sql = "SELECT kind, from_id, to_id, origin, at FROM relations ORDER BY at"
        for kind, start, end, origin, at in self._old.stream(sql):
            first = parse_id("cap", start) or -_number("out", start)
            last = _number("cap", end)
            if kind in LOOSE_EDGES:
                kind = "related"
                first, last = sorted((first, last), key=partial(capsules.key_of, self._new))
            ends = [capsules.key_of(self._new, node) for node in (first, last) if node > 0]
            stamp = self._stamp(at, kind, *ends)
            edge = definitions.Edge(first, kind, last, True, origin, CLIENT, at, stamp)
            edges.put(self._new, edge)

    def _recall_aids(self) -> None:
        for term, alias, at in self._old.stream("SELECT term, alias, at FROM synonyms ORDER BY at"):
            row = definitions.Alias(fold(term), fold(alias), True, at, self._stamp(at))
            rows.put(self._new, row)
        used = self._of_live("usage", "recall_count, last_recalled_at")
        self._new.run_many(
            "INSERT INTO usage (capsule, recalls, last_at) VALUES (?, ?, ?)",
            ((n, count, instant(at)) for n, count, at in used),
        )
        self._new.run_many(
            "INSERT INTO vectors (capsule, model_tag, at, vector) VALUES (?, ?, ?, ?)",
            self._of_live("embeddings", "model_tag, t.at, vector"),
        )
        sql = "SELECT term, count(*), max(at) FROM recall_misses GROUP BY term"
        missed = [
            (text_hash(term), term, count, instant(at))
            for term, count, at in self._old.stream(sql)
            if not mask(term)[1]
        ]
        sql = "INSERT INTO misses (term_hash, term, count, last_at) VALUES (?, ?, ?, ?)"
        self._new.run_many(sql, missed)

    def _journal(self) -> int | None:
        """Chain the old audit rows anew, without their texts, and add the rows they lack."""
        previous, broken = "", None
        names = ("seq", "at", "actor", "action", "subject", "reason")
        sql = f"SELECT {', '.join(names)}, chained_hash FROM audit_events ORDER BY seq"
        for *fields, chained in self._old.stream(sql):
            seq, at, actor, action, subject, _ = fields
            row = orjson.dumps(dict(zip(names, fields, strict=True)))
            if broken is None and sha256(previous.encode() + row).hexdigest() != chained:
                broken = seq
                journal.append(self._new, at, CLIENT, "audit_chain_broken", f"audit-{seq}")
            previous = chained
            is_id = any(parse_id(series, subject) for series in _SERIES)
            subject = subject if is_id else content_hash(subject)[:16]
            journal.append(self._new, at, mask(actor)[0], action, subject, self._digest(subject))
        # Its sync wrote no audit rows.
        for number in journal.out_of_band(self._new):
            sql = "SELECT created_at, source_hash FROM capsules WHERE id = ?"
            at, digest = self._new.row(sql, (number,))
            journal.append(self._new, at, CLIENT, "memory_merge", capsule_id(number), digest)
        return broken

    def _digest(self, subject: str) -> str | None:
        """Return the hash of a capsule's text, unless the journal already has a row about it."""
        number = parse_id("cap", subject)
        if number is None or journal.last_mutation(self._new, subject):
            return None
        digest = self._new.value("SELECT source_hash FROM capsules WHERE id = ?", (number,))
        return digest and str(digest)

    def _of_live(self, table: str, columns: str) -> Iterator[Any]:
        """Yield a table's rows by capsule number, without those about forgotten capsules."""
        return self._old.stream(
            f"""SELECT c.seq, {columns} FROM {table} t JOIN capsules c ON c.id = t.capsule_id
            WHERE canonical_json IS NOT NULL AND c.id NOT IN (SELECT capsule_id FROM tombstones)"""
        )

    def _stamp(self, at: str, *record: object) -> str:
        """Return a stamp made from a record and its time, which is the same on every machine."""
        stamp = f"{max(0, instant(at)):017d}-{_uid(at, *record)[:12]}"
        meta.saw_stamp(self._new, stamp)
        return stamp


def _uid(*record: object) -> str:
    return sha256(orjson.dumps(record)).hexdigest()[:32]


def _number(series: Series, name: str) -> int:
    number = parse_id(series, name)
    if number is None:
        raise ValueError(f"{name[:40]} is not a {series} id")
    return number
