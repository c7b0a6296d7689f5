"""A sentence-transformers folder, as a function from texts to vectors of unit length."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import orjson

from nmemory.embedding.bert import Bert
from nmemory.embedding.weights import Floats, Weights
from nmemory.records.errors import NMemoryError

# More than this at once is no faster, and takes more memory.
_BATCH_TOKENS = 1_024
_STEPS = {"Transformer", "Pooling", "Normalize"}
_POOLING = {"mean": "mean", "cls": "cls"}
_POOLING |= {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}


class Encoder:
    """Raises `model_unusable` if the folder does not hold a whole model of a kind that is known."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        with self._faults_explained():
            # A wrong folder is told before a missing library.
            config = self._json("config.json")
            from nmemory.embedding.tokens import Tokens

            weights = Weights(os.path.join(folder, "model.safetensors"))
            self._bert = Bert(config, weights)
            self._pooling = self._read_pooling()
            self._tokens = Tokens(self._json("tokenizer.json"), self._read_length())
        self.dimension = self._bert.dimension
        # The same for every copy of a model, wherever it lies.
        self.fingerprint = weights.fingerprint()

    def encode(self, texts: Sequence[str]) -> Floats:
        """One row for each text. Of a long text, only the start is read."""
        with self._faults_explained():
            batches = _batches(self._tokens.of(texts))
            return _unit([self._pooled(it) for batch in batches for it in self._bert.states(batch)])

    def is_multilingual(self) -> bool:
        """An English vocabulary is nine tenths ASCII, and a multilingual one a third."""
        with self._faults_explained():
            return self._tokens.ascii_share() < 0.8

    def _pooled(self, states: Floats) -> Floats:
        pooled: Floats = states[0] if self._pooling == "cls" else states.mean(0)
        return pooled

    def _read_pooling(self) -> str:
        """How the vectors of a text's tokens become one."""
        steps = {step["type"].rpartition(".")[2]: step for step in self._json("modules.json")}
        if "Pooling" not in steps or steps.keys() - _STEPS:
            raise ValueError(f"its steps are {', '.join(steps)}, not Transformer and Pooling")
        config = self._json(os.path.join(steps["Pooling"]["path"], "config.json"))
        # sentence-transformers has written this in two ways.
        flagged = [name for name, is_on in config.items() if "pooling_mode" in name and is_on]
        mode = config.get("pooling_mode") or " and ".join(flagged)
        if mode not in _POOLING:
            raise ValueError("it pools neither by the mean nor by the first token")
        return _POOLING[mode]

    def _read_length(self) -> int:
        """The most tokens that the model was trained to read."""
        name, most = "sentence_bert_config.json", self._bert.most_tokens
        if not os.path.exists(os.path.join(self.folder, name)):
            return most
        return min(int(self._json(name).get("max_seq_length") or most), most)

    def _json(self, name: str) -> Any:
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
        except ImportError:
            raise self._unusable("version 1 of the tokenizers library is not installed") from None
        except OSError as error:
            raise self._unusable(f"{error.strerror} ({error.filename})") from None
        except ValueError as error:
            raise self._unusable(str(error)) from None
        except (LookupError, TypeError, AttributeError, ArithmeticError) as error:
            raise self._unusable(f"its files do not fit together ({error!r})") from None

    def _unusable(self, why: str) -> NMemoryError:
        return NMemoryError(
            "model_unusable",
            f"The model in {self.folder} cannot be used: {why[:300]}.",
            "`./install.sh --model` installs one that can; `nmemory model off` does without.",
        )


def _unit(vectors: list[Floats]) -> Floats:
    rows = np.array(vectors, np.float32)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    if not np.isfinite(rows).all():
        raise ValueError("its weights are damaged")
    return rows


def _batches(texts: list[list[int]]) -> Iterator[list[list[int]]]:
    start = size = 0
    for end, tokens in enumerate(texts, 1):
        size += len(tokens)
        if size >= _BATCH_TOKENS or end == len(texts):
            yield texts[start:end]
            start, size = end, 0
