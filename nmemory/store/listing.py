"""Finds capsules by their state, without reading their text."""

from collections.abc import Iterable, Iterator
from itertools import islice

from nmemory.model.eligibility import EXPIRED
from nmemory.model.fences import Fence
from nmemory.model.records import Capsule, Kind, Tier
from nmemory.store import capsules, labels, wordings
from nmemory.store.fences import inside, total
from nmemory.store.transaction import IDS, Transaction, listed

_CHUNK = 32


def newest_first(
    tx: Transaction,
    fence: Fence,
    *,
    now: int,
    before: int | None = None,
    kind: Kind | None = None,
    tier: Tier | None = None,
    expired: bool | None = None,
    tags: Iterable[str] = (),
    between: tuple[int | None, int | None] = (None, None),
    without_wordings: bool = False,
    only: Iterable[int] | None = None,
) -> Iterator[int]:
    where, params = inside(fence)
    tests = [where, labels.having_tags(tags), "id < :before"]
    if without_wordings:
        tests.append(wordings.NONE_GIVEN)
    if only is not None:
        tests.append(f"id IN {IDS}")
        params |= listed(only)
    if kind:
        tests.append("+kind = :kind")
    if tier:
        tests.append("tier = :tier" if tier == "active" else "tier = :tier AND tier <> 'active'")
    if expired is not None:
        tests.append(f"({EXPIRED.sql}) = :expired")
    if between != (None, None):
        tests.append("valid_from BETWEEN ifnull(:since, valid_from) AND ifnull(:until, valid_from)")
        params |= {"since": between[0], "until": between[1]}
    params |= {"before": before or 1 << 62, "kind": kind, "tier": tier, "expired": expired}
    # Through an index, a wide fence would have all its rows sorted to find the newest few.
    is_wide = (fence.prefix or fence.with_global) and total(tx, fence) > 500
    scan = "NOT INDEXED" if is_wide or only is not None else ""
    sql = f"SELECT id FROM state s {scan} WHERE {' AND '.join(tests)} ORDER BY id DESC"
    return (row[0] for row in tx.stream(sql, {**params, "now": now}))


def loaded(tx: Transaction, numbers: Iterable[int]) -> Iterator[Capsule]:
    """Reads capsules a few at a time, so that a caller who stops early pays only for those."""
    remaining = iter(numbers)
    while chunk := list(islice(remaining, _CHUNK)):
        yield from capsules.load(tx, chunk)


def tier_counts(tx: Transaction) -> dict[Tier, int]:
    counted = dict(tx.rows("SELECT tier, sum(n) FROM counts GROUP BY tier"))
    tiers: tuple[Tier, ...] = ("active", "archived", "quarantined")
    return {tier: counted.get(tier, 0) for tier in tiers}


def archivable_count(tx: Transaction, now: int) -> int:
    return int(tx.value("SELECT count(*) FROM state WHERE archive_after <= ?", (now,)))


def highest_number(tx: Transaction) -> int:
    return tx.value("SELECT max(id) FROM capsules") or 0
