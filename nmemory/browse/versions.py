"""Reads a note's versions and their attestations, a page at a time, for memory_get."""

from functools import partial
from typing import NamedTuple

from nmemory.records import limits
from nmemory.records.cycles import farthest_first
from nmemory.records.definitions import Attestation, Capsule
from nmemory.records.errors import invalid
from nmemory.records.ids import capsule_id
from nmemory.records.paging import fitting, position
from nmemory.records.replies import Reply, optional, row
from nmemory.store import capsules, edges, rows, topics
from nmemory.store.transaction import Transaction


class NoteVersion(NamedTuple):
    """One version of a note, with its successors and attestations."""

    id: str
    # None if it was forgotten.
    capsule: Capsule | None
    superseded_by: list[str]
    attestations: list[Attestation]
    attestations_left_out: int

    def reply(self, now: int) -> Reply:
        if self.capsule is None:
            return {"id": self.id, "forgotten": True}
        attested = [
            _attested(attestation, attestation == self.capsule.attestation)
            for attestation in self.attestations
        ]
        return {
            **row(self.capsule, now),
            **optional(superseded_by=self.superseded_by),
            "attestations": attested,
            **optional(attestations_left_out=self.attestations_left_out),
        }


class VersionHistory(NamedTuple):
    """One page of a note's versions."""

    # Oldest first.
    versions: tuple[NoteVersion, ...] = ()
    # How many come before these, and the cursor to them.
    earlier: int = 0
    cursor: str | None = None

    def fields(self, now: int) -> Reply:
        versions = [version.reply(now) for version in self.versions]
        return optional(history=versions, history_left_out=self.earlier, next_cursor=self.cursor)


def history(tx: Transaction, number: int, cursor: str | None, now: int) -> VersionHistory:
    """Return the newest versions of a note that fit a page, or those before the cursor.

    It is empty for one version attested once, which the capsule itself shows.
    """
    # After a merge, no edge need join the versions of a topic.
    versions = topics.versions(tx, number) or [number]
    earlier = farthest_first(versions, partial(edges.targets, tx, "supersedes"))
    later = farthest_first([number], partial(edges.sources, tx, "supersedes"))
    numbers = list(dict.fromkeys([*earlier, *reversed(later)]))
    if (last_shown := position(cursor)) is not None:
        if last_shown not in numbers:
            raise invalid(
                "cursor is not from the history of this capsule.",
                "Leave cursor out to start again from the newest version.",
            )
        numbers = numbers[: numbers.index(last_shown)]
    elif len(numbers) == 1 and not capsules.attestations(tx, number, 2)[1:]:
        return VersionHistory()
    newest_first = (_version(tx, version) for version in reversed(numbers))
    shown = fitting(newest_first, lambda version: version.reply(now), size=limits.HISTORY_BYTES)[0]
    left_out = len(numbers) - len(shown)
    return VersionHistory(
        tuple(shown[::-1]), left_out, str(numbers[left_out]) if left_out else None
    )


def _version(tx: Transaction, number: int) -> NoteVersion:
    """Read one version. Of many attestations, it keeps the one in force and the newest."""
    successors = list(map(capsule_id, topics.successors(tx, number)))
    shown = sorted(
        capsules.attestations(tx, number, limits.LISTED), key=lambda attestation: attestation.stamp
    )
    left_out = rows.count(tx, Attestation, "capsule = ?", (number,)) - len(shown)
    return NoteVersion(capsule_id(number), capsules.get(tx, number), successors, shown, left_out)


def _attested(attestation: Attestation, in_force: bool) -> Reply:
    return {
        "by": attestation.by,
        "at": attestation.at,
        "source": attestation.source,
        "anchor": attestation.shown_anchor,
        "valid_from": attestation.valid_from,
        **optional(
            valid_to=attestation.valid_to,
            origin=attestation.origin != "direct" and attestation.origin,
            in_force=in_force,
        ),
    }
