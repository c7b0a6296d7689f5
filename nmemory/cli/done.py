"""`nmemory done`."""

from nmemory.cli.marks import parser_of, run_mark
from nmemory.review.owner_verbs import done

_ABOUT = "Mark tasks as done, so that what they block is ready."


def run(argv: list[str]) -> None:
    run_mark(parser_of("done", _ABOUT, "open them again"), argv, done)
