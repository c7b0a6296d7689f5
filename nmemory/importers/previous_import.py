"""What an earlier import of the same file made of a note, where its text alone does not tell."""

import json
from collections.abc import Mapping, Sequence

from nmemory.gate.items import Admitted
from nmemory.gate.writer import Writer
from nmemory.records.definitions import LabelName
from nmemory.records.errors import NMemoryError
from nmemory.records.ids import capsule_id, capsule_key, content_hash
from nmemory.records.replies import to_text
from nmemory.store import capsules, imports, journal, labels

Labels = Mapping[LabelName, str]

# A label cannot be taken off, since a merge would bring it back. These say the least.
_UNSET: Labels = {"kind": "doc", "applies_to": "[]"}


def offered(writer: Writer, admitted: Admitted, former_texts: Sequence[str]) -> Admitted:
    """The note as it is to be captured. One that was forgotten stays out, whatever its title."""
    if not former_texts:
        return admitted
    if capsules.by_key(writer.tx, admitted.key):
        # Elsewhere the text may hold for all files: `relabel` decides.
        others = {name: value for name, value in admitted.labels.items() if name != "applies_to"}
        return admitted._replace(labels=others)
    for text in former_texts:
        number = capsules.by_key(writer.tx, capsule_key(admitted.project, content_hash(text)))
        if number and capsules.tombstone(writer.tx, number):
            raise NMemoryError(
                "tombstoned_capsule",
                f"This text was forgotten as {capsule_id(number)}, and cannot come back.",
                "Remove it from the file.",
            )
    return admitted


def relabel(writer: Writer, capsule: int, readings: Sequence[Labels], files: int) -> None:
    """A known capsule's kind and globs follow its `files`, unless a caller set them.

    There is a reading for each place in those files that has its text.
    """
    tx = writer.tx
    standing = labels.of(tx, capsule)
    values = {name: label.value for name, label in standing.items()}
    if len(imports.holders(tx, capsule)) > files:
        readings = [values, *readings]
    kinds = (it["kind"] for it in readings if it.get("kind", "doc") != "doc")
    scopes = [json.loads(it.get("applies_to", "[]")) for it in readings]
    globs = list(dict.fromkeys(it for scope in scopes for it in scope)) if all(scopes) else []
    wanted = {
        "kind": next(kinds, _UNSET["kind"]),
        "applies_to": to_text(globs),
    }
    for name, value in wanted.items():
        if value != values.get(name, _UNSET[name]):
            set_at = standing[name].at if name in standing else None
            if journal.actions(tx, capsule_id(capsule), set_at) == [writer.action]:
                writer.label(capsule, {name: value})
