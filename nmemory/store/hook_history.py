"""Records the notes that the hook showed, how far it read transcripts, and when hosts ran it."""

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
    """Clear the record of which notes were shown in this session, and any over 14 days old."""
    tx.run("DELETE FROM shown WHERE host_session = ? OR at < ?", (text_hash(session), now - _KEPT))


def muted(tx: Transaction) -> frozenset[int]:
    """Return the numbers of the muted notes, which the hook must never show to an agent."""
    sql = "SELECT capsule FROM labels WHERE name = 'muted' AND value = 'true'"
    return frozenset(tx.column(sql))


def triggers(tx: Transaction) -> list[tuple[int, str]]:
    """Return (note number, phrase) for each phrase that shows a note when a command contains it."""
    sql = """SELECT l.capsule, j.value FROM labels l, json_each(l.value) j
        WHERE l.name = 'when' AND l.value <> ''"""
    return tx.rows(sql)


def guarded(tx: Transaction, numbers: Sequence[int]) -> list[int]:
    """Return which of these notes make the host ask its user before running a matching command."""
    sql = f"SELECT capsule FROM labels WHERE capsule IN {IDS} AND (name, value) = (:name, 'true')"
    return tx.column(sql, ids=numbers, name="guarded")


def current(tx: Transaction, fence: Fence, now: int, numbers: Iterable[int]) -> list[int]:
    """Return which of these notes are current and in the given projects, highest ranked first."""
    sql = f"""SELECT s.id FROM json_each(:ids) j CROSS JOIN state s ON s.id = j.value
        WHERE {ELIGIBLE} AND {inside(fence)} ORDER BY s.weight DESC, s.id DESC"""
    return tx.column(sql, fence=fence, now=now, ids=numbers)


def last_corrections(tx: Transaction, numbers: Sequence[int]) -> dict[int, int]:
    """Map each of these notes that has been corrected to the newest note that corrects it."""
    sql = f"""SELECT to_id, max(from_id) FROM edges
        WHERE to_id IN {IDS} AND kind = 'corrects' AND active GROUP BY to_id"""
    return dict(tx.rows(sql, ids=numbers))


def no_longer_current(tx: Transaction, numbers: Sequence[int], now: int) -> dict[int, str]:
    """Map each of these notes that is no longer current to the reason, such as `superseded`."""
    sql = f"""SELECT j.value, iif(s.id IS NULL, 'forgotten', {REASON})
        FROM json_each(:ids) j LEFT JOIN state s ON s.id = j.value
        WHERE s.id IS NULL OR NOT {ELIGIBLE}"""
    return dict(tx.rows(sql, ids=numbers, now=now))


class Delivery(NamedTuple):
    """A log entry for one output of the hook: when, to which session, its size and its note ids."""

    at: int
    project: str
    host: str
    session: str
    event: str
    characters: int
    # Each note's support by its id, or None if it was not judged.
    notes: dict[str, float | None]


def record_delivery(tx: Transaction, delivery: Delivery) -> None:
    """Log one output of the hook, keeping only the latest 5,000 entries."""
    tx.put("deliveries", **delivery._asdict() | {"notes": json.dumps(delivery.notes)})
    tx.run("DELETE FROM deliveries WHERE id <= last_insert_rowid() - ?", (_MOST_DELIVERIES,))


def deliveries(tx: Transaction) -> list[Delivery]:
    """Return the log of the hook's outputs to agents, the oldest first."""
    rows = tx.rows(f"SELECT {', '.join(Delivery._fields)} FROM deliveries ORDER BY id")
    return [Delivery._make((*row[:-1], json.loads(row[-1]))) for row in rows]


def turned_off(tx: Transaction) -> dict[str, int]:
    """Map the hash of each git clone or remote whose hooks are paused to when the pause ends."""
    return dict(tx.rows("SELECT substr(name, 11), value FROM meta WHERE name GLOB 'hooks_off *'"))


def turn_off(tx: Transaction, clone: str, remote: str | None, until: int) -> None:
    """Turn the hooks off up to an instant, in this clone and the others of its remote."""
    for name in filter(None, (clone, remote)):
        meta.put(tx, f"hooks_off {name}", until)


def last_run(tx: Transaction, host: str) -> int | None:
    """Return when the hook last gave a host text or handled its session start or compaction."""
    instant: int | None = meta.get(tx, f"hook_ran {host}")
    return instant


def record_run(tx: Transaction, host: str, now: int, project: str, newest: int | None) -> None:
    """Save when a host ran the hook and, if given, the newest note number it saw in the project."""
    meta.put(tx, f"hook_ran {host}", now)
    if newest is not None:
        meta.put(tx, f"hook_saw {host} {text_hash(project)}", newest)


def newest(tx: Transaction) -> int:
    """Return the number of the note last added to the store, or 0 if there is none."""
    return tx.value("SELECT max(id) FROM capsules") or 0


def newest_seen(tx: Transaction, host: str, project: str) -> int | None:
    """Return the highest note number when the host last started a session in this project."""
    number: int | None = meta.get(tx, f"hook_saw {host} {text_hash(project)}")
    return number


def added_by_others(
    tx: Transaction, fence: Fence, now: int, after: int, client: str, most: int
) -> dict[int, str | None]:
    """Map the current notes that other clients added after the note `after` to their authors.

    It gives the newest `most`. The author is None for a note merged in from another store.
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
    """Save a host session with its transcript position, and drop those idle for 30 days."""
    tx.run("DELETE FROM followed WHERE at < ?", (session.at - _FOLLOWED_KEPT,))
    tx.put("followed", **session._asdict())


def latest_followed(tx: Transaction, project: str, most: int) -> list[Followed]:
    """Return a project's latest host sessions, each with how far its transcript has been read."""
    source = "followed WHERE project = ? ORDER BY at DESC LIMIT ?"
    return tx.records(Followed, source, (project, most))


def last_to_edit(tx: Transaction, project: str) -> Followed | None:
    """Return the host session in which an agent last changed a file of this project, or None."""
    source = "followed WHERE project = ? AND edited_at IS NOT NULL ORDER BY edited_at DESC LIMIT 1"
    return tx.record(Followed, source, (project,))
