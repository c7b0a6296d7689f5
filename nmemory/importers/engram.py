"""The file that `engram export` writes: its observations and its sessions' summaries."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nmemory.importers import files, records
from nmemory.importers.notes import Document, Note, tags_of, titled
from nmemory.model.records import Kind

_KINDS: dict[str, Kind] = {"decision": "decision", "bugfix": "failure_pattern"}


@dataclass
class _Observation(records.Record):
    id: str
    content: str = ""
    title: str = ""
    type: str = ""
    scope: str = ""
    project: str = ""
    topic_key: str = ""
    created_at: str = ""
    deleted_at: str = ""


@dataclass
class _Session(records.Record):
    id: str
    summary: str = ""
    project: str = ""
    started_at: str = ""
    ended_at: str = ""


def read(path: Path) -> list[Document]:
    export, document = files.read_object(path), Document(path)
    if "observations" not in export:
        raise files.unreadable(path, "has no `observations`", "Write it with `engram export`.")
    created = []
    for where, value in _listed(export, "observations", document):
        if observation := records.checked(_Observation, value, where, document):
            created.append(observation.created_at)
            _add_observation(document, observation, where)
    for where, value in _listed(export, "sessions", document):
        session = records.checked(_Session, value, where, document)
        if session and session.summary.strip():
            _add_summary(document, session, where)
    document.skipped["prompts"] = len(_listed(export, "prompts", document))
    # Every machine's export has the same default name, and ids that start from 1.
    document.identity = min(created, default="")
    return [document]


def _listed(export: dict[str, Any], name: str, document: Document) -> list[tuple[str, Any]]:
    values = export.get(name) or []
    if not isinstance(values, list):
        document.problems.append(f"{name}: not a list.")
        return []
    return [(f"{name}[{position}]", value) for position, value in enumerate(values)]


def _add_observation(document: Document, observation: _Observation, where: str) -> None:
    if observation.deleted_at:
        document.skipped["deleted observations"] += 1
        return
    personal = observation.scope.lower() == "personal"
    note = Note(
        content=titled(observation.title, observation.content),
        place=f"#observation-{observation.id}",
        key=observation.id,
        valid_from=records.date(observation.created_at, where, document),
        kind=_KINDS.get(observation.type.lower()),
        tags=tags_of(observation.type, observation.topic_key, "personal" if personal else None),
        project=observation.project.strip() or None,
        local_only=personal,
    )
    document.notes.append(note)


def _add_summary(document: Document, session: _Session, where: str) -> None:
    note = Note(
        content=session.summary.strip(),
        place=f"#session-{session.id}",
        key=f"session-{session.id}",
        valid_from=records.date(session.ended_at or session.started_at, where, document),
        tags=("session_summary",),
        project=session.project.strip() or None,
    )
    document.notes.append(note)
