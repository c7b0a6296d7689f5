"""Stores a local model's embeddings of notes. They never sync, and can be made again.

A model is known by its fingerprint, so one model's vectors are never compared with another's.
"""

import json
from collections.abc import Iterable, Iterator

from nmemory.store import meta
from nmemory.store.transaction import IDS, Transaction, as_text

# Its id, its capsule, and the vectors.
VectorRow = tuple[int, int, bytes]


def folder(tx: Transaction) -> str | None:
    """Return the model folder that `nmemory model use` chose for this store, if any."""
    return meta.get(tx, "model_folder") or None


def choose(tx: Transaction, path: str = "", model: int | None = None) -> None:
    """Record which embedding model the store uses, if any, and delete all other models' vectors."""
    meta.put(tx, "model_folder", path)
    tx.run("DELETE FROM model_vectors WHERE model IS NOT ?", (model,))
    tx.run("DELETE FROM models WHERE model IS NOT ?", (model,))


def scale(tx: Transaction, model: int) -> tuple[float, float] | None:
    """Return the model's usual cosine between unrelated texts, and that between related ones."""
    return tx.row("SELECT unrelated, related FROM models WHERE model = ?", (model,)) or None


def put_scale(tx: Transaction, model: int, scale: tuple[float, float]) -> None:
    tx.put("models", model=model, unrelated=scale[0], related=scale[1])


def count(tx: Transaction, model: int) -> int:
    return int(tx.value("SELECT count(*) FROM model_vectors WHERE model = ?", (model,)))


def lacking(tx: Transaction, model: int, most: int) -> list[int]:
    """Return the live notes that have no vector from this model, the newest first."""
    sql = """SELECT s.id FROM state s WHERE NOT EXISTS (
            SELECT 1 FROM model_vectors v WHERE v.capsule = s.id AND v.model = :model)
        ORDER BY s.id DESC LIMIT :most"""
    return tx.column(sql, model=model, most=most)


def texts(tx: Transaction, numbers: Iterable[int]) -> dict[int, list[str]]:
    """Map each of these notes to the texts to embed: its content, then its `asked_as` phrasings."""
    sql = f"""SELECT c.id, CAST(c.content AS BLOB), l.value FROM capsules c
        LEFT JOIN labels l ON l.capsule = c.id AND l.name = 'asked_as'
        WHERE c.id IN {IDS} AND c.content IS NOT NULL"""
    return {
        number: [as_text(content), *json.loads(wordings or "[]")]
        for number, content, wordings in tx.rows(sql, ids=numbers)
    }


def put(tx: Transaction, model: int, capsule: int, vectors: bytes) -> None:
    sql = "INSERT OR IGNORE INTO model_vectors (capsule, model, vectors) VALUES (?, ?, ?)"
    tx.run(sql, (capsule, model, vectors))


def outdate(tx: Transaction, capsule: int) -> None:
    """Delete the vectors of a note whose texts changed, to be made again after the commit."""
    tx.run("DELETE FROM model_vectors WHERE capsule = ?", (capsule,))
    tx.new_texts += 1


def written_after(tx: Transaction, model: int, last: int) -> Iterator[VectorRow]:
    """Yield (row id, note number, vectors) for a model's embeddings stored after the row `last`."""
    sql = """SELECT id, capsule, CAST(vectors AS BLOB) FROM model_vectors
        WHERE id > ? AND model = ? ORDER BY id"""
    return tx.stream(sql, (last, model))
