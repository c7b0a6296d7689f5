"""Checks and renews the anchors of shared notes. It needs the files alone: no store, no git."""

import os
from typing import Any, NamedTuple

from nmemory.records import anchors
from nmemory.records.definitions import Attestation
from nmemory.records.errors import NMemoryError, invalid
from nmemory.records.times import instant, system_clock
from nmemory.system import atomic_file
from nmemory.team import note_file, shared_folder
from nmemory.workspace import checkout_files
from nmemory.workspace.citing import CitedFiles
from nmemory.workspace.drift import AnchorCheck, Checkout
from nmemory.workspace.renewed_lines import renewed_anchor
from nmemory.workspace.repositories import Roots

_ANY_PROJECT = "default"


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
            note = parse_note(note_file.read(top, name), name)
        except (NMemoryError, OSError) as error:
            report.skipped[path] = note_file.skip_reason(error)
            continue
        attestation = note.attestation
        # Recall does not offer an expired note, so its lines no longer matter.
        has_ended = attestation.valid_to and instant(attestation.valid_to) < now
        result = AnchorCheck() if has_ended else check(top, note, checkout)
        has_file = result.live is True and attestation.anchor != path
        is_unchecked = not all(place.fingerprint for place in [attestation] * has_file + note.tied)
        report.notes.append(CheckedAnchor(path, attestation.anchor, result, is_unchecked))
    return report


def parse_note(text: str, name: str) -> note_file.SharedNote:
    """Parse a shared file's text, for checks that need no project."""
    return note_file.parse(text, name, _ANY_PROJECT, system_clock())


def check(top: str, note: note_file.SharedNote, checkout: Checkout | None = None) -> AnchorCheck:
    """Check a shared note's anchor and its tied places."""
    checkout = checkout or Checkout(_roots(top))
    result = checkout.check_own_file(note.attestation)
    return checkout.with_ties(result, note.attestation, note.tied)


def renew(top: str, name: str) -> str:
    """Write new fingerprints of what a shared note cites into its file. Return the anchors."""
    text = note_file.read(top, name)
    note = parse_note(text, name)
    attestation, places = note.attestation, [_renewed(top, name, place) for place in note.tied]
    changes: dict[str, Any] = note_file.tied_fields(places) if places else {}
    path = anchors.cited_path(attestation.anchor, attestation.fingerprint)
    if not places or path not in (None, shared_folder.path_of(name)):
        anchor, fingerprint = _renewed(top, name, attestation)
        changes |= {} if anchor == attestation.anchor else {"anchor": anchor}
        changes["fingerprint"] = fingerprint
        places.insert(0, (anchor, fingerprint))
    write(top, name, note_file.with_fields(text, changes))
    return ", ".join(anchor for anchor, _ in places)


def _renewed(top: str, name: str, place: Attestation) -> tuple[str, str]:
    """Return the anchor and the written fingerprint of what one cited place has become."""
    cited = anchors.citation(place.anchor)
    anchor = renewed_anchor(_roots(top), place, may_be_edited=True) or place.anchor
    fingerprint, warning = CitedFiles(_roots(top)).cite(anchor, explain=True)
    if warning or not fingerprint.hashes or anchor == shared_folder.path_of(name):
        raise invalid(
            warning or "Its anchor cites no file of this repository.",
            "Correct the note's anchor, as in src/app.py:12-30, and renew it again.",
        )
    if not (cited and cited.is_relative):
        anchor = anchors.anchor_after_move(fingerprint, fingerprint.path, fingerprint.line)
    return anchor, note_file.fingerprint_text(anchor, fingerprint)


def write(top: str, name: str, text: str) -> None:
    """Write a shared note's file, keeping its line endings so that a diff stays small."""
    if b"\r\n" in (checkout_files.read(top, shared_folder.path_of(name)) or b""):
        text = text.replace("\n", "\r\n")
    path = os.path.join(top, shared_folder.path_of(name))
    atomic_file.write(path, [text.encode()])
    # It is a file of the repository, and as readable as its folder.
    os.chmod(path, os.stat(os.path.dirname(path)).st_mode & 0o666)


def _roots(top: str) -> Roots:
    return Roots((top,), _ANY_PROJECT, _ANY_PROJECT, is_login_folder=False)
