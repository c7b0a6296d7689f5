"""Models for tests: a tiny generated one, and the real ones, which the long tests fetch."""

import json
import re
import zlib
from pathlib import Path

import numpy as np

from nmemory.embedding.encoder import PAIRS
from nmemory.text.english import FUNCTION_WORDS
from tests import needs

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# To the tiny model, the words of one line mean the same. Others that it has not met mean nothing.
SYNONYMS = """
    staging preproduction rehearsal
    listens accepts
    port socket
    invoices bills
    archived shelved
    monthly periodically
    kettle teapot
    whistles sings
"""
_WIDTH, _HEADS, _INNER, _POSITIONS = 64, 4, 32, 48


def fetched(name):
    snapshot_download = needs.module("huggingface_hub", "model").snapshot_download

    return Path(snapshot_download(name, allow_patterns=["*.json", "model.safetensors"]))


def tiny_model(folder, seed=0, shared=0.0):
    """A real BERT of one layer, whose weights are small enough to leave each word its meaning.

    `shared` adds one direction to every word, as in models whose cosines are all high.
    """
    needs.module("tokenizers", "model")
    chance = np.random.default_rng(seed)
    meanings = _meanings(seed)
    words = np.array(list(meanings.values()))
    words[3:] += shared * chance.standard_normal(_WIDTH)
    tensors = {
        "embeddings.word_embeddings.weight": words,
        "embeddings.position_embeddings.weight": chance.normal(0, 1e-4, (_POSITIONS, _WIDTH)),
        "embeddings.token_type_embeddings.weight": chance.normal(0, 1e-4, (2, _WIDTH)),
    }
    dense = {f"attention.self.{name}": (_WIDTH, _WIDTH) for name in ("query", "key", "value")}
    dense |= {"attention.output.dense": (_WIDTH, _WIDTH), "intermediate.dense": (_INNER, _WIDTH)}
    for name, shape in (dense | {"output.dense": (_WIDTH, _INNER)}).items():
        tensors[f"encoder.layer.0.{name}.weight"] = chance.normal(0, 0.01, shape)
        tensors[f"encoder.layer.0.{name}.bias"] = chance.normal(0, 0.001, shape[0])
    for name in ("embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"):
        tensors[f"{name}.LayerNorm.weight"] = np.ones(_WIDTH)
        tensors[f"{name}.LayerNorm.bias"] = np.zeros(_WIDTH)
    steps = [("", "Transformer"), ("1_Pooling", "Pooling")]
    files = {
        "config.json": {
            "model_type": "bert",
            "num_hidden_layers": 1,
            "num_attention_heads": _HEADS,
            # So large that a word without meaning stays small.
            "layer_norm_eps": 1.0,
        },
        "modules.json": [{"path": p, "type": f"sentence_transformers.{t}"} for p, t in steps],
        "1_Pooling/config.json": {"pooling_mode_mean_tokens": True},
        "sentence_bert_config.json": {"max_seq_length": _POSITIONS},
        "tokenizer.json": word_pieces(list(meanings)),
    }
    (folder / "1_Pooling").mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    write_tensors(folder / "model.safetensors", tensors)
    return folder


def word_pieces(pieces):
    """A tokenizer.json. The pieces begin with [UNK], [CLS] and [SEP]."""
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": at, "content": piece, "special": True, **flags}
            for at, piece in enumerate(pieces[:3])
        ],
        "normalizer": {
            "type": "BertNormalizer",
            **dict.fromkeys(("clean_text", "handle_chinese_chars", "lowercase"), True),
            "strip_accents": None,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {piece: at for at, piece in enumerate(pieces)},
        },
    }


def write_tensors(path, tensors, dtype="F32"):
    header, data = {}, b""
    for name, tensor in tensors.items():
        raw = tensor.astype("<f4" if dtype == "F32" else "<f2").tobytes()
        offsets = [len(data), len(data) + len(raw)]
        header[name] = {"dtype": dtype, "shape": tensor.shape, "data_offsets": offsets}
        data += raw
    text = json.dumps(header).encode()
    # A new file, since a model that is loaded has the old one mapped.
    path.unlink(missing_ok=True)
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


def _meanings(seed):
    def direction(name):
        return np.random.default_rng([seed, zlib.crc32(name.encode())]).standard_normal(_WIDTH)

    meanings = {mark: np.zeros(_WIDTH) for mark in ("[UNK]", "[CLS]", "[SEP]")}
    # The pairs by which a model's scale is measured must be related, as they are for a real one.
    for pair in PAIRS:
        for word in re.findall(r"\w+", " ".join(pair).lower()):
            if word not in FUNCTION_WORDS:
                meanings[word] = 0.4 * direction(pair[0]) + 0.9 * direction(word)
    for line in SYNONYMS.strip().splitlines():
        meanings |= dict.fromkeys(line.split(), direction(line))
    return meanings
