"""Reads Engram's observations and session summaries."""

import gzip
import os
import zlib
from pathlib import Path
from typing import Any

import orjson
from pydantic import Field, Json

from nmemory.importers import user_files
from nmemory.importers.documents import ImportedLink, ImportedNote, clean_tags, with_title
from nmemory.importers.other_tools.foreign_notes import ForeignExport, ForeignRecord, Record
from nmemory.importers.user_files import unreadable
from nmemory.records import limits
from nmemory.records.definitions import EdgeKind, Kind
from nmemory.records.errors import NMemoryError
from nmemory.store import outside_file

# The contents of each file that was read, by how a message names it.
_Files = dict[str, dict[str, Any]]

_KINDS: dict[str, Kind] = {"decision": "decision", "bugfix": "failure_pattern"}
_EDGES: dict[str, EdgeKind] = {
    "supersedes": "supersedes",
    **dict.fromkeys(("related", "compatible", "scoped", "conflicts_with"), "related"),
}
# The tables whose rows have another name in an export.
_IN_EXPORT = {"user_prompts": "prompts", "memory_relations": "relations"}
_HINT = "Name the file of `engram export`, an engram.db, or a .engram folder."


class _Observation(ForeignRecord):
    id: str
    sync_id: str = ""
    content: str = ""
    title: str = ""
    type: str = ""
    scope: str = ""
    project: str = ""
    topic_key: str = ""
    revision_count: int = 1
    created_at: str = ""
    updated_at: str = ""
    deleted_at: str = ""

    @property
    def key(self) -> str:
        """Return the observation's id across machines: its sync id, or else its id and date."""
        return self.sync_id or f"{self.id} {self.created_at or self.title}"


class _EngramSession(ForeignRecord):
    id: str
    summary: str = ""
    project: str = ""
    directory: str = ""
    started_at: str = ""
    ended_at: str = ""


class _EngramRelation(ForeignRecord):
    source_id: str = ""
    target_id: str = ""
    relation: str = ""
    judgment_status: str = ""


class _Mutation(ForeignRecord):
    entity: str
    entity_key: str
    op: str
    payload: Json[dict[str, Any]] = Field({})


def read(path: Path) -> ForeignExport:
    """Parse an Engram JSON export, database, sync folder or sync file into notes and links."""
    if path.is_dir() and (path / "engram.db").is_file() and not (path / "chunks").is_dir():
        path = path / "engram.db"
    export = ForeignExport(path)
    files = _chunks(path, export) if path.is_dir() else {"": _contents(path)}
    deleted, relations = set(), _records(files, "relations", _EngramRelation, export)
    for change in _records(files, "mutations", _Mutation, export):
        if (change.entity, change.op) == ("observation", "delete"):
            deleted.add(change.entity_key)
        elif change.entity == "relation":
            relation = export.validate(_EngramRelation, change.payload, change.entity_key)
            relations += [relation] if relation else []
    _add_observations(_records(files, "observations", _Observation, export), deleted, export)
    _add_links(relations, export)
    _add_summaries(_records(files, "sessions", _EngramSession, export), export)
    export.skipped["prompts"] = len(_records(files, "prompts", ForeignRecord, export))
    names = {note.project for note in export.notes if note.project}
    if path.is_dir() and len(names) == 1:
        # The folder is kept in the repository that its one project is about.
        export.folders[names.pop()] = {str(path.absolute().parent)}
    return export


def _chunks(folder: Path, export: ForeignExport) -> _Files:
    inside = folder / "chunks"
    if not (chunks := inside.is_dir() and user_files.files_in(inside, (".jsonl.gz", ".jsonl"))):
        raise unreadable(folder, "holds no chunks and no engram.db", _HINT)
    files = {}
    for chunk in chunks:
        try:
            files[f"{chunk.name}: "] = _contents(chunk)
        except NMemoryError as error:
            export.problems.append(str(error))
    return files


