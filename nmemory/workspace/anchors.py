"""Fingerprints what an anchor cites and checks it again, never leaving the anchor root."""

import os
import re
import stat
from collections import defaultdict
from functools import lru_cache
from hashlib import sha256
from itertools import accumulate
from typing import Literal, NamedTuple
from zlib import crc32

from nmemory.model.records import Attestation, Capsule
from nmemory.model.replies import Reply, optional
from nmemory.store.transaction import Transaction
from nmemory.workspace.repositories import Roots

_LARGEST_FILE = 8 << 20
# Lines that occur twice in their file are told apart by this many lines on each side.
_SURROUNDINGS = 2
# Of the places whose checksum fits, only this many, the nearest, are compared in full.
_PLACES_TRIED = 64
# A path has no space in it, or else ends in an extension.
_FILE_NAME = r"[^ ]+|.+\.[A-Za-z]\w{0,15}"


class Check(NamedTuple):
    live: bool | Literal["unknown"] = "unknown"
    drift: Literal["unchanged", "drifted", "unknown"] = "unknown"
    # The anchor of the cited lines, if they have moved.
    now: str | None = None

    @property
    def warning(self) -> str | None:
        if self.live is False:
            return "the cited file is missing"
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


class Citation(NamedTuple):
    path: str
    # The first and last line, from 1; None cites the whole file.
    lines: tuple[int, int] | None


def citation(anchor: str) -> Citation | None:
    """What an anchor cites, if it has the form `path`, `path:12` or `path:12-30`."""
    ranged = re.fullmatch(r"(.+):([0-9]{1,9})(?:-([0-9]{1,9}))?", anchor) if ":" in anchor else None
    path = ranged[1] if ranged else anchor
    if path.startswith("/") or ".." in path.split("/") or "://" in path or not path.isprintable():
        return None
    return Citation(path, ranged and (int(ranged[2]), int(ranged[3] or ranged[2])))


def _read(root: str, path: str) -> bytes | None:
    """A regular file under the root, reached through no symbolic link."""
    try:
        status = _status(root, path)
        if not status or not stat.S_ISREG(status.st_mode) or status.st_size > _LARGEST_FILE:
            return None
        with open(os.path.join(root, path), "rb") as file:
            return file.read(_LARGEST_FILE)
    except OSError:
        return None


class Fingerprints:
    """Reads a file once for all the anchors of one write, of which an import has thousands."""

    def __init__(self, roots: Roots) -> None:
        self._folders = roots.folders
        self._files: dict[str, _CitedFile | None] = {}
        self._bytes_held = 0

    def of(self, anchor: str) -> str | None:
        """What the anchor cites, as hashes, if it can be read here.

        That is `file:<sha256>`, or `lines:<count>:<checksum>:<sha256>:<which>`. The checksum
        finds the lines once they have moved; the last part is empty if they are unique.
        """
        cited = citation(anchor)
        file = self.file(cited.path) if cited else None
        if cited is None or file is None:
            return None
        if cited.lines is None:
            return f"file:{file.digest}"
        start = cited.lines[0] - 1
        passage = file.lines[start : cited.lines[1]] if start >= 0 else []
        if not passage:
            return None
        which = file.which(start, len(passage)) if file.repeats(passage) else ""
        return f"lines:{len(passage)}:{sum(map(crc32, passage))}:{_hash(passage)}:{which}"

    def file(self, path: str) -> "_CitedFile | None":
        """The file at `path` under the first root that has it."""
        if path not in self._files:
            if self._bytes_held > _LARGEST_FILE:
                self._files, self._bytes_held = {}, 0
            found = (_read(root, path) for root in self._folders)
            data = next((it for it in found if it is not None), None)
            self._bytes_held += len(data or b"")
            self._files[path] = None if data is None else _CitedFile(data)
        return self._files[path]


class _CitedFile:
    def __init__(self, data: bytes) -> None:
        self.digest = sha256(data).hexdigest()
        self.lines = _lines(data)
        self._ordinals = []
        self._occurrences: dict[bytes, int] = defaultdict(int)
        for line in self.lines:
            self._ordinals.append(self._occurrences[line])
            self._occurrences[line] += 1
        self._whole = b"\n".join([b"", *self.lines, b""])

    def repeats(self, passage: list[bytes]) -> bool:
        # Most passages hold a line that is unique, and need no search.
        if any(self._occurrences[line] == 1 for line in passage):
            return False
        part = b"\n".join([b"", *passage, b""])
        return self._whole.find(part, self._whole.find(part) + 1) >= 0

    def which(self, start: int, count: int) -> str:
        """Tells a passage from its copies: by what surrounds it, and by its position among them."""
        turn = f"{self._ordinals[start]}of{self._occurrences[self.lines[start]]}"
        return f"{_surroundings(self.lines, start, count)}_{turn}"


