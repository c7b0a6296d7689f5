"""Maintains the full-text index of notes, word counts, and the index used to find conflicts."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from zlib import crc32

from nmemory.store.transaction import IDS, Transaction, text_hash
from nmemory.text.similarity import SIMILAR, is_comparable, similarity
from nmemory.text.words import index_words, stem

# Bounds on the search for similar capsules, which keep its cost apart from the store's size.
_PROBES = 6
_CANDIDATES = 24
_HITS_PER_PROBE = 48
# A text of more characters is read only around this many occurrences of each word that is sought.
_HUGE = 100_000
_OCCURRENCES = 30
# In characters on each side: two words that are far apart must not seem to share a passage.
_AROUND = 600
# To search for more words than this takes longer than to split the whole text.
_MOST_SOUGHT = 32


def add(tx: Transaction, capsule: int, content: str) -> None:
    # Only a write needs it, and the hook should not pay for loading it.
    from nmemory.text.claims import subjects

    words = index_words(content)
    tx.run("INSERT INTO search (rowid, words) VALUES (?, ?)", (capsule, " ".join(words)))
    tx.word_counts.update(set(words))
    # It is filed under its subjects, so that finding its conflicts needs no search.
    for names, wording in subjects(content, words):
        sql = "INSERT OR REPLACE INTO subjects (capsule, names, wording) VALUES (?, ?, ?)"
        tx.run(sql, (capsule, text_hash(" ".join(sorted(names))), _sort_key(wording)))


def remove(tx: Transaction, *capsules: int) -> None:
    counts = Counter(word for words in words_of(tx, capsules).values() for word in set(words))
    tx.word_counts.subtract(counts)
    tx.run(f"DELETE FROM search WHERE rowid IN {IDS}", ids=capsules)
    tx.run(f"DELETE FROM subjects WHERE capsule IN {IDS}", ids=capsules)


def scrub(tx: Transaction, table: str = "search") -> None:
    """Merge a word index into one segment, the only step that drops removed words from it."""
    tx.run(f"INSERT INTO {table} ({table}) VALUES ('optimize')")


def save_counts(tx: Transaction) -> None:
    """Write the transaction's pending changes to how many notes hold each word."""
    if tx.word_counts:
        change_counts(tx, tx.word_counts, "forms")
        tx.word_counts.clear()


def change_counts(tx: Transaction, by_word: Mapping[str, int], table: str) -> None:
    """Add these changes to a table of per-word note counts, and delete words that reach 0."""
    changes = sorted((*_form(word), change) for word, change in by_word.items() if change)
    sql = f"""INSERT INTO {table} (stem, ending, capsules) VALUES (?, ?, ?)
        ON CONFLICT DO UPDATE SET capsules = capsules + excluded.capsules"""
    tx.run_many(sql, changes)
    sql = f"DELETE FROM {table} WHERE stem = ? AND ending = ? AND capsules <= 0"
    tx.run_many(sql, [change[:2] for change in changes if change[2] < 0])


def frequencies(tx: Transaction, words: Iterable[str]) -> dict[str, int]:
    """Return how many live notes hold each word, as spelled. Absent words are left out."""
    wanted = {_form(word): word for word in words}
    sql = f"SELECT stem, ending, capsules FROM forms WHERE stem IN {IDS}"
    rows = tx.rows(sql, ids={hashed for hashed, _ in wanted})
    return {wanted[row[:2]]: row[2] for row in rows if row[:2] in wanted}


def forms(tx: Transaction, stems: Iterable[str], table: str = "forms") -> dict[str, int]:
    """Return the indexed words that have these stems, and how many live notes hold each."""
    sql = f"SELECT ending, capsules FROM {table} WHERE stem = ?"
    counts = {}
    for word_stem in stems:
        for ending, count in tx.rows(sql, (text_hash(word_stem),)):
            # The reverse of `_form`.
            counts[word_stem[: len(word_stem) - ending.count("-")] + ending.lstrip("-")] = count
    return counts


def starting_with(tx: Transaction, start: str, table: str = "search") -> dict[str, int]:
    """Return the indexed words that have this prefix, and how many live notes hold each."""
    return between(tx, start, start + "\U0010ffff", table)


def between(tx: Transaction, first: str, last: str, table: str) -> dict[str, int]:
    """Return the words of a full-text index from `first` to `last`, and how many rows hold each."""
    words = f"temp.{table}_words"
    tx.run(f"CREATE VIRTUAL TABLE IF NOT EXISTS {words} USING fts5vocab(main, {table}, row)")
    return dict(tx.rows(f"SELECT term, doc FROM {words} WHERE term BETWEEN ? AND ?", (first, last)))


