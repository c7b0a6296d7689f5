"""Tells the user of shared files that still give teammates a note which is over in the store.

Only the user may change a file of the repository, so no write to the store does.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress

from nmemory.context import Context
from nmemory.records.definitions import Capsule
from nmemory.records.errors import NMemoryError
from nmemory.records.ids import capsule_id
from nmemory.records.shared_ids import digest, digests
from nmemory.store import capsules, edges, team_checkouts
from nmemory.store.transaction import Transaction
from nmemory.team import holders, shared_folder
from nmemory.team.serving import top_here

_MOST_NAMED = 3


def warning(context: Context, changed: Collection[int] | None = None) -> str | None:
    """For these capsules, or for all. It runs after a write has committed, so it must not fail."""
    top, said = top_here(context), []
    if top and (changed is None or changed):
        with suppress(NMemoryError), context.store.read() as tx:
            said = list(_sentences(context, tx, top, changed))
    if not said:
        return None
    if more := said[_MOST_NAMED:]:
        said[_MOST_NAMED:] = [f"The same holds for {len(more):,} more."]
    return " ".join([*said, "Edit or delete the file, or `nmemory share` the note's successor."])


def _sentences(
    context: Context, tx: Transaction, top: str, changed: Collection[int] | None
) -> Iterator[str]:
    """It goes by the files' names, so that only those that matter are read."""
    names: dict[str, list[str]] = defaultdict(list)
    for name in shared_folder.listing(top).files:
        if text := shared_folder.first_digest(name):
            names[text].append(name)
    if changed is None:
        changed = [
            it.number for it in team_checkouts.own_copies(tx, names, context.project).values()
        ]
    for capsule in capsules.load(tx, sorted(changed)) if names else ():
        texts, why = digests(capsule.content), _why_over(tx, capsule, context.clock())
        for name in names.get(digest(capsule.content), ()) if why else ():
            if holders.texts_in(top, name) & texts:
                path = shared_folder.path_of(name)
                yield f"{capsule_id(capsule.id)} is {why}, but {path} still shares it."


def _why_over(tx: Transaction, capsule: Capsule, now: int) -> str | None:
    """An end date is in the file too, and needs no warning."""
    if capsule.barred:
        return capsule.barred
    if capsule.is_done(now):
        return "done"
    return "corrected" if edges.sources(tx, "corrects", capsule.id) else None
