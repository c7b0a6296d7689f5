"""The formats of `nmemory import`: telling which one a path holds, and loading it."""

import os
from collections.abc import Callable
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from nmemory.exchange.importers import (
    claude_memory,
    claude_transcript,
    engram,
    files,
    jsonl,
    markdown,
    memory_bridge,
    neurodivergent,
    server_memory,
)
from nmemory.exchange.importers.intake import ACTION, Intake
from nmemory.exchange.importers.notes import Document
from nmemory.exchange.importers.report import Report
from nmemory.gate.context import Context
from nmemory.gate.writer import writing
from nmemory.model.errors import NMemoryError

# A format's name is also the source of the notes that are read from it.
_READERS: dict[str, Callable[[Path], list[Document]]] = {
    "markdown": markdown.read,
    "claude-memory": claude_memory.read,
    "server-memory": server_memory.read,
    "engram": engram.read,
    "neurodivergent-memory": neurodivergent.read,
    "memory-bridge": memory_bridge.read,
}
_STREAMS: dict[str, Callable[[Context, Path, Report], None]] = {
    "claude-transcript": claude_transcript.load,
    "jsonl": jsonl.load,
}
FORMATS = (*_READERS, *_STREAMS)

_SQLITE_HEADER = b"SQLite format 3\0"
# A damaged first line must not hide what the rest of a file is.
_LINES_LOOKED_AT = 20


def detect(path: Path) -> str:
    """Call it before opening the store: closing a live database's file drops its locks."""
    with files.reading(path):
        if path.is_dir():
            return "claude-memory" if claude_memory.INDEX in os.listdir(path) else "markdown"
        if path.suffix.lower() in markdown.SUFFIXES:
            in_memory_folder = claude_memory.INDEX in os.listdir(path.parent)
            return (
                "claude-memory" if in_memory_folder and path.parent.name == "memory" else "markdown"
            )
        path.stat()
        # Looking into a pipe would use it up.
        if path.is_file() and (name := _by_content(path)):
            return name
    raise NMemoryError(
        "unknown_format",
        f"The format of {path} is not clear from what it holds.",
        f"Name it with --format: {', '.join(FORMATS)}.",
    )


def load(context: Context, path: Path, name: str, report: Report) -> None:
    if name in _STREAMS:
        _STREAMS[name](context, path, report)
        return
    documents = _READERS[name](path)
    intake = Intake(context, name, documents)
    for start in range(0, len(intake.entries), jsonl.BATCH_ITEMS):
        with writing(context, ACTION) as writer:
            intake.store(writer, intake.entries[start : start + jsonl.BATCH_ITEMS])
        report.progress(min(1, (start + jsonl.BATCH_ITEMS) / len(intake.entries)))
    with writing(context, ACTION) as writer:
        changes = intake.finish(writer)
    report.also.update(
        superseded=len(changes.superseded),
        archived=len(changes.archived),
        restored=len(changes.restored),
        links=intake.links_added,
    )
    _count(documents, intake, report)


def _count(documents: list[Document], intake: Intake, report: Report) -> None:
    report.skipped["links to absent notes"] += intake.links_dangling
    for document in documents:
        report.read(document)
    for entry in intake.entries:
        if entry.error:
            report.refused(entry.anchor, entry.error)
        elif entry.admitted and entry.done:
            report.stored(entry.admitted, entry.done)


def _by_content(path: Path) -> str | None:
    with path.open("rb") as file:
        head = file.read(4096)
    if head.startswith(_SQLITE_HEADER):
        return "memory-bridge"
    with closing(files.json_lines(path)) as lines:
        for _, value, _ in islice(lines, _LINES_LOOKED_AT):
            if isinstance(value, dict) and (name := _by_keys(value)):
                return name
    # Both are one JSON object, which is usually spread over many lines.
    if b'"nextMemoryId"' in head or b'"memories"' in head:
        return "neurodivergent-memory"
    return "engram" if b'"exported_at"' in head or b'"observations"' in head else None


def _by_keys(line: dict[str, Any]) -> str | None:
    if line.get("type") in ("entity", "relation"):
        return "server-memory"
    if claude_transcript.is_line_of_one(line):
        return "claude-transcript"
    return "jsonl" if "content" in line and ("source" in line or "anchor" in line) else None
