"""Reads the graphs of memories that server-memory, neurodivergent-memory and MemoryBridge keep."""

from pathlib import Path
from typing import Any

from pydantic import Field, Json

from nmemory.importers import user_files
from nmemory.importers.documents import ImportedLink, ImportedNote, clean_tags, with_title
from nmemory.importers.other_tools.foreign_notes import ForeignExport, ForeignRecord
from nmemory.importers.user_files import unreadable
from nmemory.records.definitions import Kind
from nmemory.store import outside_file

_BRIDGE_KINDS: dict[str, Kind] = {"fact": "fact", "procedure": "procedure", "decision": "decision"}


class _Entity(ForeignRecord):
    name: str
    type_name: str = Field("", alias="entityType")
    observations: list[str] = Field([])


class _GraphRelation(ForeignRecord):
    start: str = Field(alias="from")
    end: str = Field(alias="to")
    type_name: str = Field(alias="relationType")


def read_server_memory(path: Path) -> ForeignExport:
    """Read a server-memory or mcp-knowledge-graph JSONL file into notes and links."""
    # Each observation is a note of its own, so that it can be corrected or forgotten alone. A
    # relation is both an edge and a sentence, since an edge cannot hold a type such as `works_at`.
    export = ForeignExport(path)
    for where, line in export.objects_in(user_files.json_lines(path)):
        if line.get("type") == "relation":
            if relation := export.validate(_GraphRelation, line, where):
                text = f"{relation.start} {relation.type_name} {relation.end}"
                export.notes.append(ImportedNote(text, f"#{relation.start}", context=text))
                export.links.append(ImportedLink("related", relation.start, relation.end))
        elif line.get("type") == "entity" or "entityType" in line:
            if entity := export.validate(_Entity, line, where):
                _add_entity(export, entity)
        elif line.get("type") != "_aim":
            export.problems.append(f"{where}: neither an entity nor a relation.")
    return export


def _add_entity(export: ForeignExport, entity: _Entity) -> None:
    name, place, tags = entity.name, f"#{entity.name}", clean_tags(entity.type_name)
    content = f"{name} ({entity.type_name})" if entity.type_name else name
    export.notes.append(ImportedNote(content, place, key=name, tags=tags))
    for observation in filter(str.strip, entity.observations):
        content, key = f"{name}: {observation}", f"observation\n{name}: {observation}"
        export.notes.append(ImportedNote(content, place, key=key, context=name, tags=tags))
        export.links.append(ImportedLink("related", key, name))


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


def read_neurodivergent(path: Path) -> ForeignExport:
    """Read a snapshot of neurodivergent-memory, with the changes in the log beside it."""
    memories, export = user_files.read_object(path).get("memories"), ForeignExport(path)
    if not isinstance(memories, dict):
        hint = "Name the `memories.json` that neurodivergent-memory keeps."
        raise user_files.unreadable(path, "has no `memories` object", hint)
    log = path.with_name(f"{path.name}.wal.jsonl")
    for number, change, _ in user_files.json_lines(log) if log.is_file() else ():
        try:
            _replay(change["op"], change["payload"], memories, export)
        except (KeyError, TypeError, ValueError, AttributeError):
            export.problems.append(f"{log.name} line {number}: this change is not understood.")
    valid = {key: export.validate(_SnapshotMemory, value, key) for key, value in memories.items()}
    # The versions that have `visibility` take a memory without one for private.
    has_visibility = any(memory and memory.visibility for memory in valid.values())
    for key, memory in valid.items():
        if memory:
            _add_memory(export, key, memory, has_visibility)
    return export


def _replay(action: str, payload: Any, memories: dict[str, Any], export: ForeignExport) -> None:
    target = payload.get("memory_id") or payload.get("id")
    if action in ("store", "import"):
        added = payload["memories"] if action == "import" else [payload.get("memory", payload)]
        for memory in added.values() if isinstance(added, dict) else added:
            memories[str(memory["id"])] = memory
    elif action == "update" and target:
        memories.get(target, {}).update(payload.get("updates") or payload.get("memory") or payload)
    elif action == "delete" and target:
        memories.pop(target, None)
    elif action == "connect":
        # The two ends are the payload's only texts.
        start, end, *_ = (value for value in payload.values() if isinstance(value, str))
        export.links.append(ImportedLink("related", start, end))
    elif action != "register_district":
        raise ValueError(action)


def _add_memory(
    export: ForeignExport, key: str, memory: _SnapshotMemory, has_visibility: bool
) -> None:
    agent = "" if memory.agent_id == "unassigned" else memory.agent_id
    visibility = memory.visibility.strip().lower()
    note = ImportedNote(
        # The program makes up a `name` from a random word and the text's first two.
        content=memory.content.strip(),
        formerly=(with_title(memory.name, memory.content),),
        place=f"#{key}",
        key=key,
        valid_from=export.read_date(memory.created, key),
        tags=clean_tags(*memory.tags, district=memory.district, status=memory.status, agent=agent),
        project=memory.project_id.strip() or None,
        evidence_state="unverified" if memory.epistemic_status == "draft" else None,
        outdated=memory.epistemic_status == "outdated",
        local_only=has_visibility and visibility not in ("shared", "global"),
    )
    export.notes.append(note)
    if not visibility:
        export.private_by_default.add(key)
    export.links += (ImportedLink("related", key, other) for other in memory.connections)
    if memory.abstracted_from:
        export.links.append(ImportedLink("derived_from", key, memory.abstracted_from))


class _Node(ForeignRecord):
    node_id: str
    content: str
    tags: Json[list[str] | None] = Field([])
    scene: str = ""
    migration: str = ""
    confidence: float | None = None
    created_at: float | None = None
    kind: str = ""


def read_memory_bridge(path: Path) -> ForeignExport:
    """Read a MemoryBridge database's nodes as notes, and skip its computed similarity edges."""
    export = ForeignExport(path)
    tables = outside_file.read_tables(str(path), "nodes", "edges")
    if "nodes" not in tables:
        hint = "For an nMEMORY store, use `nmemory merge`."
        raise unreadable(path, "is not a MemoryBridge store", hint)
    export.skipped["similarity edges"] = len(tables.get("edges", ()))
    for row in tables["nodes"]:
        where = f"node {row.get('node_id')}"
        if node := export.validate(_Node, row | {"tags": row.get("tags") or None}, where):
            note = ImportedNote(
                content=node.content,
                place=f"#{node.node_id}",
                key=node.node_id,
                valid_from=export.read_date(node.created_at, where),
                kind=_BRIDGE_KINDS.get(node.kind),
                tags=clean_tags(*node.tags or (), scene=node.scene, migration=node.migration),
                confidence=node.confidence,
                # Any other privacy label, or none, keeps the note on this machine.
                local_only=node.migration.strip().lower() not in ("edge", "cloud"),
            )
            export.notes.append(note)
    return export
