"""Vectors at one byte a dimension, which moves a cosine by less than 0.002."""

import numpy as np
from numpy.typing import NDArray

from nmemory.embedding.weights import Floats


def packed(vectors: Floats) -> bytes:
    """Each vector as signed bytes, then the float32 that scales them back to unit length."""
    rows = np.empty(len(vectors), layout(vectors.shape[1]))
    steps = np.rint(vectors * (127 / np.abs(vectors).max(1, keepdims=True)))
    rows["steps"], rows["size"] = steps, 1 / np.linalg.norm(steps, axis=1)
    return rows.tobytes()


def layout(dimension: int) -> np.dtype[np.void]:
    return np.dtype([("steps", np.int8, (dimension,)), ("size", "<f4")])


def cosines(rows: NDArray[np.void], vector: Floats) -> Floats:
    """Of packed rows with a vector of unit length."""
    products: Floats = rows["steps"].astype(np.float32) @ vector
    products *= rows["size"]
    return products
