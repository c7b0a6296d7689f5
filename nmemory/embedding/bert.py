"""Reads a BERT encoder's weights, and runs its forward pass in NumPy."""

import hashlib
import math
import mmap
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_ARCHITECTURE = {"model_type": "bert", "hidden_act": "gelu", "position_embedding_type": "absolute"}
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
        is_whole = self._start <= len(self._data)
        header = orjson.loads(self._data[_LENGTH_BYTES : self._start]) if is_whole else {}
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


class Bert:
    """Runs a BERT model on tokenized texts. Raises ValueError for any other architecture."""

    def __init__(self, config: Mapping[str, Any], weights: Weights) -> None:
        for name, known in _ARCHITECTURE.items():
            if config.get(name, known) != known:
                raise ValueError(f"its {name} is {config[name]!r}, and only {known!r} is read")
        self._heads = config["num_attention_heads"]
        self._epsilon = config["layer_norm_eps"]
        self._words = weights["embeddings.word_embeddings.weight"]
        self._positions = weights["embeddings.position_embeddings.weight"]
        self._first_segment = weights["embeddings.token_type_embeddings.weight"][0]
        self._layers = [f"encoder.layer.{number}." for number in range(config["num_hidden_layers"])]
        # A half-precision tensor is converted when it is first used.
        self._tensor = cache(weights.__getitem__)
        self.dimension: int = self._words.shape[1]
        self.most_tokens = len(self._positions)

    def states(self, texts: Sequence[Sequence[int]]) -> list[Floats]:
        """Return, for each text, the last layer's vector of each of its tokens."""
        # The texts are laid end to end, so that no work is spent on padding.
        spans = [slice(*ends) for ends in pairwise(accumulate(map(len, texts), initial=0))]
        x = self._words[list(chain.from_iterable(texts))] + self._first_segment
        for span in spans:
            x[span] += self._positions[: span.stop - span.start]
        x = self._normalized("embeddings.LayerNorm", x)
        for layer in self._layers:
            x += self._dense(f"{layer}attention.output.dense", self._attention(layer, x, spans))
            x = self._normalized(f"{layer}attention.output.LayerNorm", x)
            inner = _gelu(self._dense(f"{layer}intermediate.dense", x))
            x += self._dense(f"{layer}output.dense", inner)
            x = self._normalized(f"{layer}output.LayerNorm", x)
        return [x[span] for span in spans]

    def _attention(self, layer: str, x: Floats, spans: list[slice]) -> Floats:
        """Apply self-attention, in which a token attends only to the tokens of its own text."""
        queries, keys, values = (
            self._dense(f"{layer}attention.self.{name}", x)
            .reshape(len(x), self._heads, -1)
            .transpose(1, 0, 2)
            for name in ("query", "key", "value")
        )
        queries /= math.sqrt(queries.shape[-1])
        mixed = np.empty_like(values)
        for span in spans:
            scores = queries[:, span] @ keys[:, span].transpose(0, 2, 1)
            scores -= scores.max(-1, keepdims=True)
            np.exp(scores, out=scores)
            mixed[:, span] = scores @ values[:, span] / scores.sum(-1, keepdims=True)
        return mixed.transpose(1, 0, 2).reshape(x.shape)

    def _dense(self, name: str, x: Floats) -> Floats:
        # For a few tokens, BLAS is a third faster at this than at `x @ weight.T`.
        y: Floats = (self._tensor(f"{name}.weight") @ x.T).T
        y += self._tensor(f"{name}.bias")
        return y

    def _normalized(self, name: str, x: Floats) -> Floats:
        x -= x.mean(-1, keepdims=True)
        x /= np.sqrt(np.square(x).mean(-1, keepdims=True) + self._epsilon)
        x *= self._tensor(f"{name}.weight")
        x += self._tensor(f"{name}.bias")
        return x


def _gelu(x: Floats) -> Floats:
    """Return GELU by its usual tanh approximation, since NumPy has no erf."""
    # Each step works in place, for speed.
    y: Floats = x * x
    y *= 0.044715 * math.sqrt(2 / math.pi)
    y += math.sqrt(2 / math.pi)
    y *= x
    np.tanh(y, out=y)
    y += 1
    y *= x
    y *= 0.5
    return y
