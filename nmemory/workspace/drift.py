"""At recall: checks whether what an anchor cited still stands in this checkout."""

import os
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from nmemory.records import anchors, fingerprints
from nmemory.records.definitions import Attestation, Capsule
from nmemory.records.fingerprints import Fingerprint, Passage, WholeFile
from nmemory.records.replies import Reply, optional
from nmemory.store import moved_anchors
from nmemory.store.transaction import Transaction
from nmemory.workspace import checkout_files
from nmemory.workspace.passages import Text
from nmemory.workspace.repositories import Roots, read_head

# A file of more bytes is first searched near the cited lines.
_LARGE_FILE = 1 << 18
# Results often cite one file in a row. It is looked for under two roots, and where it moved to.
_FILES_HELD = 3


class Check(NamedTuple):
    live: bool | Literal["unknown"] = "unknown"
    drift: Literal["unchanged", "drifted", "unknown"] = "unknown"
    # The anchor of the cited lines, if they have moved.
    now: str | None = None
    # They are not near where they were, and there was no time to search the rest of the file.
    is_out_of_place: bool = False

    @property
    def warning(self) -> str | None:
        if self.live is False:
            return "the cited file is missing"
        if self.is_out_of_place:
            return "the cited lines have changed or moved"
        return "the cited lines have changed" if self.drift == "drifted" else None

    def known(self) -> Reply:
        """The fields that a recall gives, or none if the anchor could not be checked at all."""
        if self.live == "unknown":
            return {}
        return {
            "anchor_live": self.live,
            "anchor_drift": self.drift,
            **optional(anchor_now=self.now),
        }


def is_checkout_of(roots: Roots, project: str) -> bool:
    """Whether the files here are known to be that project's."""
    is_own = f"{project}/".startswith(f"{roots.project}/")
    return project == roots.repository_project or (is_own and not roots.is_login_folder)


class Checkout:
    """The files under the anchor root, and the turns in `tx`, as one call sees them."""

    def __init__(self, roots: Roots, tx: Transaction | None = None) -> None:
        self.roots = roots
        self._tx = tx
        self._status = lru_cache(maxsize=_FILES_HELD)(checkout_files.status)
        self._text = lru_cache(maxsize=_FILES_HELD)(_text)

    @cached_property
    def branch(self) -> str | None:
        """None outside a repository, or if HEAD is detached."""
        return read_head(self.roots.top, self.roots.git).branch

    def check(self, capsule: Capsule) -> Check:
        """Whether a capsule's source still says what it did. This checkout is one project's."""
        said, roots = capsule.attestation, self.roots
        if said.anchor_session:
            return _check_turns(self._tx, said) if self._tx and said.anchor else Check()
        is_sure = is_checkout_of(roots, capsule.project)
        if not (is_sure or said.fingerprint):
            return Check()
        taken = anchors.place(said.anchor, said.fingerprint)
        may_be = roots.project == "default" or f"{capsule.project}/".startswith(f"{roots.project}/")
        if not taken.path or not (is_sure or (taken.hashes and may_be)):
            return Check()
        found = self.check_file(capsule.id, said, taken)
        if found.live is False and not _is_file(said):
            return Check()
        # Where it is not known to be the capsule's checkout, only a match shows anything.
        return found if is_sure or found.drift == "unchanged" else Check()

    def check_own_file(self, said: Attestation) -> Check:
        """For an anchor that is known to be of this checkout, and that no store holds."""
        taken = anchors.place(said.anchor, said.fingerprint)
        found = self.check_file(0, said, taken) if taken.path else Check()
        return Check() if found.live is False and not _is_file(said) else found

    def check_file(self, capsule: int, said: Attestation, taken: Fingerprint) -> Check:
        """Looks where the anchor says, and then where `nmemory git-scan` last found the lines."""
        folders = self.roots.folders
        # The root that has the cited lines decides, or else the one that has the file.
        found = max((self._check(root, taken) for root in folders), key=_strength, default=Check())
        if found.drift == "unchanged" or not (self._tx and taken.hashes and folders):
            return found
        move = moved_anchors.get(self._tx, capsule, said.stamp)
        if not (move and anchors.is_inside(move.path)):
            return found
        there = self._check(folders[-1], taken._replace(path=move.path, line=move.line))
        if there.drift == "unchanged":
            return there._replace(now=there.now or anchors.spelled(taken, move.path, move.line))
        return there._replace(now=move.path) if there.live is True and not found.live else found

    def _check(self, root: str, taken: Fingerprint) -> Check:
        try:
            exists = self._status(root, taken.path) is not None
        except OSError:
            return Check()
        if not exists:
            return Check(live=False) if os.path.isdir(root) else Check()
        text = self._text(root, taken.path) if taken.hashes else None
        if text is None:
            return Check(live=True)
        if isinstance(taken.hashes, WholeFile):
            return Check(True, "unchanged" if taken.hashes == text.whole else "drifted")
        if not (taken.hashes and taken.line):
            return Check(live=True)
        return self._find(text, taken.hashes, taken)

    def _find(self, text: Text, passage: Passage, taken: Fingerprint) -> Check:
        start = taken.line - 1
        is_large = len(text.data) > _LARGE_FILE
        found = text.locate_nearby(passage, start) if is_large else None
        if found is None and is_large and self.roots.is_hurried:
            return Check(True, is_out_of_place=True)
        if found is None:
            found = text.locate(passage, start)
        if found is None:
            return Check(True, "drifted")
        now = anchors.spelled(taken, taken.path, found + 1)
        return Check(True, "unchanged", now if found != start else None)


class OtherStoreCheckout(Checkout):
    """In another store, `default` may be any repository: only a match shows that it is this one."""

    def check(self, capsule: Capsule) -> Check:
        found = super().check(capsule)
        is_sure = capsule.project != "default" or capsule.attestation.anchor_session
        return found if is_sure or found.drift == "unchanged" else Check()


def _strength(check: Check) -> tuple[bool, bool]:
    return check.drift == "unchanged", check.live is True


def _is_file(said: Attestation) -> bool:
    """An anchor that was never read may be prose, such as "standup at 10:30"."""
    if said.fingerprint:
        return True
    cited = anchors.citation(said.anchor)
    return bool(cited and cited.looks_like_file and cited.lines)


def _text(root: str, path: str) -> Text | None:
    data = checkout_files.read(root, path)
    return None if data is None else Text(data)


def _check_turns(tx: Transaction, attestation: Attestation) -> Check:
    """A turn never changes, but it can be forgotten, damaged, or left behind by a merge."""
    from nmemory.workspace import cited_turns

    wanted = fingerprints.cited_uids(attestation.fingerprint)
    said = cited_turns.cited(tx, attestation)
    standing = sum(placed.turn.text is not None and not placed.corrupt for placed in said)
    if not standing:
        return Check(live=False) if said else Check()
    if standing < len(wanted):
        return Check(True, "drifted")
    return Check(True, "unchanged", cited_turns.anchor_now(attestation, said))
