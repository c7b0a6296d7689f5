"""Finds the records, of any type, that hold a text, quote it, or share its rare words."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from math import fsum
from typing import Literal, NamedTuple

from nmemory.records.definitions import FORGOTTEN
from nmemory.records.fences import Fence
from nmemory.records.ids import capsule_id
from nmemory.store import index, sessions
from nmemory.store.capsules import IS_TEXT_LABEL
from nmemory.store.transaction import IDS, Transaction, as_text
from nmemory.text.english import FUNCTION_WORDS, commonness
from nmemory.text.words import fold, index_words, plain_words, query_words

# In words. A shorter text, such as "use pnpm", is also said by those who do not quote it.
_SHORTEST_QUOTE = 3
# A word is not rare if more notes than this hold it.
_MOST_HOLDERS = 3
_MOST_SOUGHT = 32
_MOST_NAMED = 10

_TURNS = f"""SELECT 'sess-' || session || ':' || place, id, CAST(text AS BLOB), project FROM (
        SELECT id, row_number() OVER (PARTITION BY session ORDER BY stamp, uid) AS place FROM turns
    ) CROSS JOIN turns USING (id) WHERE (:all OR id IN {IDS}) AND text IS NOT NULL"""
_REPORTS = {
    "outcome": """SELECT 'out-' || r.id, r.id,
        CAST(printf('%s %s %s', description, evidence_ref, actor) AS BLOB),
        coalesce(r.project, c.project)
        FROM outcomes r LEFT JOIN capsules c ON c.id = capsule WHERE actor <> :stub""",
    "preference": """SELECT 'pref-' || r.id, r.id, CAST(context || ' ' || actor AS BLOB),
        coalesce(r.project, a.project), coalesce(r.project, b.project)
        FROM preferences r JOIN capsules a ON a.id = preferred JOIN capsules b ON b.id = rejected
        WHERE actor <> :stub""",
    "alias": """SELECT 'alias-' || id, id, CAST(term || ' ' || alias AS BLOB), project
        FROM aliases WHERE term <> :stub""",
}
_OF_NOTES = f"""SELECT id, CAST(content AS BLOB) FROM capsules WHERE content IS NOT NULL
    UNION ALL SELECT capsule, CAST(printf('%s %s %s', source, anchor, branch) AS BLOB)
        FROM attestations
    UNION ALL SELECT capsule, CAST(value AS BLOB) FROM labels WHERE {IS_TEXT_LABEL}"""
_KEPT = """SELECT 'the marker of cap-' || capsule, printf('%s %s %s', reason, source, anchor)
        FROM tombstones
    UNION SELECT 'the marker of sess-' || session, reason FROM turns WHERE reason IS NOT NULL
    UNION SELECT 'the marker of sess-' || id, reason FROM sessions WHERE reason IS NOT NULL"""


class StoredText(NamedTuple):
    """The text of a turn, session summary, outcome, preference or alias, with its projects."""

    type: Literal["turn", "summary", "outcome", "preference", "alias"]
    id: str
    # Its row, which stays the same when a merge gives a turn another id.
    number: int
    text: str
    # Empty if the store cannot tell.
    projects: set[str]

    def may_be_in(self, fence: Fence) -> bool:
        return not self.projects or any(map(fence.admits, self.projects))


def read(tx: Transaction, only_turns: Collection[int] | None = None) -> Iterator[StoredText]:
    """Yield every summary, outcome, preference and alias, and all turns or those numbered."""
    sql = "SELECT id, CAST(summary AS BLOB) FROM sessions WHERE summary IS NOT NULL"
    if summaries := tx.rows(sql):
        served = sessions.projects_served(tx)
        for number, raw in summaries:
            yield StoredText("summary", f"sess-{number}", number, as_text(raw), served[number])
    queries = _REPORTS | ({"turn": _TURNS} if only_turns is None or only_turns else {})
    for sort, sql in queries.items():
        rows = tx.stream(sql, stub=FORGOTTEN, all=only_turns is None, ids=only_turns or ())
        for name, number, raw, *projects in rows:
            yield StoredText(sort, name, number, as_text(raw), set(filter(None, projects)))  # type: ignore[arg-type]


def holding(tx: Transaction, sought: str) -> tuple[list[int], list[StoredText], list[str]]:
    """Return the notes, other records and deletion markers that contain a text.

    A note also counts if its source, its anchor or a label holds it.
    """
    sought = " ".join(fold(sought).split())

    def holds(text: str) -> bool:
        return sought in " ".join(fold(text).split())

    notes = {number for number, raw in tx.stream(_OF_NOTES) if holds(as_text(raw))}
    kept = [name for name, text in tx.stream(_KEPT) if holds(text)]
    return sorted(notes), [record for record in read(tx) if holds(record.text)], kept


def quoting(tx: Transaction, texts: Iterable[tuple[str, Fence]]) -> list[StoredText]:
    """Return the turns and other non-note records that quote any given text word for word."""
    by_opening = defaultdict(list)
    candidates: set[int] = set()
    has_turns = sessions.turn_count(tx)
    for text, fence in texts:
        if len(words := plain_words(text)) >= _SHORTEST_QUOTE:
            by_opening[tuple(words[:_SHORTEST_QUOTE])].append((words, fence))
            if has_turns:
                query = index.all_of(query_words(text)[:_MOST_SOUGHT])
                candidates.update(_rows_matching(tx, "turn_search", query))

    def is_quote(record: StoredText) -> bool:
        own = plain_words(record.text)
        return any(
            own[start : start + len(words)] == words and record.may_be_in(fence)
            for start in range(len(own))
            for words, fence in by_opening.get(tuple(own[start : start + _SHORTEST_QUOTE]), ())
        )

    return list(filter(is_quote, read(tx, candidates))) if by_opening else []


def sharing_rare_words(tx: Transaction, texts: Iterable[str], fence: Fence) -> list[str]:
    """Return the ids of a few records that have rare words of these texts, the rarest first."""
    words = {word for text in texts for word in index_words(text)} - FUNCTION_WORDS
    in_notes = index.frequencies(tx, words)
    few = (word for word in words if len(word) > 3 and in_notes.get(word, 0) <= _MOST_HOLDERS)
    longest = sorted(few, key=lambda word: (-len(word), word))[:_MOST_SOUGHT]
    if not (rare := {word for word in longest if commonness(word) == "rare"}):
        return []
    query = index.any_of(zip(rare))
    sql = f"SELECT id, project, scope = 'global' FROM state WHERE id IN {IDS}"
    found = tx.rows(sql, ids=_rows_matching(tx, "search", query))
    notes = [number for number, project, is_global in found if is_global or fence.admits(project)]
    shared = {capsule_id(note): rare & {*own} for note, own in index.words_of(tx, notes).items()}
    for record in read(tx, _rows_matching(tx, "turn_search", query)):
        if record.may_be_in(fence):
            shared[record.id] = rare.intersection(index_words(record.text))
    holders = Counter(word for own in shared.values() for word in own)
    weights = {name: fsum(1 / holders[word] for word in own) for name, own in shared.items() if own}
    return [name for name, _ in Counter(weights).most_common(_MOST_NAMED)]


def _rows_matching(tx: Transaction, table: str, query: str) -> list[int]:
    return tx.column(f"SELECT rowid FROM {table} WHERE {table} MATCH ?", (query,))
