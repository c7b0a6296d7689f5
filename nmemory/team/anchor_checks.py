"""Checks and renews the anchors of shared notes. It needs the files alone: no store, no git."""

import os
from typing import NamedTuple

from nmemory.records import anchors
from nmemory.records.definitions import Attestation
from nmemory.records.errors import NMemoryError, invalid
from nmemory.records.times import instant, system_clock
from nmemory.system import atomic_file
from nmemory.team import note_file, shared_folder
from nmemory.workspace import checkout_files
from nmemory.workspace.citing import CitedFiles
from nmemory.workspace.drift import Check, Checkout
from nmemory.workspace.repositories import Roots

_ANY_PROJECT = "default"


class Checked(NamedTuple):
    path: str
    anchor: str
    check: Check
    # It cites a file, but has no fingerprint of it.
    is_unchecked: bool


class AnchorReport(NamedTuple):
    notes: list[Checked]
    # Why files are skipped, by path.
    skipped: dict[str, str]

    @property
    def outdated(self) -> int:
        return sum(bool(it.check.warning) for it in self.notes)

    @property
    def failures(self) -> int:
        return self.outdated + len(self.skipped)


def check_all(top: str) -> AnchorReport:
    listing, checkout, now = shared_folder.listing(top), Checkout(_roots(top)), system_clock()
    report = AnchorReport([], listing.skipped)
    for name in listing.files:
        path = shared_folder.path_of(name)
        try:
            said = attestation(note_file.read(top, name), name)
        except (NMemoryError, OSError) as error:
            report.skipped[path] = note_file.problem(error)
            continue
        # Recall does not offer an expired note, so its lines no longer matter.
        has_ended = said.valid_to and instant(said.valid_to) < now
        found = Check() if has_ended else checkout.check_own_file(said)
        is_unchecked = found.live is True and not said.fingerprint and said.anchor != path
        report.notes.append(Checked(path, said.anchor, found, is_unchecked))
    return report


def parsed(text: str, name: str) -> note_file.SharedNote:
    return note_file.parse(text, name, _ANY_PROJECT, system_clock())


def attestation(text: str, name: str) -> Attestation:
    return parsed(text, name).attestation


def check(top: str, said: Attestation) -> Check:
    return Checkout(_roots(top)).check_own_file(said)


def renew(top: str, name: str) -> str:
    """Fingerprints what the note's anchor cites now, and returns that anchor."""
    text = note_file.read(top, name)
    said = attestation(text, name)
    cited, moved = anchors.citation(said.anchor), check(top, said).now
    anchor = moved if moved and cited and cited.lines else said.anchor
    taken, warning = CitedFiles(_roots(top)).cite(anchor, explain=True)
    if warning or not taken.hashes or anchor == shared_folder.path_of(name):
        raise invalid(
            warning or "Its anchor cites no file of this repository.",
            "Correct the note's anchor, as in src/app.py:12-30, and renew it again.",
        )
    changes = {} if anchor == said.anchor and cited and cited.is_relative else {"anchor": anchor}
    if not (cited and cited.is_relative):
        changes["anchor"] = anchor = anchors.spelled(taken, taken.path, taken.line)
    changes["fingerprint"] = note_file.spelled(anchor, taken)
    write(top, name, note_file.with_fields(text, changes))
    return anchor


def write(top: str, name: str, text: str) -> None:
    """A file keeps its line endings, or a diff would show every line as changed."""
    if b"\r\n" in (checkout_files.read(top, shared_folder.path_of(name)) or b""):
        text = text.replace("\n", "\r\n")
    path = os.path.join(top, shared_folder.path_of(name))
    atomic_file.write(path, [text.encode()])
    # It is a file of the repository, and as readable as its folder.
    os.chmod(path, os.stat(os.path.dirname(path)).st_mode & 0o666)


def _roots(top: str) -> Roots:
    return Roots((top,), _ANY_PROJECT, _ANY_PROJECT, is_login_folder=False)
