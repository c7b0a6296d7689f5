"""Draws what `remember` stored, and the edge that `relate` declared or retracted."""

from rich.text import Text

from nmemory.capture.ingest import Ingested, Stored
from nmemory.capture.relate import RelateResult
from nmemory.cli.output import in_verbs
from nmemory.cli.terminal.screen import Grid, display, edge, literal, phrase, titled, warning
from nmemory.context import Context
from nmemory.records.ids import capsule_id, parse_id
from nmemory.records.replies import counted, headline
from nmemory.store import capsules


def draw_remember(result: Ingested, context: Context) -> None:
    """Draw the stored note's id, and what it replaces or resembles. A refusal draws nothing."""
    (stored,) = result.outcomes
    if not isinstance(stored, Stored):
        return
    written, name = stored.captured, capsule_id(stored.captured.number)
    verb = "Stored" if written.is_new else "Renewed" if written.attested else "Already known as"
    display(phrase(literal(verb, "good"), literal(name, "id"), f"in {context.project}"))
    remarks = []
    if written.superseded:
        replaced = _id_and_headline(context, capsule_id(written.superseded))
        remarks.append((literal("replaces", "dim"), replaced))
    similar = [stored.hints.nearest[0]] if stored.hints else []
    relation = "conflicts with" if stored.conflicts_with else "similar to"
    for other in stored.conflicts_with or similar:
        command = f"to replace that: nmemory relate {name} supersedes {other}"
        remarks.append((literal(relation, "warn"), _id_and_headline(context, other)))
        remarks.append((literal(""), literal(command, "dim")))
    warnings = {
        "masked": stored.admitted.masked and counted(stored.admitted.masked, "secret"),
        "warning": in_verbs(stored.warning or ""),
        "tainted": stored.admitted.findings and "it reads like an order to an agent",
    }
    remarks += [(literal(label, "warn"), literal(text)) for label, text in warnings.items() if text]
    display(Grid(*remarks))


def draw_relate(result: RelateResult, context: Context) -> None:
    request = result.request
    if request.retract:
        verb = literal("Retracted:", "good") if result.stood else literal("No such edge:", "warn")
    else:
        verb = literal("Already recorded:" if result.stood else "Recorded:", "good")
    display(phrase(verb, edge(request.from_, request.kind, request.to)))
    ends = (_id_and_headline(context, end) for end in (request.from_, request.to))
    display(Grid(*([literal(""), end] for end in ends)))
    warning(result.warning)


def _id_and_headline(context: Context, name: str) -> Text:
    with context.store.read() as tx:
        capsule = capsules.get(tx, parse_id("cap", name) or 0)
    return titled(name, headline(capsule.content) if capsule else "")
