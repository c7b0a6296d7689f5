"""Writes to stdout and stderr, in UTF-8 whatever the locale says."""

import os
import sys
from importlib import import_module

from nmemory.model.errors import NMemoryError
from nmemory.model.replies import to_text

# Controls beyond ASCII's, and the marks that reorder text.
_OBEYED = (range(0x7F, 0xA0), range(0x2028, 0x202F), range(0x2066, 0x206A))
# The tools that hints name, and the verbs that do the same.
_VERBS = {
    "retrieve": "recall",
    "get": "get",
    "list": "list",
    "digest": "digest",
    "relate": "relate",
}


def for_a_person(as_json: bool) -> bool:
    return not as_json and sys.stdout.isatty()


def show(reply: object, view: str, as_json: bool) -> None:
    """On a terminal, draws the reply with a module of `terminal/`. Elsewhere, emits it."""
    if for_a_person(as_json):
        import_module(f"nmemory.cli.terminal.{view}").draw(reply)
    else:
        emit(reply)


def report(verdict: str, subject: str, detail: str, tone: str = "good") -> None:
    """One line of a checklist. Its `tone` is good, warn or bad."""
    if sys.stdout.isatty():
        from nmemory.cli.terminal.screen import checklist_row

        checklist_row(verdict, subject, detail, tone)
    else:
        write(f"{verdict:<11}{subject:<19}{escape_controls(detail)}\n")


def aside(text: str) -> None:
    """Indented lines under a line of a checklist, never wrapped, so that they can be copied."""
    write("".join(f"    {escape_controls(line)}\n" for line in text.split("\n")))


def tilde_path(path: str | os.PathLike[str]) -> str:
    home, text = os.environ.get("HOME", "").rstrip("/"), os.fspath(path)
    return f"~{text[len(home) :]}" if home and text.startswith(f"{home}/") else text


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def emit(reply: object) -> None:
    """A tool's text and a newline: in a pipe, byte for byte."""
    text = to_text(reply)
    if sys.stdout.isatty():
        # JSON leaves these as they are, and a terminal would obey them.
        text = text.translate({code: f"\\u{code:04x}" for codes in _OBEYED for code in codes})
    write(text + "\n")


def write(text: str) -> None:
    sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
    sys.stdout.buffer.flush()


def warn(message: str) -> None:
    sys.stderr.buffer.write(
        f"nmemory: {escape_controls(message)}\n".encode(errors="backslashreplace")
    )
    sys.stderr.buffer.flush()


def warn_of(error: NMemoryError) -> None:
    # That hint is the list of the tools' own names.
    hint = error.hint if error.code == "unknown_tool" else in_verbs(error.hint)
    warn(f"{error.message} {hint} [{error.code}]")


def in_verbs(advice: str) -> str:
    """Advice that was written for an agent, as a person in a shell can follow it."""
    for tool, verb in _VERBS.items():
        advice = advice.replace(f"memory_{tool}", f"`nmemory {verb}`")
    return advice


def escape_controls(text: str) -> str:
    """One line that a terminal can only show: control characters are spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
