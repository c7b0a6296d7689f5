"""Prints the checklists of `init` and `doctor`: a verdict, a subject and a detail on each line."""

import sys

from nmemory.cli.output import escape_controls, write
from nmemory.cli.terminal import draw


def report(verdict: str, subject: str, detail: str, tone: str = "good") -> None:
    """Print one line of a checklist. On a terminal, `tone` (good, warn or bad) gives its colour."""
    if sys.stdout.isatty():
        draw("checklist", verdict, subject=subject, detail=detail, tone=tone)
    else:
        write(f"{verdict:<11}{subject:<19}{escape_controls(detail)}\n")


def aside(text: str) -> None:
    """Print indented lines under a checklist's line, unwrapped so that they can be copied."""
    write("".join(f"    {escape_controls(line)}\n" for line in text.split("\n")))
