"""Records what the hook has shown and read in each session, and when each host was last here."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nmemory.records.eligibility import ELIGIBLE, REASON
from nmemory.records.fences import Fence
from nmemory.records.times import DAY
from nmemory.store import meta
from nmemory.store.fence_sql import inside
from nmemory.store.transaction import IDS, Transaction, text_hash

_KEPT = 14 * DAY
# Additions by others are looked for among this many of the store's latest capsules.
_LATEST = 5_000
_MOST_DELIVERIES = 5_000
# Hosts keep a transcript about this long.
_FOLLOWED_KEPT = 30 * DAY


def shown_in_session(tx: Transaction, session: str) -> set[int]:
    return set(tx.column("SELECT capsule FROM shown WHERE host_session = ?", (text_hash(session),)))


def record_shown(tx: Transaction, session: str, capsules: Iterable[int], now: int) -> None:
    sql = "INSERT OR IGNORE INTO shown (host_session, capsule, at) VALUES (?, ?, ?)"
    tx.run_many(sql, ((text_hash(session), capsule, now) for capsule in capsules))


def restart(tx: Transaction, session: str, now: int) -> None:
    """Clear what was shown in a session that has lost its context, and in sessions long over."""
    tx.run("DELETE FROM shown WHERE host_session = ? OR at < ?", (text_hash(session), now - _KEPT))


def muted(tx: Transaction) -> frozenset[int]:
    """Return the numbers of the notes that must never come unasked."""
    sql = "SELECT capsule FROM labels WHERE name = 'muted' AND value = 'true'"
    return frozenset(tx.column(sql))


def triggers(tx: Transaction) -> list[tuple[int, str]]:
    """Return every text of every `when`, each with its note's number."""
    sql = """SELECT l.capsule, j.value FROM labels l, json_each(l.value) j
        WHERE l.name = 'when' AND l.value <> ''"""
    return tx.rows(sql)


def guarded(tx: Transaction, numbers: Sequence[int]) -> list[int]:
    """Return those of these notes at whose commands the host must ask its user."""
    sql = f"SELECT capsule FROM labels WHERE capsule IN {IDS} AND (name, value) = (:name, 'true')"
    return tx.column(sql, ids=numbers, name="guarded")


def current(tx: Transaction, fence: Fence, now: int, numbers: Iterable[int]) -> list[int]:
    """Return those of these notes that are current and inside a fence, the weightiest first."""
    sql = f"""SELECT s.id FROM json_each(:ids) j CROSS JOIN state s ON s.id = j.value
        WHERE {ELIGIBLE} AND {inside(fence)} ORDER BY s.weight DESC, s.id DESC"""
    return tx.column(sql, fence=fence, now=now, ids=numbers)


def last_corrections(tx: Transaction, numbers: Sequence[int]) -> dict[int, int]:
    """Return the newest capsule that `corrects` each of these, leaving out the uncorrected."""
    sql = f"""SELECT to_id, max(from_id) FROM edges
        WHERE to_id IN {IDS} AND kind = 'corrects' AND active GROUP BY to_id"""
    return dict(tx.rows(sql, ids=numbers))


def no_longer_current(tx: Transaction, numbers: Sequence[int], now: int) -> dict[int, str]:
    """Return why each of these capsules is excluded or gone, leaving out the current ones."""
    sql = f"""SELECT j.value, iif(s.id IS NULL, 'forgotten', {REASON})
        FROM json_each(:ids) j LEFT JOIN state s ON s.id = j.value
        WHERE s.id IS NULL OR NOT {ELIGIBLE}"""
    return dict(tx.rows(sql, ids=numbers, now=now))


class Delivery(NamedTuple):
    """One answer of the hook. It holds no word of a prompt or of a note."""

    at: int
    project: str
    host: str
    session: str
    event: str
    characters: int
    # Each note's support by its id, or None if it was not judged.
    notes: dict[str, float | None]


def record_delivery(tx: Transaction, delivery: Delivery) -> None:
    """Add a delivery to the log, and drop the oldest one if the log is full."""
    tx.put("deliveries", **delivery._asdict() | {"notes": json.dumps(delivery.notes)})
    tx.run("DELETE FROM deliveries WHERE id <= last_insert_rowid() - ?", (_MOST_DELIVERIES,))


