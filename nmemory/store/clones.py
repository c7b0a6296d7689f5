"""Records each local git clone's project, and which of its team-shared note files are trusted.

A folder outside git counts as a clone of `default`. Trusted shared files are known by hash.
"""

from collections.abc import Iterable
from typing import NamedTuple

from nmemory.store import meta
from nmemory.store.transaction import IDS, Transaction, text_hash


def project(tx: Transaction, clone: str, remote: str | None) -> str | None:
    """Return the project assigned to a git clone, or else to another clone of the same remote."""
    sql = """SELECT project FROM clones WHERE clone = :clone OR remote = :remote
        ORDER BY clone <> :clone, id LIMIT 1"""
    return tx.value(sql, clone=clone, remote=remote)  # type: ignore[no-any-return]


def projects(tx: Transaction) -> list[str]:
    """Return the projects of this machine's clones, the latest to be recorded first."""
    return tx.column("SELECT project FROM clones GROUP BY project ORDER BY max(id) DESC")


def remotes(tx: Transaction, clone: str) -> set[str | None]:
    """Return a set of the one git remote saved for a clone, or an empty set for an unknown one."""
    return set(tx.column("SELECT remote FROM clones WHERE clone = ?", (clone,)))


def record(tx: Transaction, clone: str, remote: str | None, name: str) -> None:
    """Record a new git clone's remote and project. For a known clone, update only the remote."""
    sql = """INSERT INTO clones (clone, remote, project) VALUES (?, ?, ?)
        ON CONFLICT (clone) DO UPDATE SET remote = excluded.remote
        WHERE remote IS NOT excluded.remote"""
    tx.run(sql, (clone, remote, name))


def rebind(tx: Transaction, clone: str, remote: str | None, name: str) -> None:
    """Assign a git clone, and all other clones of the same remote, to the project `name`."""
    record(tx, clone, remote, name)
    tx.run("UPDATE clones SET project = ? WHERE clone = ? OR remote = ?", (name, clone, remote))


# The labels that decide when a note comes unasked.
REACH = ("kind", "applies_to", "also_at", "when")


class OwnCopy(NamedTuple):
    """A note in the user's own store that has the same text as a shared note."""

    number: int
    is_forgotten: bool
    is_barred: bool
    # It starts or ends at a set time.
    is_timed: bool
    # Its labels among `REACH`, as JSON.
    reach: str


def trusted_for(tx: Transaction, clone: str) -> str | None:
    """Return the project in which a git clone's team-shared notes are trusted, or None."""
    # That is `auto` if they belong to whichever project the clone is assigned to.
    project: str | None = meta.get(tx, f"team_trust {clone}")
    return project


def trusted_branches(tx: Transaction, clone: str) -> list[str]:
    """Return the branches of a git clone whose team-shared notes the user has chosen to trust."""
    return str(meta.get(tx, f"team_branches {clone}") or "").splitlines()


def set_trust(tx: Transaction, clone: str, project: str, branches: Iterable[str]) -> None:
    """Trust the shared notes of these branches of a clone, for a project."""
    meta.put(tx, f"team_trust {clone}", project)
    meta.put(tx, f"team_branches {clone}", "\n".join(branches))


def remove_trust(tx: Transaction, clone: str) -> None:
    """Stop trusting a clone's shared notes, on every branch."""
    meta.remove(tx, f"team_trust {clone}")
    meta.remove(tx, f"team_branches {clone}")
    tx.run("DELETE FROM trusted_files WHERE clone = ?", (clone,))


def record_checkout(tx: Transaction, top: str) -> None:
    """Record a checkout that has shared notes, so that a forget can look for files there."""
    if top.isprintable():
        meta.put(tx, f"team_checkout {text_hash(top)}", top)


def checkouts(tx: Transaction) -> list[str]:
    """Return the top folders of the checkouts that are known to have shared notes."""
    return tx.column("SELECT value FROM meta WHERE name GLOB 'team_checkout *'")


def own_copies(tx: Transaction, digests: Iterable[str], project: str) -> dict[str, OwnCopy]:
    """Map the text hashes of team-shared notes to the user's own notes that have the same text.

    Only the project's and global notes count, and one forgotten in the project comes first. One
    that awaits approval, or whose import was undone, does not count.
    """
    sql = f"""SELECT j.value, c.id, s.id IS NULL, s.barred IS NOT NULL, s.timed > 0, (
            SELECT json_group_object(name, value) FROM labels
            WHERE capsule = c.id AND name IN {REACH} AND value NOT IN ('', '[]'))
        FROM json_each(:ids) j CROSS JOIN capsules c ON c.key > j.value AND c.key < j.value || '~'
        LEFT JOIN state s ON s.id = c.id
        WHERE (c.project = :project AND
                EXISTS (SELECT 1 FROM tombstones WHERE capsule = c.id AND undone IS NULL))
            OR ((s.project = :project OR s.scope = 'global') AND s.barred IS NOT 'proposed')
        ORDER BY 3, 2"""
    rows = tx.rows(sql, ids=digests, project=project)
    return {row[0]: OwnCopy(*row[1:]) for row in rows}


def trusted_hashes(tx: Transaction, clone: str) -> set[int]:
    """Return the hashes of the shared note files that are trusted in a git clone, on any branch."""
    return set(tx.column("SELECT file FROM trusted_files WHERE clone = ?", (clone,)))


def add_trusted_files(
    tx: Transaction, clone: str, branch: str, project: str, files: dict[int, str]
) -> None:
    """Record shared note files as trusted in a clone. `files` maps file hash to text digest."""
    place = {"clone": clone, "branch": text_hash(branch), "project": project}
    for file, digest in files.items():
        tx.put("trusted_files", **place, file=file, digest=digest)


def mark_unshared(tx: Transaction, clone: str, branch: str, texts: Iterable[str], now: int) -> None:
    """Record as removed a git branch's team-shared notes whose text hashes are not in `texts`."""
    sql = f"""UPDATE trusted_files SET gone_at = iif(digest IN {IDS}, NULL, ifnull(gone_at, :now))
        WHERE clone = :clone AND (branch = :branch OR digest IN {IDS})"""
    tx.run(sql, ids=texts, clone=clone, branch=text_hash(branch), now=now)


def unshared(tx: Transaction) -> dict[tuple[str, str], int]:
    """Return when each team-shared note was seen to be removed, by project and text digest."""
    rows = tx.rows("SELECT project, digest, gone_at FROM trusted_files WHERE gone_at IS NOT NULL")
    return {(project, digest): at for project, digest, at in rows}
