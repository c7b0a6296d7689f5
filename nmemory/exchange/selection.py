"""Chooses part of a store's records: for a partial merge, or for the dump of one project.

A capsule stays behind if it would arrive as current only because what outdates it stays behind.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import orjson

from nmemory.context import Context
from nmemory.exchange.validate import MergeSource, Offer
from nmemory.records import tied_places
from nmemory.records.cycles import in_loops, loop_closers, reachable, successors
from nmemory.records.errors import invalid, quoted
from nmemory.records.tables import SYNCED, Record, is_forgotten
from nmemory.store import clones, sessions
from nmemory.store.store import Store
from nmemory.store.sync_records import everything, number_of
from nmemory.store.transaction import Transaction
from nmemory.text.words import fold
from nmemory.workspace.personal import Provenance, personal_among

REASON = "what supersedes or falsifies it is not carried, so any copy here stays as it was"
# By type, the fields that name the capsules or outcomes with which a record goes into a dump.
_TIES = {"outcome": ("uid",), "preference": ("preferred", "rejected"), "edge": ("start", "end")}


def outdates(record: Record) -> bool:
    """Return whether a record is an active `supersedes` or `falsifies` edge."""
    return bool(record.get("active")) and record.get("kind") in ("supersedes", "falsifies")


def _edges_in_force(edges: list[Record]) -> list[Record]:
    """Return the edges without the oldest of each supersession loop, which outdates nothing."""
    newest_first = sorted(edges, key=lambda edge: edge["stamp"], reverse=True)
    links = [_link(edge) for edge in newest_first if edge["kind"] == "supersedes"]
    ignored = loop_closers(in_loops(list(dict.fromkeys(links))))
    return [edge for edge in edges if edge["kind"] != "supersedes" or _link(edge) not in ignored]


def revived_keys(arriving: set[str], carried: Iterable[Record], lost: list[Record]) -> set[str]:
    """Return the arriving capsules that a lost edge outdates, and all that those outdate."""
    # They must stay behind, and then so do their own edges.
    links = (link for link in map(_link, carried) if arriving.issuperset(link))
    return reachable(successors(links), arriving & {edge["end"] for edge in lost})


def _link(edge: Record) -> tuple[str, str]:
    return edge["start"], edge["end"]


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
        is_wanted = record["type"] == "capsule" and project in (None, record["project"])
        if is_wanted and record["tombstone"]:
            forgotten[record["key"]] = record["project"]
        elif is_wanted and wanted <= _tags(record):
            chosen.add(record["key"])
            projects.add(record["project"])
            cited.update(_cited_sessions(record))
        elif outdates(record):
            outdating.append(record)
    # Forgetting takes a capsule's tags too, so one that came by its tag is known by its key.
    with ours.read() as tx:
        known = {key for key in forgotten if number_of(tx, ("capsule", key))}
    carried = chosen | known | {key for key, home in forgotten.items() if home in projects}
    if not carried:
        raise invalid(
            "The source has no shared note of that project or tag.", "Check the spelling."
        )
    outdating = _edges_in_force(outdating)
    lost = [edge for edge in outdating if edge["start"] not in carried]
    outdated = revived_keys(chosen, outdating, lost)
    arriving = carried - outdated

    def offers() -> Iterator[Offer]:
        for offer in source.offers():
            record = offer.record
            if record["type"] == "session" and record["uid"] in cited:
                yield (
                    offer if is_forgotten(record) else offer._replace(record=_bare_session(record))
                )
            elif record.get("key") in carried:
                flaw = REASON if record["key"] in outdated else offer.flaw
                yield offer._replace(record=record | {"session": None}, flaw=flaw)
            elif record["type"] == "edge" and {record["start"], record["end"]} <= arriving:
                yield offer

    return MergeSource(offers, len(chosen))


def _cited_sessions(record: Record) -> list[str | None]:
    return [attestation["anchor_session"] for attestation in record.get("attestations", ())]


def _tags(capsule: Record) -> set[str]:
    try:
        return set(map(fold, orjson.loads(_label(capsule, "tags") or "[]")))
    except (ValueError, TypeError, AttributeError):
        return set()


def _bare_session(session: Record) -> Record:
    """Return just enough of a session for an anchor to name it. The whole record outranks this."""
    stamp = f"{0:017d}-{int(session['finished_at'] is not None)}"
    return SYNCED["session"].without_text(session) | {"stamp": stamp}


def _label(capsule: Record, name: str) -> str | None:
    return next((label["value"] for label in capsule["labels"] if label["name"] == name), None)


def _provenance(attestation: Record) -> Provenance:
    return Provenance._make(attestation[name] for name in Provenance._fields)


class ProjectChoice:
    """Decides which records go into a project's dump: its own, less what is personal.

    Capsules and turns name their project. An outcome, a preference or a session belongs to the
    project if all that it is tied to does. Aliases stay out. So do global notes, notes from
    personal files, and turns, but for the stubs that carry a forget.
    """

    def __init__(self, context: Context, tx: Transaction, project: str) -> None:
        self._project = project
        self._own_sessions = {session.uid for _, session in sessions.of_project(tx, project)}
        # The sessions that its capsules and turns name, which may serve other projects too.
        self._named_sessions: set[str | None] = set()
        self._capsules: set[str] = set()
        # By an outcome's uid, the keys of the capsules that it is about or has an edge to.
        self._outcomes: dict[str, set[str]] = defaultdict(set)
        self._provenances: dict[str, set[Provenance]] = {}
        self._tied: dict[Provenance, set[str]] = defaultdict(set)
        outdating = []
        for record in everything(tx):
            self._note(record)
            if outdates(record):
                outdating.append(record)
        if not self._named_sessions:
            message = f"The store has no shared note of project {quoted(project)}."
            raise invalid(message, "`nmemory digest --all` lists the projects.")
        # Only a repository's checkout tells what git ignores.
        is_repository = project != "default" and project in clones.projects(tx)
        if is_repository and project != context.roots.repository_project:
            hint = "Run this in a checkout of it, where git can tell which files are personal."
            raise invalid(f"Project {quoted(project)} is another repository's.", hint)
        places = set(self._tied).union(*self._provenances.values())
        self._personal = personal_among(places, context.roots, context.environ)
        live = {key for key, cited in self._provenances.items() if cited - self._personal}
        live -= {key for place in self._personal for key in self._tied.get(place, ())}
        self._capsules -= self._provenances.keys() - live
        self.personal = len(self._provenances) - len(live)
        edges = _edges_in_force(outdating)
        # An outcome goes with its capsule, and may have falsified another: hence the loop.
        while outdated := revived_keys(live & self._capsules, edges, self._lost(edges)):
            self._capsules -= outdated
        self.left_out = len(live - self._capsules)

    def carried(self, record: Record) -> Record | None:
        """Return the record as it goes into the dump, or None if it stays out."""
        if record["type"] == "session":
            if record["uid"] not in self._named_sessions:
                return None
            if record["uid"] in self._own_sessions:
                return record
            # The forget of its summary must travel, but its reason may speak of another project.
            return {key: value for key, value in _bare_session(record).items() if key != "reason"}
        if record["type"] == "turn":
            return record if record["project"] == self._project and is_forgotten(record) else None
        if record["type"] == "capsule":
            # A text that a project's file has too goes without the mention of the personal one.
            public = [
                row for row in record["attestations"] if _provenance(row) not in self._personal
            ]
            return record | {"attestations": public} if record["key"] in self._capsules else None
        ties = record.get("project") in (None, self._project) and _TIES.get(record["type"])
        return record if ties and all(self._has(record[tie]) for tie in ties) else None

    def _note(self, record: Record) -> None:
        """Note the capsules, sessions and edges by which a record is tied to the project."""
        is_own = record.get("project") == self._project
        if is_own and record["type"] == "turn" and is_forgotten(record):
            self._named_sessions.add(record["session"])
        elif is_own and record["type"] == "capsule":
            self._named_sessions.update([record["session"], *_cited_sessions(record)])
            self._capsules.add(record["key"])
            if not is_forgotten(record):
                public = () if _label(record, "scope") == "global" else record["attestations"]
                self._provenances[record["key"]] = set(map(_provenance, public))
                for place in tied_places.parse(_label(record, "also_at")):
                    self._tied[Provenance("also_at", *place)].add(record["key"])
        elif record["type"] == "outcome" and record["capsule"]:
            self._outcomes[record["uid"]].add(record["capsule"])
        elif record.get("start_type") == "outcome":
            self._outcomes[record["start"]].add(record["end"])

    def _lost(self, edges: list[Record]) -> list[Record]:
        return [edge for edge in edges if not self._has(edge["start"])]

    def _has(self, name: str) -> bool:
        """Return whether a capsule's key or an outcome's uid is in the dump."""
        return self._outcomes.get(name, {name}) <= self._capsules
