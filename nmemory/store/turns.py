"""Reads, writes and searches turns: the messages of the conversations kept with sessions."""

from collections.abc import Iterable, Iterator
from typing import Any

from nmemory.records.definitions import IMPORT_UNDONE, Turn
from nmemory.records.ids import NumberedTurn, Span
from nmemory.records.times import timestamp
from nmemory.store import index, rows
from nmemory.store.fence_sql import in_project
from nmemory.store.search import Choices, Filter
from nmemory.store.transaction import IDS, Transaction, as_text
from nmemory.system.hashes import sha256_hex
from nmemory.text.words import index_words, stem

# The end of the year 9998. No time that SQLite can compare lies much later.
_LAST_INSTANT = 253_370_764_799_000_000
# In `local_only`: a local-only note cites the turn. It may have synced before, so its stub syncs.
_WITHHELD = 2


def count(tx: Transaction, session: int) -> int:
    """Return how many turns a session has, forgotten ones included."""
    return rows.count(tx, Turn, "session = ?", (session,))


def get(tx: Transaction, session: int, uid: str) -> Turn | None:
    """Return a session's turn by uid, even if forgotten, with its text as unchecked bytes."""
    return rows.one(tx, Turn, "session = ? AND uid = ?", (session, uid))


def are_all_undone(tx: Transaction, session: int) -> bool:
    """Return whether a session has turns, and all were erased by undoing their import."""
    sql = "SELECT 1 FROM turns WHERE session = ? AND reason IS NOT ?"
    return not tx.row(sql, (session, IMPORT_UNDONE)) and bool(count(tx, session))


def known(tx: Transaction, wanted: Iterable[str]) -> set[str]:
    """Return those of the given turn uids that are stored, unless their import was undone."""
    sql = f"SELECT uid FROM turns WHERE uid IN {IDS} AND reason IS NOT :undone"
    return set(tx.column(sql, ids=wanted, undone=IMPORT_UNDONE))


def within(tx: Transaction, span: Span) -> Iterator[NumberedTurn]:
    """Yield a range of one session's turns in order, each with its number, reading lazily."""
    most = -1 if span.last is None else max(0, span.last - span.first + 1)
    where = "session = ? ORDER BY stamp, uid LIMIT ? OFFSET ?"
    turns = rows.select(tx, Turn, where, (span.session, most, span.first - 1))
    return (_placed(number, turn) for number, turn in enumerate(turns, span.first))


def uids(tx: Transaction, span: Span) -> list[str]:
    """Return the uids of the turns in a span, in order."""
    return [placed.turn.uid for placed in within(tx, span)]


def by_uids(tx: Transaction, session: int, wanted: Iterable[str]) -> Iterator[NumberedTurn]:
    """Yield the turns of a session that have these uids, in order."""
    sql = f"""SELECT number, {rows.columns(Turn)} FROM (
            SELECT id, row_number() OVER (ORDER BY stamp, uid) AS number, uid IN {IDS} AS wanted
            FROM turns WHERE session = :session
        ) CROSS JOIN turns r USING (id) WHERE wanted ORDER BY number"""
    cursor = tx.stream(sql, ids=wanted, session=session)
    return (_placed(number, Turn._make(row)) for number, *row in cursor)


def everything(tx: Transaction) -> Iterator[NumberedTurn]:
    """Yield every turn in the store, forgotten ones included, session by session."""
    for session in tx.column("SELECT DISTINCT session FROM turns ORDER BY session"):
        yield from within(tx, Span(session))


def citing(tx: Transaction, session: int) -> list[tuple[int, str]]:
    """Return each note that cites a session's messages, with the hash of the messages cited."""
    sql = """SELECT capsule, fingerprint FROM attestations
        WHERE anchor_session = ? AND fingerprint IS NOT NULL ORDER BY capsule"""
    return tx.rows(sql, (session,))


def withhold_cited(tx: Transaction) -> None:
    """Make the turns that any local-only note cites local-only too, so that they do not sync."""
    tx.run(f"""UPDATE turns SET local_only = {_WITHHELD} WHERE id IN (
        SELECT t.id FROM attestations a CROSS JOIN capsules c ON c.id = a.capsule AND c.local_only
        CROSS JOIN turns t ON t.session = a.anchor_session AND instr(a.fingerprint, t.uid)
        WHERE a.anchor_session IS NOT NULL AND t.text IS NOT NULL AND NOT t.local_only)""")


