"""The turns of sessions, and their own word index. The rules are in sql/turns.sql."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any

from nmemory.model.turns import Placed, Span, Turn, joined_turn
from nmemory.store.transaction import IDS, Transaction, listed
from nmemory.text.words import index_words

# The text is read as bytes, so that a damaged one fails its hash and not the whole query.
_COLUMNS = ", ".join((*Turn._fields[:-1], "CAST(text AS BLOB)"))
_IN_ORDER = "FROM turns WHERE session = :session ORDER BY stamp, uid"


def count(tx: Transaction, session: int) -> int:
    return int(tx.value("SELECT count(*) FROM turns WHERE session = ?", (session,)))


def has(tx: Transaction, session: int, uid: str) -> bool:
    return bool(tx.row("SELECT 1 FROM turns WHERE session = ? AND uid = ?", (session, uid)))


def within(tx: Transaction, span: Span) -> Iterator[Placed]:
    """In order, and read only as they are asked for."""
    rows = tx.stream(f"SELECT {_COLUMNS} {_IN_ORDER} LIMIT :most OFFSET :skipped", _bounds(span))
    return (_placed(span.session, number, row) for number, row in enumerate(rows, span.first))


def uids(tx: Transaction, span: Span) -> list[str]:
    return tx.column(f"SELECT uid {_IN_ORDER} LIMIT :most OFFSET :skipped", _bounds(span))


def named(tx: Transaction, session: int, wanted: Iterable[str]) -> Iterator[Placed]:
    """The turns with these uids that this store holds, in order."""
    rows = tx.stream(
        f"""SELECT number, {_COLUMNS} FROM (
            SELECT id, row_number() OVER (ORDER BY stamp, uid) AS number, uid IN {IDS} AS wanted
            FROM turns WHERE session = :session
        ) CROSS JOIN turns USING (id) WHERE wanted ORDER BY number""",
        {**listed(wanted), "session": session},
    )
    return (_placed(session, row[0], row[1:]) for row in rows)


def everything(tx: Transaction) -> Iterator[Placed]:
    """Every turn and stub, session by session."""
    for session in tx.column("SELECT DISTINCT session FROM turns ORDER BY session"):
        yield from within(tx, Span(session))


def citing(tx: Transaction, session: int) -> list[tuple[int, str]]:
    """The capsules that cite turns of a session, each with the fingerprint of those."""
    sql = """SELECT capsule, fingerprint FROM attestations
        WHERE anchor_session = ? AND fingerprint IS NOT NULL ORDER BY capsule"""
    return tx.rows(sql, (session,))


def put(tx: Transaction, session: int, turn: Turn) -> bool:
    """Adds a turn or a stub, or joins it with the one of its uid. False if nothing changed."""
    sql = f"SELECT id, {_COLUMNS} FROM turns WHERE session = ? AND uid = ?"
    row = tx.row(sql, (session, turn.uid))
    if row is None:
        number = tx.insert(f"INSERT INTO turns VALUES (NULL{', ?' * 12})", (session, *turn))
        _index(tx, number, turn.text)
        return True
    held = _placed(session, 0, row[1:]).turn
    joined = joined_turn(held, turn)
    if joined == held:
        return False
    columns = ", ".join(f"{name} = ?" for name in Turn._fields)
    tx.run(f"UPDATE turns SET {columns} WHERE id = ?", (*joined, row[0]))
    if (joined.role, joined.text) != (held.role, held.text):
        tx.forgotten += filter(None, (held.text, None if joined.role else held.role))
        tx.forgot_turns = True
        tx.run("DELETE FROM turn_search WHERE rowid = ?", (row[0],))
        _index(tx, row[0], joined.text)
    return True


def index_all(tx: Transaction) -> None:
    for number, raw in tx.stream("SELECT id, CAST(text AS BLOB) FROM turns WHERE text IS NOT NULL"):
        _index(tx, number, raw.decode(errors="replace"))


def scrub(tx: Transaction) -> None:
    """Merges the index into one segment, the only step that drops removed words from it."""
    tx.run("INSERT INTO turn_search (turn_search) VALUES ('optimize')")


def _index(tx: Transaction, number: int, text: str | None) -> None:
    if text is not None:
        words = " ".join(index_words(text))
        tx.run("INSERT INTO turn_search (rowid, words) VALUES (?, ?)", (number, words))


def _bounds(span: Span) -> dict[str, int]:
    most = -1 if span.last is None else max(0, span.last - span.first + 1)
    return {"session": span.session, "skipped": span.first - 1, "most": most}


def _placed(session: int, number: int, row: Any) -> Placed:
    raw = row[-1]
    turn = Turn(*row)._replace(text=None if raw is None else raw.decode(errors="replace"))
    corrupt = turn.forgotten_at is None if raw is None else sha256(raw).hexdigest() != turn.hash
    return Placed(session, number, turn, corrupt)
