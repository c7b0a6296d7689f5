"""What `nmemory import` finds when it is given no path: a repository's files, and other tools'."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from nmemory.context import Context
from nmemory.importers import deleted, formats, user_files
from nmemory.importers.markdown import markdown_files
from nmemory.importers.markdown.genres import genre_of
from nmemory.importers.report import ImportReport
from nmemory.records.errors import NMemoryError
from nmemory.workspace.git import Git
from nmemory.workspace.repositories import git_folder

# The rules in these are some other project's.
_OTHERS = ("node_modules", "site-packages", "vendor", "third_party", "testdata", "fixtures")
# All that is entered in a hidden folder, which may also hold caches and whole checkouts.
_RULE_FOLDERS = ("rules", "steering", "instructions")
# What is wrong with one path, and so does not hold up the others.
_OF_A_FILE = ("unreadable_file", "unknown_format", "limit_exceeded")


class Importable(NamedTuple):
    title: str
    format: str
    paths: list[Path]
    load: Callable[[Context, ImportReport], None]

    @property
    def has_turns(self) -> bool:
        return self.format.endswith("-transcript")


class Row(NamedTuple):
    source: Importable
    # None if it was not read.
    report: ImportReport | None


def of_path(title: str, name: str, path: Path) -> list[Importable]:
    """Empty if nothing is there."""

    def load(context: Context, report: ImportReport) -> None:
        try:
            formats.load(context, path, name, report)
        except NMemoryError as error:
            if error.code not in _OF_A_FILE:
                raise
            report.problem(str(error))

    return [Importable(title, name, [path], load)] if os.path.exists(path) else []


def of_markdown(title: str, paths: list[Path]) -> list[Importable]:
    """The files are taken in together, so that they can refer to each other."""

    def load(context: Context, report: ImportReport) -> None:
        formats.take_in(
            context, "markdown", markdown_files.read_each(paths, markdown_files.read_file), report
        )

    return [Importable(title, "markdown", paths, load)] if paths else []


def in_folder(context: Context, top: Path) -> list[Importable]:
    """Outside a repository the folder may be HOME, so ordinary subfolders are not searched."""
    rules, records = [], []
    for path in _without_copies(_markdown_in(context, top), top):
        if genre_of(path) == "rules":
            rules.append(path)
        elif path.stem.lower() not in ("readme", "index"):
            records.append(path)
    bank = top / "memory-bank"
    return [
        *of_markdown("Rules for agents", rules),
        *of_markdown("Decision records", records),
        *([] if bank.is_symlink() else of_path("Memory bank", "markdown", bank)),
    ]


def of_peers(context: Context, top: Path, home: Path) -> list[Importable]:
    engram = Path(context.variable("ENGRAM_DATA_DIR") or home / ".engram")
    bridge = Path(context.variable("MEMBRIDGE_DB") or home / ".membridge/memory.db")
    graph = context.variable("MEMORY_FILE_PATH")
    # In HOME, `.engram` is the folder of the database.
    has_chunks = os.path.isdir(top / ".engram/chunks")
    neurodivergent = home / ".neurodivergent-memory/memories.json"
    return [
        *of_path("beads", "beads", top / ".beads"),
        *(of_path("Engram", "engram", top / ".engram") if has_chunks else []),
        *of_path("Engram", "engram", engram / "engram.db"),
        *of_path("Knowledge graph", "server-memory", top / ".aim/memory.jsonl"),
        *(of_path("Knowledge graph", "server-memory", Path(graph)) if graph else []),
        *of_path("neurodivergent-memory", "neurodivergent-memory", neurodivergent),
        *of_path("MemoryBridge", "memory-bridge", bridge),
    ]


def of_deleted(context: Context, top: Path) -> list[Importable]:
    """It is loaded last, when the notes of a renamed file are held under its new name."""
    gone = deleted.documents(context, top)

    def load(context: Context, report: ImportReport) -> None:
        formats.take_in(context, "markdown", gone, report)

    paths = [it.path for it in gone]
    return [Importable("Deleted since their import", "markdown", paths, load)] if gone else []


def _markdown_in(context: Context, top: Path) -> Iterator[Path]:
    is_repository, ignored = bool(git_folder(str(top))), set()
    if is_repository:
        with suppress(NMemoryError):
            ignored = {top / it for it in Git(str(top), context.environ).ignored_folders()}

    def is_entered(folder: Path, name: str) -> bool:
        inner = folder / name
        if name == ".git" or name in _OTHERS or git_folder(str(inner)):
            return False
        if folder != top and folder.name.startswith("."):
            return name.startswith(_RULE_FOLDERS) or folder.name.endswith("rules")
        # People often keep their own rules out of git.
        is_hidden = any(part[0] == "." for part in inner.relative_to(top).parts)
        return is_hidden or (is_repository and inner not in ignored)

    for folder, inner, names in os.walk(top):
        inner[:] = sorted(filter(partial(is_entered, Path(folder)), inner))
        yield from (Path(folder, name) for name in sorted(names) if _may_be_markdown(name))


def _may_be_markdown(name: str) -> bool:
    if name.startswith("."):
        return name.endswith("rules")
    return name.lower().endswith(user_files.MARKDOWN_SUFFIXES)


def _without_copies(paths: Iterable[Path], top: Path) -> list[Path]:
    """CLAUDE.md is often a link to AGENTS.md. A link that leads out of the folder is left out."""
    wanted = (it for it in paths if genre_of(it) in ("rules", "record") and os.path.isfile(it))
    by_target: dict[Path, Path] = {}
    for path in sorted(wanted, key=Path.is_symlink):
        if (target := path.resolve()).is_relative_to(top):
            by_target.setdefault(target, path)
    return list(by_target.values())
