"""Engram's observations and its sessions' summaries: from an export, its database, or the chunks
that `engram sync` keeps in a repository's `.engram` folder."""

import gzip
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import orjson
from pydantic import Json

from nmemory.importers import foreign_records, user_files
from nmemory.importers.documents import Document, ImportedLink, ImportedNote, tags_of, titled
from nmemory.importers.other_tools.foreign_notes import ForeignExport
from nmemory.records import limits
from nmemory.records.definitions import EdgeKind, Kind
from nmemory.records.errors import NMemoryError
from nmemory.store import foreign_databases

T = TypeVar("T")

_KINDS: dict[str, Kind] = {"decision": "decision", "bugfix": "failure_pattern"}
_EDGES: dict[str, EdgeKind] = {"supersedes": "supersedes", "related": "related"}
_HINT = "Name the file of `engram export`, an engram.db, or a .engram folder."


@dataclass
class _Observation(foreign_records.ForeignRecord):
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
        """Ids start from 1 on every machine, and early versions have no other."""
        return self.sync_id or f"{self.id} {self.created_at or self.title}"


@dataclass
class _EngramSession(foreign_records.ForeignRecord):
    id: str
    summary: str = ""
    project: str = ""
    directory: str = ""
    started_at: str = ""
    ended_at: str = ""


@dataclass
class _EngramRelation(foreign_records.ForeignRecord):
    source_id: str = ""
    target_id: str = ""
    relation: str = ""
    judgment_status: str = ""


@dataclass
class _Mutation(foreign_records.ForeignRecord):
    entity: str
    entity_key: str
    op: str
    payload: Json[dict[str, Any]] | None = None


def read(path: Path) -> list[Document]:
    path = path.parent if path.name == "manifest.json" else path
    database = path / "engram.db"
    if path.is_dir() and database.is_file() and not (path / "chunks").is_dir():
        path = database
    found, export = _Records(), ForeignExport(path, has_lasting_keys=True)
    if path.is_dir():
        for chunk in _chunks(path):
            try:
                found.add(_contents(chunk), f"{chunk.name}: ", export)
            except NMemoryError as error:
                export.problems.append(str(error))
    else:
        found.add(_contents(path), "", export)
        # Every machine's export has the same default name.
        export.identity = min((it.created_at for it, _ in found.observations.values()), default="")
    found.make_notes(export)
    if path.is_dir() and len(names := {it.project for it in export.notes if it.project}) == 1:
        # The folder is kept in the repository that its one project is about.
        export.folders[names.pop()] = {str(path.absolute().parent)}
    return [export]


def _chunks(folder: Path) -> list[Path]:
    inside = folder / "chunks" if (folder / "chunks").is_dir() else folder
    if not (chunks := user_files.files_in(inside, (".jsonl.gz", ".jsonl"))):
        raise user_files.unreadable(folder, "holds no chunks and no engram.db", _HINT)
    return chunks


def _contents(path: Path) -> dict[str, Any]:
    with user_files.reading(path):
        start = foreign_records.first_bytes(path)
    if start.startswith(foreign_records.SQLITE_HEADER):
        contents = foreign_databases.read_engram(str(path))
    elif start.startswith(foreign_records.GZIP_HEADER):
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


class _Records:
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
                if (record := foreign_records.checked(kind, value, where, export)) is not None:
                    yield record, where

        for it, where in listed("observations", _Observation):
            versions = (it, where), self.observations.get(it.key, (it, where))
            self.observations[it.key] = max(versions, key=lambda found: _age(found[0]))
        for session, where in listed("sessions", _EngramSession):
            if session.summary.strip() or session.id not in self.sessions:
                self.sessions[session.id] = session, where
        self.relations += (relation for relation, _ in listed("relations", _EngramRelation))
        for change, where in listed("mutations", _Mutation):
            if (change.entity, change.op) == ("observation", "delete"):
                self.deleted.add(change.entity_key)
            elif change.entity == "relation":
                relation = foreign_records.checked(
                    _EngramRelation, change.payload or {}, where, export
                )
                self.relations += [relation] if relation else []
        export.skipped["prompts"] += sum(1 for _ in listed("prompts", dict))

    def make_notes(self, export: ForeignExport) -> None:
        for it, where in self.observations.values():
            note = _observed(it, where, export)
            if it.deleted_at or it.key in self.deleted:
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
                export.notes.append(_summary(session, where, export))
        export.links += (
            ImportedLink(_EDGES[it.relation], it.source_id, it.target_id)
            for it in self.relations
            if it.judgment_status == "judged" and it.relation in _EDGES
        )


def _age(it: _Observation) -> tuple[str, bool, int]:
    return max(it.updated_at, it.deleted_at), bool(it.deleted_at), it.revision_count


def _observed(it: _Observation, where: str, export: ForeignExport) -> ImportedNote:
    personal = it.scope.strip().lower() == "personal"
    # Saving the same text again moves `updated_at` too.
    written = it.updated_at if it.revision_count > 1 and it.updated_at else it.created_at
    return ImportedNote(
        content=titled(it.title, it.content),
        place=f"#observation-{it.id}",
        key=it.key,
        valid_from=foreign_records.date(written, where, export),
        kind=_KINDS.get(it.type.lower()),
        tags=tags_of(it.type, it.topic_key, "personal" if personal else None),
        project=it.project.strip() or None,
        local_only=personal,
    )


def _summary(session: _EngramSession, where: str, export: ForeignExport) -> ImportedNote:
    return ImportedNote(
        content=session.summary.strip(),
        place=f"#session-{session.id}",
        key=f"session-{session.id} {session.started_at}",
        valid_from=foreign_records.date(session.ended_at or session.started_at, where, export),
        tags=("session_summary",),
        project=session.project.strip() or None,
    )
