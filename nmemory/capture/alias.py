"""memory_alias: teaches recall another word for a term, takes one back, or lists them."""

from typing import Annotated

from nmemory.context import Context
from nmemory.gate.fields import Fields
from nmemory.gate.writer import writing
from nmemory.records.definitions import Alias
from nmemory.records.errors import invalid
from nmemory.records.ids import alias_id
from nmemory.records.paging import Cursor, page, parse_cursor
from nmemory.records.replies import LABELLED, Reply, optional
from nmemory.records.requests import request
from nmemory.store import aliases, rows
from nmemory.text.words import fold


@request
class AliasRequest:
    term: Annotated[str | None, "What is asked for"] = None
    alias: Annotated[str | None, "What to search as well"] = None
    retract: bool = False
    cursor: Cursor = None


def alias(context: Context, request: AliasRequest) -> Reply:
    """Record or retract an alias for a search term. With no arguments, list the aliases."""
    if request.term is None and request.alias is None and not request.retract:
        with context.read() as tx:
            found = aliases.listing(tx, parse_cursor(request.cursor))
            listed = ((n, {"term": row.term, "alias": row.alias, "at": row.at}) for n, row in found)
            return LABELLED | page("aliases", listed, aliases.count(tx))
    if request.term is None or request.alias is None:
        raise invalid("term and alias go together.", "Give both, or neither to list the aliases.")
    fields = Fields()
    term, other = fold(fields.name("term", request.term)), fold(fields.name("alias", request.alias))
    if not term or not other or term == other:
        hint = "Recall already ignores case and accents; give a different word."
        raise invalid("term and alias are empty, or differ only in case or accents.", hint)
    with writing(context, "memory_alias") as writer:
        if aliases.get(writer.tx, *aliases.marker_of(term, other)):
            raise invalid("This alias was forgotten, and cannot come back.", "Use other words.")
        before = aliases.get(writer.tx, term, other)
        was_active, active = other in aliases.of_term(writer.tx, term), not request.retract
        is_elsewhere = bool(before and before.active and not was_active)
        project = before.project if before and was_active else context.default_fence.project
        if active or (before and not is_elsewhere):
            # A pair is recorded once, so one that two projects teach holds in all.
            is_common = is_elsewhere or not context.default_fence.project
            at = before.at if before and was_active == active else writer.at
            row = Alias(term, other, active, at, writer.stamp(), None if is_common else project)
            rows.put(writer.tx, row)
        if was_active != active:
            writer.journal(alias_id(term))
        return {
            **LABELLED,
            "recorded": active,
            "already_recorded" if active else "retracted": was_active,
            "aliases_for_term": aliases.of_term(writer.tx, term),
            **optional(masked=fields.masked),
        }
