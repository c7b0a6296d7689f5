"""Parses and spells fingerprints, which record what an anchor cited, but not its text.

file:<sha256>                                 a whole file
lines:<count>:<checksum>:<sha256>:<which>     some lines of a file
at:<line>:<either of those, or nothing> PATH  the same, for an anchor that does not itself
                                              give the path from the top and the first line
turns:<uid>,<uid>                             turns of a session
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

_TURNS = "turns:"


class WholeFile(NamedTuple):
    """The hash of a file that is cited whole."""

    digest: str

    def __str__(self) -> str:
        return f"file:{self.digest}"


class Passage(NamedTuple):
    """The hashes of some cited lines, by which they can be found again after a move."""

    length: int
    # The sum of the lines' CRCs, which finds them quickly once they have moved.
    checksum: int
    digest: str
    # Set only if the file held copies of the passage: a hash of the lines around this one, and
    # the place of its first line among equal lines, such as `0of3`.
    surroundings: str = ""
    ordinal: str = ""
    # A hash of the lines before and after it. While that fits, changed lines are still in place.
    neighbours: str = ""

    def __str__(self) -> str:
        which = f"{self.surroundings}_{self.ordinal}" if self.surroundings else ""
        which += f"__{self.neighbours}" if self.neighbours else ""
        return f"lines:{self.length}:{self.checksum}:{self.digest}:{which}"


class Fingerprint(NamedTuple):
    """What an anchor cited when it was attested: the hashes, the file and the first line."""

    # None if the file could not be read.
    hashes: WholeFile | Passage | None = None
    # From the repository's top. Empty if the anchor says it.
    path: str = ""
    # The first cited line, from 1; 0 for a whole file.
    line: int = 0

    def stored(self) -> str | None:
        """Return the text that the store keeps for it, or None if it records nothing."""
        hashes = str(self.hashes or "")
        return f"at:{self.line}:{hashes} {self.path}" if self.path else hashes or None


def parse(stored: str | None) -> Fingerprint:
    """Parse a stored fingerprint. What a later version may have written is left empty."""
    text, path, line = stored or "", "", 0
    if text.startswith("at:") and (placed := re.fullmatch(r"at:([0-9]{1,9}):(\S*) (.+)", text)):
        line, text, path = int(placed[1]), placed[2], placed[3]
    if text.startswith("file:"):
        return Fingerprint(WholeFile(text.removeprefix("file:")), path, line)
    parts = text and re.fullmatch(r"lines:([1-9][0-9]{0,8}):([0-9]{1,20}):(\w+):(\w*)", text)
    if not parts:
        return Fingerprint(None, path, line)
    which, _, neighbours = parts[4].partition("__")
    surroundings, _, ordinal = which.partition("_")
    passage = Passage(int(parts[1]), int(parts[2]), parts[3], surroundings, ordinal, neighbours)
    return Fingerprint(passage, path, line)


def is_same(one: str | None, other: str | None) -> bool:
    """Return whether two stored fingerprints differ at most in the lines next to the cited ones."""
    return re.sub("__[0-9a-f]+", "", one or "") == re.sub("__[0-9a-f]+", "", other or "")


def for_turns(uids: Iterable[str]) -> str:
    """Return the stored fingerprint of an anchor that cites these turns of a session."""
    return _TURNS + ",".join(uids)


def cited_uids(stored: str | None) -> list[str]:
    """Return the uids of the turns that a stored fingerprint cites, if it cites turns."""
    if stored is None or not stored.startswith(_TURNS):
        return []
    return stored.removeprefix(_TURNS).split(",")