def _contents(path: Path) -> dict[str, Any]:
    """Read an Engram export, database or gzipped chunk into a dict of record lists by table."""
    start = user_files.first_bytes(path)
    if start.startswith(user_files.SQLITE_HEADER):
        tables = outside_file.read_tables(str(path), "observations", "sessions", *_IN_EXPORT)
        contents = {_IN_EXPORT.get(name, name): rows for name, rows in tables.items()}
    elif start.startswith(user_files.GZIP_HEADER):
        try:
            with gzip.open(path) as file:
                data = file.read(limits.EXPORT.most + 1)
            limits.EXPORT.check(f"{path}, unzipped,", len(data))
            contents = orjson.loads(data)
        except (OSError, EOFError, zlib.error, orjson.JSONDecodeError) as error:
            raise unreadable(path, f"is not a whole Engram chunk ({error})", _HINT) from None
    else:
        contents = user_files.read_object(path)
    if not isinstance(contents, dict) or "observations" not in contents:
        raise unreadable(path, "has no `observations`", _HINT)
    return contents


def _records(files: _Files, name: str, model: type[Record], export: ForeignExport) -> list[Record]:
    records = []
    for prefix, contents in files.items():
        values = contents.get(name) or []
        for position, value in enumerate(values if isinstance(values, list) else [None]):
            if record := export.validate(model, value, f"{prefix}{name}[{position}]"):
                records.append(record)
    return records


def _add_observations(records: list[_Observation], gone: set[str], export: ForeignExport) -> None:
    """Add the latest version of each Engram observation to the export, as a note or a deletion."""
    latest: dict[str, _Observation] = {}
    for record in records:
        latest[record.key] = max(record, latest.get(record.key, record), key=_recency)
    for record in latest.values():
        is_deleted = bool(record.deleted_at) or record.key in gone
        (export.deleted if is_deleted else export.notes).append(_note(record, export))
    export.skipped["deleted observations"] = len(export.deleted)
    export.deleted += (ImportedNote("", "", key) for key in sorted(gone - latest.keys()))
    if not export.path.is_dir():
        # Every machine's export has the same default name.
        export.identity = min((record.created_at for record in latest.values()), default="")


def _add_links(relations: list[_EngramRelation], export: ForeignExport) -> None:
    """Add as links the relations that Engram marks "judged", and warn of notes that conflict."""
    places = {note.key: note.place[1:] for note in export.notes}
    for link in relations:
        ends = link.source_id, link.target_id
        if link.judgment_status != "judged" or link.relation not in _EDGES:
            export.skipped["unjudged and other relations"] += 1
            continue
        export.links.append(ImportedLink(_EDGES[link.relation], *ends))
        if link.relation == "conflicts_with" and all(end in places for end in ends):
            pair = " and ".join(places[end] for end in ends)
            export.warnings.append(f"Engram found that {pair} conflict: supersede or archive one.")


def _recency(record: _Observation) -> tuple[str, bool, int]:
    return max(record.updated_at, record.deleted_at), bool(record.deleted_at), record.revision_count


def _note(record: _Observation, export: ForeignExport) -> ImportedNote:
    personal = record.scope.strip().lower() == "personal"
    # Saving the same text again moves `updated_at` too.
    is_revised = record.revision_count > 1 and record.updated_at
    written = record.updated_at if is_revised else record.created_at
    return ImportedNote(
        content=with_title(record.title, record.content),
        place=f"#observation-{record.id}",
        key=record.key,
        valid_from=export.read_date(written, f"observation {record.id}"),
        kind=_KINDS.get(record.type.lower()),
        tags=clean_tags(record.type, record.topic_key, "personal" if personal else None),
        project=record.project.strip() or None,
        local_only=personal,
    )


def _add_summaries(sessions: list[_EngramSession], export: ForeignExport) -> None:
    notes = {}
    for session in sessions:
        if os.path.isabs(session.directory):
            export.folders[session.project.strip()].add(session.directory)
        if summary := session.summary.strip():
            notes[session.id] = ImportedNote(
                content=summary,
                place=f"#session-{session.id}",
                key=f"session-{session.id} {session.started_at}",
                valid_from=export.read_date(session.ended_at or session.started_at, session.id),
                tags=("session_summary",),
                project=session.project.strip() or None,
            )
    export.notes += notes.values()
