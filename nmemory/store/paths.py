"""Indexes notes by the files that they cite or apply to, and follows files that have moved.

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
from typing import TYPE_CHECKING, NamedTuple

from nmemory.records import tied_places
from nmemory.records.anchors import citation, cited_path
from nmemory.records.fences import Fence
from nmemory.store.fence_sql import inside
from nmemory.store.transaction import IDS, Transaction, text_hash

if TYPE_CHECKING:
    from nmemory.text.scopes import Glob, Scope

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
    """Rebuild the index of the files that the given notes cite or apply to."""
    # A load cites the same few files again and again.
    hashed = cache(lambda path: [*map(text_hash, (f"at {path}", _named(path), *_under(path)))])
    rows = [(number, key) for number, path in _cited(tx, numbers) for key in hashed(path)]
    for number, glob in _globs(tx, numbers):
        prefix = "/".join(glob.prefix)
        keys = [_glob_key(glob), *_under(prefix), *[_named(prefix)] * (glob.prefix == glob.parts)]
        rows += [(number, text_hash(key)) for key in keys]
    tx.run(f"DELETE FROM paths WHERE capsule IN {IDS}", ids=numbers)
    tx.run_many("INSERT OR IGNORE INTO paths (capsule, key) VALUES (?, ?)", rows)


def citing(tx: Transaction, fence: Fence, paths: Sequence[str], *, below: bool) -> list[int]:
    """Return the notes that cite a given path or, if `below`, anything under one.

    The path "" is the top of the repository. Global scope does not count, since other projects
    cite other repositories.
    """
    fence = fence._replace(with_global=False)
    if below and "" in paths:
        sql = f"SELECT id FROM state s WHERE {inside(fence)} AND id IN (SELECT capsule FROM paths)"
        return tx.column(sql, fence=fence)
    keys = [f"{sort} {path}" for path in paths for sort in ("at", "under")[: 1 + below]]
    return _having(tx, fence, keys)


def applying_to(tx: Transaction, fence: Fence, path: str, *, is_folder: bool) -> list[int]:
    """Return the notes whose `applies_to` globs match a file, or can match inside a folder."""
    names = path.split("/")[:_DEEPEST]
    keys = [f"glob {'/'.join(names[:depth])}" for depth in range(len(names) + 1)]
    keys += [f"glob **/{name}" for name in names]
    keys += [f"glob *.{name.rpartition('.')[2]}" for name in names if "." in name]
    return [
        number
        for number, scope in scopes(tx, _having(tx, fence, keys)).items()
        if (scope.reaches_into(path) if is_folder else scope.covers(path))
    ]


def named(tx: Transaction, fence: Fence, name: str) -> set[str]:
    """Return the paths that notes cite or apply to with file name `name`, if at most 200 do."""
    numbers = _having(tx, fence._replace(with_global=False), [_named(name)])
    if not numbers or len(numbers) > _MOST_OF_ONE_NAME:
        return set()
    return {path for path in known(tx, numbers) if _named(path) == _named(name)}


def known(tx: Transaction, numbers: Sequence[int]) -> set[str]:
    """Return the paths that the given notes cite, and the literal prefixes of their globs."""
    starts = {"/".join(glob.prefix) for _, glob in _globs(tx, numbers)}
    return starts | {path for _, path in _cited(tx, numbers)}


def applies_to(tx: Transaction, numbers: Iterable[int]) -> dict[int, list[str]]:
    """Return, by note, the globs of the files that it applies to, if it has any."""
    sql = f"SELECT capsule, value FROM labels WHERE capsule IN {IDS} AND name = 'applies_to'"
    labelled = ((number, json.loads(label or "[]")) for number, label in tx.rows(sql, ids=numbers))
    return {number: globs for number, globs in labelled if globs}


def tied(tx: Transaction, numbers: Iterable[int]) -> list[tuple[int, str, str | None]]:
    """Return (note number, anchor, hash of the cited text) for notes' extra `also_at` anchors."""
    sql = f"SELECT capsule, value FROM labels WHERE capsule IN {IDS} AND name = 'also_at'"
    labelled = tx.rows(sql, ids=numbers)
    return [(number, *place) for number, label in labelled for place in tied_places.parse(label)]


