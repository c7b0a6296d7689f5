"""Stores an admitted item: as a new capsule, or as a new attestation of a known one."""

from typing import NamedTuple

from nmemory.gate import corrections, turn_intake
from nmemory.gate.items import Admitted
from nmemory.gate.writer import Writer
from nmemory.records import fingerprints
from nmemory.records.definitions import Attestation, CapsuleRecord, Origin
from nmemory.records.errors import NMemoryError, invalid
from nmemory.records.ids import capsule_id, capsule_key, content_hash, parse_id
from nmemory.records.times import instant
from nmemory.safety.secrets.masking import mask
from nmemory.safety.taint import is_tainted
from nmemory.store import capsules, imports, labels, proposals, references, sessions
from nmemory.workspace.drift import is_checkout_of


def attestation(
    writer: Writer, project: str, source: str, anchor: str, origin: Origin
) -> tuple[Attestation, str | None]:
    """One that is valid from now on and has no stamp yet, and any warning about its anchor."""
    said = Attestation(
        source=source,
        anchor=anchor,
        anchor_session=None,
        fingerprint=None,
        valid_from=writer.at,
        valid_to=None,
        origin=origin,
        by=writer.by,
        at=writer.at,
        stamp="",
    )
    is_here = is_checkout_of(writer.context.roots, project)
    if is_here:
        branch, commit = writer.cited_files.head
        said = said._replace(branch=branch and mask(branch)[0], commit=commit)
    head, colon, rest = anchor.partition(":")
    session = parse_id("sess", head)
    if session and sessions.get(writer.tx, session):
        of_turns = turn_intake.fingerprint(writer.tx, anchor)
        said = said._replace(anchor=colon + rest, anchor_session=session, fingerprint=of_turns)
        return said, None
    explain = is_here and origin in ("direct", "proposal")
    taken, warning = writer.cited_files.cite(anchor, explain=explain)
    stored = taken._replace(path=mask(taken.path)[0]).stored()
    return said._replace(fingerprint=stored), warning


class Captured(NamedTuple):
    number: int
    is_new: bool
    # Known text gained an attestation.
    attested: bool = False
    superseded: int | None = None
    # The kind that known text had before this capture changed it.
    former_kind: str | None = None
    # Why it stays out of recall, and how to change that; or why nothing was proposed.
    hidden: str | None = None
    # Why an anchor that looks like a file cannot be checked as it was written.
    anchor_warning: str | None = None
    # It waits for approval.
    proposed: bool = False


def capture(
    writer: Writer,
    admitted: Admitted,
    origin: Origin = "direct",
    *,
    repeatable: bool = False,
) -> Captured:
    """Every refusal comes before the first write, so a refused item leaves nothing to undo.

    A `repeatable` capture, which any import is, writes nothing that the store has had before.
    """
    tx, item = writer.tx, admitted.item
    repeatable = repeatable or origin == "import"
    replaced = None if item.supersedes is None else references.live_capsule(tx, item.supersedes)
    session = _session(writer, admitted, repeatable)
    known, undone = _known(writer, admitted)
    waits = item.staged if known is None else proposals.waits(tx, known)
    if known and item.staged and not waits:
        # Any new label or validity would change the note before it was approved.
        why = f"This text is already {capsule_id(known)}, so nothing was proposed or changed."
        return Captured(known, is_new=False, hidden=why)
    topic = admitted.labels.get("topic")
    last_version = corrections.current_version(writer, admitted.project, topic)
    # Whoever captures a text that waits only proposes it again.
    origin = "proposal" if waits else origin
    said, anchor_warning = attestation(
        writer, admitted.project, admitted.source, admitted.anchor, origin
    )
    said = said._replace(valid_from=admitted.valid_from or writer.at, valid_to=admitted.valid_to)
    if known is None:
        done = _insert(writer, admitted, said, session, replaced or last_version, undone)
    else:
        done = _repeat(writer, known, admitted, said, repeatable)
    done = done._replace(anchor_warning=anchor_warning, proposed=waits)
    is_news = done.is_new or done.attested or not repeatable
    if replaced is not None and replaced != done.number:
        done = done._replace(superseded=None if waits else replaced)
        if not (repeatable and imports.is_decided(tx, "supersedes", done.number, replaced)):
            corrections.restore(writer, done.number, replaced)
            corrections.supersede(writer, done.number, replaced, imported=origin == "import")
    # A correction may have inherited its topic.
    if is_news and (topic or done.superseded):
        former = corrections.lead_topic(writer, done.number, admitted.project)
        done = done._replace(superseded=done.superseded or next(iter(former), None))
    if repeatable or not (known or waits):
        return done
    return done._replace(hidden=corrections.why_hidden(writer, done.number))


