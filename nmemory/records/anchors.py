"""Parses anchors such as `app.py:12-30`, and fingerprints: the hashes of what an anchor cited.

Nothing here opens a file. A fingerprint is stored in one of these forms:

file:<sha256>                                 a whole file
lines:<count>:<checksum>:<sha256>:<which>     some lines of a file
at:<line>:<either of those, or nothing> PATH  the same, for an anchor that does not itself
                                              give the path from the top and the first line
turns:<uid>,<uid>                             turns of a session
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

# Longer than any path, and short enough that no pattern here is slow.
_LONGEST = 2_000
_NUMBER = "([0-9]{1,9})"
# `3`, `3-9`, `L3-L9`, `3:14` and `L3C2-L9C5`: a first line and perhaps a last, without columns.
_RANGE = rf"L?{_NUMBER}(?:[:C][0-9]+)?(?: ?(?:[-\u2013]|\.\.) ?L?{_NUMBER}(?:[:C][0-9]+)?)?"
_EXTENSION = r"\.[A-Za-z]\w{0,15}"
# A file's name that can be told from the words after it.
_NAME = rf"((?:[A-Za-z]:(?=[/\\]))?[^\s\"'`:#]+{_EXTENSION}|[^\s\"'`:#]*/[^\s\"'`:#]+|[A-Z]\w*file)"
_WITH_LINES = (
    rf"(.+?)(?::|#(?=L)){_RANGE}:?",
    rf"{_NAME}(?::|#(?=L)){_RANGE}(?:[: ].*)?",
    rf"{_NAME},? \(?(?:[Ll]ines? |L){_RANGE}\)?",
    rf'File "([^"]+)", line {_RANGE}(?:,.*)?',
)
_WITH_SYMBOL = rf"{_NAME}::?([^\W\d][\w$]*(?:(?:\.|::|#)[\w$]+)*)(?:\(\)|\[.*\])?"
_WITH_QUOTE = rf"{_NAME}(?:: ?| )(?:\"(.+)\"|'(.+)'|`(.+)`|\u201c(.+)\u201d)"
# The page of a file at GitHub, GitLab, Gitea or Bitbucket.
_BLOB_URL = (
    r"https?://(?:www\.)?([^/:@]+)(?::[0-9]+)?(/[^/]+/[^?#]+?)"
    r"/(?:(?:-/)?(?:blob|blame)|src(?:/branch|/commit|/tag)?)/([^?#]+)(?:\?[^#]*)?(?:#(.*))?"
)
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
    """The hashes, path and first line of the code that a note cited when it was stored."""

    # None if the file could not be read.
    hashes: WholeFile | Passage | None = None
    # From the repository's top. Empty if the anchor says it.
    path: str = ""
    # The first cited line, from 1; 0 for a whole file.
    line: int = 0

    def stored(self) -> str | None:
        """Return the fingerprint as the string that the store keeps, or None if it is empty."""
        hashes = str(self.hashes or "")
        return f"at:{self.line}:{hashes} {self.path}" if self.path else hashes or None


def parse_fingerprint(stored: str | None) -> Fingerprint:
    """Parse a stored string into the hashes, path and line of cited code. Skip unknown forms."""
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
    """Return whether two stored hashes are of the same cited code, whatever lines surround it."""
    return re.sub("__[0-9a-f]+", "", one or "") == re.sub("__[0-9a-f]+", "", other or "")


def for_turns(uids: Iterable[str]) -> str:
    """Return the string `turns:<uid>,<uid>` that records which transcript turns a note cites."""
    return _TURNS + ",".join(uids)


def cited_uids(stored: str | None) -> list[str]:
    """Return the uids of the turns that a stored fingerprint cites, if it cites turns."""
    if stored is None or not stored.startswith(_TURNS):
        return []
    return stored.removeprefix(_TURNS).split(",")


class Citation(NamedTuple):
    """The file that an anchor names, with the lines, symbol or quotation that it points at."""

    # As written, so it may be absolute. In a forge's URL it starts with a branch or a commit.
    path: str
    # At most one of these is set; with none, the whole file is cited. Lines count from 1.
    lines: tuple[int, int] | None = None
    symbol: str | None = None
    quote: str | None = None
    # `host/owner/name`, if the anchor is a forge's URL.
    repository: str | None = None

    @property
    def is_relative(self) -> bool:
        return not self.repository and is_inside(self.path)

    @property
    def looks_like_file(self) -> bool:
        """Return whether the path reads as a file's name, and not as prose, even if none exists."""
        if self.lines:
            return " " not in self.path or has_extension(self.path)
        return " " not in self.path and has_extension(self.path)


def citation(anchor: str) -> Citation | None:
    """Parse an anchor into a path with its lines, symbol or quote, or None. It opens no file."""
    text = anchor.strip()
    return _parse_citation(text) if len(text) <= _LONGEST else None


# A write reads each anchor for its fingerprint, and twice more for the index of paths.
@lru_cache(maxsize=1 << 12)
def _parse_citation(text: str) -> Citation | None:
    if not text.replace("\t", " ").isprintable():
        return None
    if text.startswith("`") and text.endswith("`") and text.count("`") == 2:
        text = text[1:-1]
    if text.startswith("file://"):
        text = path_of_file_url(text.removeprefix("file://"))
    cited = _parse_blob_url(text) if "://" in text.partition(" ")[0] else _parse_file(text)
    return cited._replace(path=path) if cited and (path := _normal_path(cited.path)) else None


