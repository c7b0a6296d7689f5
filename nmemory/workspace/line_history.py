"""Follows cited lines through git's history, and finds what a note should cite after a change."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import closing
from difflib import SequenceMatcher, diff_bytes, unified_diff
from functools import cache
from operator import itemgetter
from typing import Literal, NamedTuple

from nmemory.records import anchors
from nmemory.records.anchors import Fingerprint, Passage, WholeFile
from nmemory.records.definitions import Attestation
from nmemory.records.errors import NMemoryError
from nmemory.records.replies import Reply, optional
from nmemory.records.times import instant, timestamp
from nmemory.safety.secrets.masking import mask
from nmemory.system import debug
from nmemory.workspace import checkout_files
from nmemory.workspace.citing import CitedFiles
from nmemory.workspace.drift import AnchorCheck, Checkout
from nmemory.workspace.git import QUICK, WORKING, Change, Commit, FileVersion, Git
from nmemory.workspace.passages import FileText, TextCache, needle_of
from nmemory.workspace.repositories import Roots

State = Literal["moved", "drifted", "missing"]

# With fewer letters and digits than this, lines such as `return None` leave one file and enter
# another by chance. `git blame -M` draws the line at the same place.
_DISTINCTIVE = 20
_MOST_CACHED_BYTES = 32 << 20
_MOST_NEW_FILES = 200
# In a commit with more changes than this, moved lines are looked up in an index.
_FEW_CHANGES = 8
# How much of a diff is shown.
_CONTEXT = 2
_MOST_LINES = 40
_LONGEST_LINE = 300
# Comparing takes quadratic time at worst, so only this many lines of each version are compared.
_MOST_COMPARED = 4_000


class LineEdit(NamedTuple):
    """The commit and file change that altered or removed cited lines, and where they began."""

    commit: Commit
    change: Change
    line: int


class Trace(NamedTuple):
    """What git's history shows of cited lines: whether they moved, changed or lost their file."""

    state: State
    # Their hashes, with the file and the line at which they stand or last stood.
    place: Fingerprint
    # The anchor of lines that have moved, or the new name of a drifted file.
    anchor_now: str | None = None
    edit: LineEdit | None = None
    diff: Sequence[str] = ()
    # The anchor of the lines that stand in their place. Empty if none do, and None if unknown.
    replacement: str | None = None

    @property
    def is_explained(self) -> bool:
        return self.state == "moved" or self.edit is not None

    def change(self) -> Reply:
        """Return JSON with the commit that changed a note's cited lines, and their diff."""
        commit, fields = self.edit and self.edit.commit, optional(diff="\n".join(self.diff))
        if commit and commit.id:
            subject = mask(commit.subject)[0]
            fields["commit"] = {"id": commit.id, "at": timestamp(commit.time), "subject": subject}
        elif commit:
            fields["uncommitted"] = True
        return fields


