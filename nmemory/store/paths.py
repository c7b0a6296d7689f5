"""The index of capsules by file: those that they cite, and those that they apply to.

A row of `paths` holds the hash of one of these keys:

    at src/api/app.py     it cites this file or folder, or `git-scan` followed its lines there
    under src/api         it cites, or applies to, something in this folder
    named app.py          it cites, or applies to, a file of this name
    glob src/api          it has a glob that starts with these names, or else one that
    glob **/api           holds this name, or else one that
    glob *.py             ends in this extension

A `glob` row only makes a candidate, whose globs are then read and matched.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from nmemory.records.fences import Fence
from nmemory.store.fence_sql import inside
from nmemory.store.transaction import IDS, Transaction, listed, text_hash

if TYPE_CHECKING:
    from nmemory.text.scopes import Glob

# A text may have been captured from any number of places. It is indexed by the latest few.
_ATTESTATIONS = 8
_DEEPEST = 32
# A name that more capsules than this have is too common to say which file is meant.
_MOST_OF_ONE_NAME = 200
_ANCHORS = f"""SELECT a.capsule, a.anchor, a.fingerprint FROM json_each(:ids) j
    CROSS JOIN attestations a ON a.id IN (
        SELECT id FROM attestations WHERE capsule = j.value AND anchor_session IS NULL
        ORDER BY stamp DESC LIMIT {_ATTESTATIONS})"""
_MOVED = f"SELECT capsule, path FROM moved_anchors WHERE capsule IN {IDS}"


def refresh(tx: Transaction, numbers: Sequence[int]) -> None:
    """Indexes these capsules again. A forgotten one has no anchor or label, and so gets no row."""
    # A load cites the same few files again and again.
    hashed = cache(lambda path: [*map(text_hash, (f"at {path}", _named(path), *_under(path)))])
    rows = [(number, key) for number, path in _cited(tx, numbers) for key in hashed(path)]
    for number, glob in _globs(tx, numbers):
        prefix = "/".join(glob.prefix)
        keys = [_glob_key(glob), *_under(prefix), *[_named(prefix)] * (glob.prefix == glob.parts)]
        rows += [(number, text_hash(key)) for key in keys]
    tx.run(f"DELETE FROM paths WHERE capsule IN {IDS}", listed(numbers))
    tx.run_many("INSERT OR IGNORE INTO paths (capsule, key) VALUES (?, ?)", rows)


def fill_stand_in(tx: Transaction, sought: Iterable[str]) -> None:
    """Do nothing: an older store is now read through an upgraded copy."""


def citing(tx: Transaction, fence: Fence, paths: Sequence[str], *, below: bool) -> list[int]:
    """Those that cite one of these paths or, if `below`, anything under one. "" is the top."""
    if below and "" in paths:
        where, params = _own(fence)
        sql = f"SELECT id FROM state s WHERE {where} AND id IN (SELECT capsule FROM paths)"
        return tx.column(sql, params)
    keys = [f"{sort} {path}" for path in paths for sort in ("at", "under")[: 1 + below]]
    return _having(tx, _own(fence), keys)


def applying_to(tx: Transaction, fence: Fence, path: str, *, is_folder: bool) -> list[int]:
    """Those whose `applies_to` covers this file, or reaches into this folder."""
    names = path.split("/")[:_DEEPEST]
    keys = [f"glob {'/'.join(names[:depth])}" for depth in range(len(names) + 1)]
    keys += [f"glob **/{name}" for name in names]
    keys += [f"glob *.{name.rpartition('.')[2]}" for name in names if "." in name]
    if not (candidates := _having(tx, inside(fence), keys)):
        return []
    from nmemory.text.scopes import Scope

    test = Scope.reaches_into if is_folder else Scope.covers
    return [n for n, globs in applies_to(tx, candidates).items() if test(Scope(globs), path)]


def named(tx: Transaction, fence: Fence, name: str) -> set[str]:
    """The paths with this last name that capsules cite or apply to."""
    numbers = _having(tx, _own(fence), [_named(name)])
    if not numbers or len(numbers) > _MOST_OF_ONE_NAME:
        return set()
    found = {path for _, path in _cited(tx, numbers)}
    found.update("/".join(glob.prefix) for _, glob in _globs(tx, numbers))
    return {path for path in found if _named(path) == _named(name)}


def applies_to(tx: Transaction, numbers: Iterable[int]) -> dict[int, list[str]]:
    """The globs of those of these capsules that have any."""
    sql = f"SELECT capsule, value FROM labels WHERE capsule IN {IDS} AND name = 'applies_to'"
    found = ((number, json.loads(it or "[]")) for number, it in tx.rows(sql, listed(numbers)))
    return {number: globs for number, globs in found if globs}


def warnings_first(tx: Transaction, numbers: Iterable[int]) -> Iterator[tuple[int, bool]]:
    """Each capsule, and whether it is a trap or a constraint. Those lead, then the heaviest."""
    sql = """SELECT s.id, ifnull(s.kind, '') IN ('failure_pattern', 'constraint')
        FROM json_each(:ids) j CROSS JOIN state s ON s.id = j.value
        ORDER BY 2 DESC, s.weight DESC, s.id DESC"""
    return tx.stream(sql, listed(numbers))


def _own(fence: Fence) -> tuple[str, dict[str, object]]:
    """A global capsule of another project cites a file of another repository."""
    return inside(fence._replace(with_global=False))


def _having(tx: Transaction, fenced: tuple[str, dict[str, object]], keys: list[str]) -> list[int]:
    sql = f"""SELECT p.capsule FROM json_each(:ids) j CROSS JOIN paths p ON p.key = j.value
        CROSS JOIN state s ON s.id = p.capsule WHERE {fenced[0]}"""
    # A folder's name may not be valid Unicode. No anchor has such a path.
    hashes = listed(text_hash(key) for key in keys if key.isprintable())
    return list(dict.fromkeys(tx.column(sql, fenced[1] | hashes)))


def _cited(tx: Transaction, numbers: Sequence[int]) -> Iterator[tuple[int, str]]:
    from nmemory.records.anchors import citation, cited_path

    yield from tx.rows(_MOVED, listed(numbers))
    for number, anchor, fingerprint in tx.rows(_ANCHORS, listed(numbers)):
        if path := cited_path(anchor, fingerprint):
            yield number, path
            continue
        # A folder, or an absolute path that could not be placed in a checkout.
        cited = citation(anchor) if "/" in anchor else None
        if cited and not cited.repository and (" " not in cited.path or cited.looks_like_file):
            yield number, cited.path


def _globs(tx: Transaction, numbers: Sequence[int]) -> Iterator[tuple[int, "Glob"]]:
    for number, written in applies_to(tx, numbers).items():
        from nmemory.text.scopes import Scope

        yield from ((number, glob) for glob in Scope(written).globs)


def _glob_key(glob: "Glob") -> str:
    from nmemory.text.globs import is_literal

    if glob.prefix or not glob.parts:
        return f"glob {'/'.join(glob.prefix[:_DEEPEST])}"
    if name := next(filter(is_literal, glob.parts), None):
        return f"glob **/{name}"
    _, has_dot, extension = glob.parts[-1].rpartition(".")
    return f"glob *.{extension}" if has_dot and extension.isalnum() else "glob "


def _named(path: str) -> str:
    return f"named {path.rpartition('/')[2]}"


def _under(path: str) -> Iterator[str]:
    names = path.split("/")[:_DEEPEST]
    return (f"under {'/'.join(names[:depth])}" for depth in range(1, len(names)))
