"""Hashes some lines of a file, and finds them again by those hashes alone."""

from collections import Counter
from collections.abc import Callable, Hashable
from functools import cached_property
from io import BytesIO
from itertools import accumulate, islice
from operator import sub
from zlib import crc32

from nmemory.records.anchors import Passage, WholeFile
from nmemory.system.hashes import sha256_hex

# Lines that occur twice in their file are told apart by this many lines on each side.
_SURROUNDINGS = 2
# Of the places whose checksum fits, only this many, the nearest, are compared in full.
_PLACES_TRIED = 64
# A large file is first searched this many lines to each side of where a passage was.
_NEARBY = 2_000
_BOM = b"\xef\xbb\xbf"


class FileText:
    """The contents of one version of a file, in which passages are hashed and searched for.

    Positions count lines from 0. A byte order mark and line endings are no part of a line.
    """

    def __init__(self, data: bytes) -> None:
        self.data = data

    @cached_property
    def whole(self) -> WholeFile:
        return WholeFile(sha256_hex(self.data))

    @cached_property
    def lines(self) -> list[bytes]:
        return self.data.removeprefix(_BOM).splitlines()

    def passage(self, start: int, end: int) -> Passage:
        """Return the hashes by which the lines from `start` to `end` can be found again."""
        lines = self.lines[start:end]
        before = self.lines[max(0, start - _SURROUNDINGS) : start]
        neighbours = _hash([*before, b"\0", *self.lines[end : end + _SURROUNDINGS]])[:8]
        passage = Passage(len(lines), sum(map(crc32, lines)), _hash(lines), neighbours=neighbours)
        if not self._repeats(lines):
            return passage
        surroundings = self.surroundings(start, len(lines))
        return passage._replace(surroundings=surroundings, ordinal=self._ordinal(start))

    def locate(self, passage: Passage, start: int) -> int | None:
        """Find cited lines by their hashes, nearest to `start`, and return their index or None."""
        if self._is_at(passage, start):
            return start
        copies = self._copies(passage, start)
        for at in copies:
            if passage.surroundings in ("", self.surroundings(at, passage.length)):
                return at
        # The lines around it changed. If no copy came or went, its place among them is the same.
        return next((at for at in copies if passage.ordinal == self._ordinal(at)), None)

    def locate_nearby(self, passage: Passage, start: int) -> int | None:
        """Find cited lines by their hashes within 2,000 lines, and return their index or None."""
        # A carriage return by itself ends a line too, and would not be counted.
        if b"\r" in self.data and self.data.count(b"\r") != self.data.count(b"\r\n"):
            return None
        skipped = max(0, start - _NEARBY)
        nearby = islice(BytesIO(self.data), skipped, start + passage.length + _NEARBY)
        # A part of the file cannot tell which copy of its text a line is.
        at = FileText(b"".join(nearby)).locate(passage._replace(ordinal=""), start - skipped)
        return None if at is None else skipped + at

    def _copies(self, passage: Passage, near: int) -> list[int]:
        """Return the start index of each run of lines that has the given hashes, nearest first."""
        sums = self._running_checksums
        checksums = map(sub, sums[passage.length :], sums)
        places = [at for at, checksum in enumerate(checksums) if checksum == passage.checksum]
        places.sort(key=lambda at: abs(at - near))
        return [at for at in places[:_PLACES_TRIED] if self._is_at(passage, at)]

    def starts_of(self, needle: bytes) -> list[int]:
        """Return the line indexes of up to 64 copies of some lines, by a fast byte search."""
        starts: list[int] = []
        offset = line = 0
        while len(starts) < _PLACES_TRIED and (position := self._joined.find(needle, offset)) >= 0:
            line += self._joined.count(b"\n", offset, position)
            starts.append(line)
            offset, line = position + 1, line + 1
        return starts

    def surroundings(self, start: int, length: int) -> str:
        """Return a short hash of some lines together with the two on each side."""
        around = self.lines[max(0, start - _SURROUNDINGS) : start + length + _SURROUNDINGS]
        return _hash(around)[:16]

    def _is_at(self, passage: Passage, start: int) -> bool:
        lines = self.lines[start : start + passage.length]
        return len(lines) == passage.length and _hash(lines) == passage.digest

    def _repeats(self, lines: list[bytes]) -> bool:
        # Most passages hold a line that is unique, and need no search.
        has_unique_line = any(self._occurrences[line] == 1 for line in lines)
        return not has_unique_line and len(self.starts_of(needle_of(lines))) > 1

    def _ordinal(self, start: int) -> str:
        """Return which copy of its text a line is, such as `0of3` for the first of three."""
        line = self.lines[start]
        return f"{self.lines[:start].count(line)}of{self._occurrences[line]}"

    @cached_property
    def _running_checksums(self) -> list[int]:
        return [0, *accumulate(map(crc32, self.lines))]

    @cached_property
    def _joined(self) -> bytes:
        if b"\r" in self.data or self.data.startswith(_BOM) or not self.data.endswith(b"\n"):
            return needle_of(self.lines)
        return b"\n" + self.data

    @cached_property
    def _occurrences(self) -> Counter[bytes]:
        return Counter(self.lines)


class TextCache:
    """A cache of file contents, loaded by `read` and emptied once it exceeds `most_bytes`."""

    def __init__(self, read: Callable[..., bytes | None], most_bytes: int) -> None:
        self._read, self._most_bytes = read, most_bytes
        self._texts: dict[Hashable, FileText | None] = {}
        self._bytes = 0

    def text(self, *file: Hashable) -> FileText | None:
        """Return a file's contents, calling `read` with these arguments unless it is cached."""
        if file not in self._texts:
            if self._bytes > self._most_bytes:
                self._texts, self._bytes = {}, 0
            data = self._read(*file)
            self._texts[file] = None if data is None else FileText(data)
            self._bytes += len(data or b"")
        return self._texts[file]


def needle_of(lines: list[bytes]) -> bytes:
    """Join lines for `FileText.starts_of`, with newlines around them to match whole lines."""
    return b"\n".join([b"", *lines, b""])


def _hash(lines: list[bytes]) -> str:
    return sha256_hex(b"\n".join(lines))
