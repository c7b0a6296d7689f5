"""Reads and writes labels: a note's changeable fields, such as its kind, tags and tier.

The wordings of `asked_as` have their own index, so that none counts as what the note says.
"""

import json
from collections.abc import Iterable, Sequence
from itertools import chain

from nmemory.records.definitions import NO_LABEL, Attestation, Label, LabelName
from nmemory.records.tied_places import from_label
from nmemory.store import index, model_vectors, rows
from nmemory.store.transaction import IDS, Transaction, text_hash
from nmemory.text.words import fold, index_words

# Stands between two wordings. The tokenizer passes over it.
_SEPARATOR = " | "
# SQL that holds where `state s` has no wording.
NO_WORDINGS = """NOT EXISTS (SELECT 1 FROM labels
    WHERE capsule = s.id AND name = 'asked_as' AND value NOT IN ('[]', ''))"""


def is_set(name: LabelName, capsule: str) -> str:
    """Return an SQL test that a note's label is `true`, given SQL for the note's number."""
    return f"""EXISTS (SELECT 1 FROM labels
        WHERE capsule = {capsule} AND name = '{name}' AND value = 'true')"""


def of_capsule(tx: Transaction, capsule: int) -> dict[LabelName, Label]:
    """Return a note's labels by name, without those that were removed."""
    return by_capsule(tx, [capsule])[capsule]


def by_capsule(tx: Transaction, numbers: Sequence[int]) -> dict[int, dict[LabelName, Label]]:
    """Return the labels of each of these notes by name, without those that were removed."""
    sql = f"SELECT r.capsule, {rows.columns(Label)} FROM labels r WHERE r.capsule IN {IDS}"
    labels: dict[int, dict[LabelName, Label]] = {number: {} for number in numbers}
    for number, *values in tx.rows(sql, ids=numbers):
        if (label := Label._make(values)).value != NO_LABEL:
            labels[number][label.name] = label
    return labels


def with_removed(tx: Transaction, capsule: int) -> dict[LabelName, Label]:
    """Return a note's labels by name, including the empty entries left by removed labels."""
    return {label.name: label for label in rows.select(tx, Label, "capsule = ?", (capsule,))}


def tied_places(tx: Transaction, capsule: int, attestation: Attestation) -> list[Attestation]:
    """Return a provenance record for each extra place in the code that a note's `also_at` cites."""
    sql = "SELECT value FROM labels WHERE capsule = ? AND name = 'also_at'"
    return from_label(tx.value(sql, (capsule,)), attestation)


def list_value(labels: dict[LabelName, Label], name: LabelName) -> list[str]:
    """Return the texts of a label that is a list, or none if the label is not set."""
    return json.loads(labels[name].value) if name in labels else []


def put(tx: Transaction, capsule: int, label: Label) -> None:
    """Set a label of a note, and update the indexes that depend on it."""
    rows.put(tx, label, capsule=capsule)
    _index(tx, capsule, label.name, label.value)
    if label.name == "asked_as":
        model_vectors.outdate(tx, capsule)
    tx.stale.add(capsule)


def having_tags(wanted: Iterable[str]) -> str:
    """Return an SQL test that the note in row `s` has all these tags, in any letter case."""
    tests = [f"s.id IN (SELECT capsule FROM tagged WHERE tag = {_hashed(tag)})" for tag in wanted]
    return " AND ".join(tests) or "1"


def any_wordings(tx: Transaction) -> bool:
    return tx.row("SELECT 1 FROM wording_forms LIMIT 1") is not None


def wordings_of(tx: Transaction, capsules: Iterable[int]) -> dict[int, list[list[str]]]:
    """Map each of these notes to its alternative phrasings (`asked_as`), each as a word list."""
    sql = f"SELECT id, c0 FROM wording_search_content WHERE id IN {IDS}"
    indexed = tx.rows(sql, ids=capsules)
    return {capsule: list(map(str.split, text.split(_SEPARATOR))) for capsule, text in indexed}


def remove_wordings(tx: Transaction, capsule: int) -> None:
    if wordings := wordings_of(tx, [capsule]).get(capsule):
        tx.run("DELETE FROM wording_search WHERE rowid = ?", (capsule,))
        index.change_counts(tx, dict.fromkeys(chain(*wordings), -1), "wording_forms")


def index_all(tx: Transaction) -> None:
    sql = "SELECT capsule, name, value FROM labels WHERE name IN ('tags', 'asked_as')"
    for capsule, name, value in tx.stream(sql):
        _index(tx, capsule, name, value)


def _index(tx: Transaction, capsule: int, name: LabelName, value: str) -> None:
    if name == "tags":
        tx.run("DELETE FROM tagged WHERE capsule = ?", (capsule,))
        hashes = [(_hashed(tag), capsule) for tag in json.loads(value or "[]")]
        tx.run_many("INSERT OR IGNORE INTO tagged (tag, capsule) VALUES (?, ?)", hashes)
    if name == "asked_as":
        remove_wordings(tx, capsule)
        if wordings := list(filter(None, map(index_words, json.loads(value or "[]")))):
            joined = _SEPARATOR.join(map(" ".join, wordings))
            tx.run("INSERT INTO wording_search (rowid, words) VALUES (?, ?)", (capsule, joined))
            index.change_counts(tx, dict.fromkeys(chain(*wordings), 1), "wording_forms")


def _hashed(tag: str) -> int:
    return text_hash(fold(tag))
