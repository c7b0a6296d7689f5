"""One capsule in full, a range of turns, or the marker of a forgotten capsule."""

from rich.padding import Padding
from rich.text import Text

from nmemory.browse.get import Details, Lookup, Turns
from nmemory.browse.versions import NoteVersion, VersionHistory
from nmemory.cli.terminal import screen
from nmemory.cli.terminal.screen import and_more, facts, joined, moment, passage, plain, put
from nmemory.records.definitions import Edge
from nmemory.records.ids import node_id, session_id
from nmemory.records.replies import Marker, headline, listed_edges, prefixed_anchor


def draw_get(found: Lookup) -> None:
    if isinstance(found.record, Details):
        _live(found.record, found)
    elif isinstance(found.record, Marker):
        _forgotten(found.record, found.prefix)
    else:
        put(plain(found.record.id, "id"), _turns(found.record))


def _live(it: Details, found: Lookup) -> None:
    capsule, said, prefix = it.capsule, it.capsule.attestation, found.prefix
    heading = [
        screen.kind(capsule),
        capsule.project,
        *screen.flags(capsule),
        plain("confirmed", "good") if capsule.confirmed else None,
        *screen.states(capsule, it.now),
    ]
    window = f"from {moment(said.valid_from)}"
    window += f" to {moment(said.valid_to)}" if said.valid_to else ""
    findings = plain(", ".join(it.taint_findings) or "marked so when it was stored", "warn")
    if it.evidence.is_imported and not it.taint_findings:
        findings = plain("as every import is; nothing in it reads like an order", "dim")
    session = prefix + session_id(capsule.session) if capsule.session else None
    put(
        joined([plain(prefix + it.id, "id"), joined(heading)], "  "),
        Padding(passage(capsule.content, "bold"), (1, 0, 1, 2), expand=False),
        facts(
            source=said.source,
            anchor=prefixed_anchor(said.shown_anchor, prefix),
            **it.evidence.shared_fields(),
            now_at=it.check.now,
            check=plain(it.check.warning or "", "warn"),
            authority=f"{capsule.authority}, confidence {capsule.confidence:g}",
            stored=joined([plain(moment(capsule.created_at)), session]),
            valid=window if said.valid_to or said.valid_from != capsule.created_at else "",
            topic=it.evidence.label("topic"),
            tags=", ".join(it.evidence.label_items("tags")),
            applies_to=", ".join(it.evidence.label_items("applies_to")),
            asked_as=Text("\n").join(map(plain, it.evidence.label_items("asked_as"))),
            evidence=it.evidence.label("evidence_state"),
            check_by=it.evidence.label("proof_hint"),
            stale_if=it.evidence.label("stale_if"),
            tainted=findings if capsule.taint or it.taint_findings else None,
            corrected_by=plain(", ".join(prefix + other for other in it.corrected_by), "warn"),
            edges=_edges(it.edges, prefix),
            once_approved=_edges(it.waiting_edges, prefix),
            store=found.store,
            here=plain("{1} as {0}".format(*found.overruled), "warn") if found.overruled else None,
            turns=_turns(it.turns),
            history=_history(it.history),
        ),
    )


def _forgotten(marker: Marker, prefix: str) -> None:
    it = marker.tombstone
    put(
        joined([plain(prefix + marker.id, "id"), plain("forgotten", "bad"), it.mode], "  "),
        facts(
            when=moment(it.at),
            reason=it.reason,
            source=it.source,
            anchor=it.anchor and prefixed_anchor(it.anchor, prefix),
            edges=_edges(marker.edges, prefix),
        ),
    )


def _turns(turns: Turns) -> Text:
    lines = [
        plain(f"{it.number} {it.turn.role or ''}: {headline(it.turn.text or '(forgotten)')}")
        for it in turns.said
    ]
    return joined([*lines, and_more(turns.left_out)], "\n")


def _history(it: VersionHistory) -> Text:
    earlier = f"{it.earlier:,} earlier: add --cursor {it.cursor}" if it.earlier else None
    return joined([earlier, *map(_version, it.versions)], "\n")


def _version(it: NoteVersion) -> Text:
    title = headline(it.capsule.content) if it.capsule else "(forgotten)"
    vouched = [f"{each.by}, {moment(each.at)}" for each in it.attestations]
    return joined([plain(it.id, "id"), title, *vouched, and_more(it.attestations_left_out)])


def _edges(edges: list[Edge], prefix: str) -> Text:
    lines = [
        screen.edge(prefix + node_id(it.from_id), it.kind, prefix + node_id(it.to_id))
        for it in listed_edges(edges)
    ]
    return joined([*lines, and_more(len(edges) - len(lines))], "\n")
