"""Parses Markdown files into notes: rules files, decision records, Claude's memory and others."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, combinations, product
from pathlib import Path
from typing import Literal

from nmemory.importers import user_files
from nmemory.importers.documents import Document, ImportedLink, ImportedNote, clean_tags, with_title
from nmemory.importers.markdown import markdown_blocks
from nmemory.importers.markdown.decision_records import take_records
from nmemory.importers.markdown.markdown_blocks import Part, lines_place, names_of, text_of
from nmemory.records import limits
from nmemory.records.definitions import Kind
from nmemory.records.errors import NMemoryError
from nmemory.safety.private_blocks import blank_private
from nmemory.safety.secrets.masking import mask
from nmemory.safety.taint import scan
from nmemory.store.imported_files import Layout, When
from nmemory.store.transaction import text_hash
from nmemory.system.slash_paths import slashed
from nmemory.text.front_matter import FrontMatter
from nmemory.workspace.followed_files import markdown_under, signature
from nmemory.workspace.repositories import top_of

Genre = Literal["rules", "guide", "record", "template", "notes"]

_OWN_EXPORT = re.compile(r"(?m)^# nMEMORY export\s+> ADVISORY_NOT_AUTHORITY")
# A text is looked for among the forgotten with this many parts around it, and by its beginnings.
_NEARBY, _LONGEST_RUN = 3, 30
_LONGEST_TITLE = 120
_MENTION = re.compile(r"\[\[([^\[\]|#\n]{1,200}+)|\]\((?:\./)?([^()/\n]{1,200}?)\.md[)#]")
# A line of the index opens with its link. One that only mentions a file says something itself.
_POINTER = re.compile(r"[\s*_+-]*+(?:\[\[|\[[^\n]{0,200}?\]\((?:\./)?[^()/\n]{1,200}?\.md[)#])")
# A `feedback` memory is a standing correction by the user.
_MEMORY_KINDS: dict[str, Kind] = {"feedback": "constraint", "reference": "doc"}
# An agent's rules for the folder that the file, or the hidden folder around it, lies in.
_FOLDER_RULES = re.compile(
    r"/(?:(?:\.claude\d?/|\.codex/|\.gemini/)?(?:claude|agents?|gemini|qwen|warp)(?:\.\w+)?\.md"
    r"|\.(?:cursor|windsurf|cline|roo)rules|(?:\.github/)?copilot-instructions\.md"
    r"|\.junie/guidelines\.md)$"
)
# One of several files of rules, each on a subject of its own.
_SUBJECT_RULES = re.compile(
    r"/(?:\.\w+/(?:rules[\w-]*|steering|instructions)/.+|\.clinerules/.+"
    r"|[^/]+\.(?:mdc|instructions\.md))$"
)
_BY_NAME: dict[Genre, str] = {
    "template": r"/(?:[^/]*[-_. ])?templates?(?:\.\w+|/[^/]+)$",
    "guide": r"/(?:contributing|conventions|(?:code|coding)?[-_]?style[-_]?(?:guide)?"
    r"|(?:coding[-_])?(?:standards|guidelines))(?:[-_.][\w-]+)?\.\w+$",
    "record": r"/(?:adrs?|(?:architecture[-_])?decisions|decision[-_]records)/"
    r"(?!readme\.|index\.)[^/]+$|/adr[-_]?\d[^/]*$",
}
_EVERYTHING = {"*", "**", "**/*", "**/**", "*.*", "**/*.*"}


def read(path: Path) -> list[Document]:
    """Parse a Markdown file, or all under a folder, into one Document of notes for each file."""

    def refuse(error: OSError) -> None:
        with user_files.reading(Path(error.filename)):
            raise error

    if not path.is_dir():
        return [read_file(path)]
    return read_each(map(Path, chain.from_iterable(markdown_under(str(path), refuse))))


def read_file(path: Path) -> Document:
    document = Document(path)
    text = _read_public_text(document)
    # The parser's memory grows with the lines, however short they are.
    limits.MARKDOWN_LINES.check(str(path), text.count("\n"))
    header, genre = FrontMatter(text), genre_of(path)
    lines = header.lines
    if genre in ("record", "notes"):
        lines = take_records(document, header, is_filed_as_one=genre == "record")
    parts = list(markdown_blocks.parse_parts(lines))
    document.notes += _notes(path, header, genre, lines, parts)
    valid_from = document.read_date(header.date, "front matter")
    tags, globs = clean_tags(*header.tags), applies_to(path, header)
    for note in document.notes:
        note.valid_from, note.tags, note.applies_to = valid_from, tags, globs
        note.local_only = header.private
    if genre in ("rules", "guide"):
        headings = [part.start + 1 for part in parts if part.level]
        # The front matter's lines are blank, and so are private ones.
        first = next((number for number, line in enumerate(lines, 1) if line.strip()), 1)
        is_masked = bool(document.skipped["private blocks"] or mask(text)[1])
        when = when_given(path, header)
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
    unsaid = top if has_sections and is_for_whole_folder(path) else []
    for own, above in markdown_blocks.split(parts, at_every_heading=genre in ("rules", "guide")):
        heading = own[:1] if own[0].level and own[1:] else []
        body = [own[0]._replace(start=own[0].end), *own[1:]] if heading else own
        names = names_of([part for part in above if part not in unsaid])
        if not (top or set(titles) & set(names_of(above + heading))):
            names = titles + names
        context = " > ".join(names and names + names_of(heading))
        # A lead-in's last line may once have stood by itself.
        labels = [p._replace(name=lines[p.end - 1]) for p in above[-1:] if p.end > p.start + 1]
        all_names = titles + names_of(above + labels + heading)
        if text := text_of(lines, body if names else own).lstrip("\n"):
            yield ImportedNote(
                content=markdown_blocks.with_context(context, text),
                place=lines_place(own[0].start + 1, own[-1].end),
                key=own[0].name if own[0].level else None,
                context=" > ".join(names),
                formerly=_other_cuts(lines, parts, own, body, all_names),
            )


def _other_cuts(
    lines: list[str], parts: list[Part], own: list[Part], body: list[Part], names: list[str]
) -> Iterator[str]:
    """Yield texts that past imports may have made of a note's lines, so erased ones stay out."""
    # A forgotten paragraph must stay out when it has become part of a longer section.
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


