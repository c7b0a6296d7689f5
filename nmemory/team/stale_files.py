"""Warns of shared files that still give teammates a note which the user's store has retired.

Only the user may change a file of the repository, so no write to the store does.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator

from nmemory.context import Context
from nmemory.records.definitions import Capsule
from nmemory.records.errors import NMemoryError
from nmemory.records.ids import capsule_id
from nmemory.records.shared_ids import digest, digests
from nmemory.store import capsules, edges, team_checkouts
from nmemory.store.transaction import Transaction
from nmemory.system import debug
from nmemory.team import holders, shared_folder
from nmemory.team.serving import top_here

_MOST_NAMED = 3


def warning(context: Context, changed: Collection[int] | None = None) -> str | None:
    """Name the shared files whose note is superseded, archived or done in the user's store.

    Only the `changed` capsules count, if given. It runs after a commit, so it must not fail.
    """
    top, sentences = top_here(context), []
    if top and (changed is None or changed):
        with debug.ignoring(NMemoryError), context.store.read() as tx:
            sentences = list(_sentences(context, tx, top, changed))
    if not sentences:
        return None
    if more := sentences[_MOST_NAMED:]:
        sentences[_MOST_NAMED:] = [f"The same holds for {len(more):,} more."]
    return " ".join(
        [*sentences, "Edit or delete the file, or `nmemory share` the note's successor."]
    )


def _sentences(
    context: Context, tx: Transaction, top: str, changed: Collection[int] | None
) -> Iterator[str]:
    """Yield a sentence for each stale file. Their names tell which files need to be read."""
    names: dict[str, list[str]] = defaultdict(list)
    for name in shared_folder.listing(top).files:
        if text := shared_folder.first_digest(name):
            names[text].append(name)
    if changed is None:
        copies = team_checkouts.own_copies(tx, names, context.project)
        changed = [copy.number for copy in copies.values()]
    for capsule in capsules.load(tx, sorted(changed)) if names else ():
        texts, why = digests(capsule.content), _why_retired(tx, capsule, context.clock())
        for name in names.get(digest(capsule.content), ()) if why else ():
            if holders.texts_in(top, name) & texts:
                path = shared_folder.path_of(name)
                yield f"{capsule_id(capsule.id)} is {why}, but {path} still shares it."


def _why_retired(tx: Transaction, capsule: Capsule, now: int) -> str | None:
    """Return why a capsule is retired, if it is. An end date is in the file too, so is none."""
    if capsule.barred:
        return capsule.barred
    if capsule.is_done(now):
        return "done"
    return "corrected" if edges.sources(tx, "corrects", capsule.id) else None
