"""Follows a file from one import to the next.

An edited note supersedes its old version, a removed one is archived, and one that comes back
is restored. Only what an import did is ever undone, and a direct capture is never retired.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from nmemory.gate import corrections
from nmemory.gate.writer import Writer
from nmemory.records.ids import capsule_id
from nmemory.store import capsules, edges, imports, labels
from nmemory.text.words import query_words

# The share of words that makes two notes versions of one, wherever they stand.
_ALIKE = 0.5
# A word in more notes than this picks none out, and would make the search quadratic.
_COMMON = 32


class ImportedVersion(NamedTuple):
    """A note that left a file, or one that came into it."""

    capsule: int
    content: str
    # The hash of its name at the origin, if it has one.
    key: int | None
    context: str = ""
    # The capsule of the last unchanged note before it, or 0 at the top of the file.
    after: int = 0


def pair(gone: Sequence[ImportedVersion], new: Sequence[ImportedVersion]) -> dict[int, int]:
    """For each old capsule that was edited, the capsule that it became."""
    successors: dict[int, int] = {}
    taken: set[int] = set()
    for _, old, fresh in sorted(_candidates(gone, new), key=lambda found: -found[0]):
        if old not in successors and fresh not in taken:
            successors[old] = fresh
            taken.add(fresh)
    return successors


def _candidates(
    gone: Sequence[ImportedVersion], new: Sequence[ImportedVersion]
) -> Iterator[tuple[float, int, int]]:
    # Places, names and words, each with the old notes that have it.
    having: dict[tuple[str, object], list[ImportedVersion]] = defaultdict(list)
    words = {version.capsule: set(query_words(version.content)) for version in (*gone, *new)}
    for rank, old in enumerate(gone):
        for trait in _traits(old, rank, words[old.capsule]):
            having[trait].append(old)
    arrivals = Counter(fresh.after for fresh in new)
    for rank, fresh in enumerate(new):
        context = set(query_words(fresh.context))
        own = words[fresh.capsule] - context
        near = (having.get(trait, ()) for trait in _traits(fresh, rank, own))
        for old in dict.fromkeys(o for olds in near if len(olds) <= _COMMON for o in olds):
            former = words[old.capsule] - context
            likeness = 2 * len(own & former) / (len(own) + len(former) or 1)
            in_place = old.after == fresh.after
            alone = in_place and arrivals[old.after] == len(having["after", old.after]) == 1
            named = fresh.key is not None and fresh.key == old.key
            # The same words under another heading are another note, unless nothing moved.
            alike = likeness >= _ALIKE and (in_place or old.content.startswith(fresh.context))
            if named or alike or (alone and likeness > 0):
                yield named + likeness + in_place / 100, old.capsule, fresh.capsule


def _traits(version: ImportedVersion, rank: int, words: set[str]) -> list[tuple[str, object]]:
    fixed = ("key", version.key), ("after", version.after), ("rank", rank)
    return [*fixed, *(("word", word) for word in sorted(words))]


class FileState(NamedTuple):
    """A file as it is now. If it is not `whole`, some of its notes could not be taken in."""

    origin: int
    path: str | None
    notes: list[ImportedVersion]
    whole: bool


@dataclass
class Changes:
    # Each old capsule, and the one that replaced it.
    superseded: dict[int, int] = field(default_factory=dict)
    archived: list[int] = field(default_factory=list)
    restored: list[int] = field(default_factory=list)


def follow(writer: Writer, files: Iterable[FileState]) -> Changes:
    changes = Changes()
    # Every file is recorded first, so that a note which moved between two is still held.
    for file, before in [(file, _record(writer, file)) for file in files]:
        former = {note.capsule for note in before}
        new = list(_outside(file.notes, former))
        changes.restored += [note.capsule for note in new if _restore(writer, note.capsule)]
        gone = _gone(writer, file, before)
        successors = pair(gone, new) if gone else {}
        for old in gone:
            _retire(writer, old, successors.get(old.capsule), file, changes)
    return changes


def _record(writer: Writer, file: FileState) -> list[imports.Held]:
    before = imports.held(writer.tx, file.origin)
    now = [imports.Held(note.capsule, note.key, file.path) for note in file.notes]
    if now != before:
        imports.hold(writer.tx, file.origin, now)
    return before


def _gone(writer: Writer, file: FileState, before: list[imports.Held]) -> list[ImportedVersion]:
    """The notes that left the file and that nothing else vouches for."""
    versions = (ImportedVersion(note.capsule, "", note.key) for note in before)
    left = {v.capsule: v for v in _outside(versions, {note.capsule for note in file.notes})}
    return [
        left[capsule.id]._replace(content=capsule.content)
        for capsule in capsules.load(writer.tx, left)
        if capsule.attestation.origin == "import" and not _is_held(writer, capsule.id)
    ]


def _is_held(writer: Writer, capsule: int) -> bool:
    """A file that was moved or deleted may never be looked for again, and so hold it for good."""
    return any(path is None or os.path.exists(path) for path in imports.holders(writer.tx, capsule))


def _outside(versions: Iterable[ImportedVersion], unchanged: set[int]) -> Iterator[ImportedVersion]:
    """The versions that are not unchanged, each placed after the last one that is."""
    after = 0
    for version in versions:
        if version.capsule in unchanged:
            after = version.capsule
        else:
            yield version._replace(after=after)


def _retire(
    writer: Writer,
    version: ImportedVersion,
    successor: int | None,
    file: FileState,
    changes: Changes,
) -> None:
    old = version.capsule
    imports.release(writer.tx, old)
    if successor:
        corrections.supersede(writer, successor, old, imported=True)
        writer.journal(capsule_id(successor))
        imports.retire(writer.tx, old, None)
        changes.superseded[old] = successor
    elif not file.whole:
        # It may be the very note that could not be read: the next whole reading decides.
        imports.keep(writer.tx, file.origin, imports.Held(old, version.key, file.path))
    elif (tier := labels.of(writer.tx, old).get("tier")) is None or tier.value == "active":
        writer.label(old, {"tier": "archived"})
        imports.retire(writer.tx, old, labels.of(writer.tx, old)["tier"].stamp)
        changes.archived.append(old)


def _restore(writer: Writer, capsule: int) -> bool:
    retired = imports.unretire(writer.tx, capsule)
    if retired is None:
        return False
    tier = labels.of(writer.tx, capsule).get("tier")
    restored = tier is not None and tier.stamp == retired[0]
    if restored:
        writer.label(capsule, {"tier": "active"})
    for edge in edges.touching(writer.tx, capsule):
        if (edge.kind, edge.to_id, edge.origin) == ("supersedes", capsule, "import"):
            writer.relate("supersedes", edge.from_id, capsule, active=False, imported=True)
            writer.journal(capsule_id(edge.from_id))
            restored = True
    return restored