def _read_public_text(document: Document) -> str:
    """Return a file's text with `<private>` blocks blanked, and set the document's file hash."""
    # Taken first, so that an edit during the reading shows as a change.
    document.signature = signature(str(document.path))
    whole = user_files.read_text(document.path, limits.MARKDOWN)
    if _OWN_EXPORT.search(whole, 0, 1_000):
        problem = f"{document.path} is an nMEMORY export, which lists outdated notes too."
        hint = "To copy a store, use `nmemory export --format dump` and `nmemory merge --from`."
        raise NMemoryError("unknown_format", problem, hint)
    document.digest = text_hash(whole)
    text, document.skipped["private blocks"] = blank_private(whole)
    return text


def read_each(
    paths: Iterable[Path], reader: Callable[[Path], Document] = read_file
) -> list[Document]:
    """Read each file into a document. One that cannot be read does not hold up the rest."""
    documents = []
    for path in paths:
        try:
            document = reader(path)
        except NMemoryError as error:
            document = Document(path)
            if error.code == "unknown_format":
                document.skipped["nMEMORY exports"] += 1
            else:
                document.problems.append(str(error).removeprefix(f"{path} "))
        documents.append(document)
    return documents


def read_claude_memory(path: Path) -> list[Document]:
    """Read Claude Code's memory: `MEMORY.md` is an index, and each other file is one note."""
    paths = user_files.files_in(path) if path.is_dir() else [path]
    # A memory is mentioned by its file's name or by the `name` in its front matter.
    stems = {file.stem: file.stem for file in paths}
    indexes = read_each(file for file in paths if file.name == user_files.MEMORY_INDEX)
    for index in indexes:
        own = [note for note in index.notes if not _is_index_entry(note)]
        index.skipped["index entries"], index.notes = len(index.notes) - len(own), own
    others = (file for file in paths if file.name != user_files.MEMORY_INDEX)
    memories = read_each(others, lambda file: _read_memory(file, stems))
    for memory in memories:
        for wiki, file in _MENTION.findall("".join(note.content for note in memory.notes)):
            if stem := stems.get(wiki.strip() or file):
                memory.links.append(ImportedLink("related", memory.path.stem, stem))
    return indexes + memories


