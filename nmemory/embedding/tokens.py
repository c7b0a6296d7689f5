"""Cuts texts into the numbered pieces of a model's vocabulary."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import orjson
from tokenizers import CompiledTokenizer, Tokenizer, Truncation

# No piece is this long on average, so what lies beyond would be cut off in any case.
_CHARACTERS_A_TOKEN = 16
_SHORT = 2_000
_SAMPLE_STEP = 16


class TextTokenizer:
    """Turns texts into a model's token ids, with at most `most` for each text.

    Compiling a whole vocabulary takes from a tenth of a second to two seconds, which a hook
    cannot spare. So a process's first short text is cut with only the pieces that occur in it.
    """

    def __init__(self, tokenizer_json: dict[str, Any], most: int) -> None:
        self._spec: dict[str, Any] = tokenizer_json | {"padding": None, "truncation": None}
        self._most = most
        self._whole: CompiledTokenizer | None = None
        self._is_first = True

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        """Return each text's token ids, truncated, with the model's start and end tokens."""
        texts = [text[: self._most * _CHARACTERS_A_TOKEN] for text in texts]
        is_first, self._is_first = self._is_first, False
        if is_first and len(texts) == 1 and len(texts[0]) <= _SHORT and self._can_be_narrowed():
            return [self._tokenize_narrowly(texts[0])]
        self._whole = self._whole or _compiled(self._spec)
        return [self._ids(self._whole, text) for text in texts]

    def ascii_share(self) -> float:
        """Return the share of the vocabulary that is ASCII, from a sample."""
        sample = islice(self._spec["model"]["vocab"], 0, None, _SAMPLE_STEP)
        pieces = [piece if isinstance(piece, str) else piece[0] for piece in sample]
        return sum(piece.lstrip("▁").isascii() for piece in pieces) / len(pieces)

    def _ids(self, tokenizer: CompiledTokenizer, text: str) -> list[int]:
        # A "[SEP]" in a note is text like any other.
        cut = Truncation(self._most)
        return tokenizer.encode(text, encode_special_tokens=True, truncation=cut).ids

    def _can_be_narrowed(self) -> bool:
        has_own_words = any(not token["special"] for token in self._spec["added_tokens"])
        return self._spec["model"].get("type") in ("WordPiece", "Unigram") and not has_own_words

    def _tokenize_narrowly(self, text: str) -> list[int]:
        model, normalized = self._spec["model"], self._normalized(text)
        if model["type"] == "WordPiece":
            prefix, unknown = model["continuing_subword_prefix"], model["unk_token"]
            vocabulary = {
                piece: number
                for piece, number in model["vocab"].items()
                if piece.removeprefix(prefix) in normalized or piece == unknown
            }
            return self._ids(self._with_model(model | {"vocab": vocabulary}), text)
        # A unigram vocabulary is a list, so the pieces that stay have to be numbered back.
        pieces = model["vocab"]
        occurring = (place for place, (piece, _) in enumerate(pieces) if piece in normalized)
        kept = list(dict.fromkeys([model["unk_id"], *occurring]))
        narrow = model | {"vocab": [pieces[place] for place in kept], "unk_id": 0}
        start, *inner, end = self._ids(self._with_model(narrow), text)
        return [start, *(kept[place] for place in inner), end]

    def _normalized(self, text: str) -> str:
        """Return a text after the tokenizer's normalization, such as lower-casing."""
        single_bytes = {f"<0x{byte:02X}>": byte for byte in range(256)}
        model = {"type": "BPE", "vocab": single_bytes, "merges": [], "byte_fallback": True}
        return bytes(self._with_model(model).encode(text, add_special_tokens=False).ids).decode()

    def _with_model(self, model: dict[str, Any]) -> CompiledTokenizer:
        return _compiled(self._spec | {"model": model, "added_tokens": []})


def _compiled(spec: dict[str, Any]) -> CompiledTokenizer:
    return Tokenizer.from_str(orjson.dumps(spec).decode()).compile()
