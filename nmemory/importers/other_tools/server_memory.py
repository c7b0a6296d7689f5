"""Reads the knowledge graph of @modelcontextprotocol/server-memory: a record on each line.

mcp-knowledge-graph writes the same lines, after one that marks the file as its own.

Each observation is a note of its own, so that it can be corrected or forgotten alone. A relation is
both an edge and a sentence, since an edge cannot hold a type such as `works_at`.
"""

from pathlib import Path

from pydantic import Field

from nmemory.importers import user_files
from nmemory.importers.documents import Document, ImportedLink, ImportedNote, clean_tags
from nmemory.importers.other_tools.foreign_notes import ForeignRecord


class _Entity(ForeignRecord):
    name: str
    type_name: str = Field("", alias="entityType")
    observations: list[str] = Field([])


class _GraphRelation(ForeignRecord):
    start: str = Field(alias="from")
    end: str = Field(alias="to")
    type_name: str = Field(alias="relationType")


def read(path: Path) -> list[Document]:
    document = Document(path / "memory.jsonl" if path.is_dir() else path)
    if path.is_dir():
        for other in user_files.files_in(path, (".jsonl",)):
            if other != document.path:
                document.warnings.append(f"{other.name} is another graph: import it by name.")
    for number, value, _ in user_files.json_lines(document.path):
        where = f"line {number}"
        type_name = value.get("type") if isinstance(value, dict) else None
        if type_name == "_aim":
            continue
        if type_name == "relation":
            if relation := document.validate(_GraphRelation, value, where):
                text = f"{relation.start} {relation.type_name} {relation.end}"
                place = f"#{relation.start}"
                document.notes.append(ImportedNote(content=text, place=place, context=text))
                document.links.append(ImportedLink("related", relation.start, relation.end))
        elif type_name != "entity" and isinstance(value, dict) and "entityType" not in value:
            document.problems.append(f"{where}: neither an entity nor a relation.")
        elif entity := document.validate(_Entity, value, where):
            _add_entity(document, entity)
    return [document]


def _add_entity(document: Document, entity: _Entity) -> None:
    name, place, tags = entity.name, f"#{entity.name}", clean_tags(entity.type_name)
    content = f"{name} ({entity.type_name})" if entity.type_name else name
    document.notes.append(ImportedNote(content=content, place=place, key=name, tags=tags))
    for observation in filter(str.strip, entity.observations):
        content = f"{name}: {observation}"
        key = f"observation\n{content}"
        document.notes.append(
            ImportedNote(content=content, place=place, key=key, context=name, tags=tags)
        )
        document.links.append(ImportedLink("related", key, name))