def words_of(tx: Transaction, capsules: Iterable[int]) -> dict[int, list[str]]:
    """Return the indexed words of each of these notes, in order."""
    rows = tx.rows(f"SELECT id, c0 FROM search_content WHERE id IN {IDS}", ids=capsules)
    return {capsule: words.split() for capsule, words in rows}


def words_near(
    tx: Transaction, capsules: Iterable[int], sought: Collection[str]
) -> dict[int, tuple[list[str], int]]:
    """Map notes to (indexed words, word count), cutting huge ones to the parts near `sought`."""
    rows = tx.stream(f"SELECT id, c0 FROM search_content WHERE id IN {IDS}", ids=capsules)
    by_capsule = {}
    for capsule, text in rows:
        if len(text) > _HUGE and len(sought) <= _MOST_SOUGHT:
            by_capsule[capsule] = _passages(f" {text} ", sought), text.count(" ") + 1
        else:
            by_capsule[capsule] = (words := text.split()), len(words)
    return by_capsule


def _passages(spaced: str, sought: Iterable[str]) -> list[str]:
    """Return the words at the start of a text and near each sought word's first 30 occurrences."""
    places = [0]
    for word in sought:
        at = -1
        for _ in range(_OCCURRENCES):
            if (at := spaced.find(f" {word} ", at + 1)) < 0:
                break
            places.append(at)
    words: list[str] = []
    end = 0
    for at in sorted(places):
        start = max(end, spaced.rfind(" ", 0, max(0, at - _AROUND)))
        end = spaced.rfind(" ", 0, at + _AROUND)
        words += spaced[start:end].split()
    return words


def similar(tx: Transaction, words: set[str], least: float = SIMILAR) -> list[tuple[int, float]]:
    """Return (note, share of words in common) for near duplicates of a word set, the best first."""
    if not is_comparable(words):
        return []
    counts = frequencies(tx, words)
    if len(counts) < least * len(words):
        return []
    candidates = words_of(tx, _sharing_rare_words(tx, counts))
    scores = ((number, similarity(words, set(other))) for number, other in candidates.items())
    return sorted((hit for hit in scores if hit[1] >= least), key=lambda hit: (-hit[1], hit[0]))


def _sharing_rare_words(tx: Transaction, counts: dict[str, int]) -> list[int]:
    """Return up to 24 notes that share the most of the six rarest words in `counts`."""
    rarest = sorted(counts, key=lambda word: (counts[word], word))
    sql = "SELECT rowid FROM search WHERE search MATCH ? ORDER BY rowid DESC LIMIT ?"
    hits: Counter[int] = Counter()
    for place, word in enumerate(rarest[:_PROBES]):
        # A common word alone would find only the newest capsules, so it takes the next along.
        probe = [word] if counts[word] <= _HITS_PER_PROBE else rarest[place : place + 2]
        hits.update(tx.column(sql, (all_of(probe), _HITS_PER_PROBE)))
    return sorted(hits, key=lambda capsule: (-hits[capsule], -capsule))[:_CANDIDATES]


def holds(tx: Transaction, words: list[str]) -> bool:
    """Return whether some live note has all these words."""
    return bool(words and tx.row("SELECT 1 FROM search WHERE search MATCH ?", (all_of(words),)))


def all_of(words: Iterable[str]) -> str:
    """Return an FTS5 query for all these words. The splitter leaves no quotation mark in them."""
    return " ".join(f'"{word}"' for word in words)


def any_of(choices: Iterable[Iterable[str]]) -> str:
    """Return an FTS5 query that matches all the words of at least one of these word lists."""
    return " OR ".join(f"({all_of(words)})" for words in choices)


@lru_cache(maxsize=1 << 15)
def _form(word: str) -> tuple[int, str]:
    """Return the hash of a word's stem, and the change of ending that turns the stem into it."""
    word_stem = stem(word)
    if word_stem == word:
        return text_hash(word), ""
    shared = len(os.path.commonprefix((word, word_stem)))  # noqa: RUF071
    return text_hash(word_stem), "-" * (len(word_stem) - shared) + word[shared:]


def _sort_key(words: set[str]) -> int:
    """Return a number by which sets of words that are much alike sort close together."""
    # It is made of the four lowest of the words' short hashes.
    lowest = sorted(crc32(word.encode()) & 0x7FFF for word in words)[:4]
    return sum(value << 15 * (3 - place) for place, value in enumerate(lowest))
