"""Writes results, questions and failures to stdout and stderr, in UTF-8 whatever the locale."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nmemory.context import read_settings
from nmemory.records.errors import NMemoryError, unexpected
from nmemory.records.replies import Reply, TypedResult, to_reply, to_text
from nmemory.system import debug, error_log

# What a terminal obeys: controls but for tab and newline, and the marks that reorder text.
_CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]"
# The tools that hints name, and the verbs that do the same.
_VERBS = {"retrieve": "recall"} | {verb: verb for verb in ("get", "list", "digest", "relate")}


def emit(result: Reply | TypedResult) -> None:
    """Print a result on stdout as one line of compact JSON, exactly as a tool would reply."""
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
    line = f"nmemory: {escape_controls(message)}\n"
    sys.stderr.buffer.write(line.encode(errors="backslashreplace"))
    sys.stderr.buffer.flush()


def warn_of(error: NMemoryError) -> None:
    """Print an error's message, hint and code on stderr."""
    # The hint of unknown_tool lists the tools, whose names must stay as they are.
    hint = error.hint if error.code == "unknown_tool" else in_verbs(error.hint)
    warn(f"{error.message} {hint} [{error.code}]")


def report_failure(verb: str, argv: list[str], error: Exception) -> None:
    """Log a verb's error, and print it on stderr, after its traceback if debugging is on."""
    failure = error if isinstance(error, NMemoryError) else unexpected(error)
    log_failure(verb, argv, failure.code)
    debug.log_exception(error)
    warn_of(failure)


def log_failure(verb: str, argv: list[str], code: str) -> None:
    """Add a failure to the error log of the store that a verb's arguments name."""
    db = None
    for word, following in zip(argv, [*argv[1:], ""], strict=False):
        if word == "--db" or word.startswith("--db="):
            db = word.partition("=")[2] or following
    with debug.ignoring(NMemoryError):
        error_log.record(read_settings(db).db, verb, code)


def in_verbs(advice: str) -> str:
    """Replace tool names in a hint with shell commands: memory_get becomes `nmemory get`."""
    for tool, verb in _VERBS.items():
        advice = advice.replace(f"memory_{tool}", f"`nmemory {verb}`")
    return advice


def escape_controls(text: str) -> str:
    """Spell out a text's control characters, so that a terminal shows it as one plain line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def ask(question: str) -> str:
    """Ask a question on stderr, and return the line that is typed, in lower case."""
    print(question, end="", file=sys.stderr, flush=True)
    return sys.stdin.buffer.readline().decode(errors="replace").strip().lower()


@contextmanager
def progress(title: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that shows the share of work done, from 0 to 1, if stderr is a terminal."""

    def show(text: str) -> None:
        if sys.stderr.isatty():
            print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)

    show(title)
    try:
        yield lambda share: show(f"{title}: {share:.0%}")
    finally:
        show("")
