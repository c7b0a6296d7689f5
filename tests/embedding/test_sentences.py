import json
import math
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmemory.embedding.encoder import Bert, Encoder, Weights, packed
from nmemory.recall.lanes import by_meaning
from nmemory.records.errors import NMemoryError
from tests import models, needs

needs.module("tokenizers", "model")
from nmemory.embedding.tokens import TextTokenizer  # noqa: E402

LAYER = "encoder.layer.0."


@pytest.fixture
def folder(tmp_path):
    return models.tiny_model(tmp_path / "tiny")


def tensors_of(folder):
    raw = (folder / "model.safetensors").read_bytes()
    names = json.loads(raw[8 : 8 + int.from_bytes(raw[:8], "little")])
    weights = Weights(str(folder / "model.safetensors"))
    return {name: weights[name].copy() for name in names}


def by_the_textbook(w, tokens, heads):
    """One layer of BERT, a head at a time, in double precision and with the exact GELU."""

    def dense(name, x):
        return x @ w[f"{LAYER}{name}.weight"].T + w[f"{LAYER}{name}.bias"]

    def norm(name, x):
        standard = (x - x.mean(1)[:, None]) / np.sqrt(x.var(1)[:, None] + 1e-12)
        return standard * w[f"{name}.LayerNorm.weight"] + w[f"{name}.LayerNorm.bias"]

    x = w["embeddings.word_embeddings.weight"][tokens]
    x += w["embeddings.position_embeddings.weight"][: len(tokens)]
    x = norm("embeddings", x + w["embeddings.token_type_embeddings.weight"][0])
    parts = [np.hsplit(dense(f"attention.self.{n}", x), heads) for n in ("query", "key", "value")]
    mixed = []
    for query, key, value in zip(*parts, strict=True):
        shares = np.exp(query @ key.T / math.sqrt(key.shape[1]))
        mixed.append(shares / shares.sum(1)[:, None] @ value)
    x = norm(f"{LAYER}attention.output", x + dense("attention.output.dense", np.hstack(mixed)))
    inner = dense("intermediate.dense", x)
    inner *= (1 + np.vectorize(math.erf)(inner / math.sqrt(2))) / 2
    return norm(f"{LAYER}output", x + dense("output.dense", inner))


def test_a_batch_is_encoded_as_the_textbook_encodes_each_text(folder):
    chance = np.random.default_rng(1)
    tensors = {name: chance.normal(0, 0.4, t.shape) for name, t in tensors_of(folder).items()}
    models.write_tensors(folder / "model.safetensors", tensors)
    config = {"num_hidden_layers": 1, "num_attention_heads": 4, "layer_norm_eps": 1e-12}
    texts = [[1, 9, 4, 30, 2], [1, 2], [1, *range(10, 40), 2]]
    states = Bert(config, Weights(str(folder / "model.safetensors"))).states(texts)
    for tokens, ours in zip(texts, states, strict=True):
        assert ours == pytest.approx(by_the_textbook(tensors, tokens, 4), abs=1e-3)


def test_vectors_have_unit_length_and_a_long_text_is_cut(folder):
    texts = ["staging port", "Preproduction SOCKET", "kettle", "kettle " * 46 + "port " * 10**5]
    first, synonym, other, long = Encoder(str(folder)).encode(texts)
    assert first @ first == pytest.approx(1) and first @ synonym > 0.99
    assert first @ other < 0.4 and other @ long > 0.99


def test_packing_keeps_cosines():
    vectors = np.random.default_rng(2).standard_normal((200, 384), np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    stored = [(n, n, packed(vector[None])) for n, vector in enumerate(vectors)]
    cosines = by_meaning._Block(stored, 384).cosines(vectors[0])
    assert cosines == pytest.approx(vectors @ vectors[0], abs=0.002)


def vocabulary(sort):
    if sort == "WordPiece":
        pieces = ["a", "ab", "##b", "##ab", "##a", "e", "##e", "σ", "##ς", "[", "]", "sep", "日"]
        return models.word_pieces(["[UNK]", "[CLS]", "[SEP]", *pieces])
    pieces = ["[UNK]", "[CLS]", "[SEP]", "▁", "a", "▁a", "ab", "b", "▁ab", "ba", "e", "é", "日"]
    return models.word_pieces(pieces) | {
        "normalizer": {"type": "NFKC"},
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "add_prefix_space": True},
        "model": {
            "type": "Unigram",
            "unk_id": 0,
            "vocab": [[piece, -1 - math.sqrt(at)] for at, piece in enumerate(pieces)],
        },
    }


