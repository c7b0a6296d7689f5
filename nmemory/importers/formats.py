"""Detects the format of a path given to `nmemory import`, and loads it."""

import os
from contextlib import closing
from itertools import islice
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from nmemory.context import Context
from nmemory.importers import user_files
from nmemory.importers.intake import ImportReport, folder_documents, import_documents
from nmemory.importers.other_tools import foreign_notes
from nmemory.importers.transcripts.transcript_import import HOSTS, find_transcripts, format_of
from nmemory.importers.transcripts.transcript_lines import loads
from nmemory.importers.user_files import MEMORY_INDEX
from nmemory.records.errors import NMemoryError
from nmemory.store import outside_file
from nmemory.store.imported_files import Takes
from nmemory.system import debug
from nmemory.workspace.followed_files import MARKDOWN_SUFFIXES, is_markdown

# Each format's function, whose module is imported when it is used.
FORMATS = {
    "markdown": "markdown.markdown_files.read",
    "claude-memory": "markdown.markdown_files.read_claude_memory",
    **dict.fromkeys(sorted(HOSTS), "transcripts.transcript_import.load"),
    "server-memory": "other_tools.memory_graphs.read_server_memory",
    "engram": "other_tools.engram.read",
    "neurodivergent-memory": "other_tools.memory_graphs.read_neurodivergent",
    "memory-bridge": "other_tools.memory_graphs.read_memory_bridge",
    "beads": "other_tools.beads.read",
    "jsonl": "jsonl.load",
}
_TAKEN_FROM_A_FOLDER: dict[str, Takes] = {"markdown": "all", "claude-memory": "files"}
# A damaged first line or file must not hide what the rest are.
_MOST_LOOKED_AT = 20


def detect(path: Path) -> str:
    """Return the name of a file's or folder's format, or raise if it is unknown.

    Call it before opening the store: closing a live database's file drops its locks.
    """
    with user_files.reading(path):
        if path.is_dir():
            return _detect_folder(path)
        path.stat()
        if is_markdown(path.name):
            folder = path.absolute().parent
            is_memory = folder.name == "memory" and MEMORY_INDEX in os.listdir(folder)
            return "claude-memory" if is_memory else "markdown"
        # Looking into a pipe would use it up.
        if not path.is_file():
            raise _unknown(path, "is not a regular file")
        return _detect_file(path)


def load(context: Context, path: Path, name: str, report: ImportReport) -> None:
    """Import a path in the format `name`, and count the outcome in the report."""
    function = resolve_name(f"{__package__}.{FORMATS[name]}")
    if name in _TAKEN_FROM_A_FOLDER:
        documents = function(path)
        if path.is_dir():
            documents += folder_documents(context, path, _TAKEN_FROM_A_FOLDER[name])
        import_documents(context, name, documents, report)
    elif name in HOSTS or name == "jsonl":
        # These store as they read.
        function(context, path, name, report)
    else:
        foreign_notes.store(context, name, function(path), report)
    if not (report.has_changes or report.deduped or report.rejected or report.skipped.total()):
        passed_over = " Hidden folders and symbolic links are not read." if path.is_dir() else ""
        report.warnings.append(f"{path} holds nothing to import as {name}.{passed_over}")


def _detect_folder(folder: Path) -> str:
    if MEMORY_INDEX in os.listdir(folder):
        return "claude-memory"
    if (name := folder.resolve().name) in (".engram", ".beads"):
        return name.removeprefix(".")
    if (folder / "engram.db").exists() or any(folder.glob("chunks/*.jsonl.gz")):
        return "engram"
    # A folder of notes, or a repository, stays one even if a transcript lies somewhere in it.
    if (folder / ".git").exists() or user_files.files_in(folder, MARKDOWN_SUFFIXES):
        return "markdown"
    for name, host in HOSTS.items():
        with debug.ignoring(NMemoryError):
            for file in islice(find_transcripts(folder, host), _MOST_LOOKED_AT):
                with debug.ignoring(NMemoryError, OSError):
                    if _detect_file(file) == name:
                        return name
    return "markdown"


def _detect_file(path: Path) -> str:
    head = user_files.first_bytes(path).removeprefix(user_files.BOM).lstrip()
    if head.startswith(user_files.SQLITE_HEADER):
        return "engram" if outside_file.has_table(str(path), "observations") else "memory-bridge"
    if head.startswith(user_files.GZIP_HEADER):
        if path.name.endswith(".jsonl.gz"):
            return "engram"
        raise _unknown(path, "is compressed", "Unpack it with gunzip.")
    if head.startswith(b'{"type":"nmemory-dump"'):
        raise _unknown(path, "is an nMEMORY dump", "Take it in with `nmemory merge --from`.")
    if head[:1] == b"[":
        hint = "If it lists ingest items, put one on each line, as `jq -c '.[]'` does."
        raise _unknown(path, "starts like a JSON array", hint)
    with closing(user_files.json_lines(path, loads)) as lines:
        for _, value, _ in islice(lines, _MOST_LOOKED_AT):
            if isinstance(value, dict) and (name := _detect_line(value)):
                return name
    # These are one JSON object, which is usually spread over many lines.
    if b'"projectHash"' in head:
        return "gemini-transcript"
    if b'"nextMemoryId"' in head or b'"memories"' in head:
        return "neurodivergent-memory"
    if b'"exported_at"' in head or b'"observations"' in head:
        return "engram"
    raise _unknown(path, "is in no format that could be recognised" if head else "is empty")


def _detect_line(line: dict[str, Any]) -> str | None:
    if line.get("type") in ("entity", "relation", "_aim"):
        return "server-memory"
    if line.keys() >= {"observations", "sessions"}:
        return "engram"
    is_issue = line.keys() >= {"id", "title"} and ("issue_type" in line or "priority" in line)
    if is_issue or line.get("_type") in ("issue", "memory"):
        return "beads"
    if name := format_of(line):
        return name
    return "jsonl" if "content" in line and ("source" in line or "anchor" in line) else None


def _unknown(path: Path, problem: str, hint: str = "") -> NMemoryError:
    hint = hint or f"Name its --format: {', '.join(FORMATS)}."
    return NMemoryError("unknown_format", f"{path} {problem}.", hint)