def deliveries(tx: Transaction) -> list[Delivery]:
    """Return the whole log, oldest first."""
    rows = tx.rows(f"SELECT {', '.join(Delivery._fields)} FROM deliveries ORDER BY id")
    return [Delivery._make((*row[:-1], json.loads(row[-1]))) for row in rows]


def turned_off(tx: Transaction) -> dict[str, int]:
    """Return up to which instant the hooks are off, by the hash of a clone or of a remote."""
    return dict(tx.rows("SELECT substr(name, 11), value FROM meta WHERE name GLOB 'hooks_off *'"))


def turn_off(tx: Transaction, clone: str, remote: str | None, until: int) -> None:
    """Turn the hooks off up to an instant, in this clone and the others of its remote."""
    for name in filter(None, (clone, remote)):
        meta.put(tx, f"hooks_off {name}", until)


def last_run(tx: Transaction, host: str) -> int | None:
    """Return the instant at which a host last ran the hook, if it ever did."""
    instant: int | None = meta.get(tx, f"hook_ran {host}")
    return instant


def record_run(tx: Transaction, host: str, now: int, project: str, newest: int | None) -> None:
    """Record that a host ran the hook and, at a session's start, the highest capsule number."""
    meta.put(tx, f"hook_ran {host}", now)
    if newest is not None:
        meta.put(tx, f"hook_saw {host} {text_hash(project)}", newest)


def newest(tx: Transaction) -> int:
    """Return the highest capsule number. Numbers only grow, for merged capsules too."""
    return tx.value("SELECT max(id) FROM capsules") or 0


def newest_seen(tx: Transaction, host: str, project: str) -> int | None:
    """Return the highest capsule number when the host last started a session in this project."""
    number: int | None = meta.get(tx, f"hook_saw {host} {text_hash(project)}")
    return number


def added_by_others(
    tx: Transaction, fence: Fence, now: int, after: int, client: str, most: int
) -> dict[int, str | None]:
    """Return the current capsules past a number that this client did not add, the newest first.

    Each has the client that added it, or None if a merge brought it.
    """
    sql = f"""SELECT s.id, iif(j.action = 'memory_merge', NULL, j.actor) AS author
        FROM state s NOT INDEXED CROSS JOIN journal j
        ON j.seq = (SELECT min(seq) FROM journal WHERE subject = 'cap-' || s.id)
        WHERE s.id > :after AND {ELIGIBLE} AND {inside(fence)}
        AND (author IS NULL OR NOT instr(lower(author), :client))
        ORDER BY s.id DESC LIMIT :most"""
    after = max(after, newest(tx) - _LATEST)
    return dict(tx.rows(sql, fence=fence, now=now, after=after, client=client, most=most))


class Followed(NamedTuple):
    """A host's session, and how far the hook has read its transcript."""

    project: str
    host: str
    # The host's id for the session.
    name: str
    # When the hook last heard of it.
    at: int
    # The path of its transcript, and how many bytes of that have been read.
    transcript: str = ""
    position: int = 0
    # The session here that holds its turns.
    session: int | None = None
    # When the agent last changed a file, and when it was asked for a handoff.
    edited_at: int | None = None
    asked_at: int | None = None


def followed_session(tx: Transaction, host: str, name: str) -> Followed | None:
    return tx.record(Followed, "followed WHERE host = ? AND name = ?", (host, name))


def put_followed(tx: Transaction, session: Followed) -> None:
    """Add or update a followed session, and drop those that are long over."""
    tx.run("DELETE FROM followed WHERE at < ?", (session.at - _FOLLOWED_KEPT,))
    tx.put("followed", **session._asdict())


def latest_followed(tx: Transaction, project: str, most: int) -> list[Followed]:
    """Return the followed sessions of a project that the hook heard of last."""
    source = "followed WHERE project = ? ORDER BY at DESC LIMIT ?"
    return tx.records(Followed, source, (project, most))


def last_to_edit(tx: Transaction, project: str) -> Followed | None:
    """Return the followed session in which an agent last changed a file of this project."""
    source = "followed WHERE project = ? AND edited_at IS NOT NULL ORDER BY edited_at DESC LIMIT 1"
    return tx.record(Followed, source, (project,))