@pytest.mark.parametrize("sort", ["WordPiece", "Unigram"])
@settings(max_examples=60)
@given(st.lists(st.sampled_from([*"abAB eéÉ\u0301Σａ日\u00ad\0#🎉", "[SEP]"])).map("".join))
def test_a_first_text_gets_the_same_tokens_as_a_later_one(sort, text):
    tokens = TextTokenizer(vocabulary(sort), 12)
    (first,) = tokens.tokenize([text])
    assert [first] == tokens.tokenize([text])
    assert (first[0], first[-1]) == (1, 2) and len(first) <= 12


def test_the_fingerprint_follows_the_weights_and_not_the_folder(folder, tmp_path):
    same, other = models.tiny_model(tmp_path / "same"), models.tiny_model(tmp_path / "other", 1)
    prints = [Encoder(str(each)).fingerprint for each in (folder, same, other)]
    assert prints[0] == prints[1] != prints[2]


def test_other_ways_to_save_a_model_give_the_same_vectors(folder):
    expected = Encoder(str(folder)).encode(["staging port"])
    tensors = {f"bert.{name}": tensor for name, tensor in tensors_of(folder).items()}
    models.write_tensors(folder / "model.safetensors", tensors, "F16")
    for path in folder.rglob("*.json"):
        path.write_text(f"\ufeff{path.read_text()}\r\n")
    (folder / "1_Pooling/config.json").write_text('{"pooling_mode": "mean"}')
    (folder / "sentence_bert_config.json").unlink()
    assert Encoder(str(folder)).encode(["staging port"]) == pytest.approx(expected, abs=0.002)


def test_a_model_may_pool_by_its_first_token(folder):
    (folder / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    config = json.loads((folder / "config.json").read_text())
    first = Bert(config, Weights(str(folder / "model.safetensors"))).states([[1, 0, 2]])[0][0]
    assert Encoder(str(folder)).encode(["zzz"])[0] == pytest.approx(first / np.linalg.norm(first))


@pytest.mark.parametrize(
    ("name", "change", "said"),
    [
        ("model.safetensors", None, "model.safetensors"),
        ("model.safetensors", lambda data: b"", "no weights"),
        ("model.safetensors", lambda data: b"version https://git-lfs", "Git LFS"),
        ("model.safetensors", lambda data: data[:99], "cut short"),
        ("model.safetensors", lambda data: data[:-1], "cut short"),
        ("model.safetensors", lambda data: data[:-300] + b"\xff" * 300, "damaged"),
        ("model.safetensors", lambda data: data.replace(b"F32", b"I32"), "I32"),
        ("config.json", lambda data: data.replace(b"bert", b"mpnet"), "mpnet"),
        ("config.json", lambda data: data.replace(b'layers": 1', b'layers": 2'), "no tensor"),
        ("config.json", lambda data: data.replace(b'heads": 4', b'heads": 5'), "cannot be used"),
        ("config.json", lambda data: b"[]", "do not fit"),
        ("config.json", lambda data: data.decode().encode("utf-16"), "config.json is not JSON"),
        ("modules.json", lambda data: data.replace(b"Transformer", b"Dense"), "Dense"),
        ("1_Pooling/config.json", lambda data: data.replace(b"mean", b"max"), "pools"),
        ("tokenizer.json", None, "tokenizer.json"),
        ("tokenizer.json", lambda data: data.replace(b"BertNormalizer", b"New"), "cannot be used"),
        ("tokenizer.json", lambda data: data.replace(b'"port": ', b'"port": 99'), "do not fit"),
    ],
)
def test_a_broken_model_is_refused_with_its_cause(folder, name, change, said):
    path = folder / name
    path.write_bytes(change(path.read_bytes())) if change else path.unlink()
    with pytest.raises(NMemoryError, match=said) as refused:
        Encoder(str(folder)).encode(["staging port"])
    assert refused.value.code == "model_unusable"


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (models.ENGLISH, [[0.0187, 0.0664, 0.0063, 0.0196], [-0.0983, 0.0056, -0.0316, -0.0550]]),
        (
            models.MULTILINGUAL,
            [[-0.0292, -0.0213, 0.0412, 0.0015], [-0.0375, -0.0076, -0.0989, -0.0196]],
        ),
    ],
)
def test_real_models_give_what_sentence_transformers_gives(name, expected):
    """The expected values are the first dimensions from sentence-transformers 5.3 on PyTorch."""
    encoder = Encoder(str(models.fetched(name)))
    texts = [
        "Users keep hitting PoolTimeout under load",
        "Où est la base de données de préproduction ?",
    ]
    ours = np.vstack([encoder.encode([text]) for text in texts])
    assert ours[:, :4] == pytest.approx(np.array(expected), abs=0.0005)


def test_a_missing_folder_is_named_before_a_missing_library(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "nmemory.embedding.tokens", None)
    with pytest.raises(NMemoryError, match="No such file"):
        Encoder(str(tmp_path / "nope"))
