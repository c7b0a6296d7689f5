"""Computes and stores notes' embeddings, if a model is in use. Without one, NumPy is not loaded.

Encoding is slow, so it happens after the write that brought a text, with no lock held. A note
that has to wait for its vector is found by its words meanwhile.
"""

import os
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from nmemory.context import Context
from nmemory.records.errors import NMemoryError
from nmemory.store import model_vectors, search
from nmemory.store.transaction import Transaction
from nmemory.system import debug
from nmemory.system.slash_paths import abspath

if TYPE_CHECKING:
    from nmemory.embedding.encoder import Encoder

VARIABLE = "NMEMORY_MODEL"
# Each batch is saved as it is done, so an interruption loses no more than one.
_BATCH = 32
# The most notes that a tool call encodes of those it wrote, and of those left from before.
_AFTER_A_WRITE = 1_000
_BEFORE_A_RECALL = 64


def chosen_folder(context: Context) -> str | None:
    """Return the folder of the model in use: NMEMORY_MODEL, or else the store's setting."""
    if given := context.variable(VARIABLE):
        return abspath(os.path.expanduser(given))
    with context.store.read() as tx:
        return model_vectors.folder(tx)


def encoder_for(context: Context) -> "Encoder | None":
    """Return the model in use, if any. Raise `model_unusable` if it cannot be loaded."""
    folder = chosen_folder(context)
    return load(folder) if folder else None


def load(folder: str) -> "Encoder":
    """Load the embedding model in a folder, cached until its file of weights changes."""
    path = os.path.join(folder, "model.safetensors")
    # If it is missing, the encoder says what is wrong with the folder.
    status = os.stat(path) if os.path.isfile(path) else None
    return _loaded(folder, status and (status.st_ino, status.st_size, status.st_mtime_ns))


@lru_cache(maxsize=1)
def _loaded(folder: str, version: object) -> "Encoder":
    from nmemory.embedding.encoder import Encoder

    return Encoder(folder)


def waiting(tx: Transaction, encoder: "Encoder") -> int:
    """Return how many notes have no vector from this model yet."""
    return max(0, search.live_count(tx) - model_vectors.count(tx, encoder.fingerprint))


def _encode_quietly(context: Context, encoder: "Encoder", count: int) -> None:
    sum(encode_waiting(context, encoder, min(count, _AFTER_A_WRITE)))


def after_a_write(
    context: Context,
    encode: Callable[[Context, "Encoder", int], None] = _encode_quietly,
    report: Callable[[NMemoryError], None] = debug.log_exception,
) -> None:
    """Give vectors to the notes that a call just added or reworded, if a model is in use.

    The write stands whatever happens here, and the next recall reports a broken model. The shell
    passes an `encode` that shows its progress, and a `report` that warns.
    """
    count, context.store.new_texts = context.store.new_texts, 0
    with debug.ignoring(Exception):
        try:
            if count and (encoder := encoder_for(context)):
                encode(context, encoder, count)
        except NMemoryError as error:
            report(error)


def before_a_recall(context: Context) -> int:
    """Embed a few of the notes that lack a vector, and return how many still lack one."""
    with debug.ignoring(NMemoryError):
        if encoder := encoder_for(context):
            sum(encode_waiting(context, encoder, _BEFORE_A_RECALL, waits=False))
            with context.store.read() as tx:
                return waiting(tx, encoder)
    return 0


def encode_waiting(
    context: Context, encoder: "Encoder", most: int, *, waits: bool = True
) -> Iterator[int]:
    """Embed and save up to `most` notes that lack a vector, and yield the size of each batch."""
    # Unless it `waits`, it stops when the store cannot be written at once.
    store, model = context.store, encoder.fingerprint
    with store.read() as tx:
        numbers = model_vectors.lacking(tx, model, most) if waiting(tx, encoder) else []
        scale = model_vectors.scale(tx, model)
    if not numbers or not (waits or store.note(lambda tx: None)):
        return
    scale = scale or encoder.measure_scale()

    def save(encoded: dict[int, list[str]], vectors: dict[int, bytes], tx: Transaction) -> None:
        """Store notes' new vectors, except for notes forgotten or reworded during encoding."""
        model_vectors.put_scale(tx, model, scale)
        for number, texts in model_vectors.texts(tx, encoded).items():
            if texts == encoded[number]:
                model_vectors.put(tx, model, number, vectors[number])

    for start in range(0, len(numbers), _BATCH):
        with store.read() as tx:
            texts = model_vectors.texts(tx, numbers[start : start + _BATCH])
        vectors = {number: encoder.encode_packed(texts[number]) for number in texts}
        if waits:
            with store.write() as tx:
                save(texts, vectors, tx)
        elif not store.note(partial(save, texts, vectors)):
            return
        yield len(texts)
