"""Embeddings: what is accepted, and how the cosine lane joins the lane of words."""

import math
import random

import pytest


def stored(memory, content, embedding, **more):
    capsule = memory.add(content, **more)
    memory.call("vector", id=capsule, embedding=embedding, model_tag="small")
    return capsule


def nearest(memory, embedding, **more):
    return memory.found("absent", query_embedding=embedding, token_budget=10**6, **more)


def test_a_vector_alone_needs_min_similarity(memory):
    close, far = stored(memory, "close", [1, 0.1]), stored(memory, "far", [1, 3])
    stored(memory, "opposite", [-1, 0])
    assert nearest(memory, [1, 0]) == [close]
    assert nearest(memory, [1, 0], min_similarity=0) == [close, far]
    assert memory.call("retrieve", terms=["x"], query_embedding=[0, -1])["outcome"] == "abstain"


def test_exclusion_and_filters_come_before_the_cut(memory):
    old = stored(memory, "old", [1, 0])
    stored(memory, "elsewhere", [1, 0], project_id="other")
    new = stored(memory, "new", [1, 0.5], supersedes=old)
    wanted = stored(memory, "wanted", [1, 0.6])
    more = {"query_embedding": [1, 0], "vector_k": 1, "project_id": "default"}
    reply = memory.call("retrieve", terms=["absent"], **more)
    assert ([r["id"] for r in reply["results"]], reply["excluded"]) == ([new], {"superseded": 1})
    assert memory.found("absent", require=["wanted"], **more) == [wanted]


def test_a_capsule_in_both_lanes_comes_first(memory):
    by_words = memory.add("redis")
    by_vector = stored(memory, "the cache", [1, 0])
    both = stored(memory, "redis holds sessions", [1, 3])
    results = memory.call("retrieve", terms=["redis"], query_embedding=[1, 0])["results"]
    assert [(r["id"], r["fusion_rank"]) for r in results] == [
        (both, 1),
        (by_words, 2),
        (by_vector, 3),
    ]
    assert (results[2]["matched_terms"], "bm25" in results[2]) == ([], False)


def test_similarity_stands_in_for_support(memory):
    capsule = stored(memory, "Postfix takes port 2525", [1, 0])
    question = {"question": "which port does the mail relay use"}
    reply = memory.call("retrieve", query_embedding=[1, 0.1], **question)
    assert ([r["id"] for r in reply["results"]], "excluded" in reply) == ([capsule], False)
    reply = memory.call("retrieve", query_embedding=[1, 9], **question)
    assert reply["excluded"] == {"weak_support": 1}


def test_the_order_is_that_of_the_cosine_through_any_changes(memory):
    chance = random.Random(1)
    items = [{"content": f"note {n}", "source": "s", "anchor": "a"} for n in range(80)]
    memory.call("ingest", items=items)
    held = {}
    for step in range(160):
        capsule = f"cap-{chance.randint(1, 80)}"
        if step % 5 == 4:
            memory.call("vector", id=capsule, retract=True)
            held.pop(capsule, None)
        else:
            held[capsule] = [chance.uniform(0.1, 1) for _ in range(3)]
            memory.call("vector", id=capsule, embedding=held[capsule], model_tag="small")
        if step % 40 == 39:
            expected = sorted(held, key=lambda each: -held[each][0] / math.hypot(*held[each]))
            assert nearest(memory, [1, 0, 0], vector_k=100, min_similarity=0) == expected


def test_a_forgotten_capsule_is_not_found_by_its_vector(memory):
    capsule = stored(memory, "private", [1, 0])
    assert nearest(memory, [1, 0]) == [capsule]
    memory.forget(capsule)
    assert nearest(memory, [1, 0]) == []
    reply = memory.call("vector", id=capsule, embedding=[1, 0], model_tag="small")
    assert not reply["recorded"]
    assert "was forgotten" in reply["warning"]
    assert memory.call("vector")["total"] == 0


def test_another_model_is_taken_once_every_vector_is_retracted(memory):
    capsule = stored(memory, "note", [1e30, 1e30])
    assert nearest(memory, [1e-30, 1e-30]) == [capsule]
    memory.call("vector", id=capsule, retract=True)
    memory.call("vector", id=capsule, embedding=[1, 0, 0], model_tag="large")
    assert nearest(memory, [1, 0, 0]) == [capsule]


@pytest.mark.parametrize("embedding", [[], [0, 0], [1e-60, 0], [1e60, 1], [1, 2, 3], [1] * 8193])
def test_a_useless_embedding_is_refused(memory, embedding):
    capsule = stored(memory, "note", [1, 0])
    code = "limit_exceeded" if len(embedding) > 3 else "invalid_value"
    assert (
        memory.error("vector", id=capsule, embedding=embedding, model_tag="small")["code"] == code
    )
    assert memory.error("retrieve", terms=["note"], query_embedding=embedding)["code"] == code


@pytest.mark.parametrize(
    "arguments",
    [
        {"id": "cap-1"},
        {"retract": True},
        {"id": "cap-1", "capsule_id": "cap-2", "embedding": [1, 0], "model_tag": "small"},
        {"id": "cap-1", "embedding": [1, 0], "model_tag": "other"},
        {"id": "cap-1", "embedding": [1, 0], "model_tag": " "},
    ],
)
def test_arguments_that_do_not_go_together(memory, arguments):
    stored(memory, "note", [1, 0])
    assert memory.error("vector", **arguments)["code"] == "invalid_value"


def test_unverified_capsules_take_no_place_among_the_nearest(memory, tmp_path):
    (tmp_path / "a.py").write_text("one\n")
    stored(memory, "hearsay", [1, 0])
    cited = stored(memory, "cited", [1, 0.5], anchor="a.py:1")
    reply = memory.call(
        "retrieve", terms=["absent"], query_embedding=[1, 0], vector_k=1, verified_only=True
    )
    assert [result["id"] for result in reply["results"]] == [cited]
    assert reply["excluded"] == {"unverified_source": 1}


@pytest.mark.parametrize("asked", [{"terms": ["redis"]}, {"question": "redis"}])
@pytest.mark.parametrize("vector", [None, [1, 0]])
def test_relevance_is_measured_against_evidence_only(memory, tmp_path, asked, vector):
    (tmp_path / "a.py").write_text("one\n")
    stored(memory, "redis redis", [1, 0])
    cited = memory.add("The cache that the workers share is redis", anchor="a.py:1")
    reply = memory.call("retrieve", **asked, query_embedding=vector, verified_only=True)
    assert [(result["id"], result["relevance"]) for result in reply["results"]] == [(cited, 1.0)]
