"""Which copy of a record wins a merge. This is the only place that decides it.

Each rule takes this store's copy and the offered one. None depends on the order or the number of
merges, which is why stores end up alike.
"""

from typing import Any

from nmemory.model.ids import content_hash
from nmemory.model.times import instant

# A record as it goes between stores, and as a dump spells it: references are keys and uids.
Record = dict[str, Any]


def unchanging(held: Record, offered: Record) -> Record:
    return held


def newest(held: Record, offered: Record) -> Record:
    return max(held, offered, key=lambda record: record["stamp"])


def session(held: Record, offered: Record) -> Record:
    """Forgetting beats all. Two machines can each finish a session, and a summary beats none."""

    def rank(record: Record) -> tuple[str, bool, str]:
        return record.get("forgotten_stamp", ""), record["summary"] is not None, record["stamp"]

    return max(held, offered, key=rank)


def turn(held: Record, offered: Record) -> Record:
    """The first import fixes its place. Forgetting beats all, and a role once purged stays so."""
    first = min(held, offered, key=lambda record: record["stamp"])
    stub = max(held, offered, key=lambda record: record["forgotten_stamp"] or "")
    if not stub["forgotten_stamp"]:
        return first
    place = {name: first[name] for name in ("stamp", "at", "by", "project")}
    return stub | place | {"role": held["role"] and offered["role"] and first["role"]}


def tombstone(held: Record, offered: Record) -> Record:
    """A purge beats a redaction; otherwise the first forget stands."""
    return min(held, offered, key=lambda record: (record["mode"] != "purged", record["stamp"]))


def capsule(held: Record, offered: Record) -> Record:
    """The first capture fixes a capsule, as it does within one store. Taint is never lost."""
    # Texts under one key differ only by masking or by damage, and only damage is made good.
    restores = content_hash(offered["content"] or "") == held["source_hash"]
    return min(held, offered, key=_capture_order) | {
        "project": held["project"],
        "source_hash": held["source_hash"],
        "taint": held["taint"] or offered["taint"],
        "content": (offered if restores else held)["content"],
    }


def _capture_order(capsule: Record) -> tuple[object, ...]:
    created = (instant(capsule["created_at"]), capsule["created_at"])
    in_session = (capsule["session"] is None, capsule["session"])
    return *created, *in_session, capsule["authority"], capsule["confidence"]
