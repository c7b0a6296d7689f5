"""Finds the shared files that hold a text, as it is or as someone has edited it."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator

from nmemory.context import Context
from nmemory.gate.fields import Fields
from nmemory.records.errors import NMemoryError
from nmemory.records.shared_ids import digest
from nmemory.store import team_checkouts
from nmemory.system import debug
from nmemory.team import shared_folder
from nmemory.team.serving import top_here


def holding(top: str, digests: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yield the name of each shared file that has or had one of these texts, and its digest."""
    for name in shared_folder.listing(top).files:
        texts = {shared_folder.first_digest(name), *texts_in(top, name)}
        yield from ((name, text) for text in texts if text in digests)


def texts_in(top: str, name: str) -> set[str]:
    """Return the digests of a shared file's text: as written, and masked as it is served."""
    from nmemory.team import note_file

    with debug.ignoring(NMemoryError, OSError):
        text = note_file.body(note_file.read(top, name))
        return {digest(text), digest(Fields().optional("It", text) or "")}
    return set()


def of_forgotten(context: Context, digests: Collection[str]) -> dict[str, list[str]]:
    """Return the paths of the shared files that still hold forgotten texts, by digest.

    It searches this checkout, and those that the user trusted or shared from. It runs after a
    forget has committed, so it must not fail.
    """
    tops, paths = [top_here(context)], defaultdict(list)
    with debug.ignoring(NMemoryError), context.store.read() as tx:
        tops += team_checkouts.recorded(tx)
    for top in filter(None, dict.fromkeys(tops) if digests else ()):
        for name, text in holding(top, digests):
            paths[text].append(os.path.join(top, shared_folder.path_of(name)))
    return paths


def warning(paths: Collection[str]) -> str | None:
    """Return the warning that a forgotten text is still in these shared files, if any."""
    if not paths:
        return None
    return (
        f"The text is still shared in {' and '.join(dict.fromkeys(paths))}: delete that, and "
        "commit. Git's history and your teammates' clones keep it."
    )
