"""Converts a store of the Rust nMEMORY to the present format, keeping its ids.

Stamps and uids are made from the records themselves, so that two machines which convert the same
history agree on them. Text is kept byte for byte; `check` reports any secret in it.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from hashlib import sha256
from typing import Any

import orjson

from nmemory.records import definitions, limits
from nmemory.records.anchors import WholeFile
from nmemory.records.definitions import Attestation, CapsuleRecord, Label, LabelName, Tombstone
from nmemory.records.ids import Series, capsule_id, capsule_key, content_hash, parse_id
from nmemory.records.times import instant
from nmemory.safety.secrets.masking import mask
from nmemory.store import capsules, derived, edges, imports, journal, labels, meta, rows, schema
from nmemory.store.connection import store_error
from nmemory.store.imported_files import origin_of
from nmemory.store.transaction import Transaction, text_hash
from nmemory.text.words import fold

CLIENT = "rust-nmemory"
_SERIES: tuple[Series, ...] = ("cap", "out", "pref", "sess")
# Later releases took such a text for the handoff of a thread of work.
_THREAD = re.compile(r"ACTIVE\([^)]+\)")
_LABEL_TABLES: dict[str, tuple[LabelName, ...]] = {
    "classifications": ("kind", "scope"),
    "tiers": ("tier",),
    "epistemics": definitions.EPISTEMICS,
}
_TOMBSTONE = """SELECT mode, at, reason, provenance_source, provenance_anchor, content_hmac
    FROM tombstones WHERE capsule_id = ?"""
# None of these decided what is recalled or which tasks are ready, so each becomes `related`.
_LOOSE_EDGES = ("proposes", "part_of", "grounded_in", "about")
_NOT_KEPT = {
    "recall_receipts": "recall receipts",
    "feedback_weights": "feedback weights",
    "lane_overrides": "lane overrides",
    "corroborations": "git-scan results",
}


def convert(original: Transaction, tx: Transaction, shown: str) -> None:
    """Fill an empty database with a Rust store's records. Errors name that store as `shown`."""
    schema.create(tx)
    try:
        _RustRecords(original, tx, shown).copy()
    except (ValueError, KeyError, TypeError) as error:
        detail = f"a record cannot be converted: {error!r}; the file was not changed"
        raise store_error("store_damaged", shown, detail) from error


def left_out(original: Transaction) -> str:
    """Return a phrase that counts the records which converting a Rust store drops, or ""."""
    counts = {words: len(_later_rows(original, table, "1")) for table, words in _NOT_KEPT.items()}
    return ", ".join(f"{words} ({count})" for words, count in counts.items() if count)


