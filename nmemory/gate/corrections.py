"""Makes one note replace another, which passes on its kind, tags, topic and task dependencies."""

import json
from functools import partial

from nmemory.gate.writer import Writer
from nmemory.records.cycles import farthest_first
from nmemory.records.definitions import LABELS, NO_LABEL, Capsule, Label
from nmemory.records.errors import invalid
from nmemory.records.ids import capsule_id, node_id
from nmemory.records.replies import to_text
from nmemory.store import capsules, derived, edges, imports, labels, proposals, topics
from nmemory.store.transaction import Transaction
from nmemory.text.words import fold

# The kinds that a session's start gives.
_BRIEFED = ("constraint", "decision", "failure_pattern")
# An imported note has these from its file, which may have dropped them on purpose.
_FROM_THE_FILE = ("kind", "tags", "applies_to")


def supersede(writer: Writer, new: int, old: int, *, imported: bool = False) -> None:
    """Record that note `new` replaces `old`, and pass on its kind, tags and task dependencies."""
    writer.relate("supersedes", new, old, imported=imported)
    # A proposal's edge waits too, and its approval calls this again.
    if not proposals.waits(writer.tx, new):
        _inherit(writer, new, old, imported)


def inherit_late(writer: Writer, new: Capsule, old: Capsule) -> list[int]:
    """Pass a replaced note's kind, tags and task dependencies to an existing successor note.

    Its latest version inherits. Return the other versions of a topic that this replaces.
    """
    derived.settle(writer.tx)
    heir = capsules.get(writer.tx, _latest_version(writer.tx, new.id))
    if heir is None or heir.id == old.id or proposals.waits(writer.tx, new.id):
        return []
    _inherit(writer, heir.id, old.id)
    # Its own kind was not chosen for this, so that must not take a note out of the briefing.
    is_demoted = old.kind == "constraint" or (old.kind in _BRIEFED and heir.kind not in _BRIEFED)
    if old.kind and heir.kind not in (None, old.kind) and is_demoted:
        writer.label(heir.id, {"kind": old.kind})
    return lead_topic(writer, heir.id, heir.project)


def take_back_labels(writer: Writer, new: Capsule, old: Capsule) -> None:
    """Remove the labels that `new` inherited from `old` when it was linked as its successor."""
    edge = edges.get(writer.tx, "supersedes", new.id, old.id)
    if edge and edge.active and edge.at != new.created_at:
        own = labels.of_capsule(writer.tx, new.id)
        # They are known by their time.
        for name, label in labels.of_capsule(writer.tx, old.id).items():
            if name in own and (own[name].at, own[name].value) == (edge.at, label.value):
                writer.label(new.id, {name: NO_LABEL})


def call_off(writer: Writer, capsule: Capsule) -> None:
    """Cancel a future-dated note's replacement of older notes, so that those stay current."""
    if capsule.exclusion(writer.now) == "not_yet_valid":
        for old in edges.targets(writer.tx, "supersedes", capsule.id):
            writer.relate("supersedes", capsule.id, old, active=False)


def require_lasting_heir(writer: Writer, new: int, replaced: int) -> None:
    """Raise if a note of kind `constraint` was replaced by one that recall hides or will hide."""
    old = capsules.get(writer.tx, replaced)
    if not old or old.kind != "constraint" or old.tier != "active" or old.falsified:
        return
    derived.settle(writer.tx)
    heir = capsules.get(writer.tx, _latest_version(writer.tx, new))
    if old.expired(writer.now) or (heir and heir.proposed):
        return
    problem = heir.barred or (heir.expired(writer.now) and "expired") if heir else "forgotten"
    if problem or (heir and heir.valid_to and not old.attestation.valid_to):
        name, flaw = capsule_id(replaced), f"is {problem}" if problem else "expires"
        raise invalid(
            f"{name} is a constraint, and its successor {flaw}.",
            "Supersede it with a note that lasts. To end it, archive it or capture it again with "
            f"valid_to. For a passing exception, relate a note to {name} with the kind corrects.",
        )


def _inherit(writer: Writer, new: int, old: int, imported: bool = False) -> None:
    tx = writer.tx
    old_labels, new_labels = labels.of_capsule(tx, old), labels.of_capsule(tx, new)
    # Text on a local-only capsule must not leave this store on a shared one.
    would_leak = writer.is_local_only(old) and not writer.is_local_only(new)
    inherited = {
        name: value
        for name, label in old_labels.items()
        if not (imported and name in _FROM_THE_FILE) and (LABELS[name].choices or not would_leak)
        if (value := _inherited_value(label, new_labels.get(name)))
    }
    writer.label(new, inherited)
    kind = new_labels["kind"].value if "kind" in new_labels else inherited.get("kind")
    # A task that gives way to another kind, such as a decision, is over.
    if kind == "task" or "kind" not in old_labels or old_labels["kind"].value != "task":
        _take_place_in_graph(writer, new, old)
        if "marked_done" in old_labels and "marked_done" not in new_labels:
            writer.label(new, {"marked_done": old_labels["marked_done"].value})


