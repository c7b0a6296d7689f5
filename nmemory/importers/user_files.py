"""Reads text and JSON from users' files, with errors that name the file and the cause."""

import json
import os
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson

from nmemory.records import limits
from nmemory.records.errors import NMemoryError

BOM = b"\xef\xbb\xbf"
SQLITE_HEADER = b"SQLite format 3\0"
GZIP_HEADER = b"\x1f\x8b"
# The file that marks a folder as Claude Code's memory.
MEMORY_INDEX = "MEMORY.md"


def unreadable(path: Path, problem: str, hint: str) -> NMemoryError:
    return NMemoryError("unreadable_file", f"{path} {problem}.", hint)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a failure to read or decode the file into an `unreadable_file` error."""
    try:
        yield
    except UnicodeError as error:
        raise unreadable(path, "is not UTF-8 text", "Save it as UTF-8 and try again.") from error
    except OSError as error:
        problem = f"cannot be read ({error.strerror})"
        raise unreadable(path, problem, "Check the path and its permissions.") from error


def files_in(folder: Path, suffixes: tuple[str, ...] = (".md",)) -> list[Path]:
    """List a folder's files with these suffixes, but no links, which could lead anywhere."""
    with reading(folder), os.scandir(folder) as entries:
        return sorted(
            folder / entry.name
            for entry in entries
            if entry.name.lower().endswith(suffixes)
            # macOS leaves binary `._name.md` files on foreign disks.
            and not entry.name.startswith("._")
            and entry.is_file(follow_symlinks=False)
        )


def first_bytes(path: Path) -> bytes:
    """Return a file's first 4096 bytes, or none for a pipe, which reading would use up."""
    if not path.is_file():
        return b""
    with reading(path), path.open("rb") as file:
        return file.read(4096)


def read_text(path: Path, limit: limits.Limit) -> str:
    with reading(path):
        limit.check(str(path), path.stat().st_size)
        # Opening a named pipe would wait for ever.
        if not path.is_file():
            raise unreadable(path, "is not a regular file", "Name a file that holds the text.")
        text = path.read_text("utf-8-sig")
    if "\0" in text:
        raise unreadable(path, "holds NUL bytes, so it is not UTF-8 text", "Save it as UTF-8.")
    return text


def read_object(path: Path) -> dict[str, Any]:
    """Return the JSON object that a file holds, or raise if it holds anything else."""
    hint = "Export it again, or name another --format."
    try:
        value = orjson.loads(read_text(path, limits.EXPORT))
    except orjson.JSONDecodeError as error:
        raise unreadable(path, f"is not JSON ({error})", hint) from None
    if not isinstance(value, dict):
        raise unreadable(path, "does not hold a JSON object", hint)
    return value


def json_lines(
    path: Path, loads: Callable[[bytes], Any] = orjson.loads
) -> Generator[tuple[int, Any, int], None, None]:
    """Yield each line's number, its JSON value or a ValueError, and its size in bytes."""
    # Blank lines are skipped. Only one line is in memory at a time, and never more of it than a
    # message may have.
    most = limits.MESSAGE.most
    # Only a text file ends its lines at CR too. Latin-1 keeps each byte as it is.
    with reading(path), path.open(encoding="latin-1", newline="") as file:
        for number, line in enumerate(iter(lambda: file.readline(most + 1), ""), 1):
            size = len(line)
            if number == 1 and "\0" in line[:4]:
                raise UnicodeError
            while size > most and line and not line.endswith(("\n", "\r")):
                line = file.readline(most)
                size += len(line)
            if size > most:
                yield number, ValueError(f"longer than {most:,} bytes"), size
            elif data := line.encode("latin-1").removeprefix(BOM).strip():
                try:
                    value = loads(data)
                except RecursionError:
                    value = ValueError("nested too deeply")
                except json.JSONDecodeError as error:
                    value = ValueError(f"not JSON in UTF-8 ({error.msg}, at column {error.colno})")
                yield number, value, size
