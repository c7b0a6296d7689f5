"""Reads Engram's observations and session summaries.

They come from an export, its database, or the chunks that `engram sync` keeps in `.engram`.
"""

import gzip
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import orjson
from pydantic import Json

from nmemory.importers import user_files
from nmemory.importers.documents import Document, ImportedLink, ImportedNote, clean_tags, with_title
from nmemory.importers.other_tools.foreign_notes import ForeignExport, ForeignRecord
from nmemory.records import limits
from nmemory.records.definitions import EdgeKind, Kind
from nmemory.records.errors import NMemoryError
from nmemory.store import foreign_databases

T = TypeVar("T")

_KINDS: dict[str, Kind] = {"decision": "decision", "bugfix": "failure_pattern"}
_EDGES: dict[str, EdgeKind] = {"supersedes": "supersedes", "related": "related"}
_HINT = "Name the file of `engram export`, an engram.db, or a .engram folder."


@dataclass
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
        """Return a name that holds on every machine. Early versions have only ids from 1 up."""
        return self.sync_id or f"{self.id} {self.created_at or self.title}"


@dataclass
class _EngramSession(ForeignRecord):
    id: str
    summary: str = ""
    project: str = ""
    directory: str = ""
    started_at: str = ""
    ended_at: str = ""


@dataclass
class _EngramRelation(ForeignRecord):
    source_id: str = ""
    target_id: str = ""
    relation: str = ""
    judgment_status: str = ""


@dataclass
class _Mutation(ForeignRecord):
    entity: str
    entity_key: str
    op: str
    payload: Json[dict[str, Any]] | None = None


def read(path: Path) -> list[Document]:
    path = path.parent if path.name == "manifest.json" else path
    database = path / "engram.db"
    if path.is_dir() and database.is_file() and not (path / "chunks").is_dir():
        path = database
    records, export = _EngramRecords(), ForeignExport(path, has_lasting_keys=True)
    if path.is_dir():
        for chunk in _chunks(path):
            try:
                records.add(_contents(chunk), f"{chunk.name}: ", export)
            except NMemoryError as error:
                export.problems.append(str(error))
    else:
        records.add(_contents(path), "", export)
        # Every machine's export has the same default name.
        dates = (observation.created_at for observation, _ in records.observations.values())
        export.identity = min(dates, default="")
    records.make_notes(export)
    names = {note.project for note in export.notes if note.project}
    if path.is_dir() and len(names) == 1:
        # The folder is kept in the repository that its one project is about.
        export.folders[names.pop()] = {str(path.absolute().parent)}
    return [export]


def _chunks(folder: Path) -> list[Path]:
    inside = folder / "chunks" if (folder / "chunks").is_dir() else folder
    if not (chunks := user_files.files_in(inside, (".jsonl.gz", ".jsonl"))):
        raise user_files.unreadable(folder, "holds no chunks and no engram.db", _HINT)
    return chunks


def _contents(path: Path) -> dict[str, Any]:
    """Return the records in an export, a database or a chunk, in the form of an export."""
    start = user_files.first_bytes(path)
    if start.startswith(user_files.SQLITE_HEADER):
        contents = foreign_databases.read_engram(str(path))
    elif start.startswith(user_files.GZIP_HEADER):
        contents = _unzipped(path)
    else:
        contents = user_files.read_object(path)
    if not isinstance(contents, dict) or "observations" not in contents:
        raise user_files.unreadable(path, "has no `observations`", _HINT)
    return contents


def _unzipped(path: Path) -> Any:
    try:
        with gzip.open(path) as file:
            data = file.read(limits.EXPORT.most + 1)
        limits.EXPORT.check(f"{path}, unzipped,", len(data))
        return orjson.loads(data)
    except (OSError, EOFError, zlib.error, orjson.JSONDecodeError) as error:
        raise user_files.unreadable(path, f"is not a whole Engram chunk ({error})", _HINT) from None