class LineHistory:
    """A checkout's commits, indexed by file, through which cited lines are followed to today."""

    def __init__(self, git: Git, *only_paths: str) -> None:
        self._commits = git.history(*only_paths)
        self.positions = {commit.id: at for at, commit in enumerate(self._commits) if commit.id}
        # By path, each change of that file with its commit's position.
        self.changes: dict[str, list[tuple[int, Change]]] = {}
        for at, commit in enumerate(self._commits):
            for change in commit.changes:
                for path in {version.path for version in change if version}:
                    self.changes.setdefault(path, []).append((at, change))
        self._text = TextCache(git.read, _MOST_CACHED_BYTES).text
        # The text of the passage that is being followed, once a version has shown it.
        self._needle = b""
        self._gains = cache(self._lines_gained)

    def trace(self, cited: Fingerprint, capture: Attestation) -> Trace:
        """Follow cited lines through later commits, and return whether they moved or changed."""
        self._needle = b""
        if capture.commit in self.positions:
            since = self.positions[capture.commit] + 1
        else:
            time = instant(capture.at)
            since = next(at for at, commit in enumerate(self._commits) if commit.time > time)
        trace = self._follow(cited, since)
        if trace.is_explained:
            return trace
        # What happened on another branch, or before a rebase, can stand earlier than the capture.
        created = 0
        for at, (old, _) in self.changes.get(cited.path, ()):
            if at < since and not (old and old.path == cited.path):
                created = at
        again = self._follow(cited, created)
        if again.is_explained or trace.state != "missing":
            return again if again.is_explained else trace
        return self._in_new_file(cited, since) or again

    def _in_new_file(self, cited: Fingerprint, since: int) -> Trace | None:
        """Return a move to the only newly added file that has the cited lines, or else None."""
        changes = (change for commit in self._commits[since:] for change in commit.changes)
        added = dict.fromkeys(new.path for old, new in changes if new and not old)
        traces = []
        for path in list(filter(anchors.is_inside, added))[:_MOST_NEW_FILES]:
            version = FileVersion(path, WORKING)
            now = self._find(cited._replace(path=path), version)
            if now and _letters(self._needle or b"".join(self._lines(version))) >= _DISTINCTIVE:
                traces.append(Trace("moved", now, anchors.anchor_after_move(now, path, now.line)))
        return traces[0] if len(traces) == 1 else None

    def _follow(self, cited: Fingerprint, position: int) -> Trace:
        place, edit = cited, None
        while step := self._next_change(place.path, position):
            at, change = step
            position = at + 1
            if not self._needle:
                # They are likely to be in place before the change, where one hash shows their text.
                self._find(place, change.old)
            if change.new and change.new.path != place.path and anchors.is_inside(change.new.path):
                place = place._replace(path=change.new.path)
            after = self._find(place, change.new)
            before = self._find(place, change.old) if edit or not after else None
            if after:
                # A branch that still had the lines has not brought them back.
                place, edit = after, edit if before else None
            elif before and (moved := self._moved(before, at, change)):
                place, edit = moved, None
            elif before and not edit:
                edit = LineEdit(self._commits[at], change, before.line)
        working = FileVersion(place.path, WORKING)
        if now := self._find(place, working):
            return Trace("moved", now, anchors.anchor_after_move(now, now.path, now.line))
        if not self._text(working):
            return Trace("missing", place, None, edit)
        return Trace("drifted", place, place.path if place.path != cited.path else None, edit)

    def with_diff(self, trace: Trace) -> Trace:
        """Return a trace with the diff of the cited lines and the anchor of their replacement."""
        if not trace.edit:
            return trace
        (hashes, path, _), start = trace.place, trace.edit.line - 1
        old, new = map(self._lines, trace.edit.change)
        if not isinstance(hashes, Passage):
            return trace._replace(diff=_diff(old, new))
        cited = range(start, start + hashes.length)
        if (then := replacing_lines(old, new, cited)) is not None:
            shown = _diff(old[cited.start : cited.stop], new[then.start : then.stop])
            trace = trace._replace(diff=shown)
        if (now := replacing_lines(old, self._lines(FileVersion(path, WORKING)), cited)) is None:
            return trace
        return trace._replace(replacement=anchors.anchor_for_lines(path, now) if now else "")

    def _next_change(self, path: str, position: int) -> tuple[int, Change] | None:
        changes = self.changes.get(path, [])
        index = bisect_left(changes, position, key=itemgetter(0))
        return changes[index] if index < len(changes) else None

    def _lines(self, version: FileVersion | None) -> list[bytes]:
        return text.lines if version and (text := self._text(version)) else []

    def _find(self, near: Fingerprint, version: FileVersion | None) -> Fingerprint | None:
        """Return the place of the cited lines in a version of their file, if it has them."""
        if not (version and near.hashes and (text := self._text(version))):
            return None
        if isinstance(near.hashes, WholeFile):
            return near if text.whole == near.hashes else None
        starts = text.starts_of(self._needle) if self._needle else None
        if starts == []:
            return None
        if starts and len(starts) == 1 and not near.hashes.surroundings:
            return near._replace(line=starts[0] + 1)
        if (start := text.locate(near.hashes, max(0, near.line - 1))) is None:
            return None
        self._needle = needle_of(text.lines[start : start + near.hashes.length])
        return near._replace(line=start + 1)

    def _moved(self, before: Fingerprint, position: int, source: Change) -> Fingerprint | None:
        """Return where a commit moved the cited lines to in another file, or None."""
        # A copy that another file had all along is no move.
        old, changes = self._text(source.old), self._commits[position].changes
        if not (old and old.lines):
            return None
        lines, start = old.lines, max(0, before.line - 1)
        if isinstance(before.hashes, Passage):
            lines = lines[start : start + before.hashes.length]
        if len(changes) > _FEW_CHANGES:
            changes = self._gains(position)[hash(max(lines, key=len))]
        needle, arrivals = needle_of(lines), []
        for change in changes:
            if change is source or not (change.new and (new := self._text(change.new))):
                continue
            copies = new.starts_of(needle)
            if not copies or (isinstance(before.hashes, WholeFile) and new.whole != before.hashes):
                continue
            former = change.old and self._text(change.old)
            had = former.starts_of(needle) if former else []
            if len(copies) > len(had) and anchors.is_inside(change.new.path):
                for at in copies:
                    line = at + 1 if before.line else 0
                    arrivals.append(before._replace(path=change.new.path, line=line))
                    if new.surroundings(at, len(lines)) == old.surroundings(start, len(lines)):
                        return arrivals[-1]
        # Without the lines around it, only a passage that had no copy can be recognised.
        if not arrivals or len(old.starts_of(needle)) > 1:
            return None
        enough = _DISTINCTIVE // 2 if len(arrivals) == 1 else _DISTINCTIVE
        return arrivals[0] if _letters(needle) >= enough else None

    def _lines_gained(self, position: int) -> dict[int, list[Change]]:
        """Map the hash of each line that a commit added to the file changes that added it."""
        gains = defaultdict(list)
        for change in self._commits[position].changes:
            for line in Counter(self._lines(change.new)) - Counter(self._lines(change.old)):
                gains[hash(line)].append(change)
        return gains


