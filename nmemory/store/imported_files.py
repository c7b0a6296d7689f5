"""Tracks imported Markdown files and folders, so that they are imported again when they change."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from nmemory.records.ids import content_hash, writer_of
from nmemory.store import meta
from nmemory.store.meta import IMPORT_MARK
from nmemory.store.transaction import IDS, Transaction, as_text, text_hash

# The sources of the notes that come from Markdown.
SOURCES = (
    *("markdown", "claude-memory", "memory-dir"),
    *("user-claude-md", "project-claude-md", "project-agents-md"),
)
_MOST_COLONS = 3
# A rules file is given unasked, or named for the agent to read if need be, or only recalled.
When = Literal["always", "on_request", "by_hand"]
# What a folder brings: any Markdown at any depth, its own `.md` files, or files of one genre.
Takes = Literal["all", "files", "rules", "record"]

# SQL that holds where an import set the label `l`. Before format 3 no stamp showed that by itself.
_FROM_IMPORT = f"""(substr(l.stamp, 19) LIKE '{IMPORT_MARK}%'
    OR EXISTS (SELECT 1 FROM attestations a WHERE a.capsule = l.capsule AND a.origin = 'import'
        AND a.at = l.at AND substr(a.stamp, 19) = substr(l.stamp, 19))
    OR (SELECT min(action = 'memory_import') FROM journal
        WHERE subject = 'cap-' || l.capsule AND at = l.at))"""


class Layout(NamedTuple):
    """The outline of a rules file such as CLAUDE.md: when it applies and where its blocks are."""

    when: When
    globs: Sequence[str]
    # The first line after the front matter.
    first_line: int
    headings: Sequence[int]
    # Whether it holds a secret or a private block, and whether it reads like an attack.
    is_masked: bool
    is_suspect: bool
    genre: str
    # Each block's capsule, or 0 if it was refused, with its first and last line.
    blocks: Sequence[tuple[int, int, int]] = ()


class ImportedFile(NamedTuple):
    """An imported file or folder that is watched for changes, as it was when last read."""

    project: str
    # From the top of the project's repository, or else absolute. Links are resolved.
    path: str
    source: str
    # The import that began to follow it.
    run: str
    # The symbolic link by which it was imported, whose name says what sort of file it is.
    link: str | None = None
    # What `stat` said and the hash of its text. Without a signature it is due to be read.
    signature: str | None = None
    digest: int | None = None
    # Only for a rules file.
    layout: Layout | None = None
    # Only for a folder, whose `digest` is that of the names which it was last found not to take.
    takes: Takes | None = None

    @property
    def origin(self) -> int:
        return origin_of(self.project, self.path, self.takes or "")


def origin_of(project: str, path: str, identity: str = "") -> int:
    """Return the hash by which a file that was imported into a project is known."""
    return text_hash(f"{project}\n{path}\n{identity}")


def of_projects(tx: Transaction, projects: Iterable[str | None]) -> list[ImportedFile]:
    """Return the imported files and folders that these projects watch for changes, by path."""
    sql = f"""SELECT {", ".join(ImportedFile._fields)} FROM imported_files
        WHERE project IN {IDS} ORDER BY path"""
    files = [(ImportedFile._make(row), row[7]) for row in tx.rows(sql, ids=filter(None, projects))]
    return [file._replace(layout=text and Layout(*json.loads(text))) for file, text in files]


def put(tx: Transaction, file: ImportedFile) -> None:
    """Save an imported file or folder to watch for changes, keeping the id of its first import."""
    run = tx.value("SELECT run FROM imported_files WHERE origin = ?", (file.origin,)) or file.run
    row = file._asdict() | {"run": run, "layout": file.layout and json.dumps(file.layout)}
    tx.put("imported_files", origin=file.origin, **row)


def notes_of(tx: Transaction, files: Iterable[ImportedFile] | None = None) -> set[int]:
    """Return the notes that only imports stored, from these files or else from any watched file."""
    origins = "(SELECT origin FROM imported_files)" if files is None else IDS
    sql = f"""SELECT s.id FROM imported i CROSS JOIN state s ON s.id = i.capsule
        CROSS JOIN attestations a ON a.id = s.attestation
        WHERE i.origin IN {origins} AND a.origin = 'import'"""
    return set(tx.column(sql, ids=(file.origin for file in files or ())))


def by_key(tx: Transaction, project: str, keys: Iterable[str]) -> dict[str, int]:
    """Map names that notes have in a project's imported files, such as headings, to those notes."""
    names = {text_hash(key): key for key in keys}
    sql = f"""SELECT key, capsule FROM imported_files CROSS JOIN imported USING (origin)
        WHERE project = :project AND key IN {IDS}"""
    rows = tx.rows(sql, ids=names, project=project) if names else ()
    return {names[key]: capsule for key, capsule in rows}


def with_state(tx: Transaction, numbers: Iterable[int], *, is_barred: bool) -> set[int]:
    """Return which of these notes are hidden (as archived, say), or if not `is_barred`, visible."""
    sql = f"SELECT id FROM state WHERE id IN {IDS} AND (barred NOT NULL) = :is_barred"
    return set(tx.column(sql, ids=numbers, is_barred=is_barred))


def mark_unread(tx: Transaction, origins: Iterable[int]) -> None:
    """Clear the saved `stat` signatures of these imported files, so that they are read again."""
    tx.run(f"UPDATE imported_files SET signature = NULL WHERE origin IN {IDS}", ids=origins)