def placed_fingerprint(anchor: str, fingerprint: str | None) -> Fingerprint:
    """Parse the stored hashes of cited code, taking a missing path and line from the anchor.

    The path starts at the repository's top. It is empty if the anchor cites no file there.
    """
    parsed = parse_fingerprint(fingerprint)
    if parsed.path:
        return parsed if is_inside(parsed.path) else Fingerprint()
    cited = plain_citation(anchor) if parsed.hashes else citation(anchor)
    if not (cited and cited.is_relative):
        return Fingerprint()
    return Fingerprint(parsed.hashes, cited.path, cited.lines[0] if cited.lines else 0)


def cited_path(anchor: str, fingerprint: str | None) -> str | None:
    """Return the repository-relative path of the file that an anchor cites, or None if none."""
    if not fingerprint and not ((cited := citation(anchor)) and cited.looks_like_file):
        return None
    if cited_uids(fingerprint):
        return None
    return placed_fingerprint(anchor, fingerprint).path or None


def plain_citation(anchor: str) -> Citation:
    """Parse an anchor into a path and lines, knowing only `path`, `path:12` and `path:12-30`."""
    if match := re.fullmatch(rf"(?s)(.+):{_NUMBER}(?:-{_NUMBER})?", anchor):
        return Citation(_normal_path(match[1]), _line_range(match[2], match[3]))
    return Citation(_normal_path(anchor))


def anchor_after_move(fingerprint: Fingerprint, path: str, line: int) -> str:
    """Return the new anchor, such as `app.py:12-30`, of cited code now at a path and line."""
    if not isinstance(fingerprint.hashes, Passage):
        return path
    return anchor_for_lines(path, range(line - 1, line - 1 + fingerprint.hashes.length))


def anchor_for_lines(path: str, lines: range) -> str:
    """Return the anchor, such as `app.py:12-30`, of a range of lines that counts from 0."""
    return f"{path}:{lines.start + 1}-{lines.stop}" if len(lines) > 1 else f"{path}:{lines.stop}"


def is_inside(path: str) -> bool:
    """Return whether a path is relative and cannot lead out of the repository, on any system."""
    path = path.replace("\\", "/")
    # Windows drops the spaces at the end of a name.
    climbs = ".." in path and any(part.rstrip(" ") == ".." for part in path.split("/"))
    return not (path.startswith(("/", "~/")) or has_drive(path) or climbs) and path.isprintable()


def has_drive(path: str) -> bool:
    """Return whether a path starts with a Windows drive, as `C:/src` and `C:src` do."""
    return path[1:2] == ":" and path[0].isascii() and path[0].isalpha()


def path_of_file_url(escaped: str) -> str:
    """Return the path that follows `file://`, where a slash stands before a Windows drive."""
    path = _unquoted(escaped)
    return path[1:] if path.startswith("/") and has_drive(path[1:]) else path


def has_extension(path: str) -> bool:
    return "." in path and bool(re.search(rf"{_EXTENSION}\Z", path))


def _parse_file(text: str) -> Citation | None:
    # Most prose is let go before any pattern is compiled, which the hook would have to wait for.
    if any(sign in text for sign in (":", "L", "line")) and any(map(str.isdigit, text)):
        for pattern in _WITH_LINES:
            match = re.fullmatch(pattern, text)
            # In `a.py:3: x = y[1:2]` the first pattern would take the line's text for a path.
            if match and not re.search(rf"{_EXTENSION}:", match[1]):
                return Citation(match[1], _line_range(match[2], match[3]))
    if ":" in text and (match := re.fullmatch(_WITH_SYMBOL, text)):
        return Citation(match[1], symbol=match[2])
    if text.endswith(tuple("\"'`\u201d")) and (match := re.fullmatch(_WITH_QUOTE, text)):
        return Citation(match[1], quote=next(filter(None, match.groups()[1:])))
    return None if "://" in text else Citation(text)


def _parse_blob_url(url: str) -> Citation | None:
    """Parse the address of a file's page at a forge such as GitHub; None for any other URL."""
    if not (match := re.fullmatch(_BLOB_URL, url)):
        return None
    host, name, path, fragment = match.groups("")
    # Bitbucket writes `#lines-3:9`.
    fragment = re.sub(r"^lines-([0-9]+):", r"\1-", fragment).removeprefix("lines-")
    ranged = re.fullmatch(_RANGE, fragment)
    lines = _line_range(ranged[1], ranged[2]) if ranged else None
    return Citation(_unquoted(path), lines, repository=(host + name).lower())


def _line_range(first: str, last: str | None) -> tuple[int, int]:
    return int(first), int(last or first)


def _normal_path(path: str) -> str:
    """Return a path with `/` as its separator, and no empty or `.` parts or slash at its end."""
    if path.startswith("\\\\"):
        # A Windows share keeps both of its slashes.
        return "//" + _normal_path(path.lstrip("\\"))
    path = path.replace("\\", "/")
    if "./" not in path and "//" not in path and not path.endswith(("/", ".")):
        return path
    parts = "/".join(part for part in path.split("/") if part not in ("", "."))
    return f"/{parts}" if path.startswith("/") else parts


def _unquoted(text: str) -> str:
    """Decode a URL's percent escapes. Few anchors have any, and urllib is slow to load."""
    from urllib.parse import unquote

    return unquote(text, errors="surrogateescape")