def _letters(text: bytes) -> int:
    return len(re.sub(rb"[^0-9A-Za-z\x80-\xff]+", b"", text))


def _diff(old: list[bytes], new: list[bytes]) -> list[str]:
    """Return a short unified diff of two lists of lines, without headers, secrets masked."""
    first = max(0, _common_prefix_length(old, new) - _CONTEXT)
    old, new = old[first : first + _MOST_COMPARED], new[first : first + _MOST_COMPARED]
    # The first three lines are headers.
    return excerpt(list(diff_bytes(unified_diff, old, new, n=_CONTEXT, lineterm=b""))[3:])


def replacing_lines(old: list[bytes], new: list[bytes], cited: range) -> range | None:
    """Return the lines of `new` that some lines of `old` became, or None if too much changed."""
    head = min(_common_prefix_length(old, new), cited.start)
    tail = min(_common_prefix_length(old[::-1], new[head:][::-1]), len(old) - cited.stop)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(len(old), len(new)) > _MOST_COMPARED:
        return None
    became: list[int] = []
    for _, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        kept = range(max(start, cited.start - head), min(end, cited.stop - head))
        if end - start == new_end - new_start:
            became += (at - start + new_start for at in kept)
        elif kept:
            became += range(new_start, new_end)
    written = [head + at for at in became if new[at].strip()]
    return range(written[0], written[-1] + 1) if written else range(0)


def excerpt(shown: list[bytes]) -> list[str]:
    """Return source lines ready to show: with secrets masked, and cut to a screenful."""
    # Masked as a whole, since a private key has many lines.
    text = b"\n".join(shown).decode(errors="replace")
    lines = mask(text)[0].split("\n") if shown else []
    more = [f"… {len(lines) - _MOST_LINES} more lines"] * (len(lines) > _MOST_LINES)
    return [line[:_LONGEST_LINE] for line in lines[:_MOST_LINES]] + more


def _common_prefix_length(old: list[bytes], new: list[bytes]) -> int:
    differing = (at for at, (was, now) in enumerate(zip(old, new, strict=False)) if was != now)
    return next(differing, min(len(old), len(new)))


