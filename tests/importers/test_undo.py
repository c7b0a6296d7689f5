"""Taking the last import back: in one store, and among stores that have merged."""

import json
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.harness import store_bytes
from nmemory.importers import formats
from nmemory.importers.intake import ImportReport
from nmemory.importers.undo import undo
from nmemory.records.errors import NMemoryError
from nmemory.records.ids import Span
from nmemory.store import capsules, labels, turns
from tests.exchange.stores import dump_of, merge
from tests.support import InProcess

UV, PORT, LINT = "Use uv for installs", "Staging listens on port 8443", "Lint before a commit"
NEW_PORT = "Staging listens on port 9443"


@pytest.fixture
def other(tmp_path):
    with closing(InProcess(tmp_path / "other" / "memory.sqlite3")) as store:
        yield store


def load(store, name, text, form):
    path = store.db.parent / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    formats.load(store.context.as_import(), path, form, report := ImportReport())
    return report


def bullets(store, *texts):
    return load(store, "notes.md", "".join(f"- {text}\n" for text in texts), "markdown")


def items(store, *given):
    lines = (json.dumps({"source": "a script", "anchor": "a chat", **item}) for item in given)
    return load(store, "notes.jsonl", "\n".join(lines), "jsonl")


def transcript(store, *texts):
    lines = [
        {"type": "user", "sessionId": "s", "uuid": text, "message": {"content": text}}
        for text in texts
    ]
    return load(store, "s.jsonl", "\n".join(map(json.dumps, lines)), "claude-transcript")


def take_back(store):
    reply = undo(store.context).reply()
    assert store.call("check")["damage"] == []
    return reply


def states(store):
    with store.store.read() as tx:
        return {it.content: it.barred for it in capsules.load(tx, range(1, 100))}


def labels_of(store, number):
    with store.store.read() as tx:
        return {name: label.value for name, label in labels.of_capsule(tx, number).items()}


def said(store):
    with store.store.read() as tx:
        return [it.turn.text for it in turns.everything(tx) if it.turn.text]


def sync(one, two):
    merge(two, one)
    merge(one, two)
    merge(two, one)
    assert dump_of(one) == dump_of(two)
    assert one.call("check")["damage"] == two.call("check")["damage"] == []


def test_what_it_added_goes_and_what_it_retired_comes_back(memory):
    bullets(memory, UV, PORT, LINT)
    bullets(memory, "Deploy from zanzibar", UV, NEW_PORT)
    reply = take_back(memory)
    assert (reply["removed"], reply["restored"]) == (2, 2)
    assert states(memory) == {UV: None, PORT: None, LINT: None}
    assert memory.call("get", id="cap-1")["capsule"]["provenance"]["anchor"] == "notes.md:1"
    assert b"zanzibar" not in store_bytes(memory.db)
    # The earlier import still stands, so the file is still followed.
    assert memory.call("retrieve", terms=["zanzibar"])["outcome"] == "grounded"


def test_the_same_import_can_be_made_again(memory):
    bullets(memory, UV, PORT, LINT)
    bullets(memory, UV, NEW_PORT)
    imported = states(memory)
    take_back(memory)
    assert bullets(memory, UV, NEW_PORT).captured == 1
    assert states(memory) == imported and memory.call("check")["damage"] == []


def test_the_text_can_be_captured_afresh(memory):
    bullets(memory, UV)
    take_back(memory)
    assert memory.offer(UV, local_only=True)["status"] == "captured"
    assert memory.call("get", id="cap-1")["capsule"]["authority_class"] == "agent-inferred"
    assert memory.found("uv") == ["cap-1"] and UV.encode() not in dump_of(memory)


def test_a_note_that_it_restored_is_retired_again_and_can_still_return(memory):
    for texts in ((UV, PORT, LINT), (UV, NEW_PORT), (UV, PORT, LINT)):
        bullets(memory, *texts)
    take_back(memory)
    assert states(memory) == {UV: None, PORT: "superseded", LINT: "archived", NEW_PORT: None}
    bullets(memory, UV, PORT, LINT)
    assert states(memory) == {UV: None, PORT: None, LINT: None, NEW_PORT: "superseded"}


def test_only_the_last_import_that_changed_something_is_taken_back(memory):
    with pytest.raises(NMemoryError, match="No import"):
        undo(memory.context)
    bullets(memory, UV)
    bullets(memory, UV, LINT)
    bullets(memory, UV, LINT)
    take_back(memory)
    with pytest.raises(NMemoryError, match="already"):
        undo(memory.context)
    assert states(memory) == {UV: None}


