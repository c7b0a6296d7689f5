"""Shows turns, and finds again those that a capsule cites."""

from nmemory.records.definitions import Attestation
from nmemory.records.fingerprints import cited_uids
from nmemory.records.replies import Reply, optional
from nmemory.records.turn_ids import Placed, parse_span, turns_id
from nmemory.safety.taint import scan
from nmemory.store import turns
from nmemory.store.transaction import Transaction


def cited(tx: Transaction, attestation: Attestation) -> list[Placed]:
    """The turns that were cited at capture, as far as this store holds them."""
    session, uids = attestation.anchor_session, cited_uids(attestation.fingerprint)
    return list(turns.named(tx, session, uids)) if session and uids else []


def anchor_now(attestation: Attestation, said: list[Placed]) -> str | None:
    """The anchor of the cited turns, if a merge has numbered them anew."""
    span, numbers = parse_span(attestation.shown_anchor), [placed.number for placed in said]
    stands = span and (span.first, span.last) == (numbers[0], numbers[-1])
    return None if stands else turns_id(said[0].session, numbers)


def turn_row(placed: Placed) -> Reply:
    turn = placed.turn
    shown = {"turn": placed.number, **optional(role=turn.role, text=turn.text), "at": turn.at}
    return shown | optional(
        forgotten=turn.forgotten_at and {"at": turn.forgotten_at, "reason": turn.reason},
        instruction_taint=bool(turn.text and scan(turn.text)),
        corrupt=placed.corrupt,
    )