class Renewal(NamedTuple):
    """The new anchor and line hashes that a note would get if confirmed after its code changed."""

    state: State
    # What git knows of the change.
    found: Trace | None = None
    # None if nothing is left to cite.
    anchor: str | None = None
    fingerprint: str | None = None
    # What stands there now, unless it is a whole file.
    lines: Sequence[str] = ()
    # The changed lines could not be followed, so these only have the same numbers.
    is_by_number: bool = False

    def reply(self) -> Reply:
        return (self.found.change() if self.found else {}) | optional(
            anchor_now=self.anchor,
            lines_now="\n".join(self.lines),
            same_line_numbers=self.is_by_number,
        )


def renewed_anchor(roots: Roots, old: Attestation) -> str | None:
    """Return today's anchor for cited lines that may have moved or changed, or None if lost."""
    # A write waits for this, so git is asked about that one file alone.
    before = anchors.placed_fingerprint(old.anchor, old.fingerprint)
    cited = anchors.citation(old.anchor)
    if not (cited and cited.lines and isinstance(before.hashes, Passage)):
        return old.shown_anchor
    if (check := Checkout(roots).check_own_file(old)).drift == "unchanged":
        return check.now or old.anchor
    if not _may_be_other_lines(before, CitedFiles(roots).cite(old.anchor, explain=False)[0]):
        return old.anchor
    for root in roots.folders:
        with debug.ignoring(NMemoryError), closing(Git(root, roots.git.environ, QUICK)) as git:
            history = LineHistory(git, before.path)
            if anchor := history.with_diff(history.trace(before, old)).replacement:
                return anchor
    return None


def plan_renewal(
    roots: Roots, old: Attestation, check: AnchorCheck, trace: Trace | None
) -> Renewal | None:
    """Work out which lines a note should cite now that its code changed, or None if it has not."""
    state: State = "drifted" if check.drift == "drifted" else "moved" if check.live else "missing"
    if state == "moved" and not check.now:
        # Its own source stands. The warning is of a tied place, or of the team's files.
        as_it_is = Renewal("drifted", None, old.shown_anchor, old.fingerprint)
        return as_it_is if check.warning else None
    renewal = Renewal(trace.state if trace else state, trace)
    if old.anchor_session or renewal.state == "missing":
        return renewal._replace(anchor=check.now if state == "moved" else None)
    before = anchors.placed_fingerprint(old.anchor, old.fingerprint)
    moved_to = (trace.anchor_now if trace else None) or check.now
    path = anchors.plain_citation(moved_to).path if moved_to else before.path
    followed = moved_to if renewal.state == "moved" else trace.replacement if trace else None
    by_number = anchors.anchor_after_move(before, path, before.line) if followed is None else None
    for anchor in filter(None, (_by_name(old.anchor, path), followed, by_number)):
        now, warning = CitedFiles(roots).cite(anchor, explain=True)
        if warning or not (now.hashes and before.hashes):
            continue
        if renewal.state == "drifted" or now.hashes.digest == before.hashes.digest:
            lines = _lines(roots, anchors.placed_fingerprint(anchor, now.stored()))
            is_by_number = anchor == by_number and _may_be_other_lines(before, now)
            return Renewal(renewal.state, trace, anchor, now.stored(), lines, is_by_number)
    return renewal


def _may_be_other_lines(before: Fingerprint, now: Fingerprint) -> bool:
    """Return whether the lines around a cited range differ, so it may now hold other code."""
    # Other lines may stand there by now, so the lines next to them must be the same.
    if not isinstance(before.hashes, Passage):
        return False
    return not isinstance(now.hashes, Passage) or now.hashes.neighbours != before.hashes.neighbours


def _by_name(anchor: str, path: str) -> str | None:
    """Put a new file path in an anchor that cites a symbol or a quote, or else return None."""
    cited = anchors.citation(anchor)
    if cited and (cited.symbol or cited.quote) and cited.path in anchor:
        return anchor.replace(cited.path, path, 1)
    return None


def _lines(roots: Roots, place: Fingerprint) -> list[str]:
    for root in roots.folders:
        if isinstance(place.hashes, Passage) and (data := checkout_files.read(root, place.path)):
            return excerpt(FileText(data).lines[place.line - 1 :][: place.hashes.length])
    return []
