"""Finds today's numbers of lines that a note cited by number, so that renewing it follows them."""

from contextlib import closing

from nmemory.records import anchors
from nmemory.records.definitions import Attestation
from nmemory.records.errors import NMemoryError
from nmemory.records.fingerprints import Passage
from nmemory.system import debug
from nmemory.workspace import checkout_files
from nmemory.workspace.diffs import replacing_lines
from nmemory.workspace.git import Git
from nmemory.workspace.passages import FileText
from nmemory.workspace.repositories import Roots, top_of


def renewed_anchor(roots: Roots, old: Attestation, *, may_be_edited: bool = False) -> str | None:
    """Return the anchor of what an attestation's lines have become, or None if that is unknown.

    Outside git nothing can follow changed lines, so their numbers stand. If the anchor
    `may_be_edited` by hand, only a version that has the lines at those very numbers counts.
    """
    before = anchors.placed_fingerprint(old.anchor, old.fingerprint)
    cited, passage, start = anchors.citation(old.anchor), before.hashes, before.line - 1
    files = ((root, checkout_files.read(root, before.path)) for root in roots.folders)
    root, data = next((file for file in files if file[1] is not None), ("", None))
    if not (cited and cited.lines and isinstance(passage, Passage) and data):
        return old.shown_anchor
    text = FileText(data)
    if (at := text.locate(passage, start)) is not None:
        return old.anchor if at == start else anchors.anchor_after_move(before, before.path, at + 1)
    with debug.ignoring(NMemoryError), closing(Git(root, roots.git.environ)) as git:
        for version in git.versions(before.path):
            former = FileText(git.read(version) or b"")
            at = former.locate(passage, start)
            if at is not None and (at == start or not may_be_edited):
                lines = replacing_lines(former.lines, text.lines, range(at, at + passage.length))
                return anchors.anchor_for_lines(before.path, lines) if lines else None
    return None if top_of(root) else old.anchor
