"""Keeps the embeddings that callers supply: one for a note, all of one model, never synced."""

import math
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nmemory.records import limits
from nmemory.records.errors import invalid
from nmemory.store.fence_sql import reaches
from nmemory.store.transaction import IDS, Transaction

_FLOAT_BYTES = 4
_IN_REACH = reaches("vectors.capsule")
_MODEL = f"model_tag, length(vector) / {_FLOAT_BYTES}"


class EmbeddingModel(NamedTuple):
    """The name and dimension of the model that made a caller's embeddings."""

    tag: str
    dimension: int


def packed(name: str, embedding: Sequence[float]) -> bytes:
    """Return an embedding as float32 bytes. Raise if it is empty, all zero or too large."""
    limits.VECTOR.check(name, len(embedding))
    layout = f"<{len(embedding)}f"
    try:
        data = struct.pack(layout, *embedding)
    except OverflowError:
        data = b""
    if not data or not 0 < math.hypot(*struct.unpack(layout, data)) < math.inf:
        message = f"{name} is empty, all zero, or too large for float32."
        raise invalid(message, "Send the numbers as the model gave them.")
    return data


def model(tx: Transaction) -> EmbeddingModel | None:
    """Return the model of the stored embeddings, or None if there are none."""
    row = tx.row(f"SELECT {_MODEL} FROM vectors LIMIT 1")
    return EmbeddingModel(*row) if row else None


def put(tx: Transaction, capsule: int, model_tag: str, at: str, vector: bytes) -> bool:
    """Set a note's embedding, and return whether it had one."""
    replaced = remove(tx, capsule)
    tx.put("vectors", capsule=capsule, model_tag=model_tag, at=at, vector=vector)
    return replaced


def remove(tx: Transaction, capsule: int) -> bool:
    """Delete a note's embedding, and return whether it had one."""
    return bool(tx.run("DELETE FROM vectors WHERE capsule = ?", (capsule,)))


def count(tx: Transaction) -> int:
    return int(tx.value(f"SELECT count(*) FROM vectors WHERE {_IN_REACH}", fence=tx.reach))


def listing(tx: Transaction, after: int | None) -> Iterator[tuple[int, EmbeddingModel]]:
    """Yield the number and embedding model of each note after `after` that has an embedding."""
    sql = f"SELECT capsule, {_MODEL} FROM vectors WHERE capsule > :after AND {_IN_REACH} ORDER BY 1"
    listed = tx.stream(sql, fence=tx.reach, after=after or 0)
    return ((row[0], EmbeddingModel(*row[1:])) for row in listed)


def newest(tx: Transaction) -> int:
    """Return the id of the last embedding written. Ids only grow."""
    return tx.value("SELECT max(id) FROM vectors") or 0


def written_after(tx: Transaction, last: int, dimension: int) -> Iterator[tuple[int, bytes]]:
    """Yield the id and bytes of each embedding of a dimension whose id is above `last`."""
    sql = "SELECT id, vector FROM vectors WHERE id > ? AND length(vector) = ? ORDER BY id"
    return tx.stream(sql, (last, dimension * _FLOAT_BYTES))


def owners(tx: Transaction, ids: list[int]) -> dict[int, int]:
    """Return the note number of each given embedding id that still exists."""
    return dict(tx.rows(f"SELECT id, capsule FROM vectors WHERE id IN {IDS}", ids=ids))
