"""Finds all conflicts in a private copy by one sort, where recall searches for each capsule's."""

from collections import deque
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from nmemory.model.records import Capsule
from nmemory.store.transaction import Transaction, text_hash
from nmemory.text import claims

# A claim is compared with this many before it. The sort puts those of one subject side by side.
_NEIGHBOURS = 8


class ConflictFinder:
    def __init__(self, copy: Transaction) -> None:
        self._copy = copy
        copy.run("CREATE TEMP TABLE claimed (topic INTEGER, subject INTEGER, capsule INTEGER)")

    def add(self, capsule: Capsule) -> None:
        if claimed := claims.claim(capsule.content):
            subject = text_hash(" ".join(sorted(claimed.subject)))
            topics = (text_hash(f"{capsule.project}\0{each}") for each in claims.topics(claimed))
            rows = [{"topic": topic, "subject": subject, "capsule": capsule.id} for topic in topics]
            self._copy.insert_many("claimed", rows)

    def conflicting(self) -> list[int]:
        """Those added that conflict with another, the newest first."""
        rows = self._copy.stream(
            """SELECT topic, capsule, CAST(content AS BLOB)
            FROM claimed JOIN capsules ON id = capsule
            WHERE topic IN (SELECT topic FROM claimed GROUP BY topic HAVING count(*) > 1)
            ORDER BY topic, subject, capsule"""
        )
        found: set[int] = set()
        for _, group in groupby(rows, itemgetter(0)):
            found.update(_among((number, raw.decode()) for _, number, raw in group))
        return sorted(found, reverse=True)


def _among(texts: Iterator[tuple[int, str]]) -> Iterator[int]:
    before: deque[tuple[int, claims.Claim]] = deque(maxlen=_NEIGHBOURS)
    for number, text in texts:
        if claimed := claims.claim(text):
            for other, theirs in before:
                if claims.in_conflict(claimed, theirs):
                    yield from (number, other)
            before.append((number, claimed))
