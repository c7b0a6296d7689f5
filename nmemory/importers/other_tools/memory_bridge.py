"""Reads a MemoryBridge store's nodes. Its edges are only computed likeness, and are skipped."""

from pathlib import Path

from pydantic import Field, Json

from nmemory.importers.documents import Document, ImportedNote, clean_tags
from nmemory.importers.other_tools.foreign_notes import ForeignRecord
from nmemory.records.definitions import Kind
from nmemory.store import outside_file

_KINDS: dict[str, Kind] = {"fact": "fact", "procedure": "procedure", "decision": "decision"}
# Any other privacy label, or none, keeps the note on this machine.
_MAY_TRAVEL = ("edge", "cloud")


class _Node(ForeignRecord):
    node_id: str
    content: str
    tags: Json[list[str] | None] = Field([])
    scene: str = ""
    migration: str = ""
    confidence: float | None = None
    created_at: float | None = None
    kind: str = ""


def read(path: Path) -> list[Document]:
    rows, edges = outside_file.read_memory_bridge(str(path))
    document = Document(path)
    document.skipped["similarity edges"] = edges
    for row in rows:
        where = f"node {row['node_id']}"
        if node := document.validate(_Node, row | {"tags": row.get("tags") or None}, where):
            scene = node.scene and f"scene:{node.scene}"
            migration = node.migration and f"migration:{node.migration}"
            note = ImportedNote(
                content=node.content,
                place=f"#{node.node_id}",
                key=node.node_id,
                valid_from=document.read_date(node.created_at, where),
                kind=_KINDS.get(node.kind),
                tags=clean_tags(*node.tags or (), scene, migration),
                confidence=node.confidence,
                local_only=node.migration.strip().lower() not in _MAY_TRAVEL,
            )
            document.notes.append(note)
    return [document]
