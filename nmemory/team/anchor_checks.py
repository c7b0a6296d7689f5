"""Checks and renews the anchors of shared notes. It needs the checkout alone, and no store."""

from itertools import zip_longest
from typing import Any, NamedTuple

from nmemory.records import anchors, fingerprints
from nmemory.records.definitions import Attestation
from nmemory.records.errors import NMemoryError, invalid
from nmemory.records.times import instant, system_clock
from nmemory.team import note_file, shared_folder
from nmemory.workspace.citing import CitedFiles
from nmemory.workspace.drift import AnchorCheck, Checkout
from nmemory.workspace.renewals import renewed_anchor
from nmemory.workspace.repositories import Roots

_CORRECT_IT = "Correct the note's anchor, as in src/app.py:12-30, and renew it again."


class CheckedAnchor(NamedTuple):
    """One shared file, with what became of the lines that it cites."""

    path: str
    anchor: str
    check: AnchorCheck
    # It cites a file, but has no fingerprint of it.
    is_unchecked: bool


class AnchorReport(NamedTuple):
    """The result of `nmemory share --check`."""

    notes: list[CheckedAnchor]
    # Why files are skipped, by path.
    skipped: dict[str, str]

    @property
    def outdated(self) -> int:
        return sum(bool(note.check.warning) for note in self.notes)

    @property
    def failures(self) -> int:
        return self.outdated + len(self.skipped)


def check_all(top: str) -> AnchorReport:
    """Check the anchor of every shared note in a checkout."""
    listing, checkout, now = shared_folder.listing(top), Checkout(_roots(top)), system_clock()
    report = AnchorReport([], listing.skipped)
    for name in listing.files:
        path = shared_folder.path_of(name)
        try:
            note = note_file.parse(note_file.read(top, name), name)
        except (NMemoryError, OSError) as error:
            report.skipped[path] = note_file.skip_reason(error)
            continue
        attestation = note.attestation
        # Recall does not offer an expired note, so its lines no longer matter.
        has_ended = attestation.valid_to and instant(attestation.valid_to) < now
        result = checkout.with_ties(checkout.check_own_file(attestation), attestation, note.tied)
        result = AnchorCheck() if has_ended else result
        has_file = result.live is True and attestation.anchor != path
        is_unchecked = not all(place.fingerprint for place in [attestation] * has_file + note.tied)
        report.notes.append(CheckedAnchor(path, attestation.anchor, result, is_unchecked))
    return report


def renew(top: str, name: str) -> str:
    """Write new fingerprints of what a shared note cites into its file. Return the anchors."""
    text = note_file.read(top, name)
    note = note_file.parse(text, name)
    main, ties = note.attestation, zip_longest(note.tied, note.fingerprints[1:])
    places = [_renewed(top, place, written) for place, written in ties if place]
    changes: dict[str, Any] = note_file.tied_fields(places) if places else {}
    if anchors.cited_path(main.anchor, main.fingerprint) not in (None, shared_folder.path_of(name)):
        places.insert(0, _renewed(top, main, note.fingerprints[0]))
        changes["anchor"], changes["fingerprint"] = places[0]
    if not places:
        raise invalid("Its anchor cites no file of this repository.", _CORRECT_IT)
    note_file.write(top, name, note_file.with_fields(text, changes))
    return ", ".join(anchor for anchor, _ in places)


def _renewed(top: str, place: Attestation, written: str | None) -> tuple[str, str]:
    """Return the anchor and the fingerprint, as a file gives them, of what a place has become."""
    taken = fingerprints.parse(written)
    former = anchors.anchor_after_move(taken, taken.path, taken.line)
    is_edited = taken.path and former != place.anchor
    if not (anchor := place.anchor if is_edited else renewed_anchor(_roots(top), place)):
        raise invalid(
            f"The lines at {place.anchor} have changed, and git could not follow them.",
            "Make sure that the anchor names them, delete its fingerprint, and renew it again.",
        )
    now, warning = CitedFiles(_roots(top)).cite(anchor, explain=True)
    if warning or not now.hashes:
        raise invalid(warning or f"{anchor} is no file of this repository.", _CORRECT_IT)
    return note_file.written_place(anchor, anchors.placed_fingerprint(anchor, now.stored()))


def _roots(top: str) -> Roots:
    return Roots((top,), "default", "default", is_login_folder=False)
