"""Chooses part of a store's records: for a partial merge, or for the dump of one project."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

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
    """Return whether a record is an unretracted link saying a note is replaced or disproved."""
    return bool(record.get("active")) and record.get("kind") in ("supersedes", "falsifies")


def _edges_in_force(records: Iterable[Record]) -> list[Record]:
    """Return the unretracted links that replace or disprove notes, less each cycle's oldest."""
    edges = sorted(filter(outdates, records), key=lambda edge: edge["stamp"], reverse=True)
    links = [_link(edge) for edge in edges if edge["kind"] == "supersedes"]
    ignored = loop_closers(in_loops(list(dict.fromkeys(links))))
    return [edge for edge in edges if edge["kind"] != "supersedes" or _link(edge) not in ignored]


def revived_keys(arriving: set[str], carried: Iterable[Record], lost: list[Record]) -> set[str]:
    """Return the incoming outdated notes that would look current without the links in `lost`."""
    # They would arrive as current, so they must stay behind, and then so do their own edges.
    links = (link for link in map(_link, carried) if arriving.issuperset(link))
    return reachable(successors(links), arriving & {edge["end"] for edge in lost})


def _link(edge: Record) -> tuple[str, str]:
    return edge["start"], edge["end"]


def select(
    source: MergeSource, ours: Store, project: str | None, tags: Sequence[str]
) -> MergeSource:
    """Return a source narrowed to one project's notes, or to those with all of some tags.

    `source` must offer all that it has: an edge may join notes that this store has already.
    """
    wanted = {fold(tag.strip()) for tag in tags}
    by_type: defaultdict[str, list[Offer]] = defaultdict(list)
    for offer in source.offers:
        record_type, its_project = offer.record["type"], offer.record.get("project", project)
        if record_type != "turn" and project in (None, its_project):
            by_type[record_type].append(offer)
    capsules = [offer.record for offer in by_type["capsule"]]
    chosen = {row["key"]: row for row in capsules if not row["tombstone"] and wanted <= _tags(row)}
    carried, projects = set(chosen), {project, *(row["project"] for row in chosen.values())}
    with ours.read() as tx:
        for row in filter(is_forgotten, capsules):
            # A forget takes the tags too, so one that came by its tag is known by its key.
            if row["project"] in projects or number_of(tx, ("capsule", row["key"])):
                carried.add(row["key"])
    if not carried:
        raise invalid("The source has no shared note of that selection.", "Check the spelling.")
    edges = _edges_in_force(offer.record for offer in by_type["edge"])
    outdated = revived_keys(set(chosen), edges, [e for e in edges if e["start"] not in carried])
    cited = {uid for row in chosen.values() for uid in _cited_sessions(row)}
    offers = []
    for offer in by_type["session"]:
        if (row := offer.record)["uid"] in cited:
            offers.append(offer if is_forgotten(row) else offer._replace(record=_bare_session(row)))
    for offer in by_type["capsule"]:
        if (row := offer.record)["key"] in carried:
            flaw = REASON if row["key"] in outdated else offer.flaw
            offers.append(offer._replace(record=row | {"session": None}, flaw=flaw))
    carried -= outdated
    offers += [offer for offer in by_type["edge"] if carried.issuperset(_link(offer.record))]
    return MergeSource(offers, len(chosen))


def _cited_sessions(record: Record) -> list[str | None]:
    return [attestation["anchor_session"] for attestation in record.get("attestations", ())]


def _tags(capsule: Record) -> set[str]:
    try:
        return set(map(fold, orjson.loads(_label(capsule, "tags") or "[]")))
    except (ValueError, TypeError, AttributeError):
        return set()


def _bare_session(session: Record) -> Record:
    """Return a session's record without its summary, versioned so that a full copy wins a merge."""
    stamp = f"{0:017d}-{int(session['finished_at'] is not None)}"
    return SYNCED["session"].without_text(session) | {"stamp": stamp}


def _label(capsule: Record, name: str) -> str | None:
    return next((label["value"] for label in capsule["labels"] if label["name"] == name), None)


