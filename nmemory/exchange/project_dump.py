"""Chooses the records for a dump of one project: all of its own, and no text of any other.

Capsules and turns name their project. An outcome, a preference or a session belongs to the project
if all that it is tied to does. Aliases belong to no project.
"""

from collections import defaultdict

from nmemory.exchange.revival_guard import edges_in_force, outdates, revived_keys
from nmemory.exchange.selection import bare_session
from nmemory.records.errors import invalid, quoted
from nmemory.records.tables import Record, is_forgotten
from nmemory.store import sessions, sync_records
from nmemory.store.transaction import Transaction


class ProjectChoice:
    """Decides which of a store's records go into the dump of one project."""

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
        return {name: value for name, value in bare_session(session).items() if name != "reason"}
