"""Makes the team's notes in a trusted checkout's `.nmemory/` readable beside the user's own.

Every hook comes through here. While the folder is unchanged, that costs a `stat` for each file
and one query. What only a checkout with shared notes needs is imported late.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from nmemory.context import AUTO, Context
from nmemory.records.definitions import Capsule
from nmemory.records.errors import NMemoryError, quoted
from nmemory.records.fences import EVERYTHING, Fence
from nmemory.records.ids import capsule_id, digest, digests, is_shared, shared_number, start_of_hash
from nmemory.records.replies import counted
from nmemory.store import clones
from nmemory.store.connection import translated
from nmemory.store.transaction import Transaction, text_hash
from nmemory.system import debug
from nmemory.team import shared_folder
from nmemory.team.shared_folder import FolderListing, Trust
from nmemory.workspace.project_names import short_hash
from nmemory.workspace.repositories import Repository, Roots, find_repository, project_of, top_of

if TYPE_CHECKING:
    from nmemory.store.team_index import IndexSummary, TeamIndex
    from nmemory.workspace.drift import Checkout
    from nmemory.workspace.evidence import Evidence

_MOST_NAMED = 3
# Before trust, so many files are compared with the user's notes. The others go by their names.
_MOST_COMPARED = 150
_UNTIL_TRUSTED = "not read until the user runs `nmemory share --trust` here."


class SharedNotes:
    """A checkout's shared notes, read like a store. Their numbers differ from the user's own."""

    def __init__(self, tx: Transaction, roots: Roots, edits: list[tuple[int, int]]) -> None:
        self.tx = tx
        # Anchors start at the top, and the notes belong to `roots.project`.
        self.roots = roots
        # From each note that was edited in its file to the user's original, and back.
        self.edits = dict(edits) | {own: number for number, own in edits}

    @cached_property
    def checkout(self) -> "Checkout":
        from nmemory.workspace.drift import Checkout

        return Checkout(self.roots, self.tx)

    def compared(self, result: "Evidence", own: Transaction, now: int) -> "Evidence":
        """Return a copy of a result that names conflicting notes on the other side, own or team."""
        from nmemory.store import conflicts

        if not (capsule := result.capsule):
            return result
        home, other = (self.tx, own) if is_shared(capsule.id) else (own, self.tx)
        rivals = {self.edits.get(capsule.id), *conflicts.newest_with(home, capsule, now, other)}
        ids = map(capsule_id, sorted(filter(None, rivals)))
        return result._replace(conflicts_with=[*result.conflicts_with, *ids])


class Team(NamedTuple):
    """The shared notes that one call may read, and a notice about any that it may not."""

    # None if there is none to serve.
    notes: SharedNotes | None = None
    # What is not served, and why.
    notice: str | None = None
    # There was no time to read all the files.
    is_behind: bool = False


def load(own: Transaction, shared: SharedNotes | None, numbers: list[int]) -> list[Capsule]:
    """Load notes by number from the user's store and the shared notes, in the order given."""
    from nmemory.store import capsules

    sides = (own, shared.tx) if shared else (own,)
    by_number = {capsule.id: capsule for tx in sides for capsule in capsules.load(tx, numbers)}
    return [by_number[number] for number in numbers if number in by_number]


def evidence(
    capsule: Capsule, own: Transaction, checkout: "Checkout", shared: SharedNotes | None, now: int
) -> "Evidence":
    """Return a user's or a team's note ready to show, with its anchor and conflicts checked."""
    from nmemory.workspace.evidence import Evidence

    side = (shared.tx, shared.checkout) if shared and is_shared(capsule.id) else (own, checkout)
    checked = Evidence.of(capsule).checked(*side, now)
    return shared.compared(checked, own, now) if shared else checked


def top_here(context: Context) -> str | None:
    """Return the top of the git checkout that a call runs in, if there is one."""
    if context.repository:
        return context.repository.root
    return top_of(context.roots.top) if context.roots.top else None


def repository_here(context: Context) -> Repository | None:
    """Return the git repository that a call runs in, even if it named its project itself."""
    top = context.roots.top
    return context.repository or (find_repository(top, context.git) if top else None)


@contextmanager
def reading(context: Context, fence: Fence) -> Iterator[Team]:
    """Yield the checkout's shared notes, freshly indexed, if trusted and in a readable project.

    Enter it before a transaction on the user's store: it runs some of its own.
    """
    if not (_has_shared(context) and (here := repository_here(context))):
        yield Team()
        return
    listing = shared_folder.listing(here.root)
    with context.store.read() as tx:
        project = clones.trusted_for(tx, here.clone)
        if project == AUTO:
            project = context.project if context.repository else project_of(tx, here)
    if project is None or not fence.admits(project):
        is_here = project is None and (fence == context.default_fence or fence.admits(here.name))
        is_here |= fence == context.default_fence and fence.with_global
        count = _count_unknown(context, here.root, list(listing.files)) if is_here else 0
        yield Team(notice=_untrusted_notice(count, project) if count else None)
        return
    from nmemory.store.team_index import TeamIndex

    with context.store.read() as tx:
        trust = Trust(context, tx, here, project)
    index = TeamIndex(context.store.path, here.clone, short_hash(here.root), project)
    roots = context.roots._replace(
        folders=(here.root,), project=project, repository_project=project
    )
    try:
        with closing(index), translated(f"The index of {shared_folder.FOLDER}"):
            state = _update_index(context, index, here.root, listing, trust)
            notes = SharedNotes(index.tx, roots, state.edits) if state.served else None
            yield Team(notes, _skipped_notice(listing, state, trust), bool(state.waiting))
    except NMemoryError as error:
        if error.code != "store_damaged":
            raise
        # Both were being read, and SQLite does not say which one failed.
        index.delete()
        problem = "Either the store or the index of shared notes is damaged."
        hint = f"Try again, which makes a new index. If that fails too: {error.hint}"
        raise NMemoryError(error.code, problem, hint) from error


