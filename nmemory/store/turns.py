"""The turns of sessions, and their own word index. The rules are in sql/turns.sql."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any

from nmemory.model.records import Turn
from nmemory.model.turns import Placed, Span
from nmemory.store import rows
from nmemory.store.transaction import IDS, Transaction, listed
from nmemory.text.words import index_words

_COLUMNS = rows.columns(Turn)
_IN_ORDER = "FROM turns r WHERE session = :session ORDER BY stamp, uid"


def count(tx: Transaction, session: int) -> int:
    return rows.count(tx, Turn, "session = ?", (session,))


def has(tx: Transaction, session: int, uid: str) -> bool:
    return bool(tx.row("SELECT 1 FROM turns WHERE session = ? AND uid = ?", (session, uid)))


def within(tx: Transaction, span: Span) -> Iterator[Placed]:
    """In order, and read only as they are asked for."""
    found = tx.stream(f"SELECT {_COLUMNS} {_IN_ORDER} LIMIT :most OFFSET :skipped", _bounds(span))
    return (_placed(number, row) for number, row in enumerate(found, span.first))


def uids(tx: Transaction, span: Span) -> list[str]:
    return tx.column(f"SELECT uid {_IN_ORDER} LIMIT :most OFFSET :skipped", _bounds(span))


def named(tx: Transaction, session: int, wanted: Iterable[str]) -> Iterator[Placed]:
    """The turns with these uids that this store holds, in order."""
    found = tx.stream(
        f"""SELECT number, {_COLUMNS} FROM (
            SELECT id, row_number() OVER (ORDER BY stamp, uid) AS number, uid IN {IDS} AS wanted
            FROM turns WHERE session = :session
        ) CROSS JOIN turns r USING (id) WHERE wanted ORDER BY number""",
        {**listed(wanted), "session": session},
    )
    return (_placed(number, row) for number, *row in found)


def everything(tx: Transaction) -> Iterator[Placed]:
    """Every turn and stub, session by session."""
    for session in tx.column("SELECT DISTINCT session FROM turns ORDER BY session"):
        yield from within(tx, Span(session))


def citing(tx: Transaction, session: int) -> list[tuple[int, str]]:
    """The capsules that cite turns of a session, each with the fingerprint of those."""
    sql = """SELECT capsule, fingerprint FROM attestations
        WHERE anchor_session = ? AND fingerprint IS NOT NULL ORDER BY capsule"""
    return tx.rows(sql, (session,))


def put(tx: Transaction, turn: Turn) -> None:
    """Adds a turn or a stub, or puts it in the place of the one with its uid."""
    where, params = "session = ? AND uid = ?", (turn.session, turn.uid)
    number, role = tx.row(f"SELECT id, role FROM turns WHERE {where}", params) or (None, None)
    if number is None:
        number = rows.insert(tx, turn)
    else:
        if turn.forgotten_stamp:
            rows.note_forgotten(tx, Turn, where, params)
            tx.forgotten += [role] if role and not turn.role else []
            tx.forgot_turns = True
        rows.put(tx, turn)
        tx.run("DELETE FROM turn_search WHERE rowid = ?", (number,))
    _index(tx, number, turn.text)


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


def _placed(number: int, row: Any) -> Placed:
    turn = Turn._make(row)
    raw: Any = turn.text
    if raw is None:
        return Placed(number, turn, corrupt=turn.forgotten_at is None)
    text = raw.decode(errors="replace")
    return Placed(number, turn._replace(text=text), sha256(raw).hexdigest() != turn.hash)