def test_an_agents_import_is_one_too(memory, tmp_path):
    (tmp_path / "CLAUDE.md").write_text(UV)
    memory.add(LINT)
    memory.call("import", source="project-claude-md")
    memory.add(PORT)
    take_back(memory)
    assert states(memory) == {LINT: None, PORT: None}


def test_labels_are_put_back_everywhere_unless_they_have_changed_since(memory, other):
    memory.add(UV, kind="fact", proof_hint="ask")
    new = {"kind": "decision", "proof_hint": "run it", "stale_if": "pip wins", "tags": ["tools"]}
    items(memory, {"content": UV, "scope": "global", "asked_as": ["which installer"], **new})
    memory.call("classify", id="cap-1", stale_if="poetry wins")
    sync(memory, other)
    take_back(memory)
    sync(memory, other)
    for store in (memory, other):
        assert labels_of(store, 1) == {
            "kind": "fact",
            "proof_hint": "ask",
            "stale_if": "poetry wins",
        }
        assert store.call("list", tags=["tools"])["returned"] == 0


def test_topics_and_proposals_are_as_before(memory):
    memory.add(PORT, topic="port")
    memory.add(UV)
    memory.add(LINT)
    items(
        memory,
        {"content": NEW_PORT, "topic": "port"},
        {"content": UV, "topic": "installer"},
        {"content": LINT, "topic": "checks"},
        {"content": "Use pip for installs", "staged": True, "supersedes": "cap-2"},
    )
    take_back(memory)
    assert states(memory) == {PORT: None, UV: None, LINT: None}
    assert memory.call("get", topic="port")["capsule"]["content"] == PORT


def test_an_interrupted_undo_goes_on_and_still_erases(memory, monkeypatch):
    bullets(memory, "Deploy from zanzibar")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("nmemory.records.limits.STEP_SECONDS", 0)
        patch.setattr("nmemory.store.imports.mark_undone", lambda *_: 1 / 0)
        undo(memory.context)
    assert states(memory) == {}
    take_back(memory)
    assert b"zanzibar" not in store_bytes(memory.db)


def test_a_forget_erases_the_labels_that_were_saved_for_an_undo(memory):
    memory.add(UV, proof_hint="ask quillon")
    items(memory, {"content": UV, "proof_hint": "run it"})
    memory.forget("cap-1")
    assert b"quillon" not in store_bytes(memory.db)
    take_back(memory)
    assert memory.offer(UV)["code"] == "tombstoned_capsule"


USES = {
    "captured": lambda store: store.add(PORT),
    "labelled": lambda store: store.call("classify", id="cap-1", kind="fact"),
    "linked": lambda store: store.relate(store.add("Open the firewall"), "derived_from", "cap-1"),
    "judged": lambda store: store.call("outcome", description="ok", actor="ci", capsule_id="cap-1"),
}


@pytest.mark.parametrize("use", USES)
def test_what_has_been_built_on_is_kept_and_named(memory, use):
    bullets(memory, PORT, UV)
    USES[use](memory)
    (kept,) = take_back(memory)["kept"]
    assert (kept["id"], kept["headline"], use in kept["reason"]) == ("cap-1", PORT, True)
    assert PORT in states(memory) and UV not in states(memory)


def test_a_kept_version_still_supersedes_the_one_before(memory):
    bullets(memory, PORT)
    bullets(memory, NEW_PORT)
    memory.call("classify", id="cap-2", kind="fact")
    take_back(memory)
    assert states(memory) == {PORT: "superseded", NEW_PORT: None}
    bullets(memory, PORT)
    assert states(memory) == {PORT: None, NEW_PORT: "superseded"}


def test_a_kept_note_does_not_become_current_by_losing_its_successor(memory):
    items(memory, {"content": PORT}, {"content": NEW_PORT, "supersedes": "cap-1"})
    memory.call("classify", id="cap-1", kind="fact")
    assert len(take_back(memory)["kept"]) == 2
    assert states(memory) == {PORT: "superseded", NEW_PORT: None}


