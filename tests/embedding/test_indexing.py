"""Which capsules get vectors, when, and what takes them away again."""

import sqlite3
from contextlib import closing

import pytest

from conformance.harness import store_bytes
from nmemory.embedding import indexing
from nmemory.embedding.encoder import Encoder
from tests.models import tiny_model
from tests.support import InProcess, notes, tables

PORT = "Staging listens on port 8443"


@pytest.fixture
def memory(memory, tmp_path):
    memory.environ["NMEMORY_MODEL"] = str(tiny_model(tmp_path / "tiny"))
    return memory


@pytest.fixture
def other(memory):
    """A second process on the same store, without a model, that waits for no lock."""
    with closing(InProcess(memory.db)) as caller:
        caller.store.patience = 0
        yield caller


def vectors(memory):
    return {capsule: data for _, capsule, _, data in tables(memory.db)["model_vectors"]}


def while_encoding(monkeypatch, text, action):
    encode = Encoder.encode

    def interrupted(self, texts):
        if text in texts:
            action()
        return encode(self, texts)

    monkeypatch.setattr(Encoder, "encode", interrupted)


def test_a_capsule_has_a_vector_for_its_text_and_for_each_wording(memory):
    memory.add(PORT)
    (plain,) = vectors(memory).values()
    memory.call("classify", capsule_id="cap-1", content=PORT, asked_as=["which socket?", "kettle"])
    assert len(vectors(memory)[1]) == 3 * len(plain) and vectors(memory)[1].startswith(plain)
    assert memory.call("vector")["total"] == 0 and memory.call("check")["ok"]


def test_merged_capsules_get_vectors_here_and_none_travels(memory, tmp_path):
    with closing(InProcess(tmp_path / "theirs.sqlite3")) as theirs:
        theirs.call("ingest", items=notes(40, "kettle"))
        memory.call("merge", **{"from": str(theirs.db)})
        memory.add(PORT)
        theirs.call("merge", **{"from": str(memory.db)})
    assert len(vectors(memory)) == 41 and vectors(theirs) == {}


def test_no_lock_is_held_while_encoding(memory, other, monkeypatch):
    while_encoding(monkeypatch, PORT, lambda: other.add("Written meanwhile"))
    memory.add(PORT)
    assert other.found("meanwhile") == ["cap-2"] and list(vectors(memory)) == [1]


@pytest.mark.parametrize(
    "change",
    [lambda it: it.forget("cap-1"), lambda it: it.add(PORT, asked_as=["which socket?"])],
    ids=["forgotten", "reworded"],
)
def test_a_capsule_that_changes_while_it_is_encoded_gets_no_stale_vector(
    memory, other, monkeypatch, change
):
    while_encoding(monkeypatch, PORT, lambda: change(other))
    memory.add(PORT)
    assert vectors(memory) == {}


def test_recalls_encode_what_was_written_without_the_model(memory, other):
    other.call("ingest", items=notes(70, "kettle"))
    memory.call("retrieve", question="kettle")
    assert sorted(vectors(memory)) == list(range(7, 71))
    memory.call("retrieve", question="kettle")
    assert len(vectors(memory)) == 70


def test_a_recall_does_not_wait_for_a_writer(memory, other):
    other.add(PORT)
    with other.store.write():
        assert memory.call("retrieve", question="staging port")["outcome"] == "grounded"
    assert vectors(memory) == {}


def test_a_write_stands_though_the_model_is_broken(memory, tmp_path):
    (tmp_path / "tiny" / "model.safetensors").unlink()
    assert memory.found("staging") == [] and memory.add(PORT) == "cap-1" and not vectors(memory)


def test_new_weights_in_the_same_folder_are_another_model(memory, tmp_path):
    memory.add(PORT)
    tiny_model(tmp_path / "tiny", seed=1)
    with memory.store.read() as tx:
        encoder = indexing.load(str(tmp_path / "tiny"))
        assert indexing.waiting(tx, encoder) == 1


def test_forget_erases_the_vector_from_the_file(memory):
    memory.call("ingest", items=notes(30, "kettle"))
    memory.add(PORT)
    vector = vectors(memory)[31]
    assert vector in store_bytes(memory.db)
    memory.forget("cap-31")
    assert len(vectors(memory)) == 30 and vector[:32] not in store_bytes(memory.db)


def test_forget_finds_a_copy_of_the_vector_in_the_unused_part_of_a_page(memory):
    memory.add(PORT)
    memory.add("The kettle whistles")
    vector = vectors(memory)[1]
    memory.close()
    # As SQLite leaves one behind when it moves a row to another page.
    with closing(sqlite3.connect(memory.db, isolation_level=None)) as connection:
        connection.execute("PRAGMA secure_delete = OFF")
        connection.execute("INSERT INTO model_vectors VALUES (9, 9, 9, ?)", (vector,))
        connection.execute("DELETE FROM model_vectors WHERE id = 9")
    assert store_bytes(memory.db).count(vector) == 2
    memory.forget("cap-1")
    assert vector[:32] not in store_bytes(memory.db)
