"""`nmemory git-scan`: searches git's history for cited lines that have moved, changed or gone."""

from collections.abc import Iterable
from contextlib import closing
from functools import cache
from os.path import lexists
from typing import NamedTuple, get_args

from nmemory.context import Context
from nmemory.records import anchors
from nmemory.records.definitions import Attestation, Capsule
from nmemory.records.errors import NMemoryError
from nmemory.records.fences import EVERYTHING
from nmemory.records.ids import capsule_id
from nmemory.records.replies import FRAMED, Reply, counted, headline, optional
from nmemory.store import labels, listing, paths
from nmemory.store.paths import MovedAnchor
from nmemory.store.transaction import Transaction
from nmemory.system import debug
from nmemory.system.slash_paths import relpath
from nmemory.workspace.drift import Checkout, is_checkout_of
from nmemory.workspace.git import MOST_COMMITS, Git
from nmemory.workspace.line_history import LineHistory, State, Trace
from nmemory.workspace.repositories import read_head, top_of


class ScannedNote(NamedTuple):
    """A note with one file or line range that it cites, to be traced through git's history."""

    number: int
    headline: str
    project: str
    attestation: Attestation
    # 0 for its anchor, and from 1 for the places of `also_at`.
    place: int


class Scan(NamedTuple):
    """The result of `git-scan`: the notes whose sources have moved, drifted or gone."""

    # Newest first.
    found: dict[ScannedNote, Trace]
    # What kept git from explaining some of them.
    warnings: list[str]
    # How many notes recall could already find the source of.
    unchanged: int = 0

    def record_moves(self, tx: Transaction) -> None:
        """Store where cited lines or files have moved to, so that recall looks there too."""
        moves = [
            MovedAnchor(note.number, note.attestation.stamp, *trace.place[1:], note.place)
            for note, trace in self.found.items()
            if trace.anchor_now
        ]
        paths.record_moves(tx, moves)

    def reply(self) -> Reply:
        rows: dict[str, list[Reply]] = {state: [] for state in get_args(State)}
        for (number, title, _, cited, _), trace in self.found.items():
            row = {"id": capsule_id(number), "headline": title, "anchor": cited.anchor}
            rows[trace.state].append(row | optional(anchor_now=trace.anchor_now) | trace.change())
        counts = {"checked": self.unchanged + len(self.found), "unchanged": self.unchanged}
        return {**FRAMED, **counts, **rows, **optional(warnings=self.warnings)}


def git_scan(context: Context, most_diffs: int) -> Scan:
    """Trace through git all cited lines that are no longer in place, and record their moves."""
    # Git is asked between two transactions, so that no writer waits for it.
    now, unchanged, lost = context.clock(), 0, []
    with context.store.read() as tx:
        checkout = Checkout(context.roots, tx)
        everything = listing.loaded(tx, listing.newest_first(tx, EVERYTHING, now=now))
        for note in _places((note for note in everything if not note.exclusion(now)), tx):
            may_be_own = is_checkout_of(context.roots, note.project) or note.project == "default"
            if may_be_own or note.attestation.commit:
                check = checkout.check_own_file(note.attestation, note.number)
                if check.drift == "unchanged":
                    unchanged += may_be_own
                elif check.live != "unknown":
                    lost.append(note)
    scan = _trace_sources(context, lost, most_diffs)
    if scan.found:
        with context.store.write() as tx:
            scan.record_moves(tx)
    return scan._replace(unchanged=unchanged)


class RenameFollower:
    """Lets the MCP server record where cited files were renamed to, each time that HEAD moves."""

    # The checkout and the commit at which git was last asked.
    _followed: tuple[str | None, str] | None = None

    def update(self, context: Context) -> None:
        """Find in git and record where missing cited files went, once for each HEAD commit."""
        roots = context.roots
        commit = read_head(roots.top, roots.git).commit
        if not commit or self._followed == (roots.top, commit):
            return
        self._followed = roots.top, commit
        is_here = cache(lambda path: any(lexists(f"{root}/{path}") for root in roots.folders))
        with context.store.read() as tx:
            cited = listing.cited_files(tx, context.project, context.clock())
            gone = (row[0] for row in cited if not is_here(anchors.cited_path(*row[1:]) or ""))
            places = _places(listing.loaded(tx, dict.fromkeys(gone)), tx)
            check = Checkout(roots, tx).check_own_file
            lost = [note for note in places if check(note.attestation, note.number).live is False]
        if lost and not context.store.note(_trace_sources(context, lost, 0).record_moves):
            self._followed = None


def ask_git(context: Context, lost: Iterable[Capsule], most_diffs: int) -> dict[int, Trace]:
    """Return, by note id, how git says the cited lines moved or changed, or {} if git fails."""
    with debug.ignoring(NMemoryError):
        if notes := _places(lost):
            found = _trace_sources(context, notes, most_diffs).found
            return {note.number: trace for note, trace in found.items()}
    return {}


def _trace_sources(context: Context, lost: list[ScannedNote], most_diffs: int) -> Scan:
    """Follow notes' cited lines through git's history, with diffs for the newest `most_diffs`."""
    top, found = context.roots.top, {}
    if not (top and top_of(top)):
        raise NMemoryError(
            "no_repository",
            f"{top or 'This folder'} is in no git repository, so there is no history to follow.",
            "Run this in the checkout whose files the notes cite.",
        )
    subfolder = relpath(context.roots.folders[0], top)
    with closing(Git(top, context.environ)) as git:
        cause = (
            f"none of this branch's last {MOST_COMMITS:,} commits holds them. "
            "They may be on another branch, or the history was rewritten."
        )
        if git.is_shallow():
            cause = "this clone is shallow. Run `git fetch --unshallow`, and scan again."
        if not lost:
            return Scan({}, [])
        history = LineHistory(git)
        for note in lost:
            capture = note.attestation
            cited = anchors.placed_fingerprint(capture.anchor, capture.fingerprint)
            if (below := f"{subfolder}/{cited.path}") in history.changes:
                cited = cited._replace(path=below)
            is_own = is_checkout_of(context.roots, note.project)
            is_own |= capture.commit in history.positions
            if is_own or note.project == "default":
                trace = history.trace(cited, capture)
                # `default` may hold any repository's notes: only their lines show whose they are.
                if is_own or trace.is_explained:
                    found[note] = trace
        found = dict(sorted(found.items(), key=lambda pair: -pair[0].number))
        for note in [note for note in found if found[note].edit][:most_diffs]:
            found[note] = history.with_diff(found[note])
    unexplained = sum(not trace.is_explained for trace in found.values())
    warning = f"The lines of {counted(unexplained, 'note')} could not be followed: {cause}"
    return Scan(found, [warning] if unexplained else [])


def _places(notes: Iterable[Capsule], tx: Transaction | None = None) -> list[ScannedNote]:
    """List each file or line range that notes cite with a hash. With `tx`, add extra anchors."""
    # They are sorted by anchor, so that each file is read once.
    places = []
    for note in notes:
        tied = labels.tied_places(tx, note.id, note.attestation) if tx else []
        for at, cited in enumerate([note.attestation, *tied]):
            if anchors.placed_fingerprint(cited.anchor, cited.fingerprint).hashes:
                places.append(ScannedNote(note.id, headline(note.content), note.project, cited, at))
    return sorted(places, key=lambda place: place.attestation.anchor)
