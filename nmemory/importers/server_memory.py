"""The knowledge graph of @modelcontextprotocol/server-memory, one entity or relation a line.

Each observation is a note of its own, so that it can be corrected or forgotten alone. A
relation is both an edge and a sentence, since an edge cannot hold a type such as `works_at`.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import Field

from nmemory.importers import files, records
from nmemory.importers.notes import Document, Link, Note, tags_of


@dataclass
class _Entity(records.Record):
    name: str
    sort: Annotated[str, Field(alias="entityType")] = ""
    observations: list[str] = field(default_factory=list)


@dataclass
class _Relation(records.Record):
    start: Annotated[str, Field(alias="from")]
    end: Annotated[str, Field(alias="to")]
    sort: Annotated[str, Field(alias="relationType")]


def read(path: Path) -> list[Document]:
    document = Document(path)
    for number, value, _ in files.json_lines(path):
        where = f"line {number}"
        if isinstance(value, dict) and value.get("type") == "relation":
            if relation := records.checked(_Relation, value, where, document):
                _add_relation(document, relation)
        elif entity := records.checked(_Entity, value, where, document):
            _add_entity(document, entity)
    return [document]


def _add_entity(document: Document, entity: _Entity) -> None:
    name, place, tags = entity.name, f"#{entity.name}", tags_of(entity.sort)
    content = f"{name} ({entity.sort})" if entity.sort else name
    document.notes.append(Note(content=content, place=place, key=name, tags=tags))
    for observation in filter(str.strip, entity.observations):
        content = f"{name}: {observation}"
        key = f"observation\n{content}"
        document.notes.append(Note(content=content, place=place, key=key, context=name, tags=tags))
        document.links.append(Link("related", key, name))


def _add_relation(document: Document, relation: _Relation) -> None:
    content = f"{relation.start} {relation.sort} {relation.end}"
    document.notes.append(Note(content=content, place=f"#{relation.start}", context=content))
    document.links.append(Link("related", relation.start, relation.end))
