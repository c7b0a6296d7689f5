"""Counts how often each note is retrieved, and the search terms that found nothing.

The counts never sync, and may miss a recall.
"""

from collections.abc import Iterable

from nmemory.records.fences import Fence
from nmemory.store import meta
from nmemory.store.fence_sql import admits, inside
from nmemory.store.transaction import IDS, Transaction, text_hash
from nmemory.text.words import index_words, stem


def record(tx: Transaction, capsules: Iterable[int], now: int) -> None:
    """Count one more recall of each of these notes."""
    # Another process may have forgotten or barred a capsule since it was read.
    sql = f"""INSERT INTO usage (capsule, recalls, last_at)
        SELECT id, 1, :now FROM state WHERE id IN {IDS} AND barred IS NULL
        ON CONFLICT DO UPDATE SET recalls = recalls + 1, last_at = :now"""
    tx.run(sql, ids=capsules, now=now)


def recall_counts(tx: Transaction, capsules: Iterable[int]) -> dict[int, tuple[int, int]]:
    """Return, for each given note that was ever retrieved, how often and when it last was."""
    sql = f"SELECT capsule, recalls, last_at FROM usage WHERE capsule IN {IDS}"
    return {capsule: (recalls, at) for capsule, recalls, at in tx.rows(sql, ids=capsules)}


def most_recalled(tx: Transaction, fence: Fence, most: int) -> list[int]:
    """Return the notes of the given projects that were retrieved most often."""
    sql = f"""SELECT capsule FROM usage CROSS JOIN state s ON s.id = capsule WHERE {inside(fence)}
        ORDER BY recalls DESC, last_at DESC, capsule LIMIT :most"""
    return tx.column(sql, fence=fence, most=most)


_MOST_TERMS = 5_000
_LONGEST_TERM = 200
# Many words share each hash, so the table cannot tell which word was forgotten.
_FORGOTTEN_BITS = 20
_IN_REACH = "FROM misses WHERE " + admits("coalesce(project, 'default')")


def record_misses(tx: Transaction, terms: Iterable[str], now: int, project: str | None) -> None:
    """Count each search term that found nothing, unless it is long or has a forgotten word.

    The caller leaves out secrets, which only show before a term is folded.
    """
    salt = meta.get(tx, "uid")
    sql = f"SELECT 1 FROM forgotten_words WHERE hash IN {IDS}"
    rows = [
        (text_hash(f"{project}\n{term}" if project else term), term, now, project)
        for term in dict.fromkeys(terms)
        if len(term) <= _LONGEST_TERM and not tx.row(sql, ids=_blurred(salt, index_words(term)))
    ]
    sql = """INSERT INTO misses (term_hash, term, count, last_at, project) VALUES (?, ?, 1, ?, ?)
        ON CONFLICT DO UPDATE SET count = count + 1, last_at = excluded.last_at"""
    tx.run_many(sql, rows)
    if tx.value("SELECT count(*) FROM misses") > _MOST_TERMS:
        rarest = "SELECT id FROM misses ORDER BY count, last_at LIMIT ?"
        tx.run(f"DELETE FROM misses WHERE id IN ({rarest})", (_MOST_TERMS // 10,))


def miss_count(tx: Transaction) -> int:
    """Return how many times a search term has found nothing in the caller's projects."""
    return tx.value(f"SELECT sum(count) {_IN_REACH}", fence=tx.reach) or 0


def frequent_misses(tx: Transaction) -> list[tuple[str, int]]:
    """Return the caller's projects' failed search terms with their counts, the highest first."""
    sql = f"SELECT term, sum(count) {_IN_REACH} GROUP BY term ORDER BY 2 DESC, term"
    return tx.rows(sql, fence=tx.reach)


def forget_misses(tx: Transaction, words: set[str], gone: set[str]) -> None:
    """Delete logged failed searches that have any of `words`, and never log those in `gone`."""
    stems = set(map(stem, words))
    logged = tx.rows("SELECT id, term FROM misses")
    sharing = (row for row, term in logged if stems.intersection(map(stem, index_words(term))))
    tx.run(f"DELETE FROM misses WHERE id IN {IDS}", ids=sharing)
    hashes = _blurred(meta.get(tx, "uid"), gone)
    tx.run_many("INSERT OR IGNORE INTO forgotten_words (hash) VALUES (?)", zip(hashes))


def _blurred(salt: str, words: Iterable[str]) -> set[int]:
    """Return salted 20-bit hashes of words' stems, too short to reveal the words."""
    return {text_hash(salt + stem(word)) % (1 << _FORGOTTEN_BITS) for word in words}
