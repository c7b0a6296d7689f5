"""Reads a model's weights."""

import hashlib
import math
import mmap

import numpy as np
import orjson
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_TYPES = {"F32": "<f4", "F16": "<f2"}
_LENGTH_BYTES = 8
_SAMPLES = 64
_SAMPLE_BYTES = 1_024


class Weights:
    """The tensors of a safetensors file, mapped so that only the pages in use are ever read.

    The file is 8 bytes that give the length of a JSON header, the header, and then the numbers.
    Raises ValueError if it is not whole, or lacks a tensor.
    """

    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            length = int.from_bytes(file.read(_LENGTH_BYTES), "little")
            if file.read(1) != b"{":
                raise ValueError("model.safetensors holds no weights (is it a Git LFS pointer?)")
            self._data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._start = _LENGTH_BYTES + length
        if self._start > len(self._data):
            raise ValueError("model.safetensors is cut short")
        header = orjson.loads(self._data[_LENGTH_BYTES : self._start])
        header.pop("__metadata__", None)
        self._tensors = {name.removeprefix("bert."): entry for name, entry in header.items()}
        ends = (entry["data_offsets"][1] for entry in self._tensors.values())
        if self._start + max(ends, default=0) > len(self._data):
            raise ValueError("model.safetensors is cut short")

    def __getitem__(self, name: str) -> Floats:
        if name not in self._tensors:
            raise ValueError(f"model.safetensors has no tensor {name}")
        entry = self._tensors[name]
        if entry["dtype"] not in _TYPES:
            raise ValueError(f"its weights are {entry['dtype']}, and only F32 and F16 are read")
        shape, offset = entry["shape"], self._start + entry["data_offsets"][0]
        numbers = np.frombuffer(self._data, _TYPES[entry["dtype"]], math.prod(shape), offset)
        # Aligned float32, the usual case, is not copied.
        return np.require(numbers.reshape(shape), np.float32, "A")

    def fingerprint(self) -> int:
        """Return a hash that tells models apart. Samples do, as training changes the whole file."""
        digest = hashlib.blake2b(self._data[: self._start], digest_size=8)
        for start in range(self._start, len(self._data), len(self._data) // _SAMPLES + 1):
            digest.update(self._data[start : start + _SAMPLE_BYTES])
        return int.from_bytes(digest.digest(), signed=True)
