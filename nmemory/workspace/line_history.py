"""Follows cited lines through git's history: to where they are now, or to what changed them."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from nmemory.records.anchors import is_inside
from nmemory.records.fingerprints import Fingerprint, Passage, WholeFile
from nmemory.workspace.git import WORKING, Change, Commit, FileVersion, Git
from nmemory.workspace.passages import FileText, TextCache, needle_of

Hashes = WholeFile | Passage

# With fewer letters and digits than this, lines such as `return None` leave one file and enter
# another by chance. `git blame -M` draws the line at the same place.
_DISTINCTIVE = 20
_MOST_CACHED_BYTES = 32 << 20
# In a commit with more changes than this, moved lines are looked up in an index.
_FEW_CHANGES = 8
# Lines that git never saw under the cited name are looked for in this many new files.
_MOST_NEW_FILES = 200


class LineChange(NamedTuple):
    """The change that took cited lines away, and where they started before it, from 0."""

    commit: Commit
    change: Change
    start: int


class Trace(NamedTuple):
    """Where cited lines ended up in git's history, and the change that removed them, if any."""

    # The file that holds the lines, or that would if they had not changed.
    path: str
    # Where they last started, from 0.
    start: int
    # They are there in the working tree.
    stands: bool = False
    edit: LineChange | None = None

    @property
    def is_explained(self) -> bool:
        return self.stands or self.edit is not None


