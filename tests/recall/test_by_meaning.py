"""Recall with a model. The tiny one takes the words of a line in `SYNONYMS` to mean the same."""

import sqlite3
import sys
import threading
from contextlib import closing

import pytest

from nmemory.embedding import indexing
from nmemory.embedding.encoder import Encoder
from nmemory.recall.lanes.by_meaning import is_foreign
from nmemory.recall.recall_request import RetrieveRequest
from nmemory.recall.retrieve import look_up
from tests import models
from tests.models import tiny_model
from tests.support import InProcess, notes

PORT = "Staging listens on port 8443"
IN_OTHER_WORDS = "which socket accepts preproduction?"


@pytest.fixture
def memory(memory, tmp_path):
    memory.environ["NMEMORY_MODEL"] = str(tiny_model(tmp_path / "tiny"))
    return memory


@pytest.fixture
def plain(memory):
    """Another process on the same store, which has no model."""
    with closing(InProcess(memory.db)) as caller:
        yield caller


def ask(memory, question=IN_OTHER_WORDS, **more):
    return memory.call("retrieve", question=question, **more)


def found(memory, question=IN_OTHER_WORDS, **more):
    return [result["id"] for result in ask(memory, question, **more).get("results", [])]


def test_a_note_is_found_with_no_word_in_common(memory, plain):
    memory.add(PORT)
    memory.add("Invoices are archived monthly")
    (result,) = ask(memory)["results"]
    assert (result["id"], result["matched_terms"]) == ("cap-1", ["meaning"])
    assert result["support"] >= 0.5 and ask(plain)["outcome"] == "abstain"
    assert ask(memory, "staging port")["results"][0]["matched_terms"][-1] == "meaning"


@pytest.mark.parametrize("shared", [0, 1], ids=["usual cosines", "every cosine high"])
def test_another_subject_is_not_even_a_near_miss(memory, tmp_path, shared):
    tiny_model(tmp_path / "tiny", shared=shared)
    memory.add(PORT)
    assert found(memory) == ["cap-1"]
    assert ask(memory, "why does the teapot sing periodically?")["outcome"] == "abstain"


def test_a_note_is_found_by_the_meaning_of_its_wordings(memory):
    memory.add("Descale it on Fridays")
    assert found(memory, "the teapot sings") == []
    memory.add("Descale it on Fridays", asked_as=["bills are shelved", "the kettle whistles"])
    assert found(memory, "the teapot sings") == ["cap-1"]


def test_the_model_reads_a_long_prompt_without_what_was_pasted(memory, plain):
    memory.add(PORT)
    prompt = "const kettle = whistle();\n" * 40 + "preproduction socket?"
    assert found(memory, prompt) == ["cap-1"] and found(plain, prompt) == []


def test_several_notes_that_all_answer_are_all_given(memory):
    ids = [memory.add(f"{PORT} in {region}") for region in ("Oslo", "Lima", "Pune", "Kobe")]
    assert sorted(found(memory)) == ids


def test_what_is_not_current_is_excluded_and_takes_no_place(memory):
    items = notes(90, "staging listens port", valid_from="2020-01-01T00:00:00Z")
    memory.call("ingest", items=[item | {"valid_to": "2021-01-01T00:00:00Z"} for item in items])
    reply = ask(memory)
    assert reply["outcome"] == "missing_evidence" and "expired" in reply["excluded"]
    current = memory.add(f"{PORT}, says the kettle")
    assert found(memory) == [current]


def test_filters_and_fences_hold(memory):
    memory.call("ingest", items=notes(90, "staging listens port", project_id="theirs"))
    ours = memory.add(f"{PORT}, says the kettle", project_id="ours", tags=["infra"])
    assert found(memory, project_id="ours") == found(memory, tags=["infra"]) == [ours]
    assert found(memory, require=["kettle"]) == [ours]
    assert ask(memory, kind="decision")["outcome"] == "abstain"
    assert found(memory, project_id="ours", verified_only=True) == []


def test_vectors_in_memory_follow_what_other_processes_do(memory, plain):
    memory.add(PORT)
    assert found(memory) == ["cap-1"]
    plain.forget("cap-1")
    plain.add("It listens on Fridays", asked_as=[PORT])
    assert found(memory) == ["cap-2"]
    plain.add("It listens on Fridays", asked_as=["the kettle whistles"])
    assert found(memory) == []


