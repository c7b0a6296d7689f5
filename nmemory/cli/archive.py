"""`nmemory archive`."""

from nmemory.cli.marks import parser_of, run_mark
from nmemory.review.owner_verbs import archive

_ABOUT = "Take capsules out of recall, and keep their text."


def run(argv: list[str]) -> None:
    run_mark(parser_of("archive", _ABOUT, "bring them back"), argv, archive)
