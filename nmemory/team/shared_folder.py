"""Lists and reads the note files in a checkout's `.nmemory/` folder, without parsing any."""

import os
import re
import stat
from contextlib import suppress
from typing import NamedTuple

from nmemory.records import limits
from nmemory.records.errors import invalid
from nmemory.records.ids import DIGEST
from nmemory.system import os_calls
from nmemory.text.patterns import FRONT_MATTER
from nmemory.workspace import checkout_files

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
    """Return a text that changes whenever a file does."""
    return f"{status.st_ino} {status.st_size} {os_calls.changed_ns(status)}"


def first_digest(name: str) -> str:
    """Return the digest of the text first shared in a file, which its name ends in, or empty."""
    ending = name[:-3].rpartition("-")[2]
    return ending[:DIGEST] if len(ending) == DIGEST + FURTHER_DIGITS else ""


def _may_be_note(entry: os.DirEntry[str]) -> bool:
    name = entry.name.lower()
    is_note = name.endswith(".md") or entry.is_dir(follow_symlinks=False)
    return is_note and name[0] != "." and name != "readme.md"
