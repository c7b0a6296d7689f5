"""`nmemory git-scan`: asks git what became of the sources that are not where notes cite them."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cache
from os.path import lexists
from typing import Literal, NamedTuple, get_args

from nmemory.context import Context
from nmemory.records import anchors
from nmemory.records.definitions import Attestation, Capsule
from nmemory.records.errors import NMemoryError
from nmemory.records.fences import EVERYTHING
from nmemory.records.fingerprints import Fingerprint, Passage
from nmemory.records.ids import capsule_id
from nmemory.records.replies import FRAMED, Reply, counted, headline, optional
from nmemory.records.times import instant, timestamp
from nmemory.safety.secrets.masking import mask
from nmemory.store import labels, listing, moved_anchors
from nmemory.store.moved_anchors import MovedAnchor
from nmemory.store.transaction import Transaction
from nmemory.system.slash_paths import relpath
from nmemory.workspace.diffs import diff_around, replacing_lines
from nmemory.workspace.drift import Checkout, is_checkout_of
from nmemory.workspace.git import MOST_COMMITS, WORKING, Commit, FileVersion, Git
from nmemory.workspace.line_history import LineChange, LineHistory, Trace
from nmemory.workspace.repositories import read_head, top_of

State = Literal["moved", "drifted", "missing"]
_SECOND = 1_000_000


class ScannedNote(NamedTuple):
    """The parts of a capsule that `git-scan` needs to look for its cited lines."""

    number: int
    headline: str
    project: str
    attestation: Attestation
    taken: Fingerprint
    # 0 for its anchor, and from 1 for the places of `also_at`.
    place: int

    @staticmethod
    def of(
        capsule: Capsule, tied: Attestation | None = None, place: int = 0
    ) -> "ScannedNote | None":
        """Return a capsule's anchor or tied place to scan, or None unless it has a fingerprint."""
        attestation = tied or capsule.attestation
        if not attestation.fingerprint or attestation.anchor_session:
            return None
        taken = anchors.placed_fingerprint(attestation.anchor, attestation.fingerprint)
        title = headline(capsule.content)
        note = ScannedNote(capsule.id, title, capsule.project, attestation, taken, place)
        return note if taken.hashes and taken.path else None


class ScanResult(NamedTuple):
    """What git shows to have become of one note's cited lines."""

    note: ScannedNote
    state: State
    # Set if the lines, or the file that had them, are now elsewhere.
    move: MovedAnchor | None = None
    changed_by: Commit | None = None
    diff: tuple[str, ...] = ()
    # Beside a diff: the lines that stand in place of the cited ones, from 0. Empty if none do.
    lines_now: range | None = None

    @property
    def anchor_now(self) -> str | None:
        """Return the anchor of the moved lines, or the path of their renamed file."""
        if self.move and self.state == "moved":
            return anchors.anchor_after_move(self.note.taken, self.move.path, self.move.line)
        return self.move.path if self.move else None

    def change(self) -> Reply:
        """Return the fields of a reply that name the commit and give the diff."""
        commit, named = self.changed_by, None
        if commit and commit.id:
            at = timestamp(commit.time * _SECOND)
            named = {"id": commit.id, "at": at, "subject": mask(commit.subject)[0]}
        is_uncommitted = bool(commit and not commit.id)
        return optional(commit=named, uncommitted=is_uncommitted, diff="\n".join(self.diff))

    def reply(self) -> Reply:
        return {
            "id": capsule_id(self.note.number),
            "headline": self.note.headline,
            "anchor": self.note.attestation.anchor,
            **optional(anchor_now=self.anchor_now),
            **self.change(),
        }


class Scan(NamedTuple):
    """The result of `git-scan`: the notes whose sources have moved, drifted or gone."""

    # Newest first.
    found: list[ScanResult]
    # What kept git from explaining some of them.
    warnings: list[str]
    # How many notes recall could already find the source of.
    unchanged: int = 0

    def having(self, state: State) -> list[ScanResult]:
        """Return the results that are in one state."""
        return [result for result in self.found if result.state == state]

    def reply(self) -> Reply:
        return {
            **FRAMED,
            "checked": self.unchanged + len(self.found),
            "unchanged": self.unchanged,
            **{state: [found.reply() for found in self.having(state)] for state in get_args(State)},
            **optional(warnings=self.warnings),
        }


def git_scan(context: Context, most_diffs: int) -> Scan:
    """Find what became of every lost source, and record where lines have moved to.

    Git is asked between two transactions, so that no writer waits for it.
    """
    now, unchanged, lost = context.clock(), 0, []
    with context.store.read() as tx:
        checkout = Checkout(context.roots, tx)
        everything = listing.loaded(tx, listing.newest_first(tx, EVERYTHING, now=now))
        current = (capsule for capsule in everything if not capsule.exclusion(now))
        for note in _places(tx, current):
            is_own = is_checkout_of(context.roots, note.project)
            if not (is_own or note.project == "default" or note.attestation.commit):
                continue
            check = checkout.check_file(note.number, note.attestation, note.taken)
            if check.live == "unknown":
                continue
            if check.drift != "unchanged":
                lost.append(note)
            elif is_own or note.project == "default":
                unchanged += 1
    scan = trace_sources(context, lost, most_diffs)
    if moves := [result.move for result in scan.found if result.move]:
        with context.store.write() as tx:
            moved_anchors.record_moves(tx, moves)
    return scan._replace(unchanged=unchanged)


