"""A checkout's `.nmemory/` folder: which note files it has, without reading any."""

import os
import stat
from typing import NamedTuple

from nmemory.records import limits
from nmemory.records.shared_ids import DIGEST

FOLDER = ".nmemory"
# A name ends in the digest of the text as it was first shared, and this many further digits.
FURTHER_DIGITS = 4
_LINK = "It is a symbolic link, which is never followed."


class FolderListing(NamedTuple):
    # By name, in order.
    files: dict[str, os.stat_result]
    # Why each of the others is not read, by its path from the top.
    skipped: dict[str, str]


def exists(top: str) -> bool:
    return os.path.lexists(f"{top}/{FOLDER}")


def path_of(name: str) -> str:
    return f"{FOLDER}/{name}"


def listing(top: str) -> FolderListing:
    """Hidden files, a README and whatever is not Markdown are no notes, and are passed over."""
    if os.path.islink(f"{top}/{FOLDER}"):
        return FolderListing({}, {FOLDER: _LINK})
    try:
        # Through the open folder, a `stat` need not walk the whole path again.
        opened = os.open(f"{top}/{FOLDER}", os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            return _listing(opened)
        finally:
            os.close(opened)
    except (FileNotFoundError, NotADirectoryError):
        return FolderListing({}, {})
    except OSError as error:
        return FolderListing({}, {FOLDER: f"It cannot be read: {error.strerror}."})


def version(status: os.stat_result) -> str:
    """The time of the last change, unlike that of the last write, cannot be set back."""
    return f"{status.st_ino} {status.st_size} {status.st_ctime_ns}"


def signature(found: FolderListing) -> str:
    return "/".join([*found.files, *map(version, found.files.values())])


def first_digest(name: str) -> str:
    """For a name that `nmemory share` gave, the digest of the text that it shared."""
    ending = name[:-3].rpartition("-")[2]
    return ending[:DIGEST] if len(ending) == DIGEST + FURTHER_DIGITS else ""


def _listing(opened: int) -> FolderListing:
    with os.scandir(opened) as scan:
        names = sorted(
            name
            for it in scan
            if ((name := it.name)[-3:].lower() == ".md" or it.is_dir(follow_symlinks=False))
            and name[0] != "."
            and name.lower() != "readme.md"
        )
    found, most = FolderListing({}, {}), limits.SHARED_FILES.most
    if len(names) > most:
        found.skipped[path_of(names[most])] = (
            f"Only the first {most:,} of {len(names):,} files are read. {limits.SHARED_FILES.hint}"
        )
    for name in names[:most]:
        try:
            status = os.lstat(name, dir_fd=opened)
        except FileNotFoundError:
            # Git is deleting it just now.
            continue
        if stat.S_ISREG(status.st_mode) and name.isprintable():
            found.files[name] = status
        else:
            found.skipped[path_of(name)] = _why_no_note(status)
    return found


def _why_no_note(status: os.stat_result) -> str:
    if stat.S_ISLNK(status.st_mode):
        return _LINK
    if stat.S_ISDIR(status.st_mode):
        return f"It is a folder. Move its notes up into {FOLDER}/."
    return "It is no plain file with a printable name."
