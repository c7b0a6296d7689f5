"""Draws what `get` found: a note in full, a range of turns, or the marker of a forgotten note."""

from rich.padding import Padding
from rich.text import Text

from nmemory.browse.get import Details, Lookup
from nmemory.cli.terminal import screen
from nmemory.cli.terminal.screen import and_more, display, joined, labelled, literal, spaced, titled
from nmemory.records.definitions import Edge
from nmemory.records.ids import node_id, session_id
from nmemory.records.replies import ForgottenCapsule, Reply, headline, listed_edges, prefixed_anchor
from nmemory.records.times import local_time

_GONE = "(forgotten)"


def draw_get(lookup: Lookup) -> None:
    """Print the result of `nmemory get`: a full note, a forgotten note's tombstone, or turns."""
    record, prefix = lookup.record, lookup.prefix
    if isinstance(record, Details):
        _draw_note(record, lookup)
    elif isinstance(record, ForgottenCapsule):
        tombstone = record.tombstone
        fields = labelled(
            when=local_time(tombstone.at),
            reason=tombstone.reason,
            source=tombstone.source,
            anchor=tombstone.anchor and prefixed_anchor(tombstone.anchor, prefix),
            edges=_edges(record.edges, prefix),
        )
        name = literal(prefix + record.id, "id")
        display(spaced(name, literal("forgotten", "bad"), tombstone.mode), fields)
    else:
        display(literal(record.id, "id"), _turns(record.fields))


def _draw_note(note: Details, lookup: Lookup) -> None:
    capsule, prefix = note.capsule, lookup.prefix
    anchor = prefixed_anchor(capsule.attestation.shown_anchor, prefix)
    is_import = note.evidence.is_imported
    cause = "as every import is" if is_import else "marked so when it was stored"
    findings = literal(", ".join(note.taint_findings), "warn")
    fields = labelled(
        **screen.details(note.evidence._replace(anchor=anchor), note.now),
        session=prefix + session_id(capsule.session) if capsule.session else None,
        now_at=note.check.now,
        check=literal(note.check.warning or "", "warn"),
        tainted=findings or (cause if capsule.taint else None),
        corrected_by=literal(", ".join(prefix + other for other in note.corrected_by), "warn"),
        edges=_edges(note.edges, prefix),
        once_approved=_edges(note.waiting_edges, prefix),
        store=lookup.store,
        here=literal("{1} as {0}".format(*lookup.overruled), "warn") if lookup.overruled else None,
        turns=_turns(note.turns),
        history=_history(note.history),
    )
    text = Padding(screen.multiline(capsule.content, "bold"), (0, 0, 1, 2), expand=False)
    display(literal(prefix + note.id, "id"), text, fields)


def _turns(fields: Reply) -> Text:
    lines = [
        literal(f"{row['turn']} {row.get('role', '')}: {headline(row.get('text', _GONE))}")
        for row in fields.get("turns", ())
    ]
    return joined([*lines, and_more(fields.get("turns_left_out", 0))], "\n")


def _history(fields: Reply) -> Text:
    lines: list[Text | str] = []
    if earlier := fields.get("history_left_out"):
        lines.append(f"{earlier:,} earlier: add --cursor {fields['next_cursor']}")
    for version in fields.get("history", ()):
        title = titled(version["id"], version.get("headline", _GONE))
        attestations = version.get("attestations", ())
        authors = [f"{row['by']}, {local_time(row['at'])}" for row in attestations]
        lines.append(joined([title, *authors, and_more(version.get("attestations_left_out", 0))]))
    return joined(lines, "\n")


def _edges(edges: list[Edge], prefix: str) -> Text:
    lines = [
        literal(f"{prefix}{node_id(edge.from_id)} {edge.kind} {prefix}{node_id(edge.to_id)}")
        for edge in listed_edges(edges)
    ]
    return joined([*lines, and_more(len(edges) - len(lines))], "\n")
