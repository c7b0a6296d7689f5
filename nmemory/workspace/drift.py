"""Checks whether the file or lines that a note cites are still unchanged in this checkout."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from nmemory.records import anchors
from nmemory.records.anchors import Fingerprint, WholeFile
from nmemory.records.definitions import Attestation, Capsule
from nmemory.records.ids import digests
from nmemory.records.replies import Reply, optional
from nmemory.records.times import instant
from nmemory.store import clones, labels, paths
from nmemory.store.transaction import Transaction
from nmemory.workspace import checkout_files
from nmemory.workspace.passages import TextCache
from nmemory.workspace.repositories import Roots, is_left_out, read_head

# A file of more bytes is first searched near the cited lines.
_LARGE_FILE = 1 << 18


class AnchorCheck(NamedTuple):
    """What became of a note's source: whether its file exists, and whether its lines changed."""

    live: bool | Literal["unknown"] = "unknown"
    drift: Literal["unchanged", "drifted", "unknown"] = "unknown"
    # The anchor of the cited lines, if they have moved.
    now: str | None = None
    # They are not near where they were, and there was no time to search the rest of the file.
    is_out_of_place: bool = False
    # The team shared its text, and has deleted that since the note was last attested.
    is_unshared: bool = False
    # The places of `also_at` that have changed or gone.
    changed_ties: tuple[Attestation, ...] = ()
    # Once any of a note's places has changed, the anchors of those that have not.
    left_behind: tuple[str, ...] = ()

    @property
    def warning(self) -> str | None:
        if self.is_unshared:
            return "the team's shared notes no longer have it"
        if self.live is False:
            return "the cited file is missing"
        if self.is_out_of_place:
            return "the cited lines have changed or moved"
        if self.drift == "drifted":
            return "the cited lines have changed"
        return "the lines of a tied place have changed" if self.changed_ties else None

    def further_fields(self) -> Reply:
        """Return JSON on which of a note's extra anchors changed, and if its team file is gone."""
        return optional(
            no_longer_shared=self.is_unshared,
            also_at_changed=[place.anchor for place in self.changed_ties],
            left_behind=list(self.left_behind),
        )

    def known(self) -> Reply:
        """Return JSON on whether a note's cited file exists, changed or moved, if that is known."""
        if self.live == "unknown":
            return self.further_fields()
        fields = {"anchor_live": self.live, "anchor_drift": self.drift}
        return fields | optional(anchor_now=self.now) | self.further_fields()


def is_checkout_of(roots: Roots, project: str) -> bool:
    """Return whether the caller's working folder is known to hold a given project's files."""
    is_own = f"{project}/".startswith(f"{roots.project}/")
    return project == roots.repository_project or (is_own and not roots.is_login_folder)