def scopes(tx: Transaction, numbers: Iterable[int]) -> dict[int, "Scope"]:
    """Return, by note, a path matcher made from its `applies_to` globs, if it has any."""
    if not (written := applies_to(tx, numbers)):
        return {}
    # Most hook calls meet no glob, and should not pay for loading the matcher.
    from nmemory.text.scopes import Scope

    return {number: Scope(globs) for number, globs in written.items()}


def warnings_first(tx: Transaction, numbers: Iterable[int]) -> Iterator[tuple[int, bool]]:
    """Yield each note and whether it is a failure pattern or constraint, with those first."""
    sql = """SELECT s.id, ifnull(s.kind, '') IN ('failure_pattern', 'constraint')
        FROM json_each(:ids) j CROSS JOIN state s ON s.id = j.value
        ORDER BY 2 DESC, s.weight DESC, s.id DESC"""
    return tx.stream(sql, ids=numbers)


def _having(tx: Transaction, fence: Fence, keys: list[str]) -> list[int]:
    """Return the notes of the given projects that the path index lists under any given key."""
    sql = f"""SELECT p.capsule FROM json_each(:ids) j CROSS JOIN paths p ON p.key = j.value
        CROSS JOIN state s ON s.id = p.capsule WHERE {inside(fence)}"""
    # A folder's name may not be valid Unicode. No anchor has such a path.
    hashes = (text_hash(key) for key in keys if key.isprintable())
    return list(dict.fromkeys(tx.column(sql, fence=fence, ids=hashes)))


def _cited(tx: Transaction, numbers: Sequence[int]) -> Iterator[tuple[int, str]]:
    """Yield the number of each note with each path that it cites."""
    yield from tx.rows(_MOVED, ids=numbers)
    for number, anchor, fingerprint in tx.rows(_ANCHORS, ids=numbers) + tied(tx, numbers):
        if path := cited_path(anchor, fingerprint):
            yield number, path
            continue
        # A folder, or an absolute path that could not be placed in a checkout.
        cited = citation(anchor) if "/" in anchor else None
        if cited and not cited.repository and (" " not in cited.path or cited.looks_like_file):
            yield number, cited.path


def _globs(tx: Transaction, numbers: Sequence[int]) -> Iterator[tuple[int, "Glob"]]:
    return ((number, glob) for number, scope in scopes(tx, numbers).items() for glob in scope.globs)


def _glob_key(glob: "Glob") -> str:
    from nmemory.text.scopes import is_literal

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


class MovedAnchor(NamedTuple):
    """The file and line to which git shows that the code cited by a note has moved."""

    capsule: int
    # Of the attestation that was followed. A later attestation makes the row void.
    stamp: str
    path: str
    # From 1; 0 for a whole file.
    line: int
    # 0 for the anchor, and from 1 for the places of `also_at`.
    place: int


def moved_anchor(tx: Transaction, capsule: int, stamp: str) -> MovedAnchor | None:
    """Return the recorded new file and line of the code that a note cites, or None."""
    source = "moved_anchors WHERE capsule = ? AND stamp = ?"
    return tx.record(MovedAnchor, source, (capsule, stamp))


def record_moves(tx: Transaction, moves: Sequence[MovedAnchor]) -> None:
    """Record where cited lines have moved, but not for a note that was forgotten meanwhile."""
    sql = """INSERT OR REPLACE INTO moved_anchors (capsule, stamp, path, line, place)
        SELECT id, :stamp, :path, :line, :place FROM capsules
        WHERE id = :capsule AND content IS NOT NULL"""
    tx.run_many(sql, (move._asdict() for move in moves))
    refresh(tx, [move.capsule for move in moves])
