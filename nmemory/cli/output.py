"""Writes to stdout and stderr, in UTF-8 whatever the locale says."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nmemory.records.errors import NMemoryError
from nmemory.records.replies import Reply, TypedResult, to_reply, to_text

# What a terminal obeys: controls but for tab and newline, and the marks that reorder text.
_CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]"
# The tools that hints name, and the verbs that do the same.
_VERBS = {"retrieve": "recall"} | {verb: verb for verb in ("get", "list", "digest", "relate")}


def for_a_person(as_json: bool) -> bool:
    """Return whether to draw the output: stdout is a terminal, and --json was not given."""
    return not as_json and sys.stdout.isatty()


def emit(result: Reply | TypedResult) -> None:
    """Print a result as JSON and a newline: in a pipe, the very bytes of the tool's reply."""
    write(to_text(to_reply(result)) + "\n")


def write(text: str) -> None:
    """Write text to stdout. On a terminal, spell out control characters as JSON escapes."""
    if sys.stdout.isatty():
        text = re.sub(_CONTROLS, lambda match: f"\\u{ord(match[0]):04x}", text)
    sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
    sys.stdout.buffer.flush()


def write_lines(*lines: str) -> None:
    """Print each text as one line, with its control characters spelled out."""
    write("".join(f"{escape_controls(line)}\n" for line in lines))


def warn(message: str) -> None:
    """Print one line on stderr, after the program's name."""
    sys.stderr.buffer.write(
        f"nmemory: {escape_controls(message)}\n".encode(errors="backslashreplace")
    )
    sys.stderr.buffer.flush()


def warn_of(error: NMemoryError) -> None:
    """Print an error's message, hint and code on stderr."""
    # The hint of unknown_tool lists the tools, whose names must stay as they are.
    hint = error.hint if error.code == "unknown_tool" else in_verbs(error.hint)
    warn(f"{error.message} {hint} [{error.code}]")


def in_verbs(advice: str) -> str:
    """Replace the names of tools in a hint with the shell's verbs that do the same."""
    for tool, verb in _VERBS.items():
        advice = advice.replace(f"memory_{tool}", f"`nmemory {verb}`")
    return advice


def escape_controls(text: str) -> str:
    """Spell out a text's control characters, so that a terminal shows it as one plain line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Show a bar on stderr if that is a terminal, and yield a function that sets it, 0 to 1."""
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=1)
        yield lambda share: bar.update(task, completed=share)
