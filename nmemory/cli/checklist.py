"""The lines that `init` and `doctor` print."""

import sys

from nmemory.cli.output import escape_controls, write
from nmemory.cli.terminal import draw


def report(verdict: str, subject: str, detail: str, tone: str = "good") -> None:
    """One line of a checklist. Its `tone` is good, warn or bad."""
    if sys.stdout.isatty():
        draw("checklist", verdict, subject=subject, detail=detail, tone=tone)
    else:
        write(f"{verdict:<11}{subject:<19}{escape_controls(detail)}\n")


def aside(text: str) -> None:
    """Indented lines under a line of a checklist, never wrapped, so that they can be copied."""
    write("".join(f"    {escape_controls(line)}\n" for line in text.split("\n")))
