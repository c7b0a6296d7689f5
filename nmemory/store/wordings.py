"""Indexes wordings: the questions and tasks in a capsule's `asked_as` label.

It has tables of its own, so that a wording never counts as something that the capsule says.
"""

import json
from collections.abc import Iterable

from nmemory.store import index
from nmemory.store.transaction import IDS, Transaction
from nmemory.text.words import index_words

# Stands between two wordings. The tokenizer passes over it.
_SEPARATOR = " | "
# SQL that holds where `state s` has no wording.
NONE_GIVEN = """NOT EXISTS (SELECT 1 FROM labels
    WHERE capsule = s.id AND name = 'asked_as' AND value NOT IN ('[]', ''))"""


def put(tx: Transaction, capsule: int, label: str) -> None:
    """Index the value of a capsule's `asked_as` label, in place of the one before."""
    remove(tx, capsule)
    wordings = [words for text in json.loads(label or "[]") if (words := index_words(text))]
    if wordings:
        joined = _SEPARATOR.join(map(" ".join, wordings))
        tx.run("INSERT INTO wording_search (rowid, words) VALUES (?, ?)", (capsule, joined))
        _count(tx, wordings, 1)


def remove(tx: Transaction, capsule: int) -> None:
    if wordings := words_of(tx, [capsule]).get(capsule):
        tx.run("DELETE FROM wording_search WHERE rowid = ?", (capsule,))
        _count(tx, wordings, -1)


def any_exist(tx: Transaction) -> bool:
    return tx.row("SELECT 1 FROM wording_forms LIMIT 1") is not None


def forms(tx: Transaction, stems: Iterable[str]) -> dict[str, int]:
    """Return the words in wordings that have these stems, and how many capsules have each."""
    return index.forms(tx, stems, "wording_forms")


def starting_with(tx: Transaction, start: str) -> dict[str, int]:
    """Return the words in wordings that have this prefix, and how many capsules have each."""
    return index.starting_with(tx, start, "wording_search")


def words_of(tx: Transaction, capsules: Iterable[int]) -> dict[int, list[list[str]]]:
    """Return the words of each wording, for those of these capsules that have any."""
    sql = f"SELECT id, c0 FROM wording_search_content WHERE id IN {IDS}"
    rows = tx.rows(sql, ids=capsules)
    return {
        capsule: [wording.split() for wording in text.split(_SEPARATOR)] for capsule, text in rows
    }


def _count(tx: Transaction, wordings: list[list[str]], change: int) -> None:
    changes = {word: change for words in wordings for word in words}
    index.change_counts(tx, changes, "wording_forms")