def _has_shared(context: Context) -> bool:
    """Return whether this checkout has shared notes, or had some that may have been deleted."""
    if not (top := top_here(context)) or shared_folder.exists(top):
        return bool(top)
    with context.store.read() as tx:
        return top in clones.checkouts(tx)


def _update_index(
    context: Context, index: "TeamIndex", top: str, listing: FolderListing, trust: Trust
) -> "IndexSummary":
    if (state := index.state) and state.listing == trust.signature(listing):
        with context.store.read() as tx:
            own = clones.own_copies(tx, state.digests, index.project)
        if state.own_copies == text_hash(repr(own)):
            return state
    from nmemory.team.updating import IndexUpdate

    return IndexUpdate(context, index, top, listing, trust).run()


def _count_unknown(context: Context, top: str, names: list[str]) -> int:
    """Count the team's note files whose text the user has neither as a valid note nor forgotten."""
    first = {name: shared_folder.first_digest(name) for name in names}
    texts = dict(first)
    for name in names[:_MOST_COMPARED]:
        texts[name] = ""
        with debug.ignoring(NMemoryError, OSError):
            texts[name] = digest(shared_folder.body(shared_folder.read(top, name)))
    with context.store.read() as tx:
        own = clones.own_copies(tx, {*first.values(), *texts.values()} - {""}, context.project)
        known = {text for text, copy in own.items() if not copy.is_barred}
        # A file holds a note without its outer white space, which gives another digest.
        for name in names:
            if first[name] in known and texts[name] not in known:
                for original in load(tx, None, [own[first[name]].number]):
                    known |= digests(original.content)
    return sum(text not in known for text in texts.values())


def _untrusted_notice(count: int, trusted_for: str | None) -> str:
    """Return the message that a repository has N team notes, unread until the user trusts them."""
    start = f"This repository has {counted(count, 'shared note')} in {shared_folder.FOLDER}/"
    if trusted_for:
        change = "`nmemory share --trust --project ID` changes that"
        return f"{start}, trusted only for project {quoted(trusted_for)}; {change}."
    return f"{start}, {_UNTIL_TRUSTED}"


def _skipped_notice(listing: FolderListing, state: "IndexSummary", trust: Trust) -> str | None:
    sentences, names = [], list(listing.files)
    if state.untrusted:
        count = counted(state.untrusted, "shared note")
        sentences.append(f"This checkout has {count} that no trusted branch has, {_UNTIL_TRUSTED}")
    if state.waiting:
        sentences.append(f"{counted(state.waiting, 'shared note')} will be read at the next call.")
    # On another branch, the names of what is no note may be a stranger's text.
    skipped = list(listing.skipped.items()) if trust.covers_branch else []
    skipped += [(shared_folder.path_of(names[place]), why) for place, why in state.problems]
    for path, why in skipped[:_MOST_NAMED]:
        from nmemory.safety.secrets.masking import mask

        sentences.append(f"Skipped {quoted(mask(path)[0])}: {why}")
    if len(skipped) > _MOST_NAMED:
        sentences.append(f"`nmemory share --check` names {len(skipped) - _MOST_NAMED:,} more.")
    return " ".join(sentences) or None


def load_served_notes(context: Context, ids: Iterable[str]) -> dict[str, Capsule]:
    """Load the team's shared notes among these ids, or raise if one is unavailable here.

    Call it outside a transaction.
    """
    if not (numbers := list(filter(None, map(shared_number, ids)))):
        return {}
    with reading(context, EVERYTHING) as team:
        notes = load(team.notes.tx, None, numbers) if team.notes else []
    for number in set(numbers).difference(note.id for note in notes):
        raise _not_served(number)
    return {capsule_id(note.id): note for note in notes}


def own_copy(tx: Transaction, number: int, project: str) -> int:
    """Return the user's note, live or forgotten, that has a shared note's text, or raise."""
    for copy in clones.own_copies(tx, [start_of_hash(number)], project).values():
        return copy.number
    raise _not_served(number)


def _not_served(number: int) -> NMemoryError:
    return NMemoryError(
        "unknown_capsule",
        f"This checkout serves no shared note {capsule_id(number)}.",
        "It may have been edited, deleted or forgotten, or be on another branch. Recall it again.",
    )
