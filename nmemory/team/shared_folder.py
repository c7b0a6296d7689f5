"""Lists and reads the note files in a checkout's `.nmemory/`, and tells which are trusted."""

import os
import re
import stat
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from nmemory.context import Context
from nmemory.records import limits
from nmemory.records.errors import NMemoryError, invalid
from nmemory.records.ids import DIGEST
from nmemory.store import clones
from nmemory.store.transaction import Transaction, text_hash
from nmemory.system import debug, os_calls
from nmemory.text.patterns import FRONT_MATTER
from nmemory.workspace import checkout_files, repositories
from nmemory.workspace.repositories import Repository

FOLDER = ".nmemory"
# A name ends in the digest of the text as it was first shared, and this many further digits.
FURTHER_DIGITS = 4
_NO_NOTE = "It is a symbolic link, a folder, or else no plain file with a printable name."


class FolderListing(NamedTuple):
    """The note files in `.nmemory/`, and the entries that cannot be notes."""

    # By name, in order.
    files: dict[str, os.stat_result]
    # Why each of the others is not read, by its path from the top.
    skipped: dict[str, str]


def exists(top: str) -> bool:
    """Return whether a checkout has anything named `.nmemory`."""
    return os.path.lexists(f"{top}/{FOLDER}")


def path_of(name: str) -> str:
    """Return a shared file's path from the top of the checkout."""
    return f"{FOLDER}/{name}"


def listing(top: str) -> FolderListing:
    """List the note files, passing over hidden files, a README and what is not Markdown."""
    if os.path.islink(f"{top}/{FOLDER}"):
        return FolderListing({}, {FOLDER: "It is a symbolic link, which is never followed."})
    folder, most = FolderListing({}, {}), limits.SHARED_FILES.most
    try:
        with os.scandir(f"{top}/{FOLDER}") as scan:
            entries = {entry.name: entry for entry in scan if _may_be_note(entry)}
        names = sorted(entries)
        if len(names) > most:
            problem = f"Only the first {most:,} of {len(names):,} files are read."
            folder.skipped[path_of(names[most])] = f"{problem} {limits.SHARED_FILES.hint}"
        for name in names[:most]:
            try:
                status = entries[name].stat(follow_symlinks=False)
            except FileNotFoundError:
                # Git is deleting it just now.
                continue
            if stat.S_ISREG(status.st_mode) and name.isprintable():
                folder.files[name] = status
            else:
                folder.skipped[path_of(name)] = _NO_NOTE
    except (FileNotFoundError, NotADirectoryError):
        return folder
    except OSError as error:
        return FolderListing({}, {FOLDER: f"It cannot be read: {error.strerror}."})
    return folder


def read(top: str, name: str) -> str:
    """Return the text of a file in the shared folder, with Unix line endings."""
    path = path_of(name)
    status = checkout_files.status(top, path)
    limits.SHARED_FILE.check("It", status.st_size if status else 0)
    if (data := checkout_files.read(top, path)) is None:
        raise invalid("It cannot be read.", "Check its permissions.")
    with suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return re.sub(r"\r\n?", "\n", data.decode("utf-8-sig"))
    raise invalid("It is not UTF-8 text.", "Save it as UTF-8.")


def body(text: str) -> str:
    """Return a file's text without its front matter."""
    return text[block.end() if (block := re.match(FRONT_MATTER, text)) else 0 :].strip()


def version(status: os.stat_result) -> str:
    """Return a file's inode, size and change time as a string, for detecting changes."""
    return f"{status.st_ino} {status.st_size} {os_calls.changed_ns(status)}"


def first_digest(name: str) -> str:
    """Extract the hash of a shared note's original text from its file name, or return ""."""
    ending = name[:-3].rpartition("-")[2]
    return ending[:DIGEST] if len(ending) == DIGEST + FURTHER_DIGITS else ""


def file_hash(name: str, saved: int | None) -> int:
    """Return a hash of a shared file's name and content hash, under which trust is recorded."""
    return text_hash(f"{name} {saved}")


class Trust:
    """Decides which shared note files may be read: only those that a trusted git branch has had.

    So a stranger's pull request cannot supply a note by being checked out.
    """

    def __init__(self, context: Context, tx: Transaction, here: Repository, project: str) -> None:
        self._context, self._here, self._project = context, here, project
        self.branch = repositories.read_head(here.root, context.git).branch or ""
        self.branches = clones.trusted_branches(tx, here.clone)
        if not self.branches and (tree := repositories.working_tree(here.root)):
            # Trust was given on no branch, or by a release that named none.
            self.branches = list(filter(None, [repositories.default_branch(tree)]))
        self.covers_branch = self.branch in self.branches
        self._known = set() if self.covers_branch else clones.trusted_hashes(tx, here.clone)

    def signature(self, listing: FolderListing) -> int:
        """Return a hash of the shared files' stats, the branch and its trust, to spot changes."""
        trusted = f"{self.branch} {self.covers_branch} {len(self._known)}"
        versions = map(version, listing.files.values())
        return text_hash("/".join([trusted, *listing.files, *versions]))

    def admits(self, name: str, saved: int | None) -> bool:
        """Return whether a team's note file is one that a user-trusted branch has or once had."""
        is_known = self.covers_branch or file_hash(name, saved) in self._known
        return is_known or path_of(name) in self._as_on_trusted_branches

    def remember(self, tx: Transaction, files: dict[int, str], texts: Iterable[str] | None) -> None:
        """Store team note files' hashes as trusted, and record which texts the branch has lost."""
        clones.add_trusted_files(tx, self._here.clone, self.branch, self._project, files)
        clones.record_checkout(tx, self._here.root)
        if texts is not None:
            clones.mark_unshared(tx, self._here.clone, self.branch, texts, self._context.clock())

    @cached_property
    def _as_on_trusted_branches(self) -> set[str]:
        """Ask git which shared files here are identical on a trusted branch or its remote."""
        from nmemory.workspace.git import QUICK, Git  # Loads subprocess.

        git, paths = Git(self._here.root, self._context.environ, QUICK), set()
        for branch in self.branches:
            for ref in (f"refs/heads/{branch}", f"refs/remotes/origin/{branch}"):
                with debug.ignoring(NMemoryError):
                    paths |= git.unchanged_files(ref, FOLDER)
        return paths


def _may_be_note(entry: os.DirEntry[str]) -> bool:
    name = entry.name.lower()
    is_note = name.endswith(".md") or entry.is_dir(follow_symlinks=False)
    return is_note and name[0] != "." and name != "readme.md"