class Checkout:
    """The files under the anchor root, and the turns in `tx`, as one call sees them."""

    def __init__(self, roots: Roots, tx: Transaction | None = None) -> None:
        self._roots = roots
        self._tx = tx
        # Results often cite one file in a row, and it is looked for under up to two roots.
        self._read = lru_cache(maxsize=2)(_read)

    def check(self, capsule: Capsule) -> Check:
        """Whether a capsule's source still says what it did. This checkout is one project's."""
        attestation = capsule.attestation
        if self._tx and attestation.anchor_session and attestation.anchor:
            return _check_turns(self._tx, attestation)
        cited = citation(attestation.anchor)
        if not cited or attestation.anchor_session:
            return Check()
        roots, taken = self._roots, attestation.fingerprint
        is_own = f"{capsule.project}/".startswith(f"{roots.project}/")
        is_sure = capsule.project == roots.repository_project or (
            is_own and not roots.is_login_folder
        )
        if not (is_sure or (taken and (is_own or roots.project == "default"))):
            return Check()
        checks = [self._check(root, cited, taken) for root in roots.folders]
        # The root that has the cited lines decides, or else the one that has the file.
        best = max(
            checks, key=lambda it: (it.drift == "unchanged", it.live is True), default=Check()
        )
        # Where it is not known to be the capsule's checkout, only a match shows anything.
        return best if is_sure or best.drift == "unchanged" else Check()

    def _check(self, root: str, cited: Citation, taken: str | None) -> Check:
        try:
            exists = _status(root, cited.path) is not None
        except OSError:
            return Check()
        if not exists:
            # One that was never read may be prose, such as "standup at 10:30", and no path.
            is_path = taken or (cited.lines and re.fullmatch(_FILE_NAME, cited.path))
            return Check(live=False) if is_path and os.path.isdir(root) else Check()
        data = self._read(root, cited.path) if taken else None
        if taken is None or data is None:
            return Check(live=True)
        if taken.startswith("file:"):
            return Check(True, "unchanged" if taken[5:] == sha256(data).hexdigest() else "drifted")
        parts = re.fullmatch(r"lines:([0-9]{1,9}):([0-9]{1,20}):(\w+):(\w*)", taken)
        if not parts or not cited.lines:
            return Check(live=True)
        start, count = cited.lines[0] - 1, int(parts[1])
        found = _locate(_lines(data), start, count, int(parts[2]), parts[3], parts[4])
        if found is None:
            return Check(True, "drifted")
        span = f"{found + 1}-{found + count}" if count > 1 else f"{found + 1}"
        return Check(True, "unchanged", f"{cited.path}:{span}" if found != start else None)


class OtherStoreCheckout(Checkout):
    """In another store, `default` may be any repository: only a match shows that it is this one."""

    def check(self, capsule: Capsule) -> Check:
        found = super().check(capsule)
        is_sure = capsule.project != "default" or capsule.attestation.anchor_session
        return found if is_sure or found.drift == "unchanged" else Check()


def _check_turns(tx: Transaction, attestation: Attestation) -> Check:
    """A turn never changes, but it can be forgotten, damaged, or left behind by a merge."""
    from nmemory.model.fingerprints import cited_uids
    from nmemory.workspace import cited_turns

    wanted, said = cited_uids(attestation.fingerprint), cited_turns.cited(tx, attestation)
    standing = sum(placed.turn.text is not None and not placed.corrupt for placed in said)
    if not standing:
        return Check(live=False) if said else Check()
    if standing < len(wanted):
        return Check(True, "drifted")
    return Check(True, "unchanged", cited_turns.anchor_now(attestation, said))


def _status(root: str, path: str) -> os.stat_result | None:
    """None if the path is missing, or leads through a symbolic link."""
    place, status = root, None
    for part in path.split("/"):
        place = os.path.join(place, part)
        try:
            status = os.lstat(place)
        except (FileNotFoundError, NotADirectoryError):
            return None
        if stat.S_ISLNK(status.st_mode):
            return None
    return status


def _locate(
    lines: list[bytes], start: int, count: int, checksum: int, digest: str, which: str
) -> int | None:
    """Where the fingerprinted lines start now: where they did, or else as near as can be."""
    if _hash(lines[start : start + count]) == digest:
        return start
    sums = [0, *accumulate(map(crc32, lines))]
    places = [at for at in range(len(sums) - count) if sums[at + count] - sums[at] == checksum]
    nearest = sorted(places, key=lambda at: abs(at - start))[:_PLACES_TRIED]
    copies = [at for at in nearest if _hash(lines[at : at + count]) == digest]
    around, _, turn = which.partition("_")
    for at in copies:
        if around in ("", _surroundings(lines, at, count)):
            return at
    # The lines around it changed. If no copy came or went, its position among them is the same.
    for at in copies:
        if turn == f"{lines[:at].count(lines[at])}of{lines.count(lines[at])}":
            return at
    return None


def _lines(data: bytes) -> list[bytes]:
    """A byte order mark and the kind of line ending are no part of what a line says."""
    return data.removeprefix(b"\xef\xbb\xbf").splitlines()


def _surroundings(lines: list[bytes], start: int, count: int) -> str:
    return _hash(lines[max(0, start - _SURROUNDINGS) : start + count + _SURROUNDINGS])[:16]


def _hash(lines: list[bytes]) -> str:
    return sha256(b"\n".join(lines)).hexdigest()