def _read_memory(path: Path, stems: dict[str, str]) -> Document:
    """Read a Claude Code memory file as one note, and map its `name` to its file in `stems`."""
    document = Document(path)
    header = FrontMatter(_read_public_text(document))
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
            kind=_MEMORY_KINDS.get(memory_type),
            tags=clean_tags(memory_type, *header.tags),
            local_only=header.private,
        )
        document.notes.append(note)
    return document


def _is_index_entry(note: ImportedNote) -> bool:
    text = note.content.removeprefix(f"{note.context}:")
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("#")]
    return bool(lines) and all(map(_POINTER.match, lines))


def genre_of(path: Path) -> Genre:
    """Classify a Markdown file by its path as rules, guide, decision record, template or notes."""
    if _rules_folder(path) or path.name == "SKILL.md":
        return "rules"
    name = _spelled(path)
    return next((genre for genre, regex in _BY_NAME.items() if re.search(regex, name)), "notes")


def is_for_whole_folder(path: Path) -> bool:
    """Return whether a file has a folder's general rules, as CLAUDE.md does."""
    return bool(_rules_folder(path)) and not _SUBJECT_RULES.search(_spelled(path))


def when_given(path: Path, header: FrontMatter) -> When:
    """Return when an agent gets a rules file: always, if it asks, or only if the user says so."""
    mode = (header.text("inclusion", "trigger") or "").lower()
    if mode == "manual" or path.name == "SKILL.md":
        return "by_hand"
    # Cursor leaves such a rule to the agent if it has a description, and else to the user.
    if header.text("alwaysapply") and not (header.is_set("alwaysapply") or header.globs):
        return "on_request" if header.text("description") else "by_hand"
    return "on_request" if mode in ("auto", "model_decision") else "always"


def applies_to(path: Path, header: FrontMatter) -> tuple[str, ...]:
    """Return the globs that a rules file governs, from the repository's top; none if all files."""
    folder = _rules_folder(path)
    if folder is None:
        return ()
    is_always = (header.text("inclusion", "trigger") or "").lower() in ("always", "always_on")
    globs = [] if is_always or header.is_set("alwaysapply") else header.globs
    if _EVERYTHING.intersection(globs) and not any(glob.startswith("!") for glob in globs):
        globs = []
    top = top_of(str(folder))
    if top is None or (nested := folder.resolve().relative_to(top).as_posix()) == ".":
        return tuple(globs)
    literal = re.sub(r"[*?\[]", r"\\\g<0>", nested)
    return tuple(_inside(literal, glob) for glob in globs) or (f"{literal}/**",)


def _rules_folder(path: Path) -> Path | None:
    """Return the folder that a rules file governs, or None if it is no rules file."""
    name = _spelled(path)
    found = _SUBJECT_RULES.search(name) or _FOLDER_RULES.search(name)
    folder = found and (path.parent.resolve() / path.name).parents[found[0].count("/") - 1]
    # Below the top, `docs/agents.md` is a page about agents.
    is_page = found and re.fullmatch(r"/\w[\w.]+md", found[0]) and not path.name[:4].isupper()
    return None if is_page and top_of(str(folder)) not in (None, slashed(str(folder))) else folder


def _inside(folder: str, glob: str) -> str:
    sign, own = ("!", glob[1:]) if glob.startswith("!") else ("", glob)
    if own.startswith(f"{folder}/"):
        return glob
    depth = "" if "/" in own.rstrip("/") else "**/"
    return f"{sign}{folder}/{depth}{own.lstrip('/')}"


def _spelled(path: Path) -> str:
    """Return a path in lower case, with its folder resolved but a symlinked file name kept."""
    return (path.parent.resolve() / path.name).as_posix().lower()
