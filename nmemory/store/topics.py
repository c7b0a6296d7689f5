"""Keeps the versions of each topic, and decides which of them is current.

Storing under a topic records `supersedes` edges, so usually one version is left standing. A merge
can leave several. The one whose `topic` label has the highest stamp is then current, and the
others count as superseded. That follows from the records alone, so all stores agree on it.
Each project has its own topics, and the global notes of all projects share theirs.
"""

from typing import Any

from nmemory.records.eligibility import ELIGIBLE
from nmemory.records.fences import Fence
from nmemory.store import edges
from nmemory.store.fence_sql import inside
from nmemory.store.transaction import IDS, Transaction, as_text, text_hash
from nmemory.text.words import fold

# Joins `own`, a row of `topics`, to each `other` of the same topic and project.
_SAME_TOPIC = "topics own JOIN topics other USING (topic, project)"
_NEWEST = "other.standing DESC, other.stamp DESC, other.capsule"
_STANDING = f"""SELECT capsule FROM topics other
    WHERE topic = ? AND project = ? AND standing = 1 ORDER BY {_NEWEST}"""


def standing(tx: Transaction, project: str, name: str, scope: str | None) -> list[int]:
    """Return a topic's unsuperseded versions, which a new note on that topic would replace.

    The current one comes first. Only a global note replaces another project's global one.
    """
    sql = f"""SELECT capsule FROM topics other JOIN capsules c ON c.id = capsule
        WHERE topic = :topic AND other.project IN (:project, '') AND standing = 1
            AND (c.project = :project OR :scope = 'global') ORDER BY {_NEWEST}"""
    return tx.column(sql, topic=_hashed(name), project=project, scope=scope)


def latest(tx: Transaction, fence: Fence, name: str, now: int) -> dict[str, int]:
    """Return, by project, the number of the current note on a topic, or else of its last one."""
    sql = f"""SELECT s.project, s.id
        FROM (SELECT DISTINCT topic, project FROM topics WHERE topic = :topic) own
        CROSS JOIN state s ON s.id = (SELECT capsule FROM topics other JOIN state s ON id = capsule
            WHERE (topic, other.project) = (own.topic, own.project)
            ORDER BY {ELIGIBLE} DESC, {_NEWEST} LIMIT 1)
        WHERE {inside(fence)} ORDER BY s.superseded DESC, own.project"""
    return dict(tx.rows(sql, fence=fence, topic=_hashed(name), now=now))


def versions(tx: Transaction, number: int) -> list[int]:
    """Return every version of this note's topic, the current one first."""
    sql = f"SELECT other.capsule FROM {_SAME_TOPIC} WHERE own.capsule = ? ORDER BY {_NEWEST}"
    return tx.column(sql, (number,))


def successors(tx: Transaction, number: int) -> list[int]:
    """Return the notes that replace a note: by a link, or else as its topic's newest."""
    sql = f"""SELECT other.capsule FROM {_SAME_TOPIC}
        WHERE own.capsule = ? AND other.standing = 1 AND other.stamp > own.stamp
        ORDER BY {_NEWEST} LIMIT 1"""
    return edges.sources(tx, "supersedes", number) or tx.column(sql, (number,))


def refresh(tx: Transaction, numbers: list[int], facts: list[Any]) -> dict[int, bool]:
    """Reindex notes' topics, and map each unsuperseded version to whether it is the newest."""
    # `facts` has what derived.py read of them.
    sql = f"DELETE FROM topics WHERE capsule IN {IDS} RETURNING topic, project"
    touched = set(tx.rows(sql, ids=numbers))
    for row in facts:
        if row.topic and not row.proposed:
            topic, home = _hashed(as_text(row.topic)), "" if row.scope == "global" else row.project
            version = {"capsule": row.id, "stamp": row.topic_stamp, "standing": not row.superseded}
            tx.put("topics", topic=topic, project=home, **version)
            touched.add((topic, home))
    return {
        number: place == 0
        for group in touched
        for place, number in enumerate(tx.column(_STANDING, group))
    }


def _hashed(name: str) -> int:
    return text_hash(" ".join(fold(name).split()))
