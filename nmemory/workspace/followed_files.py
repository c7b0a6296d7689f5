"""Locates and reads imported Markdown files, and tells whether they changed since the import."""

import os
from collections.abc import Callable, Iterator

from nmemory.records import limits
from nmemory.store.imported_files import ImportedFile
from nmemory.store.transaction import text_hash
from nmemory.system import debug
from nmemory.system.slash_paths import normpath, realpath, relpath, slashed
from nmemory.workspace.repositories import Roots, top_of

MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdc")
_RULES_NAMES = (".cursorrules", ".windsurfrules", ".clinerules", ".roorules")
# How the names start of the folders, in a hidden one, that hold only rules.
RULE_FOLDERS = ("rules", "steering", "instructions")
_THIRD_PARTY = ("node_modules", "site-packages")

Located = tuple[ImportedFile, str]
# A folder, and the paths of the files in it that are not followed, by their names from there.
GrownFolder = tuple[ImportedFile, dict[str, str]]


def is_markdown(name: str) -> bool:
    """Return whether a file's name marks it as Markdown, or as rules that are written in it."""
    # macOS leaves binary `._name.md` files on foreign disks.
    return name in _RULES_NAMES or (name.lower().endswith(MARKDOWN_SUFFIXES) and name[:2] != "._")


def markdown_under(root: str, on_error: Callable[[OSError], None]) -> Iterator[list[str]]:
    """Yield a list of Markdown files for each folder of a tree, skipping links and hidden ones."""
    for folder, inner, names in os.walk(root, onerror=on_error):
        inner[:] = sorted(name for name in inner if name[0] != "." and name not in _THIRD_PARTY)
        paths = (slashed(os.path.join(folder, name)) for name in sorted(filter(is_markdown, names)))
        yield [path for path in paths if os.path.isfile(path) and not os.path.islink(path)]


def checkout_top(roots: Roots, project: str) -> str | None:
    """Return the top of the caller's git checkout, or None unless it is the given project's."""
    top = roots.cwd and project == roots.repository_project and top_of(roots.cwd)
    return realpath(top) if top else None


def place_of(roots: Roots, project: str, path: str) -> str:
    """Return a path relative to the project's checkout if it is inside, or else unchanged."""
    top = checkout_top(roots, project)
    return relpath(path, top) if top and f"{path}/".startswith(f"{top}/") else path


def locate(roots: Roots, files: list[ImportedFile]) -> list[Located]:
    """Pair imported files with their absolute paths, omitting those of other repositories."""
    tops = {project: checkout_top(roots, project) for project in {file.project for file in files}}
    return [
        (file, normpath(os.path.join(tops[file.project] or "", file.path)))
        for file in files
        if os.path.isabs(file.path) or (tops[file.project] and ".." not in file.path.split("/"))
    ]


def signature(path: str) -> str:
    """Return a file's inode, size and times as a string for detecting changes, or "missing"."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return "missing"
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def is_plain_file(path: str) -> bool:
    """Return whether a path is a regular file with no symbolic link anywhere along it."""
    return os.path.isfile(path) and realpath(path) == path


def read_text(path: str) -> str:
    """Return a Markdown file's text, or nothing if it is absent, too large or not UTF-8."""
    with debug.ignoring(OSError, ValueError):
        if os.path.isfile(path) and os.path.getsize(path) <= limits.MARKDOWN.most:
            with open(path, encoding="utf-8") as file:
                return file.read().removeprefix("\ufeff")
    return ""


def unchanged_text(file: ImportedFile, path: str) -> str | None:
    """Return an imported file's text if its hash is the same as at the last import, or None."""
    text = read_text(path) if file.signature else None
    return text if text is not None and text_hash(text) == file.digest else None