def _inherited_value(old: Label, own: Label | None) -> str | None:
    """Return the value of an attribute, such as tags, that a replacing note inherits, or None."""
    rule = LABELS[old.name]
    if own is None:
        return old.value if rule.inherited else None
    # An empty list asks to drop the old one's.
    if rule.inherited != "added" or not rule.items or not (items := json.loads(own.value)):
        return None
    known = set(map(fold, items))
    added = [item for item in json.loads(old.value) if fold(item) not in known]
    joined = (items + added)[: rule.items.most]
    return to_text(joined) if joined != items else None


def current_version(
    writer: Writer, project: str, topic: str | None, scope: str | None = None
) -> int | None:
    """Return the number of the note that is current under a topic name in a project, or None."""
    if topic is None:
        return None
    derived.settle(writer.tx)
    return next(iter(topics.standing(writer.tx, project, topic, scope)), None)


def lead_topic(writer: Writer, number: int, project: str) -> list[int]:
    """Make a note replace all others filed under the same topic name, and return their numbers."""
    # This is also the way back to an earlier text, which time may have moved to the archive.
    tx = writer.tx
    own_labels = labels.of_capsule(tx, number)
    if "topic" not in own_labels or proposals.waits(tx, number):
        return []
    derived.settle(tx)
    scope = own_labels["scope"].value if "scope" in own_labels else None
    versions = topics.standing(tx, project, own_labels["topic"].value, scope)
    replaced = [version for version in versions if version != number]
    for edge in edges.touching(tx, number):
        if (edge.kind, edge.to_id) == ("supersedes", number):
            writer.relate("supersedes", edge.from_id, number, active=False)
            writer.journal(capsule_id(edge.from_id))
    for old in replaced:
        supersede(writer, number, old)
    if replaced:
        # Stamped after its edges, so that the highest stamp is never a superseded version's.
        writer.label(number, {"topic": own_labels["topic"].value})
        if "tier" in own_labels and own_labels["tier"].value == "archived":
            writer.label(number, {"tier": "active"})
    return replaced


def make_current_again(writer: Writer, returning: int, replaced: int) -> None:
    """Revive old note `returning`: undo its replacement by `replaced` or its earlier versions."""
    # Otherwise an old text that is stored again in place of a later version would close a loop.
    tx = writer.tx
    successors = edges.sources(tx, "supersedes", returning)
    if successors and not proposals.waits(tx, returning):
        versions = farthest_first([replaced], lambda node: edges.targets(tx, "supersedes", node))
        for successor in sorted(set(successors).intersection(versions)):
            writer.relate("supersedes", successor, returning, active=False)
            writer.journal(capsule_id(successor))


def why_hidden(writer: Writer, number: int) -> str | None:
    """Return a message saying why recall leaves a note out and how to undo that, or None."""
    tx, name = writer.tx, capsule_id(number)
    derived.settle(tx)
    capsule = capsules.get(tx, number)
    match reason := capsule and capsule.exclusion(writer.now):
        case "proposed":
            return proposal_warning(number)
        case str() if proposals.waits(tx, number):
            state = f"was proposed before and is {reason} now"
            return f"{name} {state}, so the owner is not asked again."
        case "superseded":
            latest = capsule_id(_latest_version(tx, number))
            state = f"superseded by {latest}"
            remedy = f"If it holds again, capture it with supersedes: {latest}."
        case "falsified":
            by = ", ".join(map(node_id, edges.sources(tx, "falsifies", number)[:3]))
            state = f"falsified by {by}"
            remedy = "If it holds after all, retract that edge with memory_relate."
        case "archived" | "quarantined":
            state = reason
            remedy = "To bring it back, give it the tier active with memory_classify."
        case _:
            return None
    return f"{name} is {state}, so recall leaves it out. {remedy}"


def proposal_warning(number: int) -> str:
    """Return the warning that a new note stays out of recall until the store's owner approves."""
    name = capsule_id(number)
    return (
        f"{name} is a proposal. Recall leaves it out, and it changes no other note, "
        f"until the owner approves it with `nmemory confirm {name}`."
    )


def _latest_version(tx: Transaction, number: int) -> int:
    return farthest_first([number], partial(topics.successors, tx))[0]


def _take_place_in_graph(writer: Writer, new: int, old: int) -> None:
    """Copy a replaced task's dependencies, and the links that show it done, to the new note."""
    # It does not witness what the old one witnessed: the correction may say that the work failed.
    for edge in edges.touching(writer.tx, old):
        if edge.kind == "blocks" or (edge.kind == "witnesses" and edge.to_id == old):
            start, end = (new if node == old else node for node in (edge.from_id, edge.to_id))
            if start != end and not imports.is_decided(writer.tx, edge.kind, start, end):
                writer.relate(edge.kind, start, end, imported=edge.origin == "import")
                writer.journal(capsule_id(start))
