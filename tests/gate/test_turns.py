import shutil
import sqlite3
from contextlib import closing

from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.harness import store_bytes
from nmemory.gate import turn_intake
from nmemory.gate.fields import Fields
from nmemory.gate.writer import writing
from nmemory.store import sessions
from nmemory.store.turns import everything
from tests.exchange.stores import dump_of, merge
from tests.formats.record import HERE
from tests.support import InProcess


def imported(memory, *texts):
    """Each text is its own uid."""
    spoken = [turn_intake.admit(Fields(), "user", text, uid=text) for text in texts]
    with writing(memory.context, "memory_import") as writer:
        return turn_intake.import_session(writer, "one talk", spoken)


def held(memory):
    with memory.store.read() as tx:
        return [(sessions.get(tx, placed.session), placed.turn) for placed in everything(tx)]


def send(source, target):
    return merge(target, source)["records_changed"] if held(source) and source is not target else 0


def texts(memory):
    return [turn.text for _, turn in held(memory)]


def test_importing_again_adds_only_what_is_new_and_nothing_forgotten(memory):
    assert imported(memory, "a", "b") == (1, 2)
    memory.forget("sess-1:1")
    assert imported(memory, "a", "b") == (1, 0)
    assert imported(memory, "a", "b", "c") == (1, 1)
    assert texts(memory) == [None, "b", "c"]


def test_a_citation_keeps_its_turns_when_others_come_between(memory, other):
    imported(memory, "first")
    other.now += 10
    imported(other, "between")
    memory.now += 20
    imported(memory, "second", "third")
    memory.add("A fact", anchor="sess-1:1-3")
    send(other, memory)
    reply = memory.call("get", id="cap-1")
    assert [turn["text"] for turn in reply["turns"]] == ["first", "second", "third"]
    (result,) = memory.call("retrieve", terms=["fact"], verified_only=True)["results"]
    assert reply["anchor_now"] == result["anchor_now"] == "sess-1:1,3-4"


def test_a_stub_that_arrives_erases_the_bytes(memory, other):
    imported(memory, "the xylophonist resigned")
    send(memory, other)
    memory.forget("sess-1")
    assert send(other, memory) == 0
    # The turn's stub, and its session's forgotten summary.
    assert send(memory, other) == 2
    assert b"xylophon" not in store_bytes(other.db)


def test_the_turns_that_a_local_only_note_cites_stay_here(memory, other):
    imported(memory, "hello", "the xylophonist resigned", "bye")
    note = memory.add("Someone resigned", anchor="sess-1:2", local_only=True)
    memory.add("They said hello", anchor="sess-1:1")
    assert memory.call("check")["damage"] == []
    memory.forget(note)
    send(memory, other)
    assert texts(other) == ["hello", "bye"] and b"xylophon" not in dump_of(memory)


def test_the_forget_of_a_turn_that_synced_before_it_was_withheld_travels(memory, other):
    imported(memory, "the xylophonist resigned")
    send(memory, other)
    memory.add("Someone resigned", anchor="sess-1:1", local_only=True)
    memory.forget("sess-1:1")
    send(memory, other)
    assert texts(other) == [None]


def test_an_upgrade_withholds_the_turns_that_a_local_only_note_cites(memory):
    shutil.copy(HERE / "format-2.sqlite3", memory.db)
    with closing(sqlite3.connect(memory.db)) as db, db:
        capsule, uid = db.execute(
            """SELECT capsule, uid FROM attestations JOIN turns
            ON instr(fingerprint, uid) AND text IS NOT NULL AND NOT local_only"""
        ).fetchone()
        db.execute("UPDATE capsules SET local_only = 1 WHERE id = ?", (capsule,))
    assert uid.encode() not in dump_of(memory)


STEPS = st.tuples(
    st.integers(0, 2), st.sampled_from(["say", "purged", "redacted", "send"]), st.integers(0, 3)
)


@settings(max_examples=25)
@given(st.lists(STEPS, max_size=12))
def test_stores_converge_on_one_transcript(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("turns")
    stores = [InProcess(folder / f"{n}.sqlite3") for n in range(3)]
    for who, step, n in steps:
        if step == "say":
            imported(stores[who], f"turn {n}")
        elif step == "send":
            send(stores[who], stores[n % 3])
        elif n < len(held(stores[who])):
            stores[who].forget(f"sess-1:{n + 1}", step)
    for start, end in [(0, 1), (1, 2), (2, 0), (2, 1)]:
        send(stores[start], stores[end])
    ends = [[turn._replace(session=0) for _, turn in held(store)] for store in stores]
    assert ends[0] == ends[1] == ends[2]
    for store in stores:
        store.close()
