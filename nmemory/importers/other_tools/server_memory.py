"""The knowledge graph of @modelcontextprotocol/server-memory, one entity or relation a line.

mcp-knowledge-graph writes the same lines, after one that marks the file as its own.

Each observation is a note of its own, so that it can be corrected or forgotten alone. A
relation is both an edge and a sentence, since an edge cannot hold a type such as `works_at`.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import Field

from nmemory.importers import foreign_records, user_files
from nmemory.importers.documents import Document, ImportedLink, ImportedNote, tags_of


@dataclass
class _Entity(foreign_records.ForeignRecord):
    name: str
    sort: Annotated[str, Field(alias="entityType")] = ""
    observations: list[str] = field(default_factory=list)


@dataclass
class _GraphRelation(foreign_records.ForeignRecord):
    start: Annotated[str, Field(alias="from")]
    end: Annotated[str, Field(alias="to")]
    sort: Annotated[str, Field(alias="relationType")]


def read(path: Path) -> list[Document]:
    document = Document(path / "memory.jsonl" if path.is_dir() else path)
    if path.is_dir():
        others = (it for it in user_files.files_in(path, (".jsonl",)) if it != document.path)
        document.warnings += (f"{it.name} is another graph: import it by name." for it in others)
    for number, value, _ in user_files.json_lines(document.path):
        where = f"line {number}"
        sort = value.get("type") if isinstance(value, dict) else None
        if sort == "_aim":
            continue
        if sort == "relation":
            if relation := foreign_records.checked(_GraphRelation, value, where, document):
                _add_relation(document, relation)
        elif sort != "entity" and isinstance(value, dict) and "entityType" not in value:
            document.problems.append(f"{where}: neither an entity nor a relation.")
        elif entity := foreign_records.checked(_Entity, value, where, document):
            _add_entity(document, entity)
    return [document]


def _add_entity(document: Document, entity: _Entity) -> None:
    name, place, tags = entity.name, f"#{entity.name}", tags_of(entity.sort)
    content = f"{name} ({entity.sort})" if entity.sort else name
    document.notes.append(ImportedNote(content=content, place=place, key=name, tags=tags))
    for observation in filter(str.strip, entity.observations):
        content = f"{name}: {observation}"
        key = f"observation\n{content}"
        document.notes.append(
            ImportedNote(content=content, place=place, key=key, context=name, tags=tags)
        )
        document.links.append(ImportedLink("related", key, name))


def _add_relation(document: Document, relation: _GraphRelation) -> None:
    content = f"{relation.start} {relation.sort} {relation.end}"
    document.notes.append(
        ImportedNote(content=content, place=f"#{relation.start}", context=content)
    )
    document.links.append(ImportedLink("related", relation.start, relation.end))
