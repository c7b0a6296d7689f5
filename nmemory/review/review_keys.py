"""Carries out the keys of `nmemory review`, on an item that is still as it was shown."""

from collections.abc import Iterator
from contextlib import contextmanager

from nmemory.context import Context
from nmemory.gate import corrections, verdicts
from nmemory.gate.items import IngestItem, admit, shell_anchor
from nmemory.gate.storing import capture
from nmemory.gate.writer import Writer, writing
from nmemory.records.errors import invalid
from nmemory.records.ids import capsule_id
from nmemory.review import owner_verbs
from nmemory.review.owner_verbs import Marked, Marks
from nmemory.review.review_queue import ReviewItem, effects_of
from nmemory.store import capsules, proposals
from nmemory.workspace.evidence import Evidence


def confirm(context: Context, item: ReviewItem) -> Marks:
    """Confirm an item's note, and each conflicting or duplicate note shown beside it."""
    with _writing(context, item) as writer:
        marked = [_confirmed(writer, item)]
        marked += [owner_verbs.confirm_one(writer, rival.stored) for _, rival in item.rivals]
        return owner_verbs.collect_marks(writer, marked)


def keep_only(context: Context, item: ReviewItem) -> Marks:
    """Confirm an item's note, and have it supersede the notes shown beside it."""
    with _writing(context, item) as writer:
        marked, kept = _confirmed(writer, item), item.capsule
        replaced = [rival.stored.id for _, rival in item.rivals]
        for _, rival in item.rivals:
            writer.relate("supersedes", kept.id, rival.stored.id)
            replaced += corrections.inherit_late(writer, kept, rival.stored)
        marked = marked._replace(superseded=[*marked.superseded, *dict.fromkeys(replaced)])
        return owner_verbs.collect_marks(writer, [marked])


def archive(context: Context, item: ReviewItem) -> Marks:
    with _writing(context, item) as writer:
        return owner_verbs.collect_marks(writer, [owner_verbs.archive_one(writer, item.capsule)])


def correct(context: Context, item: ReviewItem, text: str) -> Marks:
    """Supersede an item's note by the owner's text, which also takes over a proposal's edges."""
    old, attestation = item.capsule, item.capsule.attestation
    offered = IngestItem(
        content=text,
        source="user",
        anchor=_anchor(context, item) or attestation.shown_anchor,
        confidence=max(old.confidence, IngestItem.confidence),
        valid_from=attestation.valid_from if attestation.valid_to or old.scheduled else None,
        valid_to=attestation.valid_to,
        project_id=old.project,
        authority_class="user-stated",
        supersedes=capsule_id(old.id),
        proof_hint=item.note.label("proof_hint"),
        stale_if=item.note.label("stale_if"),
    )
    admitted = admit(offered, old.project, context.roots.top)
    with _writing(context, item) as writer:
        waiting = proposals.waiting_edges(writer.tx, old.id)
        stored = capture(writer, admitted)
        if stored.number == old.id:
            raise invalid("Once masked, the text is the same.", "Change another part of it.")
        new = owner_verbs.reload(writer, stored.number)
        replaced = [old.id, *owner_verbs.confirm_one(writer, new).superseded]
        replaced += verdicts.carry_out(writer, new, waiting)
        marked = Marked(new, ["corrected"], list(dict.fromkeys(replaced)))
        return owner_verbs.collect_marks(writer, [marked._replace(warning=stored.anchor_warning)])


def _confirmed(writer: Writer, item: ReviewItem) -> Marked:
    anchor, renewal = _anchor(writer.context, item), item.renewal
    if renewal and renewal.anchor:
        now = writer.cited_files.cite(renewal.anchor, explain=False).fingerprint
        if now.stored() != renewal.fingerprint:
            raise _changed(renewal.anchor)
    source = "user" if renewal and not renewal.anchor else None
    return owner_verbs.confirm_one(writer, item.capsule, anchor, source)


def _anchor(context: Context, item: ReviewItem) -> str | None:
    """Return a new anchor if the note's source changed: today's lines, or the owner's word."""
    return item.renewal and (item.renewal.anchor or shell_anchor(context.clock()))


@contextmanager
def _writing(context: Context, item: ReviewItem) -> Iterator[Writer]:
    """Begin a write, unless an agent changed the item while it was on the screen."""
    with writing(context, "review") as writer:
        tx = writer.tx
        for shown in (item.note, *(note for _, note in (*item.rivals, *item.effects))):
            capsule = capsules.get(tx, shown.stored.id)
            if capsule is None or Evidence.of(capsule).labelled(tx) != shown:
                raise _changed(capsule_id(shown.stored.id))
        if item.capsule.proposed and effects_of(tx, item.note) != item.effects:
            raise _changed(capsule_id(item.capsule.id))
        yield writer


def _changed(what: str) -> Exception:
    return invalid(f"{what} changed while it was shown, so nothing was done.", "Look again.")
