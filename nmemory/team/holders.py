"""Finds the shared files that hold a text, as it is or as someone has edited it."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress

from nmemory.context import Context
from nmemory.model.errors import NMemoryError
from nmemory.model.ids import parse_id
from nmemory.model.shared_notes import DIGEST, digest
from nmemory.store import capsules, team_checkouts
from nmemory.team import folder
from nmemory.team.notes import top_here


def holding(top: str, digests: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each such file's name, with the digest that it was found by."""
    for name in folder.listing(top).files:
        from nmemory.team import note_file

        found = {folder.first_digest(name)}
        with suppress(NMemoryError, OSError):
            found.add(digest(note_file.body(note_file.read(top, name))))
        yield from ((name, it) for it in found if it in digests)


def of_forgotten(context: Context, ids: Collection[str]) -> dict[str, list[str]]:
    """By id, the paths: in this checkout, and in those that the user trusted or shared from.

    This runs after a forget has committed, so it must not fail.
    """
    found: dict[str, list[str]] = {given: [] for given in ids}
    with suppress(NMemoryError), context.store.read() as tx:
        known = dict.fromkeys([top_here(context), *team_checkouts.recorded(tx)])
        tops = [top for top in known if top and folder.exists(top)]
        by_digest: dict[str, list[str]] = {}
        for given in ids if tops else ():
            if number := parse_id("cap", given):
                by_digest.setdefault(capsules.key_of(tx, number)[:DIGEST], []).append(given)
        for top in tops:
            for name, text in holding(top, by_digest):
                for given in by_digest[text]:
                    found[given].append(os.path.join(top, folder.path_of(name)))
    return found


def warning(paths: Collection[str]) -> str | None:
    if not paths:
        return None
    return (
        f"The text is still shared in {' and '.join(dict.fromkeys(paths))}: delete that, and "
        "commit. Git's history and your teammates' clones keep it."
    )
