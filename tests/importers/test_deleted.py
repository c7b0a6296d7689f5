"""Files that are deleted from an imported folder, and folders that only look emptied."""

import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from nmemory.importers import formats
from nmemory.importers.intake import ImportReport
from nmemory.importers.undo import undo
from nmemory.store import capsules
from tests.support import InProcess

UV, PORT, LINT = "Use uv for installs", "Staging listens on port 8443", "Lint before a commit"


@pytest.fixture
def folder(memory, tmp_path):
    """Imported once."""
    folder = tmp_path / "notes"
    (folder / "ops").mkdir(parents=True)
    for name, text in (("a.md", UV), ("b.md", LINT), ("ops/c.md", PORT)):
        (folder / name).write_text(text)
    load(memory, folder)
    return folder


def load(memory, path):
    formats.load(memory.context.as_import(), path, formats.detect(path), report := ImportReport())
    return report


def current(memory):
    with memory.store.read() as tx:
        return {it.content for it in capsules.load(tx, range(1, 100)) if not it.barred}


def test_a_deleted_file_is_withdrawn_once_and_can_come_back(memory, folder):
    (folder / "a.md").unlink()
    shutil.rmtree(folder / "ops")
    assert [load(memory, folder).also["archived"] for _ in range(2)] == [2, 0]
    assert current(memory) == {LINT}
    (folder / "other.md").write_text(UV)
    assert load(memory, folder).also["restored"] == 1 and current(memory) == {LINT, UV}


def test_an_undo_brings_it_back_and_the_next_import_withdraws_it_again(memory, folder):
    (folder / "a.md").unlink()
    load(memory, folder)
    undo(memory.context)
    assert current(memory) == {UV, LINT, PORT}
    assert load(memory, folder).also["archived"] == 1


def test_a_renamed_file_keeps_its_notes(memory, folder):
    (folder / "a.md").rename(folder / "ops/z.md")
    assert not +load(memory, folder).also
    assert memory.call("get", id="cap-1")["capsule"]["provenance"]["anchor"] == "notes/ops/z.md:1"


def test_a_folder_is_known_through_a_link(memory, folder, tmp_path):
    (tmp_path / "link").symlink_to(folder)
    (folder / "a.md").unlink()
    assert load(memory, tmp_path / "link").also["archived"] == 1


def test_what_cannot_be_read_withdraws_nothing(memory, folder, tmp_path):
    (folder / "a.md").write_text(UV, "utf-16")
    shutil.rmtree(folder / "ops")
    (folder / "ops").symlink_to(tmp_path / "unplugged")
    assert load(memory, folder).rejected == 1 and current(memory) == {UV, LINT, PORT}


@pytest.mark.skipif(os.geteuid() == 0, reason="root reads everything")
def test_files_that_may_not_be_looked_at_are_not_missing(memory, folder):
    (folder / "ops").chmod(0o400)
    load(memory, folder)
    (folder / "ops").chmod(0o700)
    assert current(memory) == {UV, LINT, PORT}


def test_only_this_folder_and_this_project_are_looked_at(memory, folder, tmp_path):
    (folder / "a.md").unlink()
    (tmp_path / "note").mkdir()
    load(memory, tmp_path / "note")
    load(memory, folder / "ops")
    load(memory, folder / "b.md")
    with closing(InProcess(memory.db, "another")) as another:
        assert load(another, folder).also["archived"] == 0
    assert load(memory, folder).also["archived"] == 1


def test_an_export_that_was_deleted_after_its_import_is_not_withdrawn(memory, folder):
    export = Path(shutil.copy(Path(__file__).parent / "samples/server-memory.jsonl", folder))
    load(memory, export)
    export.unlink()
    assert load(memory, folder).also["archived"] == 0
