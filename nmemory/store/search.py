"""Finds notes by full-text search, and filters and orders the results."""

import json
from collections.abc import Iterable, Iterator, Sequence, Set
from typing import Any, NamedTuple

from nmemory.records.definitions import Kind
from nmemory.records.eligibility import ELIGIBLE, REASON
from nmemory.records.fences import Fence
from nmemory.store import index, labels
from nmemory.store.connection import store_error
from nmemory.store.fence_sql import inside
from nmemory.store.transaction import IDS, Transaction

# Words that must all occur; and several such sets, of which one must.
Words = Sequence[str]
Choices = Iterable[Words]

_WORDS_CONFIRMED = 32
_FEW = 100
_GIVEN = "json_each(:ids) j CROSS JOIN state s ON s.id = j.value"
_HAS_REQUIRED = "s.id IN (SELECT rowid FROM search WHERE search MATCH :required)"
_SORTED = f"""group_concat(s.id) FILTER (WHERE {ELIGIBLE}),
    json_group_object(CAST(s.id AS TEXT), {REASON}) FILTER (WHERE NOT {ELIGIBLE})"""
_NEIGHBOURS = """(SELECT group_concat(id) FROM (SELECT n.id FROM state n
    WHERE n.session = s.session AND n.id {} s.id ORDER BY n.id {} LIMIT 2))"""
_ASKING = f"SELECT id FROM capsules WHERE id IN {IDS} AND substr(content, -1) IN ('?', '？')"


class Filter(NamedTuple):
    """The conditions, such as project, dates, kind and tags, that a search's results must meet."""

    now: int
    fence: Fence
    required: Words = ()
    since: int | None = None
    until: int | None = None
    kind: Kind | None = None
    tags: Sequence[str] = ()
    # If set, no capsule but these: those on the `path` that was asked for.
    only: Set[int] | None = None

    def query(self, choices: Choices) -> str:
        """Return an FTS5 query that needs any one of the word lists, and all the required words."""
        sought = index.any_of(choices)
        return f"({sought}) AND {index.all_of(self.required)}" if self.required else sought


class Matches(NamedTuple):
    """The notes that a search found: the current ones, and the excluded ones with reasons."""

    eligible: set[int]
    # Why each of the others may not be offered.
    excluded: dict[int, str]


class SessionPosition(NamedTuple):
    """A note's session, and up to two notes stored before and after it there."""

    session: int
    before: list[int]
    after: list[int]
    # Whether it ends in a question.
    asks: bool
    # Whether the capsule before it does.
    is_reply: bool


def matching(tx: Transaction, within: Filter, choices: Choices) -> Matches:
    """Return the notes that pass the filter and hold every word of any one list of words."""
    source = "search CROSS JOIN state s ON s.id = search.rowid"
    return _matches(tx, within, source, ["search MATCH :query"], query=within.query(choices))


def matching_wordings(tx: Transaction, within: Filter, choices: Choices) -> Matches:
    """Search the notes' alternative phrasings (`asked_as`), and return those that match."""
    source = "wording_search CROSS JOIN state s ON s.id = wording_search.rowid"
    tests = ["wording_search MATCH :query", _HAS_REQUIRED if within.required else "1"]
    return _matches(tx, within, source, tests, query=index.any_of(choices))


def among(tx: Transaction, within: Filter, numbers: Iterable[int] | None = None) -> Matches:
    """Apply a search filter to the given notes, or else to all, and return those that pass."""
    source = "state s" if numbers is None else _GIVEN
    tests = [_HAS_REQUIRED if within.required else "1"]
    return _matches(tx, within, source, tests, ids=numbers or ())


def latest_first(tx: Transaction, numbers: Iterable[int]) -> Iterator[int]:
    """Yield the given note numbers ordered by `valid_from`, the latest first."""
    sql = f"SELECT s.id FROM {_GIVEN} ORDER BY s.valid_from DESC, s.id DESC"
    return (row[0] for row in tx.stream(sql, ids=numbers))


def by_bm25(tx: Transaction, words: Words, numbers: Set[int]) -> Iterator[tuple[int, float]]:
    """Yield these notes with their bm25 for any of the words, the lowest and best first."""
    # Handing SQLite the numbers pays only if it spares scoring most of the matches.
    are_few = len(numbers) < _FEW or len(numbers) * 3 < sum(index.frequencies(tx, words).values())
    # The plus keeps FTS5 from starting its search afresh for each number.
    only = f"AND +rowid IN {IDS}" if are_few else ""
    sql = f"SELECT rowid, bm25(search) FROM search WHERE search MATCH :query {only} ORDER BY 2"
    rows = tx.stream(sql, query=index.any_of(zip(words)), ids=numbers if are_few else ())
    return (row for row in rows if row[0] in numbers)