class LineHistory:
    """Searches a checkout's commits for cited lines. A commit goes by its place in `commits`."""

    def __init__(self, git: Git) -> None:
        self.commits = git.history()
        self._positions = {commit.id: at for at, commit in enumerate(self.commits) if commit.id}
        self._changes: dict[str, list[tuple[int, Change]]] = defaultdict(list)
        for at, commit in enumerate(self.commits):
            for change in commit.changes:
                for path in {version.path for version in change if version}:
                    self._changes[path].append((at, change))
        self._texts = TextCache(git.read, _MOST_CACHED_BYTES)
        # The text of the passage that is being followed, once a version has shown it.
        self._needle: bytes | None = None
        self._gains = lru_cache(maxsize=None)(self._lines_gained)
        self._first_after = lru_cache(maxsize=1024)(self._position_after)

    def has_commit(self, commit: str | None) -> bool:
        return commit in self._positions

    def has_path(self, path: str) -> bool:
        return path in self._changes

    def trace(self, fingerprint: Fingerprint, commit: str | None, time: int) -> Trace:
        """Follow fingerprinted lines to today, from their capture's commit or time in seconds."""
        assert fingerprint.hashes
        self._needle = None
        cited = best = Trace(fingerprint.path, max(0, fingerprint.line - 1))
        known = self._positions.get(commit or "")
        since = self._first_after(time) if known is None else known + 1
        for position in self._starts(fingerprint.hashes, cited, since):
            trace = self._follow(fingerprint.hashes, cited, position)
            if trace.is_explained:
                return trace
            if not self.exists(best.path):
                best = trace
        if self.exists(best.path):
            return best
        return self._in_new_file(fingerprint.hashes, since) or best

    def exists(self, path: str) -> bool:
        return self.text(FileVersion(path, WORKING)) is not None

    def text(self, version: FileVersion | None) -> FileText | None:
        return self._texts.text(version) if version else None

    def _position_after(self, time: int) -> int:
        return next(at for at, commit in enumerate(self.commits) if commit.time > time)

    def _starts(self, hashes: Hashes, cited: Trace, since: int) -> Iterator[int]:
        """Yield the positions in history from which to follow lines, the likeliest first.

        What happened on another branch, or before a rebase, can stand earlier than the capture.
        """
        yield since
        earlier = [entry for entry in self._changes.get(cited.path, ()) if entry[0] < since][::-1]
        if not self.exists(cited.path):
            removals = (at for at, (_, new) in earlier if not new or new.path != cited.path)
            if (removal := next(removals, None)) is not None:
                yield removal
        for at, change in earlier:
            if self._find(hashes, change.old, cited.start) is not None:
                yield at
                return

    def _follow(self, hashes: Hashes, cited: Trace, position: int) -> Trace:
        path, start, edit = cited.path, cited.start, None
        # The version that was searched last, if it lacked the lines.
        lacking: FileVersion | None = None
        while step := self._next_change(path, position):
            at, change = step
            position = at + 1
            if not (self._needle or lacking) and isinstance(hashes, Passage):
                # They are likely to be in place before the change, where one hash shows their text.
                self._find(hashes, change.old, start)
            if change.new and change.new.path != path and is_inside(change.new.path):
                path = change.new.path
            if (after := self._find(hashes, change.new, start)) is not None:
                # A branch that still had the lines has not brought them back.
                if edit and self._find(hashes, change.old, start) is None:
                    edit = None
                start, lacking = after, None
                continue
            had_none, lacking = change.old == lacking, change.new
            if not had_none and (before := self._find(hashes, change.old, start)) is not None:
                if moved := self._moved(hashes, at, change, before):
                    path, start, edit = moved.path, moved.start, None
                else:
                    edit = edit or LineChange(self.commits[at], change, before)
        now = self._find(hashes, FileVersion(path, WORKING), start)
        return Trace(path, start, edit=edit) if now is None else Trace(path, now, stands=True)

    def _next_change(self, path: str, position: int) -> tuple[int, Change] | None:
        changes = self._changes.get(path, [])
        index = bisect_left(changes, position, key=itemgetter(0))
        return changes[index] if index < len(changes) else None

    def _find(self, hashes: Hashes, version: FileVersion | None, near: int) -> int | None:
        """Return the line at which the cited lines start in a version, if it has them."""
        if not (text := self.text(version)):
            return None
        if isinstance(hashes, WholeFile):
            return 0 if text.whole == hashes else None
        if self._needle:
            starts = text.starts_of(self._needle)
            if not starts or (len(starts) == 1 and not hashes.surroundings):
                return next(iter(starts), None)
        if (start := text.locate(hashes, near)) is not None:
            self._needle = needle_of(_cited_lines(text, hashes, start))
        return start

    def _moved(self, hashes: Hashes, position: int, source: Change, start: int) -> Trace | None:
        """Return the file that gained these lines in the commit in which `source` lost them.

        A copy that another file had all along is no move.
        """
        old = self.text(source.old)
        assert old
        lines, changes = _cited_lines(old, hashes, start), self.commits[position].changes
        if not lines:
            return None
        if len(changes) > _FEW_CHANGES:
            changes = self._gains(position).get(hash(max(lines, key=len)), [])
        needle, arrivals = needle_of(lines), []
        for change in changes:
            if change is source or not (change.new and (new := self.text(change.new))):
                continue
            copies = new.starts_of(needle)
            if not copies or (isinstance(hashes, WholeFile) and new.whole != hashes):
                continue
            former = self.text(change.old)
            had = former.starts_of(needle) if former else []
            if len(copies) > len(had) and is_inside(change.new.path):
                for at in copies:
                    if new.surroundings(at, len(lines)) == old.surroundings(start, len(lines)):
                        return Trace(change.new.path, at)
                    arrivals.append(Trace(change.new.path, at))
        # Without the lines around it, only a passage that had no copy can be recognised.
        if not arrivals or len(old.starts_of(needle)) > 1:
            return None
        is_only_one = len(arrivals) == 1 and _letter_count(lines) >= _DISTINCTIVE // 2
        return arrivals[0] if is_only_one or _letter_count(lines) >= _DISTINCTIVE else None

    def _lines_gained(self, position: int) -> dict[int, list[Change]]:
        """Return a commit's changes, by the hash of each line that they made more frequent."""
        gains = defaultdict(list)
        for change in self.commits[position].changes:
            if not change.new or (change.old and change.old.blob == change.new.blob):
                continue
            new, old = self.text(change.new), self.text(change.old)
            had = Counter(old.lines if old else ())
            for line, count in Counter(new.lines if new else ()).items():
                if count > had.get(line, 0):
                    gains[hash(line)].append(change)
        return gains

    def _in_new_file(self, hashes: Hashes, since: int) -> Trace | None:
        """Find the one new file with the lines, for a file renamed before its first commit."""
        changes = (change for commit in self.commits[since:] for change in commit.changes)
        added = dict.fromkeys(new.path for old, new in changes if new and not old)
        traces = []
        for path in list(filter(is_inside, added))[:_MOST_NEW_FILES]:
            version = FileVersion(path, WORKING)
            text, at = self.text(version), self._find(hashes, version, 0)
            lines = _cited_lines(text, hashes, at) if text and at is not None else []
            if _letter_count(lines) >= _DISTINCTIVE:
                traces.append(Trace(path, at or 0, stands=True))
        return traces[0] if len(traces) == 1 else None


def _cited_lines(text: FileText, hashes: Hashes, start: int) -> list[bytes]:
    return text.lines[start : start + hashes.length] if isinstance(hashes, Passage) else text.lines


def _letter_count(lines: list[bytes]) -> int:
    return len(re.sub(rb"[^0-9A-Za-z\x80-\xff]+", b"", b"".join(lines)))
