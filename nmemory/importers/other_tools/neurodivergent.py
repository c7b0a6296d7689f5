"""Reads a neurodivergent-memory snapshot, with the changes in the write-ahead log beside it."""

from pathlib import Path
from typing import Any

from pydantic import Field

from nmemory.importers import user_files
from nmemory.importers.documents import Document, ImportedLink, ImportedNote, clean_tags, with_title
from nmemory.importers.other_tools.foreign_notes import ForeignExport, ForeignRecord

_MAY_TRAVEL = ("shared", "global")


class _SnapshotMemory(ForeignRecord):
    content: str
    name: str = ""
    district: str = ""
    tags: list[str] = Field([])
    connections: list[str] = Field([])
    abstracted_from: str = ""
    created: str = ""
    project_id: str = ""
    epistemic_status: str = ""
    visibility: str = ""
    status: str = ""
    agent_id: str = ""


class _Change(ForeignRecord):
    op: str
    payload: dict[str, Any]


def read(path: Path) -> list[Document]:
    path = path / "memories.json" if path.is_dir() else path
    memories, document = user_files.read_object(path).get("memories"), ForeignExport(path)
    if not isinstance(memories, dict):
        hint = "Name the `memories.json` that neurodivergent-memory keeps."
        raise user_files.unreadable(path, "has no `memories` object", hint)
    log = path.with_name(f"{path.name}.wal.jsonl")
    for number, value, _ in user_files.json_lines(log) if log.is_file() else ():
        where = f"{log.name} line {number}"
        if change := document.validate(_Change, value, where):
            try:
                _apply(change, memories, document)
            except (KeyError, TypeError, ValueError, AttributeError):
                document.problems.append(f"{where}: this change is not understood.")
    valid = {key: document.validate(_SnapshotMemory, value, key) for key, value in memories.items()}
    # The versions that have `visibility` take a memory without one for private.
    has_visibility = any(memory and memory.visibility for memory in valid.values())
    for key, memory in valid.items():
        if memory:
            _add_memory(document, key, memory, has_visibility)
    return [document]


def _apply(change: _Change, memories: dict[str, Any], document: Document) -> None:
    payload = change.payload
    target = payload.get("memory_id") or payload.get("id")
    if change.op == "store":
        memory = payload.get("memory", payload)
        memories[str(memory["id"])] = memory
    elif change.op == "import":
        added = payload["memories"]
        for memory in added.values() if isinstance(added, dict) else added:
            memories[str(memory["id"])] = memory
    elif change.op == "update" and target:
        memories.get(target, {}).update(payload.get("updates") or payload.get("memory") or payload)
    elif change.op == "delete" and target:
        memories.pop(target, None)
    elif change.op == "connect":
        # The two ends are the payload's only texts.
        start, end, *_ = (value for value in payload.values() if isinstance(value, str))
        document.links.append(ImportedLink("related", start, end))
    elif change.op != "register_district":
        raise ValueError(change.op)


def _add_memory(
    document: ForeignExport, key: str, memory: _SnapshotMemory, has_visibility: bool
) -> None:
    agent = "" if memory.agent_id == "unassigned" else memory.agent_id
    named = {"district": memory.district, "status": memory.status, "agent": agent}
    visibility = memory.visibility.strip().lower()
    note = ImportedNote(
        # The program makes up a `name` from a random word and the text's first two.
        content=memory.content.strip(),
        formerly=(with_title(memory.name, memory.content),),
        place=f"#{key}",
        key=key,
        valid_from=document.read_date(memory.created, key),
        tags=clean_tags(*memory.tags, *(f"{name}:{tag}" for name, tag in named.items() if tag)),
        project=memory.project_id.strip() or None,
        evidence_state="unverified" if memory.epistemic_status == "draft" else None,
        outdated=memory.epistemic_status == "outdated",
        local_only=has_visibility and visibility not in _MAY_TRAVEL,
    )
    document.notes.append(note)
    if not visibility:
        document.private_by_default.add(key)
    document.links += (ImportedLink("related", key, other) for other in memory.connections)
    if memory.abstracted_from:
        document.links.append(ImportedLink("derived_from", key, memory.abstracted_from))