def by_standing(tx: Transaction, numbers: list[int]) -> list[int]:
    """Sort notes to break ties in a search: by weight, then newest, then last recalled."""
    if len(numbers) <= 1:
        return numbers
    sql = f"""SELECT s.id FROM {_GIVEN} LEFT JOIN usage u ON u.capsule = s.id
        ORDER BY s.weight DESC, s.valid_from DESC, u.last_at DESC, u.recalls DESC, s.id"""
    return tx.column(sql, ids=numbers)


def session_positions(tx: Transaction, numbers: Iterable[int]) -> dict[int, SessionPosition]:
    """Return, for each given note that has a session, the notes stored around it there."""
    sql = f"""SELECT s.id, s.session, {_NEIGHBOURS.format("<", "DESC")},
        {_NEIGHBOURS.format(">", "")} FROM state s WHERE s.id IN {IDS} AND +s.session"""
    rows = tx.rows(sql, ids=numbers)
    before = {number: sorted(_numbers(joined), reverse=True) for number, _, joined, _ in rows}
    previous = [earlier[0] for earlier in before.values() if earlier]
    asking = set(tx.column(_ASKING, ids=[*before, *previous]))
    positions = {}
    for number, session, _, joined in rows:
        asks, is_reply = number in asking, not asking.isdisjoint(before[number][:1])
        after = sorted(_numbers(joined))
        positions[number] = SessionPosition(session, before[number], after, asks, is_reply)
    return positions


def sessions_of(tx: Transaction, numbers: Iterable[int]) -> dict[int, int]:
    """Return the session of each of these notes that has one."""
    return dict(tx.rows(f"SELECT s.id, s.session FROM {_GIVEN} WHERE +s.session", ids=numbers))


def starting_within(tx: Transaction, numbers: Iterable[int], first: int, last: int) -> list[Any]:
    """Return the number and start time of the given notes that became valid in a time range."""
    sql = f"SELECT s.id, s.valid_from FROM {_GIVEN} WHERE s.valid_from BETWEEN :first AND :last"
    return tx.rows(sql, ids=numbers, first=first, last=last)


def fingerprinted(tx: Transaction, numbers: Iterable[int]) -> list[int]:
    """Return those of the given notes that cite a session or keep a hash of their source."""
    sql = f"""SELECT s.id FROM state s JOIN attestations a ON a.id = s.attestation
        WHERE s.id IN {IDS} AND (a.fingerprint IS NOT NULL OR a.anchor_session IS NOT NULL)"""
    return tx.column(sql, ids=numbers)


def live_count(tx: Transaction) -> int:
    """Return how many notes have not been forgotten, in all projects."""
    return tx.value("SELECT sum(n) FROM counts") or 0


def confirm_absence(tx: Transaction, words: Words) -> None:
    """Raise `store_damaged` if the search index and its word counts disagree on given words."""
    counted = index.frequencies(tx, words[:_WORDS_CONFIRMED])
    for word in words[:_WORDS_CONFIRMED]:
        if index.holds(tx, [word]) != (word in counted):
            raise store_error("store_damaged", "The store", "its word index lacks entries")


def _matches(
    tx: Transaction, within: Filter, source: str, tests: list[str], **params: Any
) -> Matches:
    """Run a search's SQL under the filter, and split the results into current and excluded."""
    tests = [*tests, inside(within.fence), labels.having_tags(within.tags)]
    if within.since is not None:
        tests.append("s.valid_from >= :since")
    if within.until is not None:
        tests.append("s.valid_from <= :until")
    if within.kind:
        tests.append("s.kind = :kind")
    params = within._asdict() | {"required": index.all_of(within.required), **params}
    if within.only is not None:
        tests.append("+s.id IN (SELECT value FROM json_each(:only))")
        params["only"] = json.dumps(list(within.only))
    sql = f"SELECT {_SORTED} FROM {source} WHERE {' AND '.join(tests)}"
    eligible, reasons = tx.row(sql, **params)
    excluded = {int(number): reason for number, reason in json.loads(reasons).items()}
    return Matches(set(_numbers(eligible)), excluded)


def _numbers(joined: str | None) -> list[int]:
    return json.loads(f"[{joined}]") if joined else []
