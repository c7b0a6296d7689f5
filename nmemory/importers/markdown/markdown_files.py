"""Reads Markdown files into notes: one for each section, paragraph, bullet or decision record."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, product
from pathlib import Path

from nmemory.importers import user_files
from nmemory.importers.documents import Document, ImportedNote, clean_tags, lines_place
from nmemory.importers.markdown import genres
from nmemory.importers.markdown.decision_records import records_in
from nmemory.importers.markdown.genres import Genre
from nmemory.importers.markdown.markdown_blocks import Block, blocks, item_text
from nmemory.importers.markdown.markdown_parts import Part, parse_parts
from nmemory.records import limits
from nmemory.records.errors import NMemoryError
from nmemory.safety.private_blocks import blank_private
from nmemory.safety.secrets.masking import mask
from nmemory.safety.taint import scan
from nmemory.store.imported_files import Layout
from nmemory.store.transaction import text_hash
from nmemory.text.front_matter import FrontMatter
from nmemory.workspace.followed_files import markdown_under, signature

_OWN_EXPORT = re.compile(r"(?m)^# nMEMORY export\s+> ADVISORY_NOT_AUTHORITY")
# A text is looked for among the forgotten with this many parts around it, up to this many lines.
_NEARBY_PARTS, _NEARBY_LINES = 3, 60
_LONGEST_TITLE = 120


def read(path: Path) -> list[Document]:
    def refuse(error: OSError) -> None:
        with user_files.reading(Path(error.filename)):
            raise error

    if not path.is_dir():
        return [read_file(path)]
    return read_each(map(Path, chain.from_iterable(markdown_under(str(path), refuse))), read_file)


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
    parts = parse_parts(lines)
    notes += _notes(path, header, genre, lines, parts)
    valid_from = document.read_date(header.date, "front matter")
    tags, globs = clean_tags(*header.tags), genres.applies_to(path, header)
    document.notes = [
        replace(note, valid_from=valid_from, tags=tags, local_only=header.private, applies_to=globs)
        for note in notes
    ]
    if genre in ("rules", "guide"):
        headings = [part.start + 1 for part in parts if part.level]
        # The front matter's lines are blank, and so are private ones.
        first = next((number for number, line in enumerate(lines, 1) if line.strip()), 1)
        is_masked = bool(document.skipped["private blocks"] or mask(text)[1])
        when = genres.when_given(path, header)
        document.layout = Layout(when, globs, first, headings, is_masked, bool(scan(text)), genre)
    return document


def _notes(
    path: Path, header: FrontMatter, genre: Genre, lines: list[str], parts: list[Part]
) -> Iterator[ImportedNote]:
    # The title of a CLAUDE.md only names the project.
    stated, keeps_title = _stated_title(header, genre), not genres.is_for_whole_folder(path)
    for untitled in blocks(lines, parts, at_every_heading=genre in ("rules", "guide")):
        title = untitled.title or ("" if stated in untitled.names else stated)
        block = replace(untitled, title=title if keeps_title else "")
        yield ImportedNote(
            content=block.content,
            place=lines_place(block.first_line, block.last_line),
            key=block.heading or None,
            context=block.context,
            formerly=_other_cuts(replace(block, title=title), lines, parts),
        )


def _stated_title(header: FrontMatter, genre: Genre) -> str:
    """Return the front matter's title, or the description of a rule that has no globs."""
    is_on_request = genre == "rules" and not (header.globs or header.is_set("alwaysapply"))
    title = header.text("title", "description") if is_on_request else header.text("title")
    return " ".join(title.split()).rstrip(".") if title and len(title) <= _LONGEST_TITLE else ""


def _other_cuts(block: Block, lines: list[str], parts: list[Part]) -> Iterator[str]:
    """Yield the texts that a block's lines give if the file is cut or titled otherwise.

    A forgotten paragraph must stay out when it has become part of a longer section.
    """
    first, last = (
        bisect_right(parts, line - 1, key=lambda part: part.start) - 1
        for line in (block.first_line, block.last_line)
    )
    spans = [
        (parts[start].start, end.end)
        for start in range(max(0, first - _NEARBY_PARTS), last + 1)
        for end in parts[max(start, first) : start + 2 * _NEARBY_PARTS]
        if end.end - parts[start].start <= _NEARBY_LINES
    ]
    texts = [block.text, block.body, *("\n".join(lines[start:end]) for start, end in spans)]
    steps = (
        item for part in parts[first : last + 1] if part.type == "steps" for item in part.items
    )
    texts += (item_text(lines[start:end]) for start, end in steps)
    names = block.names
    paths = [names, names[:-1], names[-1:], names[-2:], names[-2:-1], names[-3:-1], ()]
    contexts = {" > ".join(filter(None, (t, *path))) for t in ("", block.title) for path in paths}
    for context, joint, text in product(contexts, " \n", set(texts)):
        yield f"{context}:{joint}{text}" if context else text


def read_public_text(document: Document) -> str:
    """Read a document's file with its private blocks blanked, as one may span several notes."""
    # Taken first, so that an edit during the reading shows as a change.
    document.signature = signature(str(document.path))
    whole = user_files.read_text(document.path, limits.MARKDOWN)
    if _OWN_EXPORT.search(whole, 0, 1_000):
        raise NMemoryError(
            "unknown_format",
            f"{document.path} is an nMEMORY export, which lists outdated notes too.",
            "To copy a store, use `nmemory export --format dump` and `nmemory merge --from`.",
        )
    document.digest = text_hash(whole)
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
