"""Reads Markdown files into notes: one for each section, paragraph, bullet or decision record."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from nmemory.importers import user_files
from nmemory.importers.documents import Document, ImportedNote, clean_tags, lines_place
from nmemory.importers.markdown import genres, kinds
from nmemory.importers.markdown.decision_records import records_in
from nmemory.importers.markdown.genres import Genre
from nmemory.importers.markdown.headings import topic_of
from nmemory.importers.markdown.markdown_blocks import Block, blocks
from nmemory.importers.markdown.standing import is_over, standings, status_in
from nmemory.records import limits
from nmemory.records.errors import NMemoryError
from nmemory.safety.private_blocks import blank_private
from nmemory.text.front_matter import FrontMatter

_THIRD_PARTY = ("node_modules", "site-packages")
_OWN_EXPORT = re.compile(r"(?m)^# nMEMORY export\s+> ADVISORY_NOT_AUTHORITY")
# A file's own status stands near its top.
_HEAD_LINES = 12
_LONGEST_TITLE = 120


def read(path: Path) -> list[Document]:
    return read_each(_walk(path), read_file) if path.is_dir() else [read_file(path)]


def read_file(path: Path) -> Document:
    document = Document(path)
    text = read_public_text(document)
    # The parser's memory grows with the lines, however short they are.
    limits.MARKDOWN_LINES.check(str(path), text.count("\n"))
    header, genre = FrontMatter(text), genres.genre_of(path)
    lines, notes = list(header.lines), []
    if genre in ("record", "notes"):
        for record in records_in(path, header, is_filed_as_one=genre == "record"):
            notes += record.notes
            document.links += record.links
            lines[record.start : record.end] = [""] * (record.end - record.start)
    notes += _notes(path, header, genre, lines)
    valid_from = document.read_date(header.date, "front matter")
    tags, globs = clean_tags(*header.tags), genres.applies_to(path, header)
    document.notes = [
        replace(note, valid_from=valid_from, tags=tags, local_only=header.private, applies_to=globs)
        for note in notes
    ]
    return document


def _notes(
    path: Path, header: FrontMatter, genre: Genre, lines: list[str]
) -> Iterator[ImportedNote]:
    untitled = blocks(lines, kinds.is_rule if genre in ("rules", "guide") else None)
    titled = list(_titled(untitled, _stated_title(header, genre), genres.is_for_whole_folder(path)))
    found_kinds = kinds.kinds_of(titled, genre, is_shelved=_is_shelved(path, header))
    for plain, block, kind in zip(untitled, titled, found_kinds, strict=True):
        yield ImportedNote(
            content=block.content,
            place=lines_place(block.first_line, block.last_line),
            key=block.heading or None,
            context=block.context,
            kind=kind,
            formerly=_untitled(plain),
        )


def _titled(untitled: list[Block], stated: str, is_projects_own: bool) -> Iterator[Block]:
    """Give each block its file's title, but not a CLAUDE.md's, which only names the project."""
    for block in untitled:
        title = block.title or ("" if stated in block.names else stated)
        yield replace(block, title="" if is_projects_own and topic_of(title) != "ban" else title)


def _stated_title(header: FrontMatter, genre: Genre) -> str:
    """Return the front matter's title, or the description of a rule that has no globs."""
    is_on_request = genre == "rules" and not (header.globs or header.is_set("alwaysapply"))
    title = header.text("title", "description") if is_on_request else header.text("title")
    return " ".join(title.split()).rstrip(".") if title and len(title) <= _LONGEST_TITLE else ""


def _untitled(block: Block) -> tuple[str, ...]:
    """Return the block's text under fewer of its headings, as an import of format 1 has it."""
    contexts = (block.above[-2:], block.above[-1:], block.above[-3:-1], (block.title,))
    texts = (f"{' > '.join(names)}:{joint}{block.text}" for names in contexts for joint in " \n")
    return tuple(dict.fromkeys((block.text, *texts)))


def _is_shelved(path: Path, header: FrontMatter) -> bool:
    """Return whether the file is a plan that is finished or put off, by its status or path."""
    head = [line for line in header.lines if line.strip()][:_HEAD_LINES]
    sections = [at for at, line in enumerate(head) if line.startswith("##")]
    stated = [header.text("status"), *map(status_in, head[: sections[0]] if sections else head)]
    if sections and status_in(f"{head[sections[0]]}:") == "":
        stated += head[sections[0] + 1 : sections[0] + 2]
    standing = next((first for status in stated for first in standings(status or "")), None)
    places = (*path.absolute().parts[-3:-1], path.stem)
    return standing in ("finished", "deferred", "withdrawn") or any(map(is_over, places))


def read_public_text(document: Document) -> str:
    """Read a document's file with its private blocks blanked, as one may span several notes."""
    whole = user_files.read_text(document.path, limits.MARKDOWN)
    if _OWN_EXPORT.search(whole, 0, 1_000):
        raise NMemoryError(
            "unknown_format",
            f"{document.path} is an nMEMORY export, which lists outdated notes too.",
            "To copy a store, use `nmemory export --format dump` and `nmemory merge --from`.",
        )
    text, dropped = blank_private(whole)
    document.skipped["private blocks"] += dropped
    return text


def read_each(paths: Iterable[Path], reader: Callable[[Path], Document]) -> list[Document]:
    """Read each file into a document. One that cannot be read does not hold up the rest."""
    documents = []
    for path in paths:
        try:
            documents.append(reader(path))
        except NMemoryError as error:
            document = Document(path)
            if error.code == "unknown_format":
                document.skipped["nMEMORY exports"] += 1
            else:
                document.problems.append(str(error).removeprefix(f"{path} "))
            documents.append(document)
    return documents


def _walk(root: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        with user_files.reading(Path(error.filename)):
            raise error

    for folder, inner, _ in os.walk(root, onerror=refuse):
        inner[:] = sorted(name for name in inner if name[0] != "." and name not in _THIRD_PARTY)
        yield from user_files.files_in(Path(folder), user_files.MARKDOWN_SUFFIXES)