class Checkout:
    """Checks whether the files and transcript turns that notes cite have changed, for one call."""

    def __init__(self, roots: Roots, tx: Transaction | None = None) -> None:
        self.roots = roots
        self._tx = tx
        self._text = TextCache(checkout_files.read, checkout_files.LARGEST_FILE).text

    @cached_property
    def branch(self) -> str | None:
        """Return the branch, or None outside a repository or if HEAD is detached."""
        return read_head(self.roots.top, self.roots.git).branch

    @cached_property
    def _unshared(self) -> dict[tuple[str, str], int]:
        return clones.unshared(self._tx) if self._tx else {}

    def check(self, capsule: Capsule, may_be_tied: bool = True) -> AnchorCheck:
        """Check if a note's cited lines changed, and if the team deleted its shared copy in git."""
        result = self._check_source(capsule)
        if may_be_tied and self._tx and is_checkout_of(self.roots, capsule.project):
            tied = labels.tied_places(self._tx, capsule.id, capsule.attestation)
            result = self.with_ties(result, capsule.attestation, tied, capsule.id)
        for text in digests(capsule.content) if self._unshared else ():
            if self._unshared.get((capsule.project, text), 0) > instant(capsule.attestation.at):
                return result._replace(is_unshared=True)
        return result

    def with_ties(
        self, result: AnchorCheck, main: Attestation, tied: Sequence[Attestation], capsule: int = 0
    ) -> AnchorCheck:
        """Add to an anchor's check which of the note's other cited places have changed."""
        checks = {place: self.check_own_file(place, capsule) for place in tied}
        changed = tuple(place for place, check in checks.items() if check.warning)
        if not (changed or (tied and result.warning)):
            return result
        every = ({main: result} | checks).items()
        same = (check.now or place.anchor for place, check in every if check.drift == "unchanged")
        return result._replace(changed_ties=changed, left_behind=tuple(same))

    def _check_source(self, capsule: Capsule) -> AnchorCheck:
        attestation, roots = capsule.attestation, self.roots
        if attestation.anchor_session:
            return _check_turns(self._tx, attestation) if self._tx else AnchorCheck()
        if is_checkout_of(roots, capsule.project):
            return self.check_own_file(attestation, capsule.id)
        # Where it is not known to be the capsule's checkout, only a match shows anything.
        may_be = roots.project == "default" or f"{capsule.project}/".startswith(f"{roots.project}/")
        if may_be and attestation.fingerprint:
            result = self.check_own_file(attestation, capsule.id)
            if result.drift == "unchanged":
                return result
        return AnchorCheck()

    def check_own_file(self, attestation: Attestation, capsule: int = 0) -> AnchorCheck:
        """Check if a cited file exists and its lines are the same, following any recorded move."""
        fingerprint = anchors.placed_fingerprint(attestation.anchor, attestation.fingerprint)
        if not (fingerprint.path and (folders := self.roots.folders)):
            return AnchorCheck()
        # The root that has the cited lines decides, or else the one that has the file.
        checks = [self._check(root, fingerprint) for root in folders]
        result = max(checks, key=lambda check: (check.drift == "unchanged", check.live is True))
        if result.live is False and not attestation.fingerprint:
            # It may be prose, such as "standup at 10:30".
            cited = anchors.citation(attestation.anchor)
            return result if cited and cited.looks_like_file and cited.lines else AnchorCheck()
        if result.drift == "unchanged" or not (self._tx and fingerprint.hashes):
            return result
        move = paths.moved_anchor(self._tx, capsule, attestation.stamp)
        if not (move and anchors.is_inside(move.path)):
            return result
        there = self._check(folders[-1], fingerprint._replace(path=move.path, line=move.line))
        if there.drift == "unchanged":
            now = there.now or anchors.anchor_after_move(fingerprint, move.path, move.line)
            return there._replace(now=now)
        return there._replace(now=move.path) if there.live is True and not result.live else result

    def _check(self, root: str, fingerprint: Fingerprint) -> AnchorCheck:
        hashes, path, line = fingerprint
        try:
            exists = checkout_files.status(root, path) is not None
        except OSError:
            return AnchorCheck()
        if not exists:
            is_gone = os.path.isdir(root) and not is_left_out(root, path, self.roots.git)
            return AnchorCheck(live=False) if is_gone else AnchorCheck()
        if not (hashes and (text := self._text(root, path))):
            return AnchorCheck(live=True)
        if isinstance(hashes, WholeFile):
            return AnchorCheck(True, "unchanged" if hashes == text.whole else "drifted")
        if not line:
            return AnchorCheck(live=True)
        is_large = len(text.data) > _LARGE_FILE
        start = text.locate_nearby(hashes, line - 1) if is_large else None
        if start is None and is_large and self.roots.is_hurried:
            return AnchorCheck(True, is_out_of_place=True)
        if start is None and (start := text.locate(hashes, line - 1)) is None:
            return AnchorCheck(True, "drifted")
        now = anchors.anchor_after_move(fingerprint, path, start + 1)
        return AnchorCheck(True, "unchanged", now if start + 1 != line else None)


class OtherStoreCheckout(Checkout):
    """Checks the lines that another store's notes cite against the files of this checkout.

    That store's `default` project may be any repository, so a mismatch there counts as unknown.
    """

    def check(self, capsule: Capsule, may_be_tied: bool = True) -> AnchorCheck:
        result = super().check(capsule, may_be_tied)
        is_sure = capsule.project != "default" or capsule.attestation.anchor_session
        return result if is_sure or result.drift == "unchanged" else AnchorCheck()


def _check_turns(tx: Transaction, attestation: Attestation) -> AnchorCheck:
    """Check whether cited transcript turns are intact, or forgotten, damaged or renumbered."""
    if not attestation.anchor:
        return AnchorCheck()
    # Few notes cite turns, and the hook should not pay for loading this.
    from nmemory.workspace import cited_turns

    wanted = anchors.cited_uids(attestation.fingerprint)
    turns = cited_turns.load_cited_turns(tx, attestation)
    intact = sum(placed.turn.text is not None and not placed.corrupt for placed in turns)
    if not intact:
        return AnchorCheck(live=False) if turns else AnchorCheck()
    if intact < len(wanted):
        return AnchorCheck(True, "drifted")
    return AnchorCheck(True, "unchanged", cited_turns.anchor_now(attestation, turns))
