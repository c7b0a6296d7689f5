"""Finds what `nmemory import` offers without a path: a repository's files, and other tools'."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from nmemory.context import Context
from nmemory.importers import formats
from nmemory.importers.documents import Document
from nmemory.importers.intake import ImportReport, import_documents
from nmemory.importers.markdown.markdown_files import genre_of, read_each
from nmemory.records.errors import NMemoryError
from nmemory.system import debug
from nmemory.workspace.followed_files import RULE_FOLDERS, is_markdown
from nmemory.workspace.git import Git
from nmemory.workspace.repositories import git_folder

_TITLES = {
    "rules": "Rules for agents",
    "guide": "Contributors' guide",
    "record": "Decision records",
}
# The rules in these are some other project's.
_THIRD_PARTY = ("node_modules", "site-packages", "vendor", "third_party", "testdata", "fixtures")
# These errors concern one path, and so do not hold up the others.
_FILE_ERRORS = ("unreadable_file", "unknown_format", "limit_exceeded")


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
    """Return a list of one Importable for the path in format `name`, or none if it is absent."""

    def load(context: Context, report: ImportReport) -> None:
        try:
            formats.load(context, path, name, report)
        except NMemoryError as error:
            if error.code not in _FILE_ERRORS:
                raise
            report.problem(str(error))

    return [Importable(title, name, [path], load)] if os.path.exists(path) else []


def importable_markdown(title: str, paths: list[Path]) -> list[Importable]:
    """Return one Importable for all these Markdown files, so that they can link to each other."""

    def load(context: Context, report: ImportReport) -> None:
        documents = read_each(paths)
        for folder, genre in {(path.parent, genre_of(path)) for path in paths}:
            if genre in ("rules", "record"):
                documents.append(Document(folder, takes=genre))
        import_documents(context, "markdown", documents, report)

    return [Importable(title, "markdown", paths, load)] if paths else []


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
    """Yield the Markdown files. Outside a repository, perhaps HOME, skip ordinary subfolders."""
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
