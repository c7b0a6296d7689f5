"""The word index: FTS5 over each capsule's words, and how many capsules hold each word."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from nmemory.store import subjects
from nmemory.store.transaction import IDS, Transaction, listed, text_hash
from nmemory.text.similarity import SIMILAR, is_comparable, similarity
from nmemory.text.stems import stem
from nmemory.text.words import index_words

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
    words = index_words(content)
    tx.run("INSERT INTO search (rowid, words) VALUES (?, ?)", (capsule, " ".join(words)))
    tx.word_counts.update(set(words))
    subjects.add(tx, capsule, content, words)


def remove(tx: Transaction, capsule: int) -> None:
    tx.word_counts.subtract(set(words_of(tx, [capsule]).get(capsule, ())))
    tx.run("DELETE FROM search WHERE rowid = ?", (capsule,))
    subjects.remove(tx, capsule)


def scrub(tx: Transaction) -> None:
    """Merges the index into one segment, the only step that drops removed words from it."""
    tx.run("INSERT INTO search (search) VALUES ('optimize')")


def save_counts(tx: Transaction) -> None:
    if tx.word_counts:
        change_counts(tx, tx.word_counts, "forms")
        tx.word_counts.clear()


def change_counts(tx: Transaction, by_word: Mapping[str, int], table: str) -> None:
    changes = sorted((*_form(word), change) for word, change in by_word.items() if change)
    tx.run_many(
        f"INSERT INTO {table} (stem, ending, capsules) VALUES (?, ?, ?)"
        " ON CONFLICT DO UPDATE SET capsules = capsules + excluded.capsules",
        changes,
    )
    tx.run_many(
        f"DELETE FROM {table} WHERE stem = ? AND ending = ? AND capsules <= 0",
        [change[:2] for change in changes if change[2] < 0],
    )


def frequencies(tx: Transaction, words: Iterable[str]) -> dict[str, int]:
    """How many live capsules hold each word, exactly as spelled. Absent words are left out."""
    wanted = {_form(word): word for word in words}
    rows = tx.rows(
        f"SELECT stem, ending, capsules FROM forms WHERE stem IN {IDS}",
        listed({hashed for hashed, _ in wanted}),
    )
    return {wanted[row[:2]]: row[2] for row in rows if row[:2] in wanted}


def forms(tx: Transaction, stems: Iterable[str], table: str = "forms") -> dict[str, int]:
    """The indexed words with these stems, and how many live capsules hold each."""
    sql = f"SELECT ending, capsules FROM {table} WHERE stem = ?"
    return {
        _spelled(word_stem, ending): count
        for word_stem in stems
        for ending, count in tx.rows(sql, (text_hash(word_stem),))
    }


def starting_with(tx: Transaction, start: str, table: str = "search") -> dict[str, int]:
    """The indexed words that start so, and how many live capsules hold each."""
    tx.run(
        f"CREATE VIRTUAL TABLE IF NOT EXISTS temp.{table}_words USING fts5vocab(main, {table}, row)"
    )
    sql = f"SELECT term, doc FROM {table}_words WHERE term BETWEEN ? AND ?"
    return dict(tx.rows(sql, (start, start + "\U0010ffff")))


def words_of(tx: Transaction, capsules: Iterable[int]) -> dict[int, list[str]]:
    rows = tx.rows(f"SELECT id, c0 FROM search_content WHERE id IN {IDS}", listed(capsules))
    return {capsule: words.split() for capsule, words in rows}


def words_near(
    tx: Transaction, capsules: Iterable[int], sought: Collection[str]
) -> dict[int, tuple[list[str], int]]:
    """Each capsule's words, and how many it has. Of a huge one, only those near a sought word."""
    rows = tx.stream(f"SELECT id, c0 FROM search_content WHERE id IN {IDS}", listed(capsules))
    found = {}
    for capsule, text in rows:
        if len(text) > _HUGE and len(sought) <= _MOST_SOUGHT:
            found[capsule] = _passages(f" {text} ", sought), text.count(" ") + 1
        else:
            found[capsule] = (words := text.split()), len(words)
    return found


def _passages(spaced: str, sought: Iterable[str]) -> list[str]:
    """The words of a text's opening, and those around the first occurrences of each word."""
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
    """The live capsules that say nearly the same, and their scores, the most alike first."""
    if not is_comparable(words):
        return []
    counts = frequencies(tx, words)
    if len(counts) < least * len(words):
        return []
    candidates = words_of(tx, _sharing_rare_words(tx, counts))
    scores = ((number, similarity(words, set(other))) for number, other in candidates.items())
    return sorted((hit for hit in scores if hit[1] >= least), key=lambda hit: (-hit[1], hit[0]))


def _sharing_rare_words(tx: Transaction, counts: dict[str, int]) -> list[int]:
    """The capsules that hold most of the rarest of these words, given their `frequencies`."""
    rarest = sorted(counts, key=lambda word: (counts[word], word))
    hits: Counter[int] = Counter()
    for place, word in enumerate(rarest[:_PROBES]):
        # A common word alone would find only the newest capsules, so it takes the next along.
        probe = [word] if counts[word] <= _HITS_PER_PROBE else rarest[place : place + 2]
        hits.update(
            tx.column(
                "SELECT rowid FROM search WHERE search MATCH ? ORDER BY rowid DESC LIMIT ?",
                (all_of(probe), _HITS_PER_PROBE),
            )
        )
    return sorted(hits, key=lambda capsule: (-hits[capsule], -capsule))[:_CANDIDATES]


def holds(tx: Transaction, words: list[str]) -> bool:
    """Whether some live capsule has all these words."""
    return bool(words and tx.row("SELECT 1 FROM search WHERE search MATCH ?", (all_of(words),)))


def all_of(words: Iterable[str]) -> str:
    """An FTS5 query for words from the splitter, which can hold no quotation mark."""
    return " ".join(f'"{word}"' for word in words)


def any_of(choices: Iterable[Iterable[str]]) -> str:
    return " OR ".join(f"({all_of(words)})" for words in choices)


@lru_cache(maxsize=1 << 15)
def _form(word: str) -> tuple[int, str]:
    """A word without its text: its stem's hash, then letters to drop from the stem and to add."""
    word_stem = stem(word)
    if word_stem == word:
        return text_hash(word), ""
    shared = len(os.path.commonprefix((word, word_stem)))  # noqa: RUF071
    return text_hash(word_stem), "-" * (len(word_stem) - shared) + word[shared:]


def _spelled(word_stem: str, ending: str) -> str:
    return word_stem[: len(word_stem) - ending.count("-")] + ending.lstrip("-")
