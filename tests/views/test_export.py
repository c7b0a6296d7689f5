"""The shell writes an export piece by piece, and it is the tool's document all the same."""

from nmemory.cli import export as command
from nmemory.views import export
from nmemory.views.page import page
from tests.exchange.stores import with_every_record


def test_the_pieces_make_up_the_document(memory, monkeypatch, capsys):
    with_every_record(memory).add('Say "</script>" to Łódź')
    whole = memory.call("export", stamp=False)
    monkeypatch.setattr(export, "_IN_MEMORY_BYTES", 100)
    monkeypatch.setattr(export, "_PIECE_BYTES", 10)
    for form, expected in (("markdown", whole["markdown"]), ("html", page("document", whole))):
        command.run(["--db", str(memory.db), "--no-stamp", "--format", form])
        assert capsys.readouterr().out == expected
