"""Remembers, by hash, the shared files that a clone's trusted branches have held."""

from collections.abc import Iterable

from nmemory.store.transaction import IDS, Transaction, text_hash


def known(tx: Transaction, clone: str) -> set[int]:
    """Return the hashes of the files that any branch of a clone may serve."""
    return set(tx.column("SELECT file FROM trusted_files WHERE clone = ?", (clone,)))


def add(tx: Transaction, clone: str, branch: str, project: str, files: dict[int, str]) -> None:
    """Remember files that a branch holds. Each comes as its hash, with the digest of its text."""
    place = {"clone": clone, "branch": text_hash(branch), "project": project}
    for file, digest in files.items():
        tx.put("trusted_files", **place, file=file, digest=digest)


def mark_gone(tx: Transaction, clone: str, branch: str, texts: Iterable[str], now: int) -> None:
    """Record that a branch shares only the texts with these digests, and has lost its others."""
    sql = f"""UPDATE trusted_files SET gone_at = iif(digest IN {IDS}, NULL, ifnull(gone_at, :now))
        WHERE clone = :clone AND (branch = :branch OR digest IN {IDS})"""
    tx.run(sql, ids=texts, clone=clone, branch=text_hash(branch), now=now)


def gone(tx: Transaction) -> dict[tuple[str, str], int]:
    """Return when each text was found to have left the shared files, by project and digest."""
    rows = tx.rows("SELECT project, digest, gone_at FROM trusted_files WHERE gone_at IS NOT NULL")
    return {(project, digest): at for project, digest, at in rows}
