"""Reads a BERT encoder's weights, and runs its forward pass in NumPy."""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np

from nmemory.embedding.weights import Floats, Weights

_ARCHITECTURE = {"model_type": "bert", "hidden_act": "gelu", "position_embedding_type": "absolute"}
_PARTS = (
    "attention.self.query",
    "attention.self.key",
    "attention.self.value",
    "attention.output.dense",
    "attention.output.LayerNorm",
    "intermediate.dense",
    "output.dense",
    "output.LayerNorm",
)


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
        names = [layer + part for layer in self._layers for part in _PARTS]
        names.append("embeddings.LayerNorm")
        self._parts = {name: (weights[f"{name}.weight"], weights[f"{name}.bias"]) for name in names}
        self.dimension: int = self._words.shape[1]
        self.most_tokens = len(self._positions)

    def states(self, texts: Sequence[Sequence[int]]) -> list[Floats]:
        """Return, for each text, the last layer's vector of each of its tokens.

        The texts are laid end to end, so that no work is spent on padding.
        """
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
        weight, bias = self._parts[name]
        # For a few tokens, BLAS is a third faster at this than at `x @ weight.T`.
        y: Floats = (weight @ x.T).T
        y += bias
        return y

    def _normalized(self, name: str, x: Floats) -> Floats:
        weight, bias = self._parts[name]
        x -= x.mean(-1, keepdims=True)
        x /= np.sqrt(np.square(x).mean(-1, keepdims=True) + self._epsilon)
        x *= weight
        x += bias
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