def _session(writer: Writer, admitted: Admitted, repeatable: bool) -> int | None:
    try:
        return references.open_session(
            writer.tx, admitted.item.session_id, writer.context.last_session.uid
        )
    except NMemoryError:
        # When a load is run again, its sessions may have finished since.
        if repeatable and capsules.by_key(writer.tx, admitted.key):
            return None
        raise


def _known(writer: Writer, admitted: Admitted) -> tuple[int | None, int | None]:
    """The number of the capsule with this text, or else the one that an undone import gave it."""
    tx, item = writer.tx, admitted.item
    number = capsules.by_key(tx, admitted.key)
    if number is None and admitted.content != item.content:
        # A converted store may know the text as it was before masking.
        number = capsules.by_key(tx, capsule_key(admitted.project, content_hash(item.content)))
    if number is None:
        return None, None
    if tombstone := capsules.tombstone(tx, number):
        if tombstone.undone:
            return None, number
        raise NMemoryError(
            "tombstoned_capsule",
            f"This text was forgotten as {capsule_id(number)}, and cannot come back.",
            "If the fact is wanted again, put it in other words.",
        )
    if item.local_only and not corrections.is_local_only(tx, number):
        raise NMemoryError(
            "already_shared",
            f"This text is already {capsule_id(number)}, which other stores may hold.",
            "Forget it, sync, and capture it in other words with local_only.",
        )
    return number, None


def _insert(
    writer: Writer,
    admitted: Admitted,
    first: Attestation,
    session: int | None,
    replaced: int | None,
    undone: int | None,
) -> Captured:
    if _is_inverted(first):
        raise invalid(
            f"valid_to {first.valid_to} is before valid_from {first.valid_from}.",
            "For a fact that has already ended, give valid_from too.",
        )
    item = admitted.item
    local_only = item.local_only
    if local_only is None:
        local_only = replaced is not None and corrections.is_local_only(writer.tx, replaced)
    record = CapsuleRecord(
        key=admitted.key,
        project=admitted.project,
        source_hash=admitted.source_hash,
        confidence=item.confidence,
        authority=item.authority_class,
        taint=is_tainted(item.authority_class, item.instruction_taint, admitted.findings),
        created_at=writer.at,
        session=session,
        content=admitted.content,
        local_only=local_only,
    )
    if undone:
        capsules.clear_undone(writer.tx, undone)
    number = capsules.insert(writer.tx, record, undone)
    capsules.attest(writer.tx, number, first._replace(stamp=writer.stamp()))
    writer.journal(capsule_id(number), admitted.source_hash)
    writer.label(number, admitted.labels)
    return Captured(number, is_new=True)


def _repeat(
    writer: Writer, number: int, admitted: Admitted, offered: Attestation, repeatable: bool
) -> Captured:
    if repeatable:
        earlier = capsules.attested_alike(writer.tx, number, offered, admitted.valid_from)
    else:
        earlier = capsules.attestations(writer.tx, number, most=1)
    attested = not _is_inverted(offered) and all(
        _adds_to(old, offered, admitted, writer.now) for old in earlier
    )
    if attested:
        capsules.attest(writer.tx, number, offered._replace(stamp=writer.stamp()))
    if attested or not repeatable:
        writer.journal(capsule_id(number))
    standing = {name: label.value for name, label in labels.of(writer.tx, number).items()}
    changes = {
        name: value
        for name, value in admitted.labels.items()
        if not (offered.origin == "import" and name in standing)
        # A text that a load gives again, from a new place, returns to the head of its topic.
        and not (repeatable and standing.get(name) == value and not (attested and name == "topic"))
    }
    writer.label(number, changes)
    former = standing.get("kind")
    return Captured(
        number,
        False,
        attested,
        former_kind=None if changes.get("kind") in (None, former) else former,
    )


def _adds_to(old: Attestation, new: Attestation, admitted: Admitted, now: int) -> bool:
    """Whether a capture says anything that an earlier attestation does not."""
    if admitted.valid_from is None:
        starts_anew = instant(old.valid_from) > now
    else:
        starts_anew = instant(old.valid_from) != instant(new.valid_from)
    return (
        starts_anew
        or (old.source, old.shown_anchor) != (new.source, new.shown_anchor)
        or (old.valid_to and instant(old.valid_to)) != (new.valid_to and instant(new.valid_to))
        # Where the file cannot be read, the fingerprint that was taken is not given up.
        or (new.fingerprint != old.fingerprint and _was_read(new))
        or new.origin not in ("import", old.origin)
    )


def _was_read(attestation: Attestation) -> bool:
    stored = attestation.fingerprint
    return bool(fingerprints.parse(stored).hashes or fingerprints.cited_uids(stored))


def _is_inverted(attestation: Attestation) -> bool:
    ends = attestation.valid_to
    return ends is not None and instant(ends) < instant(attestation.valid_from)
