"""Works out what a note whose source has changed would cite, if it were renewed.

Other lines may stand at the old numbers by now, so those count only if the lines next to them
are the same, or for a person who sees them.
"""

from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from nmemory.records import anchors
from nmemory.records.anchors import Fingerprint, Passage
from nmemory.records.definitions import Attestation
from nmemory.records.errors import NMemoryError
from nmemory.records.replies import Reply, optional
from nmemory.system import debug
from nmemory.workspace import checkout_files
from nmemory.workspace.citing import CitedFiles
from nmemory.workspace.drift import AnchorCheck, Checkout
from nmemory.workspace.git import QUICK, Git
from nmemory.workspace.line_history import LineHistory, State, Trace, excerpt
from nmemory.workspace.passages import FileText
from nmemory.workspace.repositories import Roots


class Renewal(NamedTuple):
    """The new anchor and fingerprint that confirming a note would give it."""

    state: State
    # What git knows of the change.
    found: Trace | None = None
    # None if nothing is left to cite.
    anchor: str | None = None
    fingerprint: str | None = None
    # What stands there now, unless it is a whole file.
    lines: Sequence[str] = ()
    # The changed lines could not be followed, so these only have the same numbers.
    is_by_number: bool = False

    def reply(self) -> Reply:
        return (self.found.change() if self.found else {}) | optional(
            anchor_now=self.anchor,
            lines_now="\n".join(self.lines),
            same_line_numbers=self.is_by_number,
        )


def renewed_anchor(roots: Roots, old: Attestation) -> str | None:
    """Return the anchor of what an attestation's lines have become, or None if that is unknown."""
    # A write waits for this, so git is asked about that one file alone.
    before = anchors.placed_fingerprint(old.anchor, old.fingerprint)
    cited = anchors.citation(old.anchor)
    if not (cited and cited.lines and isinstance(before.hashes, Passage)):
        return old.shown_anchor
    if (check := Checkout(roots).check_own_file(old)).drift == "unchanged":
        return check.now or old.anchor
    if not _may_be_other_lines(before, CitedFiles(roots).cite(old.anchor, explain=False)[0]):
        return old.anchor
    for root in roots.folders:
        with debug.ignoring(NMemoryError), closing(Git(root, roots.git.environ, QUICK)) as git:
            history = LineHistory(git, before.path)
            if anchor := history.with_diff(history.trace(before, old)).replacement:
                return anchor
    return None


def plan_renewal(
    roots: Roots, old: Attestation, check: AnchorCheck, trace: Trace | None
) -> Renewal | None:
    """Return what a note would cite now, or None if its check found nothing to renew."""
    state: State = "drifted" if check.drift == "drifted" else "moved" if check.live else "missing"
    if state == "moved" and not check.now:
        # Its own source stands. The warning is of a tied place, or of the team's files.
        as_it_is = Renewal("drifted", None, old.shown_anchor, old.fingerprint)
        return as_it_is if check.warning else None
    renewal = Renewal(trace.state if trace else state, trace)
    if old.anchor_session or renewal.state == "missing":
        return renewal._replace(anchor=check.now if state == "moved" else None)
    before = anchors.placed_fingerprint(old.anchor, old.fingerprint)
    moved_to = (trace.anchor_now if trace else None) or check.now
    path = anchors.plain_citation(moved_to).path if moved_to else before.path
    followed = moved_to if renewal.state == "moved" else trace.replacement if trace else None
    by_number = anchors.anchor_after_move(before, path, before.line) if followed is None else None
    for anchor in filter(None, (_by_name(old.anchor, path), followed, by_number)):
        now, warning = CitedFiles(roots).cite(anchor, explain=True)
        if warning or not (now.hashes and before.hashes):
            continue
        if renewal.state == "drifted" or now.hashes.digest == before.hashes.digest:
            lines = _lines(roots, anchors.placed_fingerprint(anchor, now.stored()))
            is_by_number = anchor == by_number and _may_be_other_lines(before, now)
            return Renewal(renewal.state, trace, anchor, now.stored(), lines, is_by_number)
    return renewal


def _may_be_other_lines(before: Fingerprint, now: Fingerprint) -> bool:
    """Return whether nothing shows that the lines at the old numbers were edited in place."""
    if not isinstance(before.hashes, Passage):
        return False
    return not isinstance(now.hashes, Passage) or now.hashes.neighbours != before.hashes.neighbours


def _by_name(anchor: str, path: str) -> str | None:
    """Return an anchor that names a symbol or quotes a line, with its file's new path."""
    cited = anchors.citation(anchor)
    if cited and (cited.symbol or cited.quote) and cited.path in anchor:
        return anchor.replace(cited.path, path, 1)
    return None


def _lines(roots: Roots, place: Fingerprint) -> list[str]:
    for root in roots.folders:
        if isinstance(place.hashes, Passage) and (data := checkout_files.read(root, place.path)):
            return excerpt(FileText(data).lines[place.line - 1 :][: place.hashes.length])
    return []
