"""Reads what schemas 12 to 21 of the Rust nMEMORY added, in the terms of the present format."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import orjson

from nmemory.records import limits
from nmemory.records.definitions import LabelName
from nmemory.store.transaction import Transaction

# None of these decided what is recalled or which tasks are ready, so each becomes `related`.
LOOSE_EDGES = ("proposes", "part_of", "grounded_in", "about")
_NOT_KEPT = {
    "recall_receipts": "recall receipts",
    "feedback_weights": "feedback weights",
    "lane_overrides": "lane overrides",
    "corroborations": "git-scan results",
}


class LaterRecords:
    """The reviews, pins, event times and groups of a Rust store, which may lack their tables."""

    def __init__(self, old: Transaction) -> None:
        self._old = old
        self._tables = set(old.column("SELECT name FROM sqlite_master"))
        # A capsule's last review decides, and only `ratified` lets it into recall.
        last = self._last_events("review_events", "verdict")
        self.unapproved = {
            name: (verdict, at) for name, verdict, at in last if verdict != "ratified"
        }

    def is_handoff(self, content: str) -> bool:
        """Return whether that release took a text for the handoff of a thread of work."""
        return "review_events" in self._tables and bool(re.match(r"ACTIVE\([^)]+\)", content))

    def labels(self) -> Iterator[tuple[str, LabelName, str, str]]:
        """Yield each label that stands for one of these records: capsule id, name, value, time."""
        quarantined = self._old.column("SELECT capsule_id FROM tiers WHERE tier = 'quarantined'")
        for name, (verdict, at) in self.unapproved.items():
            yield name, "staged", "true", at
            if verdict == "rejected" and name not in quarantined:
                yield name, "tier", "archived", at
        for name, is_pinned, at in self._last_events("pin_events", "pinned"):
            yield name, "pinned", "true" if is_pinned else "false", at
        for name, dated in self._tags().items():
            tags = sorted(dated)[: limits.TAGS.most]
            yield name, "tags", orjson.dumps(tags).decode(), max(dated.values())

    def left_out(self) -> str:
        """Count the records that have no place here, in words; empty if there are none."""
        counts = {words: len(self._rows(table, "1")) for table, words in _NOT_KEPT.items()}
        return ", ".join(f"{words} ({count})" for words, count in counts.items() if count)

    def _tags(self) -> dict[str, dict[str, str]]:
        """Return by capsule id the tags for its groups and its event time, each with its time."""
        tags: dict[str, dict[str, str]] = defaultdict(dict)
        for name, kind, end, at in self._rows("relations", "from_id, kind, to_id, at"):
            if kind in ("part_of", "about"):
                tags[name][f"{kind}:{end}"] = at
        # An event's time is not the time for which its note is valid.
        events = self._rows("event_time", "capsule_id, event_from, event_to, declared_at")
        for name, first, last, at in events:
            tags[name][f"event:{first}" if first == last else f"event:{first}/{last}"] = at
        return tags

    def _last_events(self, table: str, column: str) -> list[Any]:
        rows = self._rows(table, f"seq, capsule_id, {column}, at")
        return list({row[1]: row[1:] for row in sorted(rows)}.values())

    def _rows(self, table: str, columns: str) -> list[Any]:
        return self._old.rows(f"SELECT {columns} FROM {table}") if table in self._tables else []


def split_commit(anchor: str) -> tuple[str, str | None]:
    """Split an anchor such as `src/a.py:1@4be19c07d2` into its place and its commit, if any."""
    match = re.fullmatch(r"([^\s:]+:[0-9]+(?:-[0-9]+)?|[^\s:]+\.\w+)@([0-9a-f]{7,40})", anchor)
    return (match[1], match[2]) if match else (anchor, None)