class ProjectDump(NamedTuple):
    """The records of one project's dump, and counts of the personal and outdated notes left out."""

    records: list[Record]
    personal: int
    # Something outside the dump outdates these.
    left_out: int


def project_dump(context: Context, tx: Transaction, project: str) -> ProjectDump:
    """Choose the records of a project's dump: its own, less what is personal.

    An outcome, a preference or an edge belongs to the project if all that it is tied to does.
    Aliases stay out. So do global notes, and turns, but for the stubs that carry a forget.
    """
    by_type: defaultdict[str, list[Record]] = defaultdict(list)
    for record in everything(tx):
        is_wanted = record["type"] != "turn" or is_forgotten(record)
        if is_wanted and record.get("project") in (None, project):
            by_type[record["type"]].append(record)
    if not (by_type["capsule"] or by_type["turn"]):
        message = f"The store has no shared note of project {quoted(project)}."
        raise invalid(message, "`nmemory digest --all` lists the projects.")
    # Only a repository's checkout tells what git ignores.
    is_repository = project != "default" and project in clones.projects(tx)
    if is_repository and project != context.roots.repository_project:
        hint = "Run this in a checkout of it, where git can tell which files are personal."
        raise invalid(f"Project {quoted(project)} is another repository's.", hint)
    public = list(_without_personal(context, by_type["capsule"]))
    keys = {capsule["key"] for capsule in public}
    live = {capsule["key"] for capsule in public if not capsule["tombstone"]}
    # By an outcome's uid, the keys of the capsules that it is about or has an edge to.
    about = {row["uid"]: {row["capsule"]} - {None} for row in by_type["outcome"]}
    for edge in by_type["edge"]:
        about.get(edge["start"], set()).add(edge["end"])

    def has(name: str) -> bool:
        return (about.get(name) or {name}) <= keys

    edges = _edges_in_force(by_type["edge"])
    # An outcome goes with its capsule, and may have falsified another: hence the loop.
    while outdated := revived_keys(live & keys, edges, [e for e in edges if not has(e["start"])]):
        keys -= outdated
    records = [*_named_sessions(tx, project, by_type), *by_type["turn"]]
    records += [capsule for capsule in public if capsule["key"] in keys]
    for record_type, ties in _TIES.items():
        records += [row for row in by_type[record_type] if all(has(row[tie]) for tie in ties)]
    return ProjectDump(records, len(by_type["capsule"]) - len(public), len(live - keys))


def _named_sessions(
    tx: Transaction, project: str, by_type: dict[str, list[Record]]
) -> Iterator[Record]:
    """Yield the sessions a project's dump names, blanking the summary if they span projects."""
    naming = by_type["capsule"] + by_type["turn"]
    named = {uid for record in naming for uid in (record["session"], *_cited_sessions(record))}
    own = {session.uid for _, session in sessions.of_project(tx, project)}
    for session in by_type["session"]:
        # The forget of its summary must travel, but its reason may speak of another project.
        bare = {key: value for key, value in _bare_session(session).items() if key != "reason"}
        if session["uid"] in named:
            yield session if session["uid"] in own else bare


def _without_personal(context: Context, capsules: list[Record]) -> Iterator[Record]:
    """Yield the notes fit to export, dropping citations of git-ignored or home-folder files.

    Global notes stay out, as do those that cite only such files or name one in `also_at`.
    Forgotten notes are always yielded.
    """
    places = {
        place for row in capsules for place in (*map(_provenance, row["attestations"]), *_tied(row))
    }
    personal = personal_among(places, context.roots, context.environ)
    for capsule in capsules:
        public = [row for row in capsule["attestations"] if _provenance(row) not in personal]
        is_personal = _label(capsule, "scope") == "global" or personal & _tied(capsule)
        if (public and not is_personal) or capsule["tombstone"]:
            yield capsule | {"attestations": public}


def _provenance(attestation: Record) -> Provenance:
    return Provenance._make(attestation[name] for name in Provenance._fields)


def _tied(capsule: Record) -> set[Provenance]:
    places = tied_places.parse(_label(capsule, "also_at"))
    return {Provenance("also_at", *place) for place in places}
