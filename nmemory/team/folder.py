"""A checkout's `.nmemory/` folder: which note files it has, without reading any."""

import os
import stat
from typing import NamedTuple

from nmemory.model import limits
from nmemory.model.shared_notes import DIGEST

FOLDER = ".nmemory"
# A name ends in the digest of the text as it was first shared, and this many further digits.
FURTHER_DIGITS = 4
_LINK = "It is a symbolic link, which is never followed."


class Listing(NamedTuple):
    # By name, in order.
    files: dict[str, os.stat_result]
    # Why each of the others is not read, by its path from the top.
    skipped: dict[str, str]


def exists(top: str) -> bool:
    return os.path.lexists(f"{top}/{FOLDER}")


def path_of(name: str) -> str:
    return f"{FOLDER}/{name}"


def listing(top: str) -> Listing:
    """Hidden files, a README and whatever is not Markdown are no notes, and are passed over."""
    found, folder = Listing({}, {}), f"{top}/{FOLDER}"
    if os.path.islink(folder):
        return Listing({}, {FOLDER: _LINK})
    try:
        with os.scandir(folder) as scan:
            entries = {it.name: it for it in scan if _may_be_a_note(it)}
    except (FileNotFoundError, NotADirectoryError):
        return found
    except OSError as error:
        return Listing({}, {FOLDER: f"It cannot be read: {error.strerror}."})
    names, most = sorted(entries), limits.SHARED_FILES.most
    if len(names) > most:
        found.skipped[path_of(names[most])] = (
            f"Only the first {most:,} of {len(names):,} files are read. {limits.SHARED_FILES.hint}"
        )
    for name in names[:most]:
        try:
            status = entries[name].stat(follow_symlinks=False)
        except OSError:
            # Git is deleting it just now.
            continue
        if stat.S_ISREG(status.st_mode) and name.isprintable():
            found.files[name] = status
        else:
            found.skipped[path_of(name)] = _why_no_note(status)
    return found


def first_digest(name: str) -> str:
    """For a name that `nmemory share` gave, the digest of the text that it shared."""
    ending = name[:-3].rpartition("-")[2]
    return ending[:DIGEST] if len(ending) == DIGEST + FURTHER_DIGITS else ""


def _may_be_a_note(entry: os.DirEntry[str]) -> bool:
    name = entry.name.lower()
    if name.startswith(".") or name == "readme.md":
        return False
    return name.endswith(".md") or entry.is_dir(follow_symlinks=False)


def _why_no_note(status: os.stat_result) -> str:
    if stat.S_ISLNK(status.st_mode):
        return _LINK
    if stat.S_ISDIR(status.st_mode):
        return f"It is a folder. Move its notes up into {FOLDER}/."
    return "It is no plain file with a printable name."