class _EngramRecords:
    """The latest state of each record, with where it was read. Chunks repeat what has changed."""

    def __init__(self) -> None:
        self.observations: dict[str, tuple[_Observation, str]] = {}
        self.sessions: dict[str, tuple[_EngramSession, str]] = {}
        self.relations: list[_EngramRelation] = []
        self.deleted: set[str] = set()

    def add(self, contents: dict[str, Any], prefix: str, export: ForeignExport) -> None:
        def listed(name: str, kind: type[T]) -> Iterator[tuple[T, str]]:
            values = contents.get(name) or []
            if not isinstance(values, list):
                export.problems.append(f"{prefix}{name}: not a list.")
                return
            for position, value in enumerate(values):
                where = f"{prefix}{name}[{position}]"
                if (record := export.validate(kind, value, where)) is not None:
                    yield record, where

        for observation, where in listed("observations", _Observation):
            self._add_observation(observation, where)
        for session, where in listed("sessions", _EngramSession):
            if session.summary.strip() or session.id not in self.sessions:
                self.sessions[session.id] = session, where
        self.relations += (relation for relation, _ in listed("relations", _EngramRelation))
        for change, where in listed("mutations", _Mutation):
            if (change.entity, change.op) == ("observation", "delete"):
                self.deleted.add(change.entity_key)
            elif change.entity == "relation":
                payload = change.payload or {}
                if relation := export.validate(_EngramRelation, payload, where):
                    self.relations.append(relation)
        export.skipped["prompts"] += sum(1 for _ in listed("prompts", dict))

    def _add_observation(self, observation: _Observation, where: str) -> None:
        known = self.observations.get(observation.key)
        if known is None or _recency(observation) >= _recency(known[0]):
            self.observations[observation.key] = observation, where

    def make_notes(self, export: ForeignExport) -> None:
        for observation, where in self.observations.values():
            note = _observation_note(observation, where, export)
            if observation.deleted_at or observation.key in self.deleted:
                export.skipped["deleted observations"] += 1
                export.deleted.append(note)
            else:
                export.notes.append(note)
        unseen = self.deleted - self.observations.keys()
        export.deleted += (ImportedNote(content="", place="", key=key) for key in sorted(unseen))
        for session, where in self.sessions.values():
            if session.directory.startswith("/"):
                export.folders[session.project.strip()].add(session.directory)
            if session.summary.strip():
                export.notes.append(_summary_note(session, where, export))
        export.links += (
            ImportedLink(_EDGES[link.relation], link.source_id, link.target_id)
            for link in self.relations
            if link.judgment_status == "judged" and link.relation in _EDGES
        )


def _recency(record: _Observation) -> tuple[str, bool, int]:
    return max(record.updated_at, record.deleted_at), bool(record.deleted_at), record.revision_count


def _observation_note(record: _Observation, where: str, export: ForeignExport) -> ImportedNote:
    personal = record.scope.strip().lower() == "personal"
    # Saving the same text again moves `updated_at` too.
    is_revised = record.revision_count > 1 and record.updated_at
    written = record.updated_at if is_revised else record.created_at
    return ImportedNote(
        content=with_title(record.title, record.content),
        place=f"#observation-{record.id}",
        key=record.key,
        valid_from=export.read_date(written, where),
        kind=_KINDS.get(record.type.lower()),
        tags=clean_tags(record.type, record.topic_key, "personal" if personal else None),
        project=record.project.strip() or None,
        local_only=personal,
    )


def _summary_note(session: _EngramSession, where: str, export: ForeignExport) -> ImportedNote:
    return ImportedNote(
        content=session.summary.strip(),
        place=f"#session-{session.id}",
        key=f"session-{session.id} {session.started_at}",
        valid_from=export.read_date(session.ended_at or session.started_at, where),
        tags=("session_summary",),
        project=session.project.strip() or None,
    )
