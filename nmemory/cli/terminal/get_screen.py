"""Draws what `get` found: a note in full, a range of turns, or the marker of a forgotten note."""

from rich.padding import Padding
from rich.text import Text

from nmemory.browse.get import Details, Lookup, Turns, VersionHistory
from nmemory.cli.terminal import screen
from nmemory.cli.terminal.screen import display, joined, labelled, literal, spaced
from nmemory.records.definitions import Edge
from nmemory.records.ids import node_id, session_id
from nmemory.records.replies import ForgottenCapsule, headline, listed_edges, prefixed_anchor
from nmemory.records.times import local_time


def draw_get(lookup: Lookup) -> None:
    if isinstance(lookup.record, Details):
        _draw_note(lookup.record, lookup)
    elif isinstance(lookup.record, ForgottenCapsule):
        _draw_tombstone(lookup.record, lookup.prefix)
    else:
        display(literal(lookup.record.id, "id"), _turns(lookup.record))


def _draw_note(details: Details, lookup: Lookup) -> None:
    capsule, attestation, prefix = details.capsule, details.capsule.attestation, lookup.prefix
    window = f"from {local_time(attestation.valid_from)}"
    window += f" to {local_time(attestation.valid_to)}" if attestation.valid_to else ""
    findings = literal(", ".join(details.taint_findings) or "marked so when it was stored", "warn")
    if details.evidence.is_imported and not details.taint_findings:
        findings = literal("as every import is; nothing in it reads like an order", "dim")
    session = prefix + session_id(capsule.session) if capsule.session else None
    has_window = attestation.valid_to or attestation.valid_from != capsule.created_at
    corrections = ", ".join(prefix + other for other in details.corrected_by)
    fields = labelled(
        source=attestation.source,
        anchor=prefixed_anchor(attestation.shown_anchor, prefix),
        **details.evidence.shared_fields(),
        now_at=details.check.now,
        check=literal(details.check.warning or "", "warn"),
        authority=f"{capsule.authority}, confidence {capsule.confidence:g}",
        stored=joined([literal(local_time(capsule.created_at)), session]),
        valid=window if has_window else None,
        **screen.labels(details.evidence),
        evidence=details.evidence.label("evidence_state"),
        tainted=findings if capsule.taint or details.taint_findings else None,
        corrected_by=literal(corrections, "warn"),
        edges=_edges(details.edges, prefix),
        once_approved=_edges(details.waiting_edges, prefix),
        store=lookup.store,
        here=literal("{1} as {0}".format(*lookup.overruled), "warn") if lookup.overruled else None,
        turns=_turns(details.turns),
        history=_history(details.history),
    )
    text = Padding(screen.multiline(capsule.content, "bold"), (1, 0, 1, 2), expand=False)
    display(spaced(literal(prefix + details.id, "id"), screen.about(capsule, details.now)))
    display(text, fields)


def _draw_tombstone(marker: ForgottenCapsule, prefix: str) -> None:
    tombstone = marker.tombstone
    display(
        spaced(literal(prefix + marker.id, "id"), literal("forgotten", "bad"), tombstone.mode),
        labelled(
            when=local_time(tombstone.at),
            reason=tombstone.reason,
            source=tombstone.source,
            anchor=tombstone.anchor and prefixed_anchor(tombstone.anchor, prefix),
            edges=_edges(marker.edges, prefix),
        ),
    )


def _turns(turns: Turns) -> Text:
    """Return a line for each turn, with its number, role and headline."""
    lines = [
        literal(f"{entry.number} {entry.turn.role or ''}: {_title(entry.turn.text)}")
        for entry in turns.placed
    ]
    return joined([*lines, screen.and_more(turns.left_out)], "\n")


def _history(history: VersionHistory) -> Text:
    """Return a line for each version of a note, after the cursor that leads to earlier ones."""
    earlier = f"{history.earlier:,} earlier: add --cursor {history.cursor}"
    lines: list[Text | str] = [earlier] if history.earlier else []
    for version in history.versions:
        title = _title(version.capsule.content if version.capsule else None)
        authors = [f"{author.by}, {local_time(author.at)}" for author in version.attestations]
        rest = screen.and_more(version.attestations_left_out)
        lines.append(joined([literal(version.id, "id"), title, *authors, rest]))
    return joined(lines, "\n")


def _title(text: str | None) -> str:
    return headline(text or "(forgotten)")


def _edges(edges: list[Edge], prefix: str) -> Text:
    """Return a line for each edge that is listed, and a count of the rest."""
    lines = [
        screen.edge(prefix + node_id(edge.from_id), edge.kind, prefix + node_id(edge.to_id))
        for edge in listed_edges(edges)
    ]
    return joined([*lines, screen.and_more(len(edges) - len(lines))], "\n")
