"""Loads the transcript turns that a note cites as its source, and formats a turn as JSON."""

from nmemory.records.anchors import cited_uids
from nmemory.records.definitions import Attestation
from nmemory.records.ids import NumberedTurn, parse_span, turns_id
from nmemory.records.replies import Reply, optional
from nmemory.safety.taint import scan
from nmemory.store import turns
from nmemory.store.transaction import Transaction


def load_cited_turns(tx: Transaction, attestation: Attestation) -> list[NumberedTurn]:
    """Return the transcript turns that a note cites as its source, if this store holds them."""
    session, uids = attestation.anchor_session, cited_uids(attestation.fingerprint)
    return list(turns.by_uids(tx, session, uids)) if session and uids else []


def anchor_now(attestation: Attestation, cited_turns: list[NumberedTurn]) -> str | None:
    """Return a new anchor if cited turns were renumbered on merging in another store, or None."""
    span, numbers = parse_span(attestation.shown_anchor), [placed.number for placed in cited_turns]
    is_same = span and (span.first, span.last) == (numbers[0], numbers[-1])
    return None if is_same else turns_id(cited_turns[0].session, numbers)


def turn_row(placed: NumberedTurn) -> Reply:
    """Return a transcript turn as JSON, flagged if forgotten, corrupt or like an instruction."""
    turn = placed.turn
    shown = {"turn": placed.number, **optional(role=turn.role, text=turn.text), "at": turn.at}
    return shown | optional(
        forgotten=turn.forgotten_at and {"at": turn.forgotten_at, "reason": turn.reason},
        instruction_taint=bool(turn.text and scan(turn.text)),
        corrupt=placed.corrupt,
    )
