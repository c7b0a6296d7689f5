"""Finds out whether the files that an agent has just read or edited have any notes.

This runs after every read and edit, and mostly finds none. So it loads little, and leaves the
rest to due_notes.py and file_notes.py.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from nmemory.context import Context
from nmemory.hooks.adapters.base import Event
from nmemory.hooks.session_history import mark
from nmemory.store.transaction import Transaction
from nmemory.team import serving
from nmemory.workspace.path_lookup import notes_on
from nmemory.workspace.repositories import Roots


class NotesOnFiles(NamedTuple):
    """The numbers of one store's notes on the touched files, whether they are current or not."""

    tx: Transaction
    roots: Roots
    # Those on a file that is new to the session, unless it has seen them.
    unseen: set[int]
    # Those on an edited file.
    on_edited: set[int]


class TouchedFiles(NamedTuple):
    """The files of one tool call, with the notes on them."""

    # The files whose notes the session has not been given yet, and those that were edited.
    new: list[str]
    edited: list[str]
    team: serving.Team
    # The user's store, then the team's shared notes if there are any.
    stores: list[NotesOnFiles]


@contextmanager
def look_up(context: Context, event: Event, shown: set[int]) -> Iterator[TouchedFiles | None]:
    """Yield the event's files while their stores are open, or None if no note could be due."""
    files = event.paths(context.cwd or "")
    new = [file for file in files if mark(file) not in shown]
    edited = files if event.is_edit else []
    if not (new or edited):
        yield None
        return

    def notes_in(tx: Transaction, roots: Roots) -> NotesOnFiles:
        on_file = {
            file: notes_on(tx, context.default_fence, roots, file) - context.withheld
            for file in edited or new
        }
        unseen = {number for file in new for number in on_file[file]} - shown
        return NotesOnFiles(tx, roots, unseen, {n for file in edited for n in on_file[file]})

    with serving.reading(context, context.default_fence) as team, context.read() as tx:
        stores = [notes_in(tx, context.roots)]
        if team.notes:
            stores.append(notes_in(team.notes.tx, team.notes.roots))
        has_notes = any(store.unseen or store.on_edited for store in stores)
        yield TouchedFiles(new, edited, team, stores) if has_notes else None
