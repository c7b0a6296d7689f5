"""Markdown files and folders: one note for each section, paragraph or bullet."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import cast

from nmemory.importers import files, records
from nmemory.importers.front_matter import FrontMatter
from nmemory.importers.notes import Document, Note, lines_place
from nmemory.model import limits
from nmemory.model.errors import NMemoryError
from nmemory.model.records import Kind
from nmemory.text.cues import obvious_kind
from nmemory.text.markdown_blocks import blocks
from nmemory.text.private_blocks import blank_private

_NOT_THE_USERS = ("node_modules", "site-packages")
# "Don't link twice" in such a file tells of a change, and is no rule.
_CHANGELOGS = ("changelog", "changes.", "history.", "news.", "release-notes", "release_notes")


def read(path: Path) -> list[Document]:
    return read_each(_walk(path), read_file) if path.is_dir() else [read_file(path)]


def read_file(path: Path) -> Document:
    document = Document(path)
    text = public_text(document)
    # The parser's memory grows with the lines, however short they are.
    limits.MARKDOWN_LINES.check(str(path), text.count("\n"))
    is_changelog = path.name.lower().startswith(_CHANGELOGS)
    header = FrontMatter(text)
    valid_from = records.date(header.date, "front matter", document)
    tags, private = header.tags, header.private
    for block in blocks(text):
        statement, heading = block.body or block.text, block.heading or block.context
        kind = None if is_changelog else obvious_kind(statement, heading)
        document.notes.append(
            Note(
                content=block.content,
                place=lines_place(block.first_line, block.last_line),
                key=block.heading or None,
                context=block.context,
                valid_from=valid_from,
                kind=cast(Kind | None, kind),
                tags=tags,
                local_only=private,
            )
        )
    return document


def public_text(document: Document) -> str:
    """The file without its private blocks. They go first, since one may span several notes."""
    text, dropped = blank_private(files.read_text(document.path, limits.MARKDOWN))
    document.skipped["private blocks"] += dropped
    return text


def read_each(paths: Iterable[Path], reader: Callable[[Path], Document]) -> list[Document]:
    """One file that cannot be read does not hold up the rest of its folder."""
    documents = []
    for path in paths:
        try:
            documents.append(reader(path))
        except NMemoryError as error:
            problem = str(error).removeprefix(f"{path} ")
            documents.append(Document(path, problems=[problem]))
    return documents


def _walk(root: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        with files.reading(Path(error.filename)):
            raise error

    for folder, inner, _ in os.walk(root, onerror=refuse):
        inner[:] = sorted(name for name in inner if name[0] != "." and name not in _NOT_THE_USERS)
        yield from files.files_in(Path(folder), files.MARKDOWN_SUFFIXES)
