"""Puts a shared note into its checkout's index, as a capsule."""

from nmemory.model.ids import content_hash
from nmemory.model.records import CapsuleRecord, Label
from nmemory.model.shared_notes import READS_LIKE_AN_ORDER, SHARED_BY, SHARED_IN, number_for
from nmemory.store import capsules, labels, rows
from nmemory.store.transaction import Transaction
from nmemory.team import folder
from nmemory.team.note_file import Note
from nmemory.text.secrets import mask


def add(tx: Transaction, note: Note, name: str) -> int:
    admitted, said = note
    number = number_for(admitted.source_hash)
    while rows.exists(tx, CapsuleRecord, number):
        number += 1
    record = CapsuleRecord(
        key=admitted.key,
        project=admitted.project,
        source_hash=admitted.source_hash,
        confidence=admitted.item.confidence,
        authority=admitted.item.authority_class,
        taint=True,
        created_at=said.valid_from,
        session=None,
        content=admitted.content,
    )
    capsules.insert(tx, record, number)
    # The hook tells a session of changed lines once for each stamp, so a renewal needs a new one.
    stamp = f"0-{content_hash(said.fingerprint or '')[:12]}"
    capsules.attest(tx, number, said._replace(stamp=stamp))
    origin = {SHARED_BY: said.by, SHARED_IN: mask(folder.path_of(name))[0]}
    if admitted.findings:
        origin[READS_LIKE_AN_ORDER] = "true"
    for label, value in (admitted.labels | origin).items():
        labels.put(tx, number, Label(label, value, said.at, stamp))
    return number
