"""An imported file and a shared note read their front matter and dates alike."""

import pytest

from nmemory.importers.markdown import markdown_files
from nmemory.records.errors import NMemoryError
from nmemory.team import note_file


@pytest.fixture
def imported(tmp_path):
    def read(text):
        (tmp_path / "note.md").write_text(text)
        return markdown_files.read_file(tmp_path / "note.md")

    return read


def note(fields):
    return f"---\n{fields}\n---\n\nRetry three times\n"


def shared(text):
    return note_file.parse(text, "note.md", "shop", 2 * 10**15)


@pytest.mark.parametrize("above", ["", "\n \n"])
@pytest.mark.parametrize(
    "loose", ["source: RFC: retries", "applies_to: *.py", "by: @ana", "metadata:\n  why: a: b"]
)
def test_a_value_without_its_quotes_spoils_no_other_field(imported, above, loose):
    text = above + note(f"Tags:\n  - ci # builds\n  - ops\n{loose}\ndate: 2026-03-01 # agreed")
    (own,) = imported(text).notes
    assert (own.content, own.tags) == ("Retry three times", ("ci", "ops"))
    assert own.valid_from == shared(text).attestation.valid_from == "2026-03-01T00:00:00Z"
    assert shared(text).admitted.item.tags == ["ci", "ops"]


def test_no_break_spaces_between_the_values_are_spaces(imported):
    clean = note("date: 2026-03-01\ntags:\n  - ci")
    pasted = clean.replace(" ", "\xa0", 4)
    assert imported(pasted).notes == imported(clean).notes
    assert shared(pasted).attestation == shared(clean).attestation


@pytest.mark.parametrize("broken", ['title: "Retry" rules', "see: [a, b", "x: " + "[" * 7_000])
def test_an_import_keeps_the_fields_beside_a_broken_one(imported, broken):
    assert imported(note(f"{broken}\ntags:\n- ci\n- ops")).notes[0].tags == ("ci", "ops")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2026-03", "2026-03-01T00:00:00Z"),
        ("20260302", "2026-03-02T00:00:00Z"),
        ("2026-03-01 09:30", "2026-03-01T09:30:00Z"),
        ("2026-03-01 09:30:05 UTC", "2026-03-01T09:30:05Z"),
        ("2026-03-01t09:30:00+01:00", "2026-03-01T08:30:00Z"),
    ],
)
def test_a_date_means_the_same_in_both(imported, written, meant):
    text = note(f"date: {written}")
    assert imported(text).notes[0].valid_from == shared(text).attestation.valid_from == meant


@pytest.mark.parametrize(
    "written", ["01/03/2026", "7d", "2026-02-30", "1701011200000", "0001-01-01T00:00:00+23:00"]
)
def test_what_is_no_date_is_named_by_both(imported, written):
    text = note(f"date: {written}")
    assert written in imported(text).warnings[0]
    with pytest.raises(NMemoryError, match="is no date"):
        shared(text)
