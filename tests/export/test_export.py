"""The shell writes an export piece by piece, and it is the tool's document all the same."""

import pytest

from nmemory.cli.verbs import entry_point
from nmemory.export import markdown_export
from nmemory.records import limits
from tests.exchange.stores import with_every_record


def test_the_pieces_make_up_the_document(memory, monkeypatch, capsys):
    with_every_record(memory).add('Say "</script>" to Łódź')
    whole = memory.call("export", stamp=False)
    entry_point("export")(["--db", str(memory.db), "--all", "--no-stamp", "--format", "html"])
    page = capsys.readouterr().out
    monkeypatch.setattr(markdown_export, "_IN_MEMORY_BYTES", 100)
    monkeypatch.setattr(markdown_export, "_PIECE_BYTES", 10)
    for form, expected in (("markdown", whole["markdown"]), ("html", page)):
        entry_point("export")(["--db", str(memory.db), "--all", "--no-stamp", "--format", form])
        assert capsys.readouterr().out == expected


@pytest.mark.parametrize(
    "words", ["digest", "export", "export --format html", "export --tags a", "call memory_export"]
)
def test_a_mistyped_path_is_named_and_gets_no_store(tmp_path, capsys, words):
    verb, *flags = words.split()
    entry_point(verb)([*flags, "--db", str(tmp_path / "typo/m.db")])
    assert "There is no store at" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_reply_past_the_limit_is_refused_and_names_the_verb(memory, monkeypatch):
    memory.add("Staging listens on port 8443")
    size = len(memory.call("export", stamp=False)["markdown"])
    monkeypatch.setattr(limits, "DOCUMENT", limits.DOCUMENT._replace(most=size))
    assert "8443" in memory.call("export", stamp=False)["markdown"]
    memory.add("Deploys need two approvals")
    error = memory.error("export", stamp=False)
    assert error["code"] == "limit_exceeded" and "`nmemory export" in error["hint"]