def forgotten_texts(tx: Transaction, project: str) -> dict[str, int]:
    """Return the number of each note that was forgotten in a project, by its text's hash."""
    sql = """SELECT source_hash, id FROM tombstones CROSS JOIN capsules ON id = capsule
        WHERE project = :project AND undone IS NULL
        UNION ALL SELECT substr(name, -64), id FROM meta CROSS JOIN capsules ON id = value
        WHERE name GLOB 'forgotten_lines *' AND project = :project"""
    return dict(tx.rows(sql, project=project))


def bar_lines(tx: Transaction, capsules: Iterable[int]) -> None:
    """Save hashes of forgotten notes, without their headings, so that no import revives them."""
    sql = f"""SELECT id, CAST(content AS BLOB) FROM capsules c WHERE id IN {IDS}
        AND EXISTS (SELECT 1 FROM attestations WHERE capsule = c.id AND source IN {SOURCES})"""
    for capsule, raw in tx.rows(sql, ids=capsules):
        text = as_text(raw)
        # Headings stand before a colon in the first line, and may hold colons themselves.
        first_line = text.partition("\n")[0]
        ends = [colon.start() + 2 for colon in re.finditer(":( |$)", first_line)]
        for start in (*ends[:_MOST_COLONS], len(first_line) + 1):
            if lines := text[start:].lstrip("\n"):
                meta.put(tx, f"forgotten_lines {capsule} {content_hash(lines)}", capsule)


def is_from_import(tx: Transaction, capsule: int, label: str) -> bool:
    """Return whether a note's label, such as its kind, was last set by a file import."""
    sql = f"SELECT {_FROM_IMPORT} FROM labels l WHERE capsule = ? AND name = ?"
    return bool(tx.value(sql, (capsule, label)))


def adopt(tx: Transaction, capsule: int, local_paths: Sequence[str] = ()) -> None:
    """Start watching for changes the Markdown files that a note was once imported from.

    It is for a note from another store, which can name only Markdown inside the repository, or
    from an older format. `local_paths` are those from which this store imported the note. A kind
    that formats 1 and 2 only guessed is cleared.
    """
    sql = f"""SELECT project, source, anchor, stamp FROM attestations
        JOIN capsules c ON c.id = capsule
        WHERE capsule = :capsule AND origin = 'import' AND source IN {IDS} ORDER BY stamp DESC"""
    if not (rows := tx.rows(sql, ids=SOURCES, capsule=capsule)):
        return
    project, source, anchor, stamp = rows[0]
    sql = f"""UPDATE labels AS l SET value = '' WHERE capsule = ? AND name = 'kind'
        AND {_FROM_IMPORT} AND value <> 'doc' AND value <> iif(? <> 'claude-memory', 'decision', '')
        AND NOT (value = 'constraint' AND EXISTS (SELECT 1 FROM labels
            WHERE capsule = l.capsule AND name = 'tags' AND value LIKE '["feedback"%'))"""
    tx.run(sql, (capsule, source))
    cited = {row[2].rpartition(":")[0] for row in rows}
    has_clone = project != "default" and project in tx.column("SELECT project FROM clones")
    # In a repository, an anchor has the end of the file's path.
    paths = {
        next((end for end in cited if has_clone and path.endswith(f"/{end}")), path)
        for path in local_paths
    }
    if not local_paths and not os.path.isabs(path := anchor.rpartition(":")[0]):
        paths.add(path)
    for path in paths:
        file = ImportedFile(project, path, source, writer_of(stamp))
        if not tx.row("SELECT 1 FROM imported_files WHERE origin = ?", (file.origin,)):
            put(tx, file)
        sql = "INSERT OR IGNORE INTO imported (origin, capsule, position) VALUES (?, ?, -1)"
        tx.run(sql, (file.origin, capsule))
    mark_unread(tx, tx.column("SELECT origin FROM imported WHERE capsule = ?", (capsule,)))


def adopt_all(tx: Transaction) -> None:
    """Start watching for changes every Markdown file that an older-format store imported."""
    sql = f"SELECT DISTINCT capsule FROM attestations WHERE origin = 'import' AND source IN {IDS}"
    for capsule in tx.column(sql, ids=SOURCES):
        sql = "DELETE FROM imported WHERE capsule = ? AND path NOT NULL RETURNING path"
        adopt(tx, capsule, tx.column(sql, (capsule,)))


def unfollow(tx: Transaction, runs: Iterable[str]) -> None:
    """Stop watching the files that these imports added, and mark all others to be read again."""
    tx.run(f"DELETE FROM imported_files WHERE run IN {IDS}", ids=runs)
    tx.run("UPDATE imported_files SET signature = NULL")


def cited_by_run(tx: Transaction, run: str, writer: str) -> list[int]:
    """Return the notes that `writer` created with anchors in files that the import `run` added."""
    sql = """SELECT DISTINCT a.capsule FROM imported_files f
        JOIN attestations a ON f.path LIKE '%' || rtrim(a.anchor, ':-0123456789')
        JOIN capsules c ON c.id = a.capsule AND c.project = f.project
        WHERE f.run = ? AND substr(a.stamp, 19) = ?
        AND a.id = (SELECT min(id) FROM attestations WHERE capsule = a.capsule)"""
    return tx.column(sql, (run, writer))


def drop_with_last_notes(tx: Transaction, capsules: Iterable[int]) -> None:
    """Delete the records of the imported files that hold only these notes, to erase their names."""
    sql = f"""DELETE FROM imported_files AS f WHERE origin IN (
            SELECT origin FROM imported WHERE capsule IN {IDS}
        ) AND NOT EXISTS (
            SELECT 1 FROM imported WHERE origin = f.origin AND capsule NOT IN {IDS})"""
    tx.run(sql, ids=capsules)
