"""Reads Claude Code's memory folder: `MEMORY.md` is an index, and each other file one memory."""

import re
from pathlib import Path

from nmemory.importers import user_files
from nmemory.importers.documents import (
    Document,
    ImportedLink,
    ImportedNote,
    clean_tags,
    lines_place,
    with_title,
)
from nmemory.importers.markdown import markdown_files
from nmemory.records.definitions import Kind
from nmemory.text.front_matter import FrontMatter

_MENTION = re.compile(r"\[\[([^\[\]|#\n]{1,200}+)|\]\((?:\./)?([^()/\n]{1,200}?)\.md[)#]")
# A line of the index opens with its link. One that only mentions a file says something itself.
_POINTER = re.compile(r"[\s*_+-]*+(?:\[\[|\[[^\n]{0,200}?\]\((?:\./)?[^()/\n]{1,200}?\.md[)#])")
# A `feedback` memory is a standing correction by the user.
_KINDS: dict[str, Kind] = {"feedback": "constraint", "reference": "doc"}


def read(path: Path) -> list[Document]:
    """Read a memory folder or one of its files, and link memories that mention each other."""
    paths = user_files.files_in(path) if path.is_dir() else [path]
    # A memory is mentioned by its file's name or by the `name` in its front matter.
    stems = {file.stem: file.stem for file in paths}
    documents = markdown_files.read_each(paths, lambda file: _read_file(file, stems))
    for document in documents:
        if document.path.name == user_files.MEMORY_INDEX:
            own = [note for note in document.notes if not _is_index_entry(note)]
            document.skipped["index entries"] = len(document.notes) - len(own)
            document.notes = own
        else:
            document.links = [
                ImportedLink("related", document.path.stem, stem)
                for note in document.notes
                for stem in _mentioned(note, stems)
            ]
    return documents


def _read_file(path: Path, stems: dict[str, str]) -> Document:
    """Read one memory as one note, and add its `name` to `stems`."""
    if path.name == user_files.MEMORY_INDEX:
        return markdown_files.read_file(path)
    document = Document(path)
    header = FrontMatter(markdown_files.read_public_text(document))
    lines = header.lines
    stems.setdefault(header.text("name") or path.stem, path.stem)
    body, memory_type = "\n".join(lines), (header.text("type") or "").lower()
    filled = [number for number, line in enumerate(lines, 1) if line.strip()] or [1, len(lines) - 1]
    if content := with_title(header.text("description", "name"), body):
        note = ImportedNote(
            content=content,
            place=lines_place(filled[0], filled[-1]),
            key=path.stem,
            valid_from=document.read_date(header.date, "front matter"),
            kind=_KINDS.get(memory_type),
            tags=clean_tags(memory_type, *header.tags),
            local_only=header.private,
        )
        document.notes.append(note)
    return document


def _is_index_entry(note: ImportedNote) -> bool:
    text = note.content.removeprefix(f"{note.context}:")
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("#")]
    return bool(lines) and all(map(_POINTER.match, lines))


def _mentioned(note: ImportedNote, stems: dict[str, str]) -> list[str]:
    """List the file stems of the memories that a note links to."""
    names = (wiki.strip() or file for wiki, file in _MENTION.findall(note.content))
    return [stems[name] for name in names if name in stems]