class _RustRecords:
    """Copies the records of a Rust store into a new store, table by table."""

    def __init__(self, old: Transaction, new: Transaction, shown: str) -> None:
        self._old, self._new, self._shown = old, new, shown
        # A capsule's last review decides, and only `ratified` lets it into recall.
        reviews = _last_events(old, "review_events", "verdict")
        self._unapproved = {name: last for name, last in reviews.items() if last[0] != "ratified"}

    def copy(self) -> None:
        self._sessions()
        self._capsules()
        self._labels()
        self._imports()
        self._outcomes_and_preferences()
        self._edges()
        self._recall_aids()
        self._journal()
        derived.settle(self._new)

    def _sessions(self) -> None:
        sql = "SELECT session_id, started_at, finished_at, summary FROM sessions"
        for name, started, finished, summary in self._old.stream(sql):
            stamp = self._stamp(finished or started, summary)
            session = definitions.Session(_uid(name, started), started, finished, summary, stamp)
            rows.put(self._new, session, id=_number("sess", name))

    def _capsules(self) -> None:
        imported = set(self._old.column("SELECT capsule_id FROM import_blocks"))
        sessions = set(self._new.column("SELECT id FROM sessions"))
        has_threads = self._old.columns_of("review_events")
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
                session=session if session in sessions else None,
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
            content, taint = record["content"], record["instruction_taint"]
            live = stub._replace(confidence=record["confidence"], taint=taint, content=content)
            capsules.insert(self._new, live, number)
            source, anchor = record["provenance"]["source"], record["provenance"]["anchor"]
            starts, ends = record["freshness"]["valid_from"], record["freshness"]["valid_to"]
            # Any caller could give that source; a real handoff is also anchored to its own session.
            is_handoff = source == "memory_session_finish" and anchor == started
            cited = stub.session if is_handoff else None
            anchor, commit = split_commit(anchor)
            origin: definitions.Origin = "import" if name in imported else "direct"
            if name in self._unapproved:
                origin = "proposal"
            elif is_handoff or (origin == "direct" and has_threads and _THREAD.match(content)):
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
        live = set(self._new.column("SELECT id FROM capsules WHERE content IS NOT NULL"))
        for capsule, name, value, at in self._as_labels(self._old):
            if value is not None and (number := parse_id("cap", capsule)) and number in live:
                labels.put(self._new, number, Label(name, value, at, self._stamp(at, value)))

    def _as_labels(self, old: Transaction) -> Iterator[tuple[str, LabelName, str | None, str]]:
        """Yield the Rust store's tags, pins and other note metadata as (id, name, value, time)."""
        for table, names in _LABEL_TABLES.items():
            for name in names:
                yield from old.stream(f"SELECT capsule_id, '{name}', {name}, at FROM {table}")
        quarantined = old.column("SELECT capsule_id FROM tiers WHERE tier = 'quarantined'")
        for capsule, (verdict, at) in self._unapproved.items():
            yield capsule, "staged", "true", at
            if verdict == "rejected" and capsule not in quarantined:
                yield capsule, "tier", "archived", at
        for capsule, (is_pinned, at) in _last_events(old, "pin_events", "pinned").items():
            yield capsule, "pinned", "true" if is_pinned else "false", at
        tags: dict[str, dict[str, str]] = defaultdict(dict)
        for capsule, kind, end, at in old.stream("SELECT from_id, kind, to_id, at FROM relations"):
            if kind in ("part_of", "about"):
                tags[capsule][f"{kind}:{end}"] = at
        # An event's time is not the time for which its note is valid.
        events = _later_rows(old, "event_time", "capsule_id, event_from, event_to, declared_at")
        for capsule, first, last, at in events:
            tags[capsule][f"event:{first}" if first == last else f"event:{first}/{last}"] = at
        for capsule, dated in tags.items():
            kept = sorted(dated)[: limits.TAGS.most]
            yield capsule, "tags", orjson.dumps(kept).decode(), max(dated.values())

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
            if kind in _LOOSE_EDGES:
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
        for number, count, at in self._of_live("usage", "recall_count, last_recalled_at"):
            self._new.put("usage", capsule=number, recalls=count, last_at=instant(at))
        for number, tag, at, vector in self._of_live("embeddings", "model_tag, t.at, vector"):
            self._new.put("vectors", capsule=number, model_tag=tag, at=at, vector=vector)
        sql = "SELECT term, count(*), max(at) FROM recall_misses GROUP BY term"
        for term, count, at in self._old.stream(sql):
            if not mask(term)[1]:
                hashed, last = text_hash(term), instant(at)
                self._new.put("misses", term_hash=hashed, term=term, count=count, last_at=last)

    def _journal(self) -> None:
        """Copy the Rust audit log into the hash-chained journal, adding rows for unlogged notes."""
        previous, is_broken = "", False
        hashes = dict(self._new.rows("SELECT 'cap-' || id, source_hash FROM capsules"))
        names = ("seq", "at", "actor", "action", "subject", "reason")
        sql = f"SELECT {', '.join(names)}, chained_hash FROM audit_events ORDER BY seq"
        for *fields, chained in self._old.stream(sql):
            seq, at, actor, action, subject, _ = fields
            row = orjson.dumps(dict(zip(names, fields, strict=True)))
            if not is_broken and sha256(previous.encode() + row).hexdigest() != chained:
                is_broken = True
                message = "nmemory: the audit chain of %s was broken at row %d"
                logging.getLogger("nmemory").warning(message, self._shown, seq)
                journal.append(self._new, at, CLIENT, "audit_chain_broken", f"audit-{seq}")
            previous = chained
            is_id = any(parse_id(series, subject) for series in _SERIES)
            subject = subject if is_id else content_hash(subject)[:16]
            # The first row about a capsule vouches for its text.
            digest = hashes.pop(subject, None)
            journal.append(self._new, at, mask(actor)[0], action, subject, digest)
        # Its sync wrote no audit rows.
        for number in journal.out_of_band(self._new):
            sql = "SELECT created_at, source_hash FROM capsules WHERE id = ?"
            at, digest = self._new.row(sql, (number,))
            journal.append(self._new, at, CLIENT, "memory_merge", capsule_id(number), digest)

    def _of_live(self, table: str, columns: str) -> Iterator[Any]:
        """Yield the rows of a Rust table about unforgotten notes, each led by its number."""
        return self._old.stream(
            f"""SELECT c.seq, {columns} FROM {table} t JOIN capsules c ON c.id = t.capsule_id
            WHERE canonical_json IS NOT NULL AND c.id NOT IN (SELECT capsule_id FROM tombstones)"""
        )

    def _stamp(self, at: str, *record: object) -> str:
        """Return a version stamp made from a record's time and hash, the same on any machine."""
        stamp = f"{max(0, instant(at)):017d}-{_uid(at, *record)[:12]}"
        meta.saw_stamp(self._new, stamp)
        return stamp


def split_commit(anchor: str) -> tuple[str, str | None]:
    """Split an anchor such as `src/a.py:1@4be19c07d2` into its place and its commit, if any."""
    match = re.fullmatch(r"([^\s:]+:[0-9]+(?:-[0-9]+)?|[^\s:]+\.\w+)@([0-9a-f]{7,40})", anchor)
    return (match[1], match[2]) if match else (anchor, None)


def _later_rows(old: Transaction, table: str, columns: str) -> list[Any]:
    """Return some columns of every row of a Rust table, or [] if the store lacks the table."""
    return old.rows(f"SELECT {columns} FROM {table}") if old.columns_of(table) else []


def _last_events(old: Transaction, table: str, column: str) -> dict[str, tuple[Any, str]]:
    """Return, by note id, the value and time of its last row in a Rust table of events."""
    events = sorted(_later_rows(old, table, f"seq, capsule_id, {column}, at"))
    return {capsule: (value, at) for _, capsule, value, at in events}


def _uid(*record: object) -> str:
    return sha256(orjson.dumps(record)).hexdigest()[:32]


def _number(series: Series, name: str) -> int:
    number = parse_id(series, name)
    if number is None:
        raise ValueError(f"{name[:40]} is not a {series} id")
    return number
