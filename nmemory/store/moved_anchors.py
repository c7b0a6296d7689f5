"""Where `nmemory git-scan` last found what a capsule cites. Recall checks it there again."""

from collections.abc import Sequence
from typing import NamedTuple

from nmemory.store.paths import refresh
from nmemory.store.transaction import Transaction


class MovedAnchor(NamedTuple):
    """Where `nmemory git-scan` last found what a capsule cites. Recall checks it there again."""

    capsule: int
    # Of the attestation that was followed. A later attestation makes the row void.
    stamp: str
    path: str
    # From 1; 0 for a whole file.
    line: int
    # 0 for the anchor, and from 1 for the places of `also_at`.
    place: int


def moved_anchor(tx: Transaction, capsule: int, stamp: str) -> MovedAnchor | None:
    """Return where the lines that this attestation cites have moved to, if that is on record."""
    source = "moved_anchors WHERE capsule = ? AND stamp = ?"
    return tx.record(MovedAnchor, source, (capsule, stamp))


def record_moves(tx: Transaction, moves: Sequence[MovedAnchor]) -> None:
    """Record where cited lines have moved, but not for a capsule that was forgotten meanwhile."""
    sql = """INSERT OR REPLACE INTO moved_anchors (capsule, stamp, path, line, place)
        SELECT id, :stamp, :path, :line, :place FROM capsules
        WHERE id = :capsule AND content IS NOT NULL"""
    tx.run_many(sql, (move._asdict() for move in moves))
    refresh(tx, [move.capsule for move in moves])
