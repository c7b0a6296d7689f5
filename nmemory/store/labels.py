"""The changing facts about one capsule: kind, scope, tags, tier and epistemics."""

from collections.abc import Iterable

import orjson

from nmemory.model.records import Label, LabelName
from nmemory.store.transaction import Transaction, text_hash
from nmemory.text.words import fold


def of(tx: Transaction, capsule: int) -> dict[LabelName, Label]:
    rows = tx.rows("SELECT name, value, at, stamp FROM labels WHERE capsule = ?", (capsule,))
    return {row[0]: Label(*row) for row in rows}


def tags(labels: dict[LabelName, Label]) -> list[str]:
    return orjson.loads(labels["tags"].value) if "tags" in labels else []


def put(tx: Transaction, capsule: int, label: Label) -> bool:
    """Sets a label, unless the one that stands has a stamp at least as high."""
    changed = tx.run(
        """INSERT INTO labels VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
        SET value = excluded.value, at = excluded.at, stamp = excluded.stamp
        WHERE excluded.stamp > stamp""",
        (capsule, *label),
    )
    if changed and label.name == "tags":
        _index_tags(tx, capsule, label.value)
    tx.stale.add(capsule)
    return bool(changed)


def having_tags(wanted: Iterable[str]) -> str:
    """SQL that holds where `state s` has all these tags, in any letter case."""
    tests = [f"s.id IN (SELECT capsule FROM tagged WHERE tag = {_hashed(tag)})" for tag in wanted]
    return " AND ".join(tests) or "1"


def index_all_tags(tx: Transaction) -> None:
    for capsule, value in tx.stream("SELECT capsule, value FROM labels WHERE name = 'tags'"):
        _index_tags(tx, capsule, value)


def _index_tags(tx: Transaction, capsule: int, value: str) -> None:
    tx.run("DELETE FROM tagged WHERE capsule = ?", (capsule,))
    rows = [(_hashed(tag), capsule) for tag in orjson.loads(value)]
    tx.run_many("INSERT OR IGNORE INTO tagged (tag, capsule) VALUES (?, ?)", rows)


def _hashed(tag: str) -> int:
    return text_hash(fold(tag))
