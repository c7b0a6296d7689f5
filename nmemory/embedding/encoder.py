"""Loads a sentence-transformers model from a folder, and runs it in NumPy to make vectors."""

import hashlib
import math
import mmap
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from nmemory.records.errors import NMemoryError

Floats = NDArray[np.float32]

_ARCHITECTURE = {"model_type": "bert", "hidden_act": "gelu", "position_embedding_type": "absolute"}
_TYPES = {"F32": "<f4", "F16": "<f2"}
_LENGTH_BYTES = 8
_SAMPLES = 64
_SAMPLE_BYTES = 1_024
_STEPS = {"Transformer", "Pooling", "Normalize"}
# A note, and a prompt that needs it. Each prompt is unrelated to the other notes.
_PAIRS = """
    Uploads larger than 25 MB are rejected by the proxy. | why does sending a big file fail?
    Run the migrations before you start the new release. | what is the order of steps in a deploy?
    Login tokens expire after fifteen minutes. | users keep getting signed out
    The nightly job removes log files that are older than a week. | how long are logs kept?
    Prices are stored as whole cents, never as floats. | add a column for the discount amount
    The date test fails around midnight because it reads the clock. | fix the flaky test
    Icons are SVG files and take their colour from the theme. | make the logo work in dark mode
    Maria reviews every change to the billing code. | who has to approve my invoice patch?
    Search results are cached for an hour. | a new article does not show up when I look for it
    Indent with four spaces, and keep lines under 100 characters. | what is the code style here?
    Mail goes out through a queue and is retried three times. | the welcome email arrived twice
    The app needs Android 10 or later. | which phones do we support?
"""
PAIRS = [line.strip().split(" | ") for line in _PAIRS.strip().splitlines()]
_LEAST_SPREAD = 0.05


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
        """Return a hash that identifies the model, from the file's header and sampled bytes."""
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


def packed(vectors: Floats) -> bytes:
    """Quantize vectors to one byte a dimension, which moves a cosine by less than 0.002."""
    rows = np.empty(len(vectors), packed_type(vectors.shape[1]))
    steps = np.rint(vectors * (127 / np.abs(vectors).max(1, keepdims=True)))
    rows["steps"], rows["size"] = steps, 1 / np.linalg.norm(steps, axis=1)
    return rows.tobytes()


def packed_type(dimension: int) -> np.dtype[np.void]:
    """Return the NumPy dtype of a stored vector: signed bytes, then their scale factor."""
    return np.dtype([("steps", np.int8, (dimension,)), ("size", "<f4")])


class Encoder:
    """Turns texts into unit vectors. Raises `model_unusable` for a broken or unknown model."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        with self._faults_explained():
            # This is read before the import, so that a wrong folder is reported first.
            config = self._read_json("config.json")
            from nmemory.embedding.tokens import TextTokenizer

            weights = Weights(os.path.join(folder, "model.safetensors"))
            self._bert = Bert(config, weights)
            self._pooling = self._read_pooling()
            self._tokenizer = TextTokenizer(self._read_json("tokenizer.json"), self._read_length())
        self.dimension = self._bert.dimension
        # It is the same for every copy of a model, wherever it lies.
        self.fingerprint = weights.fingerprint()

    def encode(self, texts: Sequence[str]) -> Floats:
        """Return a unit vector for each text, as rows. Only the start of a long text is read."""
        with self._faults_explained():
            states = self._bert.states(self._tokenizer.tokenize(texts))
            pooled = [text.mean(0) if self._pooling == "mean" else text[0] for text in states]
            rows = np.array(pooled, np.float32)
            rows /= np.linalg.norm(rows, axis=1, keepdims=True)
            if not np.isfinite(rows).all():
                raise ValueError("its weights are damaged")
            return rows

    def encode_packed(self, texts: Sequence[str]) -> bytes:
        """Embed texts, and return their vectors quantized to bytes for storage."""
        return packed(self.encode(texts))

    def measure_scale(self) -> tuple[float, float]:
        """Return the model's mean cosine between unrelated texts, and between related ones."""
        # They put any model's cosines on one scale for the judge. One model gives unrelated texts
        # 0.1 and another 0.8, which at face value would make every note evidence.
        notes, prompts = (self.encode(texts) for texts in zip(*PAIRS, strict=True))
        cosines = notes @ prompts.T
        is_pair = np.eye(len(PAIRS), dtype=bool)
        unrelated, related = float(cosines[~is_pair].mean()), float(cosines[is_pair].mean())
        return unrelated, max(related, unrelated + _LEAST_SPREAD)

    def is_multilingual(self) -> bool:
        """Return whether the model knows other languages, going by its vocabulary."""
        # An English vocabulary is nine tenths ASCII, and a multilingual one a third.
        with self._faults_explained():
            return self._tokenizer.ascii_share() < 0.8

    def _read_pooling(self) -> str:
        """Return how the vectors of a text's tokens become one: `mean`, or `cls` for the first."""
        steps = {step["type"].rpartition(".")[2]: step for step in self._read_json("modules.json")}
        if "Pooling" not in steps or steps.keys() - _STEPS:
            raise ValueError(f"its steps are {', '.join(steps)}, not Transformer and Pooling")
        config = self._read_json(os.path.join(steps["Pooling"]["path"], "config.json"))
        # sentence-transformers has written this in two ways.
        flagged = [name for name, is_on in config.items() if "pooling_mode" in name and is_on]
        mode = config.get("pooling_mode") or " and ".join(flagged)
        mode = re.sub("pooling_mode_(mean|cls)_tokens?", r"\1", mode)
        if mode not in ("mean", "cls"):
            raise ValueError("it pools neither by the mean nor by the first token")
        return mode

    def _read_length(self) -> int:
        """Return the most tokens that the model was trained to read."""
        name, most = "sentence_bert_config.json", self._bert.most_tokens
        if not os.path.exists(os.path.join(self.folder, name)):
            return most
        return min(int(self._read_json(name).get("max_seq_length") or most), most)

    def _read_json(self, name: str) -> Any:
        with open(os.path.join(self.folder, name), "rb") as file:
            try:
                return orjson.loads(file.read().removeprefix(b"\xef\xbb\xbf"))
            except orjson.JSONDecodeError:
                raise ValueError(f"{name} is not JSON in UTF-8") from None

    @contextmanager
    def _faults_explained(self) -> Iterator[None]:
        try:
            with np.errstate(all="ignore"):
                yield
        except ImportError as error:
            raise self._unusable("version 1 of the tokenizers library is not installed") from error
        except OSError as error:
            raise self._unusable(f"{error.strerror} ({error.filename})") from error
        except ValueError as error:
            raise self._unusable(str(error)) from error
        except (LookupError, TypeError, AttributeError, ArithmeticError) as error:
            raise self._unusable(f"its files do not fit together ({error!r})") from error

    def _unusable(self, why: str) -> NMemoryError:
        return NMemoryError(
            "model_unusable",
            f"The model in {self.folder} cannot be used: {why[:300]}.",
            "`./install.sh --model` installs one that can; `nmemory model off` does without.",
        )
