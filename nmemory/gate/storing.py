"""Stores a validated note with hashes of the code it cites, or updates one with the same text."""

from typing import NamedTuple

from nmemory.gate import corrections, turn_intake
from nmemory.gate.items import Admitted
from nmemory.gate.writer import Writer
from nmemory.records import anchors, tied_places
from nmemory.records.anchors import Fingerprint
from nmemory.records.definitions import Attestation, CapsuleRecord, Origin
from nmemory.records.errors import NMemoryError, invalid, quoted
from nmemory.records.ids import capsule_id, capsule_key, content_hash, parse_id
from nmemory.records.replies import one_warning
from nmemory.records.times import instant
from nmemory.safety.secrets.masking import mask
from nmemory.safety.taint import is_tainted
from nmemory.store import capsules, imports, labels, proposals, references, sessions
from nmemory.workspace.drift import Checkout, is_checkout_of


def new_attestation(
    writer: Writer, project: str, source: str, anchor: str, origin: Origin
) -> tuple[Attestation, str | None]:
    """Return a new record of a note's source, anchor and cited code's hash, and any warning."""
    attestation = Attestation(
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
    in_checkout = is_checkout_of(writer.context.roots, project)
    if in_checkout:
        branch, commit = writer.cited_files.head
        attestation = attestation._replace(branch=branch and mask(branch)[0], commit=commit)
    head, colon, rest = anchor.partition(":")
    session = parse_id("sess", head)
    if session and sessions.get(writer.tx, session):
        attestation = attestation._replace(anchor=colon + rest, anchor_session=session)
        return attestation._replace(fingerprint=turn_intake.fingerprint(writer.tx, anchor)), None
    explain = in_checkout and origin in ("direct", "proposal")
    cited, warning = _cite(writer, anchor, explain=explain)
    return attestation._replace(fingerprint=cited.stored()), warning


class Captured(NamedTuple):
    """The result of storing one note: the number that it has, and what else changed."""

    number: int
    is_new: bool
    # Known text gained an attestation.
    attested: bool = False
    superseded: int | None = None
    # The kind that known text had before this capture changed it.
    former_kind: str | None = None
    # Why it stays out of recall, and how to change that; or what was left as it was.
    hidden: str | None = None
    # Why an anchor that looks like a file cannot be checked as it was written.
    anchor_warning: str | None = None
    # It waits for approval.
    proposed: bool = False


def capture(
    writer: Writer, admitted: Admitted, origin: Origin = "direct", *, repeatable: bool = False
) -> Captured:
    """Store a validated note or renew a known one, and supersede the note that it replaces.

    Every refusal comes before the first write, so a refused note leaves nothing to undo. A
    `repeatable` capture, which any import is, writes nothing that the store has had before.
    """
    tx, item = writer.tx, admitted.item
    repeatable = repeatable or origin == "import"
    replaced = None if item.supersedes is None else references.live_capsule(tx, item.supersedes)
    session = _session_for(writer, admitted, repeatable)
    known, undone = _find_known(writer, admitted)
    waits = item.staged if known is None else proposals.waits(tx, known)
    if known and item.staged and not waits:
        # Any new label or validity would change the note before it was approved.
        why = f"This text is already {capsule_id(known)}, so nothing was proposed or changed."
        return Captured(known, is_new=False, hidden=why)
    topic = admitted.labels.get("topic")
    last_version = corrections.current_version(writer, admitted.project, topic, item.scope)
    # Whoever captures a text that waits only proposes it again.
    origin = "proposal" if waits else origin
    attestation, anchor_warning = new_attestation(
        writer, admitted.project, admitted.source, admitted.anchor, origin
    )
    if known and origin != "import":
        followed = _with_lines_followed(writer, known, admitted, attestation, repeatable)
        attestation, anchor_warning = followed or (attestation, anchor_warning)
    attestation = attestation._replace(
        valid_from=admitted.valid_from or writer.at, valid_to=admitted.valid_to
    )
    if given := admitted.labels.get("also_at"):
        also_at = _fingerprinted_places(writer, given, attestation, known)
        admitted = admitted._replace(labels=admitted.labels | {"also_at": also_at})
    if known is None:
        predecessor = replaced or last_version
        result = _insert_new(writer, admitted, attestation, session, predecessor, undone)
    else:
        result = _attest_again(writer, known, admitted, attestation, repeatable)
    result = result._replace(anchor_warning=anchor_warning, proposed=waits)
    is_news = result.is_new or result.attested or not repeatable
    if replaced is not None and replaced != result.number:
        result = result._replace(superseded=None if waits else replaced)
        if not (repeatable and imports.is_decided(tx, "supersedes", result.number, replaced)):
            corrections.make_current_again(writer, result.number, replaced)
            corrections.supersede(writer, result.number, replaced, imported=origin == "import")
            if known and origin != "import" and not item.kind:
                corrections.inherit_late(writer, *capsules.load(tx, (known, replaced)))
    # A correction may have inherited its topic.
    if is_news and (topic or result.superseded):
        former = corrections.lead_topic(writer, result.number, admitted.project)
        result = result._replace(superseded=result.superseded or next(iter(former), None))
    if (known or result.superseded) and not repeatable:
        lost = renew_places(writer, result.number, admitted.project, attestation)
        result = result._replace(anchor_warning=one_warning(anchor_warning, lost))
    if repeatable or not (known or waits):
        return result
    return result._replace(hidden=corrections.why_hidden(writer, result.number) or result.hidden)


def _with_lines_followed(
    writer: Writer, number: int, admitted: Admitted, offered: Attestation, repeatable: bool
) -> tuple[Attestation, str | None] | None:
    """Re-anchor a note stored again with outdated line numbers to where those lines are now."""
    if repeatable:
        like = offered._replace(valid_to=admitted.valid_to)
        earlier = capsules.attested_alike(writer.tx, number, like, admitted.valid_from)
    else:
        earlier = capsules.attestations(writer.tx, number)
    old = next((other for other in earlier if other.anchor == offered.anchor), None)
    if not (old and old.fingerprint) or anchors.is_same(old.fingerprint, offered.fingerprint):
        return None
    if anchor := _followed(writer, old):
        return new_attestation(writer, admitted.project, offered.source, anchor, offered.origin)
    if [old] != capsules.attestations(writer.tx, number, most=1):
        return None
    other_form = "path:12-30" if "#L" in old.anchor else "path#L12-L30"
    return offered._replace(fingerprint=old.fingerprint), (
        "The cited lines have changed and cannot be followed, so the note was not renewed. "
        f"Find them in the file, and give their numbers in the form {other_form}."
    )


def _session_for(writer: Writer, admitted: Admitted, repeatable: bool) -> int | None:
    """Return the number of the open session that a note is stored in, if any."""
    try:
        last_uid = writer.context.last_session.uid
        return references.open_session(writer.tx, admitted.item.session_id, last_uid)
    except NMemoryError:
        # When a load is run again, its sessions may have finished since.
        if repeatable and capsules.by_key(writer.tx, admitted.key):
            return None
        raise


def _find_known(writer: Writer, admitted: Admitted) -> tuple[int | None, int | None]:
    """Find a note by text. Return (number, None), or (None, number) if its import was undone.

    Raise if the text was forgotten, or is wanted local-only after it has been shared.
    """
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
        message = f"This text was forgotten as {capsule_id(number)}, and cannot come back."
        hint = "If the fact is wanted again, put it in other words."
        raise NMemoryError("tombstoned_capsule", message, hint)
    if item.local_only and not writer.is_local_only(number):
        message = f"This text is already {capsule_id(number)}, which other stores may hold."
        hint = "Forget it, sync, and capture it in other words with local_only."
        raise NMemoryError("already_shared", message, hint)
    return number, None


def _insert_new(
    writer: Writer,
    admitted: Admitted,
    first: Attestation,
    session: int | None,
    replaced: int | None,
    undone: int | None,
) -> Captured:
    if _ends_before_start(first):
        message = f"valid_to {first.valid_to} is before valid_from {first.valid_from}."
        raise invalid(message, "For a fact that has already ended, give valid_from too.")
    item = admitted.item
    local_only = item.local_only
    if local_only is None:
        local_only = replaced is not None and writer.is_local_only(replaced)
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
    writer.attest(number, first)
    writer.journal(capsule_id(number), admitted.source_hash)
    writer.label(number, admitted.labels)
    return Captured(number, is_new=True)


def _attest_again(
    writer: Writer, number: int, admitted: Admitted, offered: Attestation, repeatable: bool
) -> Captured:
    """Update a note whose text is stored again with any new source, anchor, validity or labels."""
    if repeatable:
        earlier = capsules.attested_alike(writer.tx, number, offered, admitted.valid_from)
    else:
        earlier = capsules.attestations(writer.tx, number, most=1)
    attested = not _ends_before_start(offered) and all(
        _adds_to(old, offered, admitted, writer.now) for old in earlier
    )
    if attested:
        writer.attest(number, offered)
    if attested or not repeatable:
        writer.journal(capsule_id(number))
    current = {name: label.value for name, label in labels.of_capsule(writer.tx, number).items()}
    changes = {
        name: value
        for name, value in admitted.labels.items()
        if not (offered.origin == "import" and name in current)
        # A text that a load gives again, from a new place, returns to the head of its topic.
        and not (repeatable and current.get(name) == value and not (attested and name == "topic"))
    }
    former, kept = current.get("kind"), None
    if former == "constraint" and changes.pop("kind", former) != former:
        kept = f"{capsule_id(number)} stays a constraint. Only memory_classify changes that."
    writer.label(number, changes)
    former_kind = None if changes.get("kind") in (None, former) else former
    return Captured(number, is_new=False, attested=attested, former_kind=former_kind, hidden=kept)


def _adds_to(old: Attestation, new: Attestation, admitted: Admitted, now: int) -> bool:
    """Return whether storing a note again changes its source, anchor, cited lines or validity."""
    if admitted.valid_from is None:
        starts_anew = instant(old.valid_from) > now
    else:
        starts_anew = instant(old.valid_from) != instant(new.valid_from)
    cited = anchors.parse_fingerprint(new.fingerprint).hashes or anchors.cited_uids(new.fingerprint)
    return (
        starts_anew
        or (old.source, old.shown_anchor) != (new.source, new.shown_anchor)
        or (old.valid_to and instant(old.valid_to)) != (new.valid_to and instant(new.valid_to))
        # Where the file cannot be read, the fingerprint that was taken is not given up.
        or (bool(cited) and not anchors.is_same(old.fingerprint, new.fingerprint))
        or new.origin not in ("import", old.origin)
    )


def _ends_before_start(attestation: Attestation) -> bool:
    ends = attestation.valid_to
    return ends is not None and instant(ends) < instant(attestation.valid_from)


def _fingerprinted_places(
    writer: Writer, given: str, attestation: Attestation, known: int | None
) -> str:
    """Return a note's extra anchors (`also_at`) with hashes of their lines. Raise if unreadable."""
    earlier = labels.tied_places(writer.tx, known, attestation) if known else []
    by_anchor, places = {place.anchor: place for place in earlier}, []
    for anchor, _ in tied_places.parse(given):
        # The line numbers of a place that the note has already may be old.
        if anchor in by_anchor:
            if not (followed := _followed(writer, by_anchor[anchor])):
                places.append((anchor, by_anchor[anchor].fingerprint))
                continue
            anchor = followed
        cited, warning = _cite(writer, anchor)
        if warning or not cited.hashes:
            raise invalid(
                f"also_at {quoted(anchor)} cannot be checked. {warning or 'It names no file.'}",
                "Give also_at lines of this repository's files, as in src/app.py:12-30.",
            )
        places.append((anchor, cited.stored()))
    return tied_places.to_label(places)


def renew_places(writer: Writer, number: int, project: str, attestation: Attestation) -> str | None:
    """Rehash the changed code at a note's extra anchors. Return a warning if any is not found."""
    old = labels.tied_places(writer.tx, number, attestation)
    if not (old and is_checkout_of(writer.context.roots, project)):
        return None
    checkout, lost = Checkout(writer.context.roots, writer.tx), []
    places = {place: (place.anchor, place.fingerprint) for place in old}
    changed = [place for place in old if checkout.check_own_file(place, number).warning]
    for place in changed:
        anchor = _followed(writer, place)
        cited, warning = _cite(writer, anchor or "")
        if anchor and cited.hashes and not warning:
            places[place] = anchor, cited.stored()
        else:
            lost.append(quoted(place.anchor))
    if len(lost) < len(changed):
        writer.label(number, {"also_at": tied_places.to_label(places.values())})
    advice = "Store the note again, with their numbers in another form, such as path#L12-L30."
    return f"The tied lines at {', '.join(lost)} cannot be followed. {advice}" if lost else None


def _followed(writer: Writer, place: Attestation) -> str | None:
    # Most writes renew nothing, and this loads subprocess.
    from nmemory.workspace.line_history import renewed_anchor

    return renewed_anchor(writer.context.roots, place)


def _cite(writer: Writer, anchor: str, *, explain: bool = True) -> tuple[Fingerprint, str | None]:
    cited, warning = writer.cited_files.cite(anchor, explain=explain)
    return cited._replace(path=mask(cited.path)[0]), warning
