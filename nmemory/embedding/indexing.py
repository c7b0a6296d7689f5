"""Gives capsules their vectors, if a model is in use. Without one, NumPy is never loaded.

Encoding is slow, so it happens after the write that brought a text, with no lock held. A capsule
that has to wait for its vector is found by its words meanwhile.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

from nmemory.context import Context
from nmemory.records.errors import NMemoryError
from nmemory.store import model_vectors, search
from nmemory.store.transaction import Transaction

if TYPE_CHECKING:
    from nmemory.embedding.encoder import Encoder

VARIABLE = "NMEMORY_MODEL"
# A longer prompt goes by words alone: it says many things, and its one vector is close to none.
LONGEST_QUESTION = 400
# Each batch is saved as it is done, so an interruption loses no more than one.
_BATCH = 32
# The most capsules that a tool call encodes of those it wrote, and of those left from before.
_AFTER_A_WRITE = 1_000
_BEFORE_A_RECALL = 64


def chosen_folder(context: Context) -> str | None:
    if given := context.variable(VARIABLE):
        return os.path.abspath(os.path.expanduser(given))
    with context.store.read() as tx:
        return model_vectors.folder(tx)


def encoder_for(context: Context) -> "Encoder | None":
    """The model in use. Raises `model_unusable` if one is chosen that cannot be loaded."""
    folder = chosen_folder(context)
    return load(folder) if folder else None


def load(folder: str) -> "Encoder":
    """A process keeps its model until the file of weights changes."""
    try:
        status = os.stat(os.path.join(folder, "model.safetensors"))
    except OSError:
        return _loaded(folder, None)
    return _loaded(folder, (status.st_ino, status.st_size, status.st_mtime_ns))


@lru_cache(maxsize=1)
def _loaded(folder: str, version: object) -> "Encoder":
    from nmemory.embedding.encoder import Encoder

    return Encoder(folder)


def waiting(tx: Transaction, encoder: "Encoder") -> int:
    """How many capsules have no vector from this model."""
    return max(0, search.size(tx) - model_vectors.count(tx, encoder.fingerprint))


def after_a_write(context: Context) -> None:
    """The write is acknowledged whatever happens here. The next recall reports a broken model."""
    with suppress(Exception):
        if (new := context.store.take_new_texts()) and (encoder := encoder_for(context)):
            sum(encode_waiting(context, encoder, min(new, _AFTER_A_WRITE)))


def before_a_recall(context: Context) -> int:
    """Encodes some of what was written without the model. Returns how many capsules still wait."""
    with suppress(NMemoryError):
        if encoder := encoder_for(context):
            sum(encode_waiting(context, encoder, _BEFORE_A_RECALL, waits=False))
            with context.store.read() as tx:
                return waiting(tx, encoder)
    return 0


def encode_waiting(
    context: Context, encoder: "Encoder", most: int, *, waits: bool = True
) -> Iterator[int]:
    """Encodes up to `most` capsules, newest first, and yields the size of each saved batch.

    Unless it `waits`, it stops when the store cannot be written at once.
    """
    store, model = context.store, encoder.fingerprint
    with store.read() as tx:
        numbers = model_vectors.lacking(tx, model, most) if waiting(tx, encoder) else []
        scale = model_vectors.scale(tx, model)
    if not numbers or not (waits or store.note(lambda tx: None)):
        return
    from nmemory.embedding.scale import measure

    scale = scale or measure(encoder)
    for start in range(0, len(numbers), _BATCH):
        with store.read() as tx:
            texts = model_vectors.texts(tx, numbers[start : start + _BATCH])
        batch = _Batch(encoder, scale, texts)
        if waits:
            with store.write() as tx:
                batch.save(tx)
        elif not store.note(batch.save):
            return
        yield len(texts)


class _Batch:
    """Some capsules' vectors, made outside any transaction."""

    def __init__(
        self, encoder: "Encoder", scale: tuple[float, float], texts: dict[int, list[str]]
    ) -> None:
        from nmemory.embedding.packing import packed

        self._model, self._scale, self._texts = encoder.fingerprint, scale, texts
        self._vectors = {number: packed(encoder.encode(each)) for number, each in texts.items()}

    def save(self, tx: Transaction) -> None:
        """Passes over a capsule that was forgotten or reworded while it was being encoded."""
        model_vectors.put_scale(tx, self._model, self._scale)
        for number, texts in model_vectors.texts(tx, self._texts).items():
            if texts == self._texts[number]:
                model_vectors.put(tx, self._model, number, self._vectors[number])