def test_a_note_without_a_vector_is_found_by_its_words(memory, plain, monkeypatch):
    monkeypatch.setattr(indexing, "_BEFORE_A_RECALL", 0)
    memory.add("Staging is where the kettle whistles")
    plain.add(PORT)
    reply = ask(memory, "which port does staging listen on?")
    first = reply["results"][0]
    assert first["id"] == "cap-2" and "meaning" not in first["matched_terms"]
    assert "1 note can be found only by words" in reply["warning"]


def test_one_models_vectors_are_never_compared_with_anothers(memory, tmp_path, monkeypatch):
    memory.add(PORT)
    memory.environ["NMEMORY_MODEL"] = str(tiny_model(tmp_path / "other", seed=1))
    with monkeypatch.context() as patched:
        patched.setattr(indexing, "_BEFORE_A_RECALL", 0)
        assert ask(memory, min_support=0)["outcome"] == "abstain"
    assert found(memory) == ["cap-1"]


@pytest.mark.parametrize("fault", ["gone", "cut short", "no library"])
def test_a_broken_model_gives_words_alone_and_a_warning(
    memory, plain, tmp_path, monkeypatch, fault
):
    memory.add(PORT)
    weights = tiny_model(tmp_path / "broken") / "model.safetensors"
    memory.environ["NMEMORY_MODEL"] = str(weights.parent)
    if fault == "no library":
        monkeypatch.setitem(sys.modules, "nmemory.embedding.tokens", None)
    else:
        weights.unlink() if fault == "gone" else weights.write_bytes(weights.read_bytes()[:-9])
    for question in ("staging port?", IN_OTHER_WORDS):
        reply = ask(memory, question)
        assert "words alone" in reply.pop("warning") and reply == ask(plain, question)


def test_a_caller_that_cannot_wait_for_the_model_gets_words_alone(memory, monkeypatch):
    memory.add(PORT)
    ready = threading.Event()
    monkeypatch.setattr(Encoder, "encode", lambda self, texts: [ready.wait()])
    recall = look_up(memory.context, RetrieveRequest(question="staging port?"), patience=0.01)
    ready.set()
    assert recall.results[0].hit.matched_terms == ["staging", "port"]
    assert "not ready in time" in recall.model_fault


@pytest.mark.parametrize("damage", ["x'00'", "''", "7", "x'" + "7f" * 68 + "'"])
def test_a_damaged_vector_grounds_nothing(memory, damage):
    memory.add(PORT)
    with closing(sqlite3.connect(memory.db, isolation_level=None)) as connection:
        connection.execute(f"UPDATE model_vectors SET vectors = {damage}")
    assert found(memory) == [] and found(memory, "staging port") == ["cap-1"]


def test_another_store_is_searched_by_the_vectors_that_it_has(memory, tmp_path):
    memory.add(PORT)
    environ = memory.environ | {"NMEMORY_ALSO": str(memory.db)}
    with closing(InProcess(tmp_path / "mine.sqlite3", **environ)) as mine:
        assert ask(mine)["results"][0]["store"] == str(memory.db)


def test_the_callers_own_vectors_work_beside_the_models(memory):
    memory.add(PORT)
    memory.call("vector", id=memory.add("Invoices are archived"), embedding=[1, 0], model_tag="own")
    assert sorted(found(memory, query_embedding=[1, 0])) == ["cap-1", "cap-2"]


def test_an_english_model_keeps_out_of_other_languages(memory):
    """It reads both texts as unknown words, and so as the same."""
    memory.add("Счета архивируются ежемесячно")
    assert ask(memory, "Почему свистит чайник?")["outcome"] == "abstain"


def test_which_questions_are_foreign():
    foreign = ["Wie lange dauert der Build?", "部署前要做什么 deploy", "Почему падает build?"]
    english = [
        "PoolTimeout",
        "why does José use the café",
        "what is the LA region",
        "de-dupe the list and sort",
    ]
    assert [text for text in foreign + english if is_foreign(text)] == foreign


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "asked", "unrelated"),
    [
        (models.ENGLISH, "sending large pictures gives an error", "what is a good pasta recipe?"),
        (models.MULTILINGUAL, "Große Bilder lassen sich nicht hochladen", "Wie kocht man Nudeln?"),
        (models.MULTILINGUAL, "为什么大图片上传失败？", "明天天气怎么样？"),
    ],
)
def test_with_a_real_model(memory, name, asked, unrelated):
    memory.environ["NMEMORY_MODEL"] = str(models.fetched(name))
    for text in ("Uploads to the photo bucket fail above 25 MB", PORT, "Invoices are archived"):
        memory.add(text)
    assert found(memory, asked) == ["cap-1"] and found(memory, unrelated) == []
