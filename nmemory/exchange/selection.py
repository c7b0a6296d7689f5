"""Chooses the records of a partial merge: some capsules, their edges, and their tombstones."""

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
from nmemory.store import sync_records
from nmemory.store.store import Store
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
            yield offer._replace(record=record if is_forgotten(record) else bare_session(record))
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


def bare_session(session: Record) -> Record:
    """Return just enough of a session for an anchor to name it. The whole record outranks this."""
    stamp = f"{0:017d}-{int(session['finished_at'] is not None)}"
    return SYNCED["session"].without_text(session) | {"stamp": stamp}
