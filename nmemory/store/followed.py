"""Records the hosts' sessions whose transcripts the hook follows, under `--capture`."""

from typing import NamedTuple

from nmemory.records.times import DAY
from nmemory.store.transaction import Transaction

# Hosts keep a transcript about this long.
_KEPT = 30 * DAY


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


_COLUMNS = ", ".join(Followed._fields)


def get(tx: Transaction, host: str, name: str) -> Followed | None:
    row = tx.row(f"SELECT {_COLUMNS} FROM followed WHERE host = ? AND name = ?", (host, name))
    return Followed._make(row) if row else None


def put(tx: Transaction, session: Followed) -> None:
    """Add or update a followed session, and drop those that are long over."""
    tx.run("DELETE FROM followed WHERE at < ?", (session.at - _KEPT,))
    places = ", ".join("?" * len(session))
    tx.run(f"INSERT OR REPLACE INTO followed ({_COLUMNS}) VALUES ({places})", tuple(session))


def latest(tx: Transaction, project: str, most: int) -> list[Followed]:
    """Return the followed sessions of a project that the hook heard of last."""
    sql = f"SELECT {_COLUMNS} FROM followed WHERE project = ? ORDER BY at DESC LIMIT ?"
    return list(map(Followed._make, tx.rows(sql, (project, most))))


def last_to_edit(tx: Transaction, project: str) -> Followed | None:
    """Return the followed session in which an agent last changed a file of this project."""
    sql = f"""SELECT {_COLUMNS} FROM followed WHERE project = ? AND edited_at IS NOT NULL
        ORDER BY edited_at DESC LIMIT 1"""
    row = tx.row(sql, (project,))
    return Followed._make(row) if row else None