class RenameFollower:
    """Records for a server where cited files have gone, each time that HEAD has moved."""

    def __init__(self) -> None:
        self._followed: tuple[str | None, str | None] | None = None

    def update(self, context: Context) -> None:
        """Ask git about the notes whose files are missing, unless it was asked at this commit."""
        roots = context.roots
        commit = read_head(roots.top, roots.git).commit
        if not commit or self._followed == (roots.top, commit):
            return
        self._followed = roots.top, commit
        is_here = cache(lambda path: any(lexists(f"{root}/{path}") for root in roots.folders))
        with context.store.read() as tx:
            cited = listing.cited_files(tx, context.project, context.clock())
            gone = (row[0] for row in cited if not is_here(anchors.cited_path(*row[1:]) or ""))
            places = _places(tx, listing.loaded(tx, dict.fromkeys(gone)))
            check = Checkout(roots, tx).check_own_file
            lost = [note for note in places if check(note.attestation, note.number).live is False]
        found = trace_sources(context, lost, 0).found if lost else []
        moves = [result.move for result in found if result.move]
        if moves and not context.store.note(lambda tx: moved_anchors.record_moves(tx, moves)):
            self._followed = None


def trace_sources(context: Context, lost: Iterable[ScannedNote], most_diffs: int) -> Scan:
    """Ask git what became of these notes' sources, with a diff for the newest `most_diffs`.

    It writes nothing.
    """
    top = context.roots.top
    if not (top and top_of(top)):
        raise NMemoryError(
            "no_repository",
            f"{top or 'This folder'} is in no git repository, so there is no history to follow.",
            "Run this in the checkout whose files the notes cite.",
        )
    with closing(Git(top, context.environ)) as git:
        is_shallow, notes = git.is_shallow(), _by_file(lost)
        if not notes:
            return Scan([], [])
        history = LineHistory(git)
        traced = sorted(_traces(context, history, notes), key=lambda pair: -pair[0].number)
        results = []
        for note, trace in traced:
            results.append(_result(history, note, trace))
            if trace.edit and most_diffs > 0:
                results[-1] = _with_change(history, results[-1], trace.edit, trace.path)
                most_diffs -= 1
    unexplained = [note for note, trace in traced if not trace.is_explained]
    return Scan(results, list(_warnings(history, unexplained, is_shallow)))


def _places(tx: Transaction, notes: Iterable[Capsule]) -> list[ScannedNote]:
    """Return the anchor and the tied places of each of these capsules, by file."""
    return _by_file(
        ScannedNote.of(note, cited, place)
        for note in notes
        for place, cited in enumerate([None, *labels.tied_places(tx, note.id, note.attestation)])
    )


def _by_file(notes: Iterable[ScannedNote | None]) -> list[ScannedNote]:
    """Sort notes by the file that they cite, so that each file is read once."""
    return sorted(filter(None, notes), key=lambda note: note.taken.path)


def _traces(
    context: Context, history: LineHistory, notes: list[ScannedNote]
) -> Iterator[tuple[ScannedNote, Trace]]:
    """Yield each note of this repository with the trace of its lines.

    `default` may hold any repository's notes: only their lines show that they are this one's.
    """
    folders = context.roots.folders
    subfolder = relpath(folders[0], folders[-1])
    for note in notes:
        attestation, fingerprint, commit = note.attestation, note.taken, note.attestation.commit
        is_own = is_checkout_of(context.roots, note.project) or history.has_commit(commit)
        if not (is_own or note.project == "default"):
            continue
        if history.has_path(below := f"{subfolder}/{fingerprint.path}"):
            fingerprint = fingerprint._replace(path=below)
        trace = history.trace(fingerprint, commit, instant(attestation.at) // _SECOND)
        if is_own or trace.is_explained:
            yield note, trace


def _result(history: LineHistory, note: ScannedNote, trace: Trace) -> ScanResult:
    line = trace.start + 1 if note.taken.line else 0
    move = MovedAnchor(note.number, note.attestation.stamp, trace.path, line, note.place)
    if trace.stands:
        return ScanResult(note, "moved", move)
    commit = trace.edit.commit if trace.edit else None
    if not history.exists(trace.path):
        return ScanResult(note, "missing", None, commit)
    return ScanResult(note, "drifted", move if trace.path != note.taken.path else None, commit)


def _with_change(
    history: LineHistory, result: ScanResult, edit: LineChange, path: str
) -> ScanResult:
    """Add to a result the diff that changed its lines, and the lines now in their place."""
    old, new, now = (
        text.lines if (text := history.text(version)) else []
        for version in (*edit.change, FileVersion(path, WORKING))
    )
    hashes = result.note.taken.hashes
    cited = range(edit.start, edit.start + hashes.length) if isinstance(hashes, Passage) else None
    lines_now = replacing_lines(old, now, cited) if cited else None
    return result._replace(diff=tuple(diff_around(old, new, cited)), lines_now=lines_now)


def _warnings(
    history: LineHistory, unexplained: list[ScannedNote], is_shallow: bool
) -> Iterator[str]:
    commits = [note.attestation.commit for note in unexplained]
    elsewhere = sum(not history.has_commit(commit) for commit in commits if commit)
    lost = f"The lines of {counted(len(unexplained), 'note')} could not be followed"
    if unexplained and is_shallow:
        yield f"{lost}: this clone is shallow. Run `git fetch --unshallow`, and scan again."
    elif unexplained and len(history.commits) > MOST_COMMITS:
        yield f"{lost} in the last {MOST_COMMITS:,} commits, which is as far as a scan reads."
    elif elsewhere:
        yield (
            f"{counted(elsewhere, 'note')} came from a commit that is not in this branch's "
            "history: it was rewritten, or is on another branch. Their lines were not found here."
        )
    elif unexplained:
        yield f"{lost}: no commit of this branch holds them."
