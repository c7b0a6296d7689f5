"""Works out what a note whose source has changed would cite, if its owner confirmed it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nmemory.context import Context
from nmemory.records import anchors
from nmemory.records.definitions import Capsule
from nmemory.records.errors import NMemoryError
from nmemory.records.fingerprints import Fingerprint, Passage
from nmemory.records.replies import Reply, optional
from nmemory.review import git_scan
from nmemory.system import debug
from nmemory.workspace import checkout_files
from nmemory.workspace.citing import CitedFiles
from nmemory.workspace.diffs import excerpt
from nmemory.workspace.drift import AnchorCheck
from nmemory.workspace.passages import FileText


class Renewal(NamedTuple):
    """The new anchor and fingerprint that confirming a note would give it."""

    state: git_scan.State
    # What git knows of the change.
    found: git_scan.ScanResult | None = None
    # None if nothing is left to cite.
    anchor: str | None = None
    fingerprint: str | None = None
    # What stands there now, unless it is a whole file.
    lines: Sequence[str] = ()
    # The changed lines could not be followed, so these only have the same numbers.
    is_by_number: bool = False

    def reply(self) -> Reply:
        change = self.found.change() if self.found else {}
        return change | optional(
            anchor_now=self.anchor,
            lines_now="\n".join(self.lines),
            same_line_numbers=self.is_by_number,
        )


def ask_git(
    context: Context, lost: Iterable[Capsule], most_diffs: int
) -> dict[int, git_scan.ScanResult]:
    """Return what git knows of each capsule's lost source, by number, or nothing without git."""
    notes = list(filter(None, map(git_scan.ScannedNote.of, lost)))
    with debug.ignoring(NMemoryError):
        results = git_scan.trace_sources(context, notes, most_diffs).found if notes else []
        return {result.note.number: result for result in results}
    return {}


def plan_renewal(
    context: Context, capsule: Capsule, check: AnchorCheck, scanned: git_scan.ScanResult | None
) -> Renewal | None:
    """Return what a capsule would cite now, or None unless its source changed, went or moved."""
    attestation, has_other_cause = capsule.attestation, check.is_unshared or check.changed_ties
    check = check._replace(is_unshared=False, changed_ties=())
    if not (check.warning or check.now):
        as_it_is = Renewal("drifted", None, attestation.shown_anchor, attestation.fingerprint)
        return as_it_is if has_other_cause else None
    state: git_scan.State = (
        "missing" if check.live is False else "drifted" if check.warning else "moved"
    )
    result = Renewal(scanned.state if scanned else state, scanned)
    if attestation.anchor_session or result.state == "missing":
        return result._replace(anchor=None if check.warning else check.now)
    before = anchors.placed_fingerprint(attestation.anchor, attestation.fingerprint)
    moved_to = (scanned and scanned.anchor_now) or check.now
    path = anchors.plain_citation(moved_to).path if moved_to else before.path
    if result.state == "moved":
        by_lines = moved_to
    elif scanned and scanned.lines_now is not None:
        by_lines = anchors.anchor_for_lines(path, scanned.lines_now) if scanned.lines_now else None
    else:
        by_lines = anchors.anchor_after_move(before, path, before.line)
    is_passage = isinstance(before.hashes, Passage)
    by_name, cited_files = _by_name(attestation.anchor, path), CitedFiles(context.roots)
    for anchor in filter(None, (by_name, by_lines)):
        now, warning = cited_files.cite(anchor, explain=True)
        if warning or not (now.hashes and before.hashes):
            continue
        if result.state == "moved" and now.hashes.digest != before.hashes.digest:
            continue
        is_followed = anchor == by_name or not is_passage or (scanned and scanned.lines_now)
        return result._replace(
            anchor=anchor,
            fingerprint=now.stored(),
            lines=_lines(context, anchors.placed_fingerprint(anchor, now.stored())),
            is_by_number=result.state == "drifted" and not is_followed,
        )
    return result


def _by_name(anchor: str, path: str) -> str | None:
    """Return an anchor that names a symbol or quotes a line, with its file's new path."""
    cited = anchors.citation(anchor)
    if cited and (cited.symbol or cited.quote) and cited.path in anchor:
        return anchor.replace(cited.path, path, 1)
    return None


def _lines(context: Context, fingerprint: Fingerprint) -> list[str]:
    """Return the lines that a fingerprint covers, ready to show."""
    if isinstance(fingerprint.hashes, Passage):
        for root in context.roots.folders:
            if data := checkout_files.read(root, fingerprint.path):
                start = fingerprint.line - 1
                return excerpt(FileText(data).lines[start : start + fingerprint.hashes.length])
    return []
