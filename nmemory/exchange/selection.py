"""Chooses part of a store's records: for a partial merge, or for the dump of one project."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import orjson

from nmemory.exchange.merge_sources import MergeSource
from nmemory.exchange.revival_guard import (
    REASON,
    REASON_IF_HELD,
    edges_in_force,
    outdates,
    revived_keys,
)
from nmemory.exchange.validate import Offer
from nmemory.records.errors import invalid, quoted
from nmemory.records.tables import SYNCED, Record, is_forgotten
from nmemory.store import sessions, sync_records
from nmemory.store.store import Store
from nmemory.store.transaction import Transaction
from nmemory.text.words import fold


def select(
    source: MergeSource, ours: Store, project: str | None, tags: Sequence[str]
) -> MergeSource:
    """Return a source narrowed to one project's capsules, or to those with all of some tags.

    `source` must offer all that it has: an edge may join capsules that this store has already.
    """
    wanted = {fold(tag.strip()) for tag in tags}
    chosen: set[str] = set()
    projects = {project}
    cited: set[str | None] = set()
    forgotten: dict[str, str] = {}
    outdating: list[Record] = []
    for record in (offer.record for offer in source.offers()):
        if record["type"] == "capsule" and project in (None, record["project"]):
            if record["tombstone"]:
                forgotten[record["key"]] = record["project"]
            elif wanted <= _tags(record):
                chosen.add(record["key"])
                projects.add(record["project"])
                cited.update(
                    attestation["anchor_session"] for attestation in record["attestations"]
                )
        elif outdates(record):
            outdating.append(record)
    outdating = edges_in_force(outdating)
    with ours.read() as tx:

        def is_ours(key: str) -> bool:
            return bool(sync_records.number_of(tx, ("capsule", key)))

        # Forgetting takes a capsule's tags too, so one that came by its tag is known by its key.
        carried = chosen | {
            key for key, home in forgotten.items() if home in projects or is_ours(key)
        }
        lost = [edge for edge in outdating if edge["start"] not in carried]
        outdated = {
            key: REASON_IF_HELD if is_ours(key) else REASON
            for key in revived_keys(chosen, outdating, lost)
        }
    if not carried:
        asked = f"project {quoted(project)}" if project and not tags else "that selection"
        raise invalid(f"The source has no shared capsule of {asked}.", "Check the spelling.")
    carried -= outdated.keys()
    offers = partial(_offers, source, carried, outdated, cited)
    return MergeSource(offers, len(chosen))


def _offers(
    source: MergeSource, carried: set[str], outdated: dict[str, str], cited: set[str | None]
) -> Iterator[Offer]:
    for offer in source.offers():
        record, record_type = offer.record, offer.record["type"]
        if record_type == "session" and record["uid"] in cited:
            yield offer._replace(record=record if is_forgotten(record) else _bare_session(record))
        elif record_type == "capsule" and record["key"] in outdated:
            yield offer._replace(flaw=outdated[record["key"]])
        elif record_type == "capsule" and record["key"] in carried:
            yield offer._replace(record=record | {"session": None})
        elif record_type == "edge" and {record["start"], record["end"]} <= carried:
            yield offer


def _tags(capsule: Record) -> set[str]:
    try:
        values = (label["value"] for label in capsule["labels"] if label["name"] == "tags")
        return {fold(tag) for value in values for tag in orjson.loads(value)}
    except (ValueError, TypeError, AttributeError):
        return set()


def _bare_session(session: Record) -> Record:
    """Return just enough of a session for an anchor to name it. The whole record outranks this."""
    stamp = f"{0:017d}-{int(session['finished_at'] is not None)}"
    return SYNCED["session"].without_text(session) | {"stamp": stamp}


class ProjectChoice:
    """Decides which records go into a project's dump: all of its own, and no text of any other.

    Capsules and turns name their project. An outcome, a preference or a session belongs to the
    project if all that it is tied to does. Aliases belong to no project.
    """

    def __init__(self, tx: Transaction, project: str) -> None:
        self._project = project
        self._own_sessions = {session.uid for _, session in sessions.of_project(tx, project)}
        # The sessions that its capsules and turns name, which may serve other projects too.
        self._named_sessions: set[str | None] = set()
        self._capsules: set[str] = set()
        # By an outcome's uid, the keys of the capsules that it is about or has an edge to.
        self._outcomes: dict[str, set[str]] = defaultdict(set)
        self._live: set[str] = set()
        self._outdating: list[Record] = []
        for record in sync_records.everything(tx):
            self._note(record)
        if not self._named_sessions:
            message = f"The store has no shared capsule or turn of project {quoted(project)}."
            raise invalid(message, "`nmemory digest` lists the projects.")
        self.left_out = self._leave_out_revived()

    def carried(self, record: Record) -> Record | None:
        """Return the record as it goes into the dump, or None if it stays out."""
        match record["type"]:
            case "session":
                return self._session(record)
            case "turn":
                is_carried = record["project"] == self._project
            case "capsule":
                is_carried = record["key"] in self._capsules
            case "outcome":
                is_carried = self._has(record["uid"])
            case "preference":
                is_carried = self._has(record["preferred"]) and self._has(record["rejected"])
            case "edge":
                is_carried = self._has(record["start"]) and self._has(record["end"])
            case _:
                is_carried = False
        return record if is_carried else None

    def _note(self, record: Record) -> None:
        """Note the capsules, sessions and edges by which a record is tied to the project."""
        if record.get("project") == self._project:
            cited = (
                attestation["anchor_session"] for attestation in record.get("attestations", ())
            )
            self._named_sessions.update([record["session"], *cited])
            if record["type"] == "capsule":
                self._capsules.add(record["key"])
                if not is_forgotten(record):
                    self._live.add(record["key"])
        elif record["type"] == "outcome" and record["capsule"]:
            self._outcomes[record["uid"]].add(record["capsule"])
        elif record.get("start_type") == "outcome":
            self._outcomes[record["start"]].add(record["end"])
        if outdates(record):
            self._outdating.append(record)

    def _leave_out_revived(self) -> int:
        """Drop the capsules that only something outside the dump outdates. Return how many."""
        edges, before = edges_in_force(self._outdating), len(self._capsules)
        # An outcome goes with its capsule, and may have falsified another: hence the loop.
        while outdated := revived_keys(
            self._live, edges, [edge for edge in edges if not self._has(edge["start"])]
        ):
            self._live -= outdated
            self._capsules -= outdated
        return before - len(self._capsules)

    def _has(self, name: str) -> bool:
        """Return whether a capsule's key or an outcome's uid is in the dump."""
        return self._outcomes.get(name, {name}) <= self._capsules

    def _session(self, session: Record) -> Record | None:
        if session["uid"] not in self._named_sessions:
            return None
        if session["uid"] in self._own_sessions:
            return session
        # The forget of its summary must travel, but its reason may speak of another project.
        return {name: value for name, value in _bare_session(session).items() if name != "reason"}
