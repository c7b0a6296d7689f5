"""Records whether a clone's shared notes are read. Only the shell can change that."""

from nmemory.context import AUTO, Context
from nmemory.records.errors import NMemoryError
from nmemory.store import team_checkouts, team_index
from nmemory.team.serving import top_here
from nmemory.workspace.repositories import Repository, find


def repository(context: Context) -> Repository:
    """Return the repository that a call runs in, or raise since sharing needs one."""
    top = top_here(context)
    if here := context.repository or (find(top, context.git) if top else None):
        return here
    raise NMemoryError(
        "no_repository",
        "This folder is in no git repository, and notes are shared through one.",
        "Run this inside the repository.",
    )


def set_trust(context: Context, *, is_trusted: bool) -> None:
    """Start or stop reading this clone's shared notes, and drop their indexes."""
    here = repository(context)
    # Under `auto` the notes go with the repository when that is bound to another project.
    project = AUTO if context.repository else context.project
    with context.store.write() as tx:
        context.record_clone(tx)
        team_checkouts.set_trust(tx, here.clone, project if is_trusted else None)
        team_checkouts.record(tx, here.root)
    team_index.delete_all(context.store.path, here.clone)
