"""`nmemory confirm`."""

from nmemory.cli.marks import parser_of, report
from nmemory.cli.options import open_context
from nmemory.review.owner_verbs import confirm, unconfirm

_ABOUT = """\
Say that capsules hold. A proposal is approved. A note whose lines have changed or moved cites
them as they are now. Two notes that conflict stop doing so once both are confirmed."""
_EXAMPLES = "\nnmemory confirm cap-7 --anchor src/retry.py:12-30"


def run(argv: list[str]) -> None:
    parser = parser_of("confirm", _ABOUT, "take back the last confirmation", _EXAMPLES)
    parser.option("--anchor", "WHERE", "where the evidence is now, if git cannot tell")
    parser.project()
    options = parser.parse_intermixed_args(argv)
    if options.undo and options.anchor:
        parser.error("--undo takes no --anchor")
    with open_context(options.db, options.project, "shell", create=False) as context:
        if options.undo:
            marks = unconfirm(context, options.ids)
        else:
            marks = confirm(context, options.ids, options.anchor)
        report(marks, options.json)
