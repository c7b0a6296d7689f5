"""What became of a capsule's source, and what it would cite if its owner said that it holds."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nmemory.context import Context
from nmemory.records import anchors
from nmemory.records.definitions import Capsule
from nmemory.records.errors import NMemoryError
from nmemory.records.fingerprints import Fingerprint, Passage
from nmemory.records.replies import Reply, optional
from nmemory.review import git_scan
from nmemory.workspace import checkout_files
from nmemory.workspace.citing import CitedFiles
from nmemory.workspace.diffs import excerpt
from nmemory.workspace.drift import Check
from nmemory.workspace.passages import Text


class Renewal(NamedTuple):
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
    """By number. Where git cannot be asked, it knows nothing."""
    if not (notes := list(filter(None, map(git_scan.ScannedNote.of, lost)))):
        return {}
    try:
        scan = git_scan.explain(context, notes, most_diffs)
    except NMemoryError:
        return {}
    return {each.note.number: each for each in scan.found}


def renewal(
    context: Context, capsule: Capsule, check: Check, found: git_scan.ScanResult | None
) -> Renewal | None:
    """None unless its source has changed, gone or moved."""
    if not (check.warning or check.now):
        return None
    state: git_scan.State = (
        "missing" if check.live is False else "drifted" if check.warning else "moved"
    )
    result = Renewal(found.state if found else state, found)
    said = capsule.attestation
    if said.anchor_session or result.state == "missing":
        return result._replace(anchor=None if check.warning else check.now)
    taken = anchors.place(said.anchor, said.fingerprint)
    moved_to = (found and found.anchor_now) or check.now
    path = anchors.plain_citation(moved_to).path if moved_to else taken.path
    if result.state == "moved":
        plain = moved_to
    elif found and found.lines_now is not None:
        plain = anchors.of_lines(path, found.lines_now) if found.lines_now else None
    else:
        plain = anchors.spelled(taken, path, taken.line)
    is_passage = isinstance(taken.hashes, Passage)
    named, cited_files = _by_name(said.anchor, path), CitedFiles(context.roots)
    for anchor in filter(None, (named, plain)):
        now, warning = cited_files.cite(anchor, explain=True)
        if warning or not (now.hashes and taken.hashes):
            continue
        if result.state == "moved" and now.hashes.digest != taken.hashes.digest:
            continue
        is_followed = anchor == named or not is_passage or (found and found.lines_now)
        return result._replace(
            anchor=anchor,
            fingerprint=now.stored(),
            lines=_lines(context, anchors.place(anchor, now.stored())),
            is_by_number=result.state == "drifted" and not is_followed,
        )
    return result


def _by_name(anchor: str, path: str) -> str | None:
    """An anchor that names a symbol or quotes a line goes on doing so, if it can."""
    cited = anchors.citation(anchor)
    if cited and (cited.symbol or cited.quote) and cited.path in anchor:
        return anchor.replace(cited.path, path, 1)
    return None


def _lines(context: Context, taken: Fingerprint) -> list[str]:
    if isinstance(taken.hashes, Passage):
        for root in context.roots.folders:
            if data := checkout_files.read(root, taken.path):
                start = taken.line - 1
                return excerpt(Text(data).lines[start : start + taken.hashes.length])
    return []
