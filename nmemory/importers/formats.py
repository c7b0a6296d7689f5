"""Detects the format of a path for `nmemory import`, loads it, and finds files to import."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from nmemory.context import Context
from nmemory.importers import user_files
from nmemory.importers.documents import Document
from nmemory.importers.intake import ImportReport, folder_documents, import_documents
from nmemory.importers.markdown.markdown_files import genre_of, read_each
from nmemory.importers.other_tools import foreign_notes
from nmemory.importers.transcripts.transcript_import import HOSTS, find_transcripts, format_of
from nmemory.importers.transcripts.transcript_lines import loads
from nmemory.importers.user_files import MEMORY_INDEX
from nmemory.records.errors import NMemoryError
from nmemory.store import outside_file
from nmemory.store.imported_files import Takes
from nmemory.system import debug
from nmemory.workspace.followed_files import MARKDOWN_SUFFIXES, RULE_FOLDERS, is_markdown
from nmemory.workspace.git import Git
from nmemory.workspace.repositories import git_folder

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
_TITLES = {
    "rules": "Rules for agents",
    "guide": "Contributors' guide",
    "record": "Decision records",
}
# The rules in these are some other project's.
_THIRD_PARTY = ("node_modules", "site-packages", "vendor", "third_party", "testdata", "fixtures")
# These errors concern one path, and so do not hold up the others.
_FILE_ERRORS = ("unreadable_file", "unknown_format", "limit_exceeded")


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
    """Import a file or folder in the format `name`, and add its counts and errors to `report`."""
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


class Importable(NamedTuple):
    """Files of one format that can be imported together, with the function that imports them."""

    title: str
    format: str
    paths: list[Path]
    load: Callable[[Context, ImportReport], None]

    @property
    def has_turns(self) -> bool:
        return self.format.endswith("-transcript")


# What can be imported, by the number with which the user picks it.
Sources = dict[int, Importable]


def importable_path(title: str, name: str, path: Path) -> list[Importable]:
    """Wrap a path as a pending import in format `name`, in a list that is empty if it is absent."""

    def load_path(context: Context, report: ImportReport) -> None:
        try:
            load(context, path, name, report)
        except NMemoryError as error:
            if error.code not in _FILE_ERRORS:
                raise
            report.problem(str(error))

    return [Importable(title, name, [path], load_path)] if os.path.exists(path) else []


def importable_markdown(title: str, paths: list[Path]) -> list[Importable]:
    """Return one Importable for all these Markdown files, so that they can link to each other."""

    def load_files(context: Context, report: ImportReport) -> None:
        documents = read_each(paths)
        for folder, genre in {(path.parent, genre_of(path)) for path in paths}:
            if genre in ("rules", "record"):
                documents.append(Document(folder, takes=genre))
        import_documents(context, "markdown", documents, report)

    return [Importable(title, "markdown", paths, load_files)] if paths else []


def find_project_files(context: Context, top: Path) -> list[Importable]:
    """Find the rules, guides, decision records and memory bank under a project's top folder."""
    guide_folders = top, top / ".github", top / "docs"
    # CLAUDE.md is often a link to AGENTS.md. Each file is taken once, and no link out of `top`.
    by_target: dict[Path, Path] = {}
    for path in sorted(_markdown_in(context, top), key=Path.is_symlink):
        is_guide = path.stem.lower() == "contributing" and path.parent in guide_folders
        is_wanted = (is_guide or genre_of(path) in ("rules", "record")) and os.path.isfile(path)
        if is_wanted and path.resolve().is_relative_to(top):
            by_target.setdefault(path.resolve(), path)
    found, bank = [], top / "memory-bank"
    for genre, title in _TITLES.items():
        found += importable_markdown(title, [p for p in by_target.values() if genre_of(p) == genre])
    return found if bank.is_symlink() else found + importable_path("Memory bank", "markdown", bank)


def find_other_tools(context: Context, top: Path, home: Path) -> list[Importable]:
    """Find the stores of other memory programs, in the project and in the home folder."""
    engram = Path(context.variable("ENGRAM_DATA_DIR") or home / ".engram")
    bridge = Path(context.variable("MEMBRIDGE_DB") or home / ".membridge/memory.db")
    graph = context.variable("MEMORY_FILE_PATH")
    # In HOME, `.engram` is the folder of the database.
    has_chunks = os.path.isdir(top / ".engram/chunks")
    neurodivergent = home / ".neurodivergent-memory/memories.json"
    return [
        *importable_path("beads", "beads", top / ".beads"),
        *(importable_path("Engram", "engram", top / ".engram") if has_chunks else []),
        *importable_path("Engram", "engram", engram / "engram.db"),
        *importable_path("Knowledge graph", "server-memory", top / ".aim/memory.jsonl"),
        *(importable_path("Knowledge graph", "server-memory", Path(graph)) if graph else []),
        *importable_path("neurodivergent-memory", "neurodivergent-memory", neurodivergent),
        *importable_path("MemoryBridge", "memory-bridge", bridge),
    ]


def _markdown_in(context: Context, top: Path) -> Iterator[Path]:
    """Yield the Markdown files under `top`. Outside a repository, enter only hidden folders."""
    is_repository, ignored = bool(git_folder(str(top))), set()
    if is_repository:
        with debug.ignoring(NMemoryError):
            ignored = {top / name for name in Git(str(top), context.environ).ignored_folders()}

    def is_entered(folder: Path, name: str) -> bool:
        inner = folder / name
        if name == ".git" or name in _THIRD_PARTY or git_folder(str(inner)):
            return False
        # A hidden folder may also hold caches and whole checkouts.
        if folder != top and folder.name.startswith("."):
            return name.startswith(RULE_FOLDERS) or folder.name.endswith("rules")
        # People often keep their own rules out of git.
        is_hidden = any(part[0] == "." for part in inner.relative_to(top).parts)
        return is_hidden or (is_repository and inner not in ignored)

    for folder, inner, names in os.walk(top):
        inner[:] = sorted(filter(partial(is_entered, Path(folder)), inner))
        yield from (Path(folder, name) for name in sorted(names) if is_markdown(name))
