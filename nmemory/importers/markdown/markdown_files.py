"""Reads Markdown files into notes: one for each section, paragraph, bullet or decision record."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, combinations, product
from pathlib import Path

from nmemory.importers import user_files
from nmemory.importers.documents import Document, ImportedNote, clean_tags, lines_place
from nmemory.importers.markdown import genres
from nmemory.importers.markdown.decision_records import take_records
from nmemory.importers.markdown.genres import Genre
from nmemory.importers.markdown.markdown_blocks import (
    Part,
    names_of,
    parse_parts,
    split,
    text_of,
    with_context,
)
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
# A text is looked for among the forgotten with this many parts around it, and by its beginnings.
_NEARBY, _LONGEST_RUN = 3, 30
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
    lines = header.lines
    if genre in ("record", "notes"):
        lines = take_records(document, header, is_filed_as_one=genre == "record")
    parts = list(parse_parts(lines))
    notes = [*document.notes, *_notes(path, header, genre, lines, parts)]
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
    # A rule without globs is chosen by its description.
    is_on_request = genre == "rules" and not (header.globs or header.is_set("alwaysapply"))
    title = header.text("title", "description") if is_on_request else header.text("title")
    titles = [" ".join(title.split()).rstrip(".")] if title and len(title) <= _LONGEST_TITLE else []
    top = [part for part in parts if part.level == 1]
    # The title of a CLAUDE.md only names the project.
    has_sections = len(top) == 1 and sum(part.level == 2 for part in parts) > 1
    unsaid = top if has_sections and genres.is_for_whole_folder(path) else []
    for own, above in split(parts, at_every_heading=genre in ("rules", "guide")):
        heading = own[:1] if own[0].level and own[1:] else []
        body = [own[0]._replace(start=own[0].end), *own[1:]] if heading else own
        names = names_of([part for part in above if part not in unsaid])
        if not (top or set(titles) & set(names_of(above + heading))):
            names = titles + names
        context = " > ".join(names)
        # A lead-in's last line may once have stood by itself.
        labels = [p._replace(name=lines[p.end - 1]) for p in above[-1:] if p.end > p.start + 1]
        if text := text_of(lines, body if names else own).lstrip("\n"):
            yield ImportedNote(
                content=with_context(" > ".join(names and names + names_of(heading)), text),
                place=lines_place(own[0].start + 1, own[-1].end),
                key=own[0].name if own[0].level else None,
                context=context,
                formerly=_other_cuts(
                    lines, parts, own, body, titles + names_of(above + labels + heading)
                ),
            )


def _other_cuts(
    lines: list[str], parts: list[Part], own: list[Part], body: list[Part], names: list[str]
) -> Iterator[str]:
    """Yield each run of parts that overlaps a block, under any of the names above the block.

    A forgotten paragraph must stay out when it has become part of a longer section.
    """
    first = bisect_left(parts, own[0].start, key=lambda part: part.start)
    runs = [run[:end] for run in (own, body) for end in (*range(2, _LONGEST_RUN), None)]
    for start in range(max(0, first - _NEARBY), first + len(own)):
        runs += (parts[start : end + 1] for end in range(max(start, first), start + 2 * _NEARBY))
        runs.append([parts[start]._replace(type="bullet")] if start >= first else [])
    texts = {text_of(lines, run).lstrip("\n") for run in runs if run}
    names = names[-2 * _NEARBY :]
    choices = (chosen for size in range(len(names) + 1) for chosen in combinations(names, size))
    for chosen, joint, text in product(choices, " \n", texts):
        yield f"{' > '.join(chosen)}:{joint}{text}" if chosen else text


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
