"""Finds the shared files that hold a text, as it is or as someone has edited it."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress

from nmemory.context import Context
from nmemory.gate.fields import Fields
from nmemory.records.errors import NMemoryError
from nmemory.records.shared_ids import digest
from nmemory.store import team_checkouts
from nmemory.team import shared_folder
from nmemory.team.serving import top_here


def holding(top: str, digests: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each such file's name, with the digest that it was found by."""
    for name in shared_folder.listing(top).files:
        found = {shared_folder.first_digest(name), *texts_in(top, name)}
        yield from ((name, it) for it in found if it in digests)


def texts_in(top: str, name: str) -> set[str]:
    """The digests of the text that a file has now: as written, and masked as it is served."""
    from nmemory.team import note_file

    with suppress(NMemoryError, OSError):
        text = note_file.body(note_file.read(top, name))
        return {digest(text), digest(Fields().optional("It", text) or "")}
    return set()


def of_forgotten(context: Context, digests: Collection[str]) -> dict[str, list[str]]:
    """By digest, the paths: in this checkout, and in those that the user trusted or shared from.

    This runs after a forget has committed, so it must not fail.
    """
    tops, found = [top_here(context)], defaultdict(list)
    with suppress(NMemoryError), context.store.read() as tx:
        tops += team_checkouts.recorded(tx)
    for top in filter(None, dict.fromkeys(tops) if digests else ()):
        for name, text in holding(top, digests):
            found[text].append(os.path.join(top, shared_folder.path_of(name)))
    return found


def warning(paths: Collection[str]) -> str | None:
    if not paths:
        return None
    return (
        f"The text is still shared in {' and '.join(dict.fromkeys(paths))}: delete that, and "
        "commit. Git's history and your teammates' clones keep it."
    )
