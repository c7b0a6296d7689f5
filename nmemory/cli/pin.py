"""`nmemory pin`."""

from nmemory.cli.marks import parser_of, run_mark
from nmemory.review.owner_verbs import pin

_ABOUT = "Pin capsules: they come first in their section, and never decay."


def run(argv: list[str]) -> None:
    run_mark(parser_of("pin", _ABOUT, "unpin them"), argv, pin)
