import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.harness import store_bytes
from nmemory.store import capsules

UV, PORT, LINT = "Use uv for installs", "Staging listens on port 8443", "Lint before a commit"
NEW_PORT = "Staging listens on port 9443"


@pytest.fixture
def save(memory, tmp_path):
    """Writes bullets to a file of the notes folder, and imports the folder."""
    (tmp_path / "notes").mkdir()

    def save_and_import(*bullets, name="a.md", head=""):
        text = head + "".join(f"- {bullet}\n" for bullet in bullets)
        (tmp_path / "notes" / name).write_text(text)
        return memory.call("import", source="memory-dir", dir="notes")

    return save_and_import


def states(memory):
    with memory.store.read() as tx:
        return {c.content: c.barred for c in capsules.load(tx, range(1, 100))}


def test_a_block_that_returns_takes_its_place_again(memory, save):
    save(PORT)
    save(NEW_PORT)
    save("Staging listens on port 7443")
    reply = save(PORT)
    assert (reply["restored"], reply["outcomes"][0]["superseded"]) == (["cap-1"], "cap-3")
    assert list(states(memory).values()) == [None, "superseded", "superseded"]


def test_a_rewritten_bullet_is_known_by_its_place(save):
    save(UV, "Prefer tabs in makefiles", LINT)
    assert save(UV, "Indent with tabs", LINT)["outcomes"][1]["superseded"] == "cap-2"


def test_a_change_to_every_bullet_of_a_long_list_pairs_each_with_its_own(save):
    rows = [f"row{n // 40} column{n % 40} of the grid" for n in range(1600)]
    save(*rows)
    outcomes = save(*(f"{row}, checked" for row in rows))["outcomes"]
    assert [row.get("superseded") for row in outcomes] == [f"cap-{n + 1}" for n in range(1600)]


def test_a_shared_heading_does_not_make_two_bullets_one(memory, save):
    head = "# Things to know about this repository\n"
    save("ruff", head=head)
    assert save("docker", head=head)["archived"] == ["cap-1"]


def test_a_rewritten_section_is_known_by_its_heading(save):
    save(head="## Build\nmake\n## Test\ntox\n")
    reply = save(head="## Test\nRun it all with pytest and nothing else\n## Ship\nscp\n")
    assert [row.get("superseded") for row in reply["outcomes"]] == ["cap-2", None]


def test_a_block_in_another_file_is_spared_until_it_leaves_both(memory, save):
    save(UV, PORT)
    save(LINT, PORT, name="b.md")
    assert "archived" not in save(UV)
    assert save(LINT, name="b.md")["archived"] == ["cap-2"]


def test_a_file_that_is_gone_spares_nothing_until_it_is_back(memory, save, tmp_path):
    save(UV, PORT, LINT)
    (tmp_path / "notes/a.md").unlink()
    save(UV, PORT, LINT, name="renamed.md")
    save(UV, NEW_PORT, name="renamed.md")
    assert states(memory) == {UV: None, PORT: "superseded", LINT: "archived", NEW_PORT: None}
    assert save(UV, PORT, LINT)["restored"] == ["cap-2", "cap-3"]


def test_a_moved_checkout_still_replaces_its_rules(memory, tmp_path):
    folder = tmp_path / "one"
    folder.mkdir()
    for name, text in (("one", PORT), ("two", PORT), ("two", NEW_PORT)):
        folder = folder.rename(tmp_path / name)
        (folder / "CLAUDE.md").write_text(text)
        memory.environ["NMEMORY_ANCHOR_ROOT"] = str(folder)
        memory.call("import", source="project-claude-md", base=name)
    assert states(memory) == {PORT: "superseded", NEW_PORT: None}


def test_a_file_name_is_forgotten_with_its_note(memory, save):
    save(UV, name="quillon.md")
    memory.forget("cap-1")
    assert b"quillon" not in store_bytes(memory.db)


def test_a_direct_capture_is_never_retired(memory, save):
    memory.add(UV)
    save(UV, PORT, LINT)
    memory.add(PORT)
    save(LINT)
    assert set(states(memory).values()) == {None}


def test_what_a_caller_did_is_never_undone(memory, save):
    save(UV, PORT, LINT)
    save(LINT)
    memory.call("classify", id="cap-1", tier="quarantined")
    memory.relate(memory.add("Staging is gone"), "supersedes", "cap-2")
    save(UV, PORT, LINT)
    assert (states(memory)[UV], states(memory)[PORT]) == ("quarantined", "superseded")


def test_an_emptied_file_is_withdrawn_until_it_is_filled_again(memory, save):
    save(UV)
    assert save()["archived"] == ["cap-1"]
    assert save(UV)["restored"] == ["cap-1"] and states(memory) == {UV: None}


def test_an_agents_import_withdraws_a_deleted_file(save, tmp_path):
    save(UV)
    (tmp_path / "notes/a.md").unlink()
    assert save(LINT, name="b.md")["archived"] == ["cap-1"]


def test_a_forgotten_block_stays_forgotten_and_holds_up_nothing(memory, save):
    save(UV, PORT)
    memory.forget("cap-1")
    reply = save(UV)
    assert (reply["outcomes"][0]["code"], reply["archived"]) == ("tombstoned_capsule", ["cap-2"])


def test_two_checkouts_files_of_one_name_are_followed_apart(memory, tmp_path):
    for name, text in (("one", UV), ("two", PORT)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "CLAUDE.md").write_text(text)
        memory.environ["NMEMORY_ANCHOR_ROOT"] = str(tmp_path / name)
        memory.call("import", source="project-claude-md", base=name)
    assert set(states(memory).values()) == {None}


BULLETS = st.lists(st.sampled_from([UV, PORT, NEW_PORT, LINT, "Use pip for installs"]), min_size=1)


@settings(max_examples=60)
@given(BULLETS, BULLETS)
def test_after_any_edits_exactly_what_the_files_say_is_current(memory, save, first, second):
    save(*first)
    save(*second, name="b.md")
    assert {text for text, barred in states(memory).items() if not barred} == {*first, *second}
