"""Works out what a caller should hear about a note that it stores.

That is: which notes are like it or contradict it, what it dropped, and if too much is in progress.
"""

import re
from typing import NamedTuple

from nmemory.context import Context
from nmemory.gate.corrections import current_version
from nmemory.gate.items import Admitted
from nmemory.gate.writer import Writer
from nmemory.records.anchors import Passage, placed_fingerprint
from nmemory.records.definitions import Capsule
from nmemory.records.errors import quoted
from nmemory.records.fences import Fence
from nmemory.records.ids import capsule_id
from nmemory.records.replies import Reply, optional, rounded
from nmemory.store import capsules, conflicts, edges, labels, listing, paths
from nmemory.store.index import similar
from nmemory.store.transaction import Transaction
from nmemory.text.similarity import only_repeats
from nmemory.text.words import fold, index_words
from nmemory.workspace.drift import Checkout

_MOST_SIBLINGS, _MOST_NAMED = 3, 20
# Comparing is slow, so only this many of a file's notes, or of a text's parts, are looked at.
_MOST_COMPARED = 50
# A Markdown heading or list item, without its mark, number or check box.
_PART = r"(?m)^[ \t]{0,40}(?:#{1,6}|[-*+]|[0-9]{1,9}[.)]) (?:\[.\] )?(.{1,120})"


class Hints(NamedTuple):
    """The capsules that already say nearly the same as a new note, as (id, score), best first."""

    nearest: tuple[str, float]
    # Those of the same project that are in use.
    siblings: list[tuple[str, float]]
    # One that the same caller stored, and that the new text adds nothing to.
    repeated: str | None

    def reply(self) -> Reply:
        siblings = [{"id": name, "score": score} for name, score in self.siblings[:_MOST_SIBLINGS]]
        notice = self.repeated and (
            f"This adds nothing new to {self.repeated}, which you captured before. "
            "It was stored; there is no need to capture it again."
        )
        nearest = {"similar_id": self.nearest[0], "score": self.nearest[1]}
        return {"dedup_hint": nearest, **optional(siblings=siblings, notice=notice)}


def similar_notes(writer: Writer, admitted: Admitted) -> Hints | None:
    """Return the stored capsules that say nearly the same as a text that is not stored yet."""
    scores = dict(similar(writer.tx, set(index_words(admitted.content))))
    replaced = current_version(
        writer, admitted.project, admitted.labels.get("topic"), admitted.item.scope
    )
    alike = [
        capsule
        for capsule in (capsules.load(writer.tx, scores) if scores else ())
        if not (capsule.superseded or capsule.id == replaced)
        if capsule_id(capsule.id) != admitted.item.supersedes
    ]
    if not alike:
        return None
    scored = {note.id: (capsule_id(note.id), rounded(scores[note.id])) for note in alike}
    in_project = [note for note in alike if note.project == admitted.project]
    siblings = [scored[note.id] for note in in_project if not note.barred]
    repeated = (capsule_id(note.id) for note in in_project if _repeats(writer, admitted, note))
    return Hints(scored[alike[0].id], siblings, next(repeated, None))


def _repeats(writer: Writer, admitted: Admitted, capsule: Capsule) -> bool:
    """Return whether a new note adds nothing to a current capsule that the same caller stored."""
    return (
        not capsule.exclusion(writer.now)
        and not (admitted.valid_from or admitted.valid_to or capsule.valid_to)
        and not (admitted.item.supersedes or admitted.item.topic)
        and only_repeats(admitted.content, capsule.content)
        and any(earlier.by == writer.by for earlier in capsules.attestations(writer.tx, capsule.id))
    )


def conflicting(tx: Transaction, checkout: Checkout, note: Capsule, now: int) -> list[str]:
    """List the current notes that this one contradicts, or that cited its lines before an edit."""
    rivals = set(conflicts.newest_with(tx, note, now))
    path, lines = _cited_lines(note)
    on_file = paths.citing(tx, Fence(note.project), [path], below=False) if lines else []
    for other in capsules.load(tx, sorted(on_file)[-_MOST_COMPARED:]):
        other_path, other_lines = _cited_lines(other)
        if other_lines and other_path == path and not other.exclusion(now):
            overlaps = lines.start in other_lines or other_lines.start in lines
            if overlaps and checkout.check(other).drift == "drifted":
                rivals.add(other.id)
    return list(map(capsule_id, sorted(rivals - {note.id})))


def _cited_lines(note: Capsule) -> tuple[str, range]:
    """Return the file that a note cites, and the numbers of the lines, if it cites only some."""
    cited = placed_fingerprint(note.attestation.anchor, note.attestation.fingerprint)
    length = cited.hashes.length if isinstance(cited.hashes, Passage) else 0
    return cited.path, range(cited.line, cited.line + length)


def dropped(tx: Transaction, note: Capsule) -> list[str]:
    """Return the parts of a topic's last version that this one neither keeps nor rewords."""
    if "topic" not in labels.of_capsule(tx, note.id):
        return []
    # Most writes have no topic, and should not wait for this.
    from difflib import get_close_matches

    earlier = capsules.load(tx, edges.targets(tx, "supersedes", note.id)[:1])
    before, after = _parts(earlier[0].content) if earlier else {}, _parts(note.content)
    added = [key for key in after if key not in before][:_MOST_COMPARED]
    gone = [key for key in before if key not in after][:_MOST_COMPARED]
    return [before[key] for key in gone if not get_close_matches(key, added, 1)][:_MOST_NAMED]


def _parts(text: str) -> dict[str, str]:
    """Return a text's headings and items, by a key in which case and spacing do not count."""
    return {" ".join(fold(part).split()): part.strip() for part in re.findall(_PART, text)}


def work_limit_warning(context: Context, tagged: int) -> str | None:
    """Return a warning if a task that was just tagged `in-progress` is over NMEMORY_WIP_LIMIT."""
    limit = (context.variable("NMEMORY_WIP_LIMIT") or "0").strip()
    if limit == "0":
        return None
    with context.store.read() as tx:
        capsule = capsules.get(tx, tagged)
        tasks = listing.in_progress(tx, capsule.project, context.clock()) if capsule else []
    if tagged not in tasks:
        return None
    if not (limit.isdecimal() and len(limit) < 10):
        return f"NMEMORY_WIP_LIMIT is {quoted(limit)}, and was ignored: set it to a whole number."
    if not 0 < int(limit) < len(tasks):
        return None
    others = [capsule_id(task) for task in tasks if task != tagged]
    named = ", ".join(others[:_MOST_NAMED]) + (", …" if others[_MOST_NAMED:] else "")
    return (
        f"{len(tasks)} tasks are now in progress, and the limit is {int(limit)}. "
        f"Finish one of the others, or take its tag off: {named}."
    )
