"""What a key of `nmemory review` does. It applies only to an item that is still as it was shown."""

from collections.abc import Iterator
from contextlib import contextmanager

from nmemory.context import Context
from nmemory.gate import corrections, verdicts
from nmemory.gate.items import IngestItem as Offered
from nmemory.gate.items import admit, shell_anchor
from nmemory.gate.storing import capture
from nmemory.gate.writer import Writer, writing
from nmemory.records.errors import invalid
from nmemory.records.ids import capsule_id
from nmemory.review import owner_verbs
from nmemory.review.owner_verbs import Marked, Marks
from nmemory.review.review_queue import ReviewItem, ReviewNote, effects_of
from nmemory.store import capsules, derived, labels, proposals


def confirm(context: Context, item: ReviewItem) -> Marks:
    """It holds, and so does each note beside it."""
    with _writing(context, item) as writer:
        marked = [_confirmed(writer, item)]
        marked += [owner_verbs.confirmed(writer, it.capsule) for _, it in item.rivals]
        return owner_verbs.settled(writer, marked)


def keep_only(context: Context, item: ReviewItem) -> Marks:
    """It holds, and supersedes the notes beside it."""
    with _writing(context, item) as writer:
        marked, kept = _confirmed(writer, item), item.capsule
        replaced = [it.capsule.id for _, it in item.rivals]
        for number in replaced:
            corrections.supersede(writer, kept.id, number)
        replaced += corrections.lead_topic(writer, kept.id, kept.project)
        return owner_verbs.settled(
            writer, [marked._replace(superseded=[*marked.superseded, *replaced])]
        )


def archive(context: Context, item: ReviewItem) -> Marks:
    with _writing(context, item) as writer:
        return owner_verbs.settled(writer, [owner_verbs.archived(writer, item.capsule)])


def correct(context: Context, item: ReviewItem, text: str) -> Marks:
    """The owner's text supersedes the note. For a proposal, it also does what that would have."""
    old, said = item.capsule, item.capsule.attestation
    offered = Offered(
        content=text,
        source="user",
        anchor=_anchor(context, item) or said.shown_anchor,
        confidence=max(old.confidence, Offered.confidence),
        valid_from=said.valid_from if said.valid_to or old.scheduled else None,
        valid_to=said.valid_to,
        project_id=old.project,
        authority_class="user-stated",
        supersedes=capsule_id(old.id),
        proof_hint=item.note.label("proof_hint"),
        stale_if=item.note.label("stale_if"),
        asked_as=labels.items(item.note.labels, "asked_as") or None,
    )
    admitted = admit(offered, old.project, context.roots.top)
    with _writing(context, item) as writer:
        waiting = proposals.waiting_edges(writer.tx, old.id)
        done = capture(writer, admitted)
        if done.number == old.id:
            raise invalid("Once masked, the text is the same.", "Change another part of it.")
        derived.settle(writer.tx)
        (new,) = capsules.load(writer.tx, [done.number])
        replaced = [old.id, *owner_verbs.confirmed(writer, new).superseded]
        replaced += verdicts.carry_out(writer, new, waiting)
        marked = Marked(new, ["corrected"], list(dict.fromkeys(replaced)))
        return owner_verbs.settled(writer, [marked._replace(warning=done.anchor_warning)])


def _confirmed(writer: Writer, item: ReviewItem) -> Marked:
    anchor, renewal = _anchor(writer.context, item), item.renewal
    if renewal and renewal.anchor:
        now = writer.cited_files.cite(renewal.anchor, explain=False).fingerprint
        if now.stored() != renewal.fingerprint:
            raise _changed(renewal.anchor)
    source = "user" if renewal and not renewal.anchor else None
    return owner_verbs.confirmed(writer, item.capsule, anchor, source)


def _anchor(context: Context, item: ReviewItem) -> str | None:
    """What it cites from now on, if its source has changed. With none left, the owner's word."""
    return item.renewal and (item.renewal.anchor or shell_anchor(context.clock()))


@contextmanager
def _writing(context: Context, item: ReviewItem) -> Iterator[Writer]:
    """An agent may have written while the item was on the screen."""
    with writing(context, "review") as writer:
        tx = writer.tx
        for shown in (item.note, *(it for _, it in (*item.rivals, *item.effects))):
            capsule = capsules.get(tx, shown.capsule.id)
            if capsule is None or ReviewNote.of(tx, capsule) != shown:
                raise _changed(capsule_id(shown.capsule.id))
        if item.capsule.proposed and effects_of(tx, item.note) != item.effects:
            raise _changed(capsule_id(item.capsule.id))
        yield writer


def _changed(what: str) -> Exception:
    return invalid(f"{what} changed while it was shown, so nothing was done.", "Look again.")