def put(tx: Transaction, turn: Turn) -> None:
    """Insert or replace a turn, and update the search index. A forgotten turn's text is erased."""
    where, params = "session = ? AND uid = ?", (turn.session, turn.uid)
    number, role = tx.row(f"SELECT id, role FROM turns WHERE {where}", params) or (None, None)
    if number is None:
        number = rows.insert(tx, turn)
    else:
        if turn.forgotten_stamp:
            rows.note_forgotten(tx, Turn, where, params)
            tx.forgotten += [role] if role and not turn.role else []
            tx.forgot_turns = True
            sql = "UPDATE turns SET local_only = 0 WHERE id = ? AND local_only = ?"
            tx.run(sql, (number, _WITHHELD))
        rows.put(tx, turn)
        tx.run("DELETE FROM turn_search WHERE rowid = ?", (number,))
    _index(tx, number, turn.text)


def index_all(tx: Transaction) -> None:
    for number, raw in tx.stream("SELECT id, CAST(text AS BLOB) FROM turns WHERE text IS NOT NULL"):
        _index(tx, number, as_text(raw))


def _index(tx: Transaction, number: int, text: str | None) -> None:
    if text is not None:
        words = " ".join(index_words(text))
        tx.run("INSERT INTO turn_search (rowid, words) VALUES (?, ?)", (number, words))


def _placed(number: int, turn: Turn) -> NumberedTurn:
    """Return a turn with its position number, its text decoded, and whether it is corrupt."""
    raw: Any = turn.text
    if raw is None:
        return NumberedTurn(number, turn, corrupt=turn.forgotten_at is None)
    return NumberedTurn(number, turn._replace(text=as_text(raw)), sha256_hex(raw) != turn.hash)


def forms(tx: Transaction, stems: Iterable[str]) -> dict[str, int]:
    """Return each indexed word of turns that has a given stem, with how many turns hold it."""
    holders: dict[str, int] = {}
    for wanted in stems:
        first = last = wanted
        if len(wanted) > 1 and wanted.isalpha():
            # Its last letter may not be the word's: "copi" is of "copy", and "hope" of "hoping".
            first = wanted[:-1] if len(wanted) > 2 and wanted[-1] in "eil" else wanted
            last = first + "{"
        in_range = index.between(tx, first, last, "turn_search")
        holders |= {word: count for word, count in in_range.items() if stem(word) == wanted}
    return holders


def best_matches(
    tx: Transaction, within: Filter, choices: Choices, most: int
) -> list[tuple[int, str]]:
    """Return the session and uid of the turns that match: the best by bm25, or else the newest."""
    where, params = in_project(within.fence), within.fence._asdict()
    for name, test, bound in (("since", ">=", within.since), ("until", "<=", within.until)):
        if bound is not None:
            where += f" AND julianday(s.at) {test} julianday(:{name})"
            params[name] = timestamp(min(max(bound, 0), _LAST_INSTANT))
    sought = within.query(choices) if choices else index.all_of(within.required)
    source, order = "turns s", "s.id DESC"
    if sought:
        source = "turn_search CROSS JOIN turns s ON s.id = turn_search.rowid"
        where, order = f"turn_search MATCH :sought AND {where}", f"bm25(turn_search), {order}"
    sql = f"""SELECT s.session, s.uid FROM {source} WHERE s.forgotten_at IS NULL AND {where}
        ORDER BY {order} LIMIT :most"""
    return tx.rows(sql, **params, sought=sought, most=most)


def load(tx: Transaction, names: list[tuple[int, str]]) -> list[NumberedTurn]:
    """Return the turns with these sessions and uids, in the order given."""
    by_name = {
        (session, placed.turn.uid): placed
        for session in {session for session, _ in names}
        for placed in by_uids(tx, session, [uid for owner, uid in names if owner == session])
    }
    return [by_name[name] for name in names]
