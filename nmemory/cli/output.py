"""Writes to stdout and stderr, in UTF-8 whatever the locale says."""

import sys

from nmemory.model.replies import to_text


def emit(reply: object) -> None:
    """A tool's text, byte for byte, and a newline."""
    write(to_text(reply) + "\n")


def write(text: str) -> None:
    sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
    sys.stdout.buffer.flush()


def warn(message: str) -> None:
    sys.stderr.buffer.write(f"nmemory: {inert(message)}\n".encode(errors="backslashreplace"))
    sys.stderr.buffer.flush()


def inert(text: str) -> str:
    """One line that a terminal can only show: control characters are spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
