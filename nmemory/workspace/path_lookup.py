"""Finds the notes on a file or folder that a caller gives or a prompt names."""

import os
from typing import NamedTuple

from nmemory.records import limits
from nmemory.records.anchors import citation, has_drive
from nmemory.records.errors import invalid, quoted
from nmemory.records.fences import Fence
from nmemory.store import paths
from nmemory.store.transaction import Transaction
from nmemory.system.slash_paths import abspath, normpath, realpath, slashed
from nmemory.text.path_mentions import is_file_name, is_in_library
from nmemory.workspace.repositories import Roots, working_tree

# A name that more files than this have, such as `index.ts`, says nothing without its folder.
_MOST_NAMESAKES = 3
# A prompt that names a folder with more notes than this is not about each of them.
_MOST_IN_A_FOLDER = 10


class CheckoutPath(NamedTuple):
    """A path both from the repository's top and from the root of the file system."""

    # From the repository's top, which is "". None if it is outside.
    path: str | None
    absolute: str


def notes_on(tx: Transaction, fence: Fence, roots: Roots, given: str) -> set[int]:
    """Return the ids of notes that cite a path or a file under it, or whose file globs match it."""
    limits.NAME.check("path", len(given))
    if not given.replace("\t", " ").isprintable():
        raise invalid(f"path {quoted(given)} has a control character.", "Give one file or folder.")
    text = slashed(given)
    if ":" in text or "#" in text:
        # An anchor may be passed on as it is, with its lines.
        text = cited.path if (cited := citation(text)) and not cited.repository else text
    place = _resolve(roots, text)
    # As in .gitignore, `/src` may mean the one at the top.
    if place.path is None and not os.path.lexists(text) and os.path.lexists(f"{roots.top}/.{text}"):
        place = _resolve(roots, text.lstrip("/"))
    likely = _likely_files(tx, fence, roots, text, place) if _is_absolute(text) else []
    return {n for path in (place, *likely) for n in _notes(tx, fence, roots, path, text, None)}


def notes_on_mention(
    tx: Transaction, fence: Fence, roots: Roots, mention: str, *, is_alone: bool
) -> set[int]:
    """Return the ids of the notes on the file or folder that a word of a prompt may name."""
    place = _resolve(roots, mention)
    places = _likely_files(tx, fence, roots, mention, place) or [place]
    most = None if is_alone else _MOST_IN_A_FOLDER
    return {n for path in places for n in _notes(tx, fence, roots, path, mention, most)}


def working_folder(roots: Roots) -> str:
    """Return the working directory as a path from the repository's top, or empty if outside."""
    if not (roots.cwd and roots.top) or roots.cwd == roots.top:
        return ""
    return _below(realpath(roots.top), realpath(roots.cwd)) or ""


def _notes(
    tx: Transaction, fence: Fence, roots: Roots, place: CheckoutPath, text: str, most: int | None
) -> list[int]:
    """Return the notes on one path, omitting those under a folder if they exceed `most`."""
    # An anchor may spell the path from the top, in full, or from a named project's own folder.
    from_folders = (_below(folder, place.absolute) for folder in roots.folders[:-1])
    forms = dict.fromkeys([*place, *from_folders])
    spellings = [form for form in forms if form is not None]
    numbers = paths.citing(tx, fence, spellings, below=True)
    if most and len(numbers) > most:
        numbers = paths.citing(tx, fence, spellings, below=False)
    is_folder = text.endswith("/") or os.path.isdir(place.absolute)
    # "and/or" and "TCP/IP" are no paths, though a glob such as `*` would take them.
    # Without `most`, the text is known to be a path.
    is_path = not most or is_folder or is_file_name(text) or os.path.lexists(place.absolute)
    if place.path is not None and is_path:
        numbers += paths.applying_to(tx, fence, place.path, is_folder=is_folder)
    return numbers


def _resolve(roots: Roots, text: str) -> CheckoutPath:
    """Resolve a path against the repository's top, or the working directory if it fits better."""
    top = abspath(roots.top or "/")
    absolute = normpath(os.path.join(top, os.path.expanduser(text)))
    if text.startswith("~/") or _is_absolute(text):
        return CheckoutPath(_in_checkout(roots, top, absolute), absolute)
    if folder := working_folder(roots):
        nearby = normpath(os.path.join(top, folder, text))
        is_from_here = text.partition("/")[0] in (".", "..")
        here, there = os.path.lexists(nearby), os.path.lexists(absolute)
        if (here and not there) or (is_from_here and (here or not there)):
            absolute = nearby
    return CheckoutPath(_below(top, absolute), absolute)


def _in_checkout(roots: Roots, top: str, absolute: str) -> str | None:
    """Return an absolute path as a path from the top of this checkout, or None if outside."""
    # Another worktree has the same files, and so may any repository if the caller is in none.
    folder, name = os.path.split(absolute)
    real = realpath(absolute) if os.path.isdir(absolute) else None
    real = real or slashed(os.path.join(realpath(folder), name))
    own = _below(realpath(top), real)
    if (other := working_tree(real)) and other.root != top:
        here = working_tree(top)
        if not here or (other.clone == here.clone and other.root != here.root):
            return _below(other.root, real)
    return own


def _likely_files(
    tx: Transaction, fence: Fence, roots: Roots, text: str, place: CheckoutPath
) -> list[CheckoutPath]:
    """Return up to three project files that a nonexistent path may mean, by matching its end."""
    # It may lack its first folders, as in a Java stack frame, or have more, as in a container's.
    is_exact = _is_absolute(text) and place.path is not None and roots.repository_project
    if is_exact or os.path.lexists(place.absolute) or not is_file_name(text) or is_in_library(text):
        return []
    top, names = roots.top or "/", text.strip("/").split("/")
    known = paths.named(tx, fence, names[-1])
    if place.path in known:
        return []
    files = [path for path in sorted(known) if path.endswith(f"/{text}")]
    if not files:
        # `docs/README.md` is not `README.md`, but `/app/main.py` may be `main.py`.
        starts = range(1, len(names) - (not _is_absolute(text)))
        ends = ["/".join(names[at:]) for at in (0, *starts) if ".." not in names[at:]]
        files = [path for path in ends if path in known or os.path.isfile(f"{top}/{path}")][:1]
    places = [CheckoutPath(path, slashed(os.path.join(top, path))) for path in files]
    return places if len(places) <= _MOST_NAMESAKES else []


def _is_absolute(path: str) -> bool:
    return path.startswith("/") or has_drive(path)


def _below(folder: str, path: str) -> str | None:
    start = folder.rstrip("/") + "/"
    return path[len(start) :] if f"{path}/".startswith(start) else None