def test_an_undo_reaches_a_store_that_has_the_import_and_so_does_the_next_import(memory, other):
    bullets(memory, UV, PORT)
    bullets(memory, UV, NEW_PORT)
    sync(memory, other)
    take_back(memory)
    sync(memory, other)
    assert states(memory) == states(other) == {UV: None, PORT: None}
    bullets(memory, UV, NEW_PORT)
    sync(memory, other)
    assert states(other) == {UV: None, PORT: "superseded", NEW_PORT: None}


@pytest.mark.long
@pytest.mark.parametrize("merges_between", [False, True])
def test_a_copy_of_an_earlier_undone_import_does_not_come_back(memory, other, merges_between):
    bullets(memory, UV)
    merge(other, memory)
    take_back(memory)
    bullets(memory, UV)
    if merges_between:
        merge(memory, other)
    take_back(memory)
    sync(memory, other)
    assert states(memory) == states(other) == {}


@pytest.mark.long
@pytest.mark.parametrize("use", [*USES, "imported"])
def test_what_another_store_has_built_on_outlasts_the_undo(memory, other, use):
    if use == "imported":
        bullets(other, PORT)
    bullets(memory, PORT, UV)
    merge(other, memory)
    USES.get(use, states)(other)
    assert take_back(memory)["removed"] == 2
    sync(memory, other)
    assert states(memory)[PORT] is None and UV not in states(other)


def test_a_forget_elsewhere_outlasts_the_undo(memory, other):
    bullets(memory, UV)
    merge(other, memory)
    take_back(memory)
    other.now += 10**6
    other.forget("cap-1", "redacted")
    sync(memory, other)
    assert memory.offer(UV)["code"] == "tombstoned_capsule"


def test_turns_go_everywhere_and_can_be_imported_again(memory, other):
    transcript(memory, "We ship on Mondays", "zebrafrog")
    sync(memory, other)
    assert take_back(memory)["turns_removed"] == 2
    sync(memory, other)
    assert said(other) == [] and b"zebrafrog" not in store_bytes(memory.db)
    assert transcript(memory, "We ship on Mondays", "zebrafrog").sessions == ["sess-2"]
    assert transcript(memory, "We ship on Mondays", "zebrafrog").captured == 0
    sync(memory, other)
    assert said(other) == ["We ship on Mondays", "zebrafrog"]


def test_earlier_and_cited_turns_stay(memory):
    transcript(memory, "one")
    transcript(memory, "one", "two", "three")
    memory.add("It was two", anchor="sess-1:2")
    (kept,) = take_back(memory)["kept"]
    assert (kept["id"], "cap-1" in kept["reason"], said(memory)) == ("sess-1", True, ["one", "two"])
    assert [transcript(memory, "one", "two", "three").captured for _ in range(2)] == [1, 0]
    with memory.store.read() as tx:
        assert [it.turn.text for it in turns.within(tx, Span(1))] == ["one", "two", None, "three"]


def test_a_turn_that_was_forgotten_elsewhere_stays_forgotten(memory, other):
    transcript(memory, "one", "two")
    merge(other, memory)
    other.forget("sess-1:2")
    memory.now += 10**6
    take_back(memory)
    sync(memory, other)
    transcript(memory, "one", "two")
    assert said(memory) == ["one"]


FILES = st.lists(st.sampled_from([UV, PORT, NEW_PORT, LINT]), min_size=1, unique=True)


@pytest.mark.long
@settings(max_examples=40)
@given(FILES, FILES)
def test_after_any_history_an_undo_gives_the_states_from_before(memory, other, first, second):
    bullets(memory, *first)
    before = states(memory)
    assert {text for text, barred in before.items() if not barred} == set(first)
    bullets(memory, "Something new", *second)
    merge(other, memory)
    undo(memory.context)
    merge(memory, other)
    assert states(memory) == before


@pytest.mark.long
def test_an_undo_travels_through_a_shared_folder(sandbox):
    laptop = ("--db", sandbox.root / "laptop/memory.sqlite3")

    def synced():
        for db in ((), laptop, ()):
            sandbox.run("sync", "--folder", sandbox.root / "folder", *db)
        assert sandbox.json("check", *laptop)["damage"] == []
        return {it["headline"] for it in sandbox.json("list", *laptop)["entries"]}

    (sandbox.cwd / "a.md").write_text(UV)
    sandbox.run("remember", LINT)
    for command, expected in (("a.md", {UV, LINT}), ("--undo", {LINT}), ("a.md", {UV, LINT})):
        sandbox.run("import", command)
        assert synced() == expected
