"""Fingerprints what an anchor cites when a note is stored, or says why that cannot be done."""

import os
import re
import stat
from functools import cached_property, lru_cache
from typing import NamedTuple

from nmemory.records.anchors import Citation, citation, has_extension, is_inside, plain_citation
from nmemory.records.errors import quoted
from nmemory.records.fingerprints import Fingerprint
from nmemory.workspace import checkout_files
from nmemory.workspace.file_names import is_extension_in_use, likely_file
from nmemory.workspace.passages import FileText
from nmemory.workspace.repositories import Head, Repository, Roots, find_repository, read_head
from nmemory.workspace.symbols import find_definition

_UNCHECKED = "so recall cannot check the anchor."
# One write looks for the likely file of this many missing ones.
_MOST_SEARCHES = 20
# With no folder before it, `example.com` is a host and `Node.js` a product.
_NO_FILE = (
    r"[\w.@-]+\.(?:com|org|net|io|dev|ai|app|co|edu|gov|internal|local)(?:/.*)?|[A-Z][a-z]+\.js"
)


class CitedSource(NamedTuple):
    """The fingerprint of what an anchor cites, and a warning if it cannot be checked as given."""

    fingerprint: Fingerprint = Fingerprint()
    warning: str | None = None


class _RootedPath(NamedTuple):
    root: str
    path: str


class CitedFiles:
    """Fingerprints the anchors of one write, reading each file once: an import has thousands."""

    def __init__(self, roots: Roots) -> None:
        self._roots, self._folders = roots, roots.folders
        self._texts: dict[_RootedPath, FileText | None] = {}
        self._cached_bytes = 0
        self._searches = 0
        self._mode = lru_cache(maxsize=1 << 12)(_mode)

    @cached_property
    def head(self) -> Head:
        return read_head(self._roots.top, self._roots.git)

    def cite(self, anchor: str, *, explain: bool) -> CitedSource:
        """Return the fingerprint of the file or lines that an anchor cites.

        Unless `explain`, there is no warning, and no search for what a missing file meant.
        """
        result = self._cite(anchor, explain)
        return result if explain else CitedSource(result.fingerprint)

    def _cite(self, anchor: str, explain: bool) -> CitedSource:
        cited = citation(anchor)
        if not cited or not self._folders:
            return CitedSource()
        literal = plain_citation(anchor)
        if literal != cited and literal.is_relative and self._existing(self._files(literal)):
            # A file's name may itself look like one of the other forms.
            cited = literal
        candidates = self._files(cited)
        if not candidates:
            is_file = cited.looks_like_file and not cited.repository
            outside = f"{cited.path} is outside {self._folders[-1]}, {_UNCHECKED}"
            return CitedSource(warning=outside if is_file else None)
        file = self._existing(candidates)
        if file:
            result = self._fingerprint(file, cited)
        else:
            result = CitedSource(
                warning=self._missing_warning(candidates[0], cited) if explain else None
            )
        if not (cited.is_relative and (cited == literal or not file)):
            from_top = os.path.relpath(os.path.join(*(file or candidates[0])), self._folders[-1])
            if is_inside(from_top):
                return result._replace(fingerprint=result.fingerprint._replace(path=from_top))
        return CitedSource(Fingerprint(result.fingerprint.hashes), result.warning)

    def _files(self, cited: Citation) -> list[_RootedPath]:
        """Return the files of this checkout that a citation may mean, the likeliest first."""
        if cited.is_relative:
            return [_RootedPath(root, cited.path) for root in self._folders]
        top = self._folders[-1]
        if not cited.repository:
            paths = [os.path.join(self._folders[0], os.path.expanduser(cited.path))]
        elif self._repository and cited.repository in _names_of(self._repository):
            # The branch's name, which comes first, may hold slashes.
            parts = cited.path.split("/")
            paths = [os.path.join(self._repository.root, *parts[n:]) for n in range(1, len(parts))]
        else:
            return []
        inside = filter(None, (_path_from(top, path) for path in paths if path.isprintable()))
        return [_RootedPath(top, path) for path in inside]

    def _existing(self, candidates: list[_RootedPath]) -> _RootedPath | None:
        readable = (file for file in candidates if self._text(file))
        return next(readable, None) or next(filter(self._mode, candidates), None)

    def _fingerprint(self, file: _RootedPath, cited: Citation) -> CitedSource:
        text, name = self._text(file), file.path
        is_whole = not (cited.lines or cited.symbol or cited.quote)
        if text is None:
            if is_whole and stat.S_ISDIR(_mode(file)):
                return CitedSource()
            return CitedSource(warning=f"{name} is no readable file of 8 MiB or less, {_UNCHECKED}")
        if is_whole:
            return CitedSource(Fingerprint(text.whole))
        span = _span(text, cited)
        if span and 0 <= span[0] < min(span[1], len(text.lines)):
            fingerprint = Fingerprint(text.passage(*span), line=span[0] + 1)
            return CitedSource(fingerprint, self._other_commit_warning(cited))
        if cited.lines:
            problem = f"{name} has no such lines (it has {len(text.lines)})"
            return CitedSource(
                Fingerprint(text.whole), f"{problem}, so recall checks the whole file."
            )
        if cited.symbol:
            return CitedSource(warning=f"{name} does not define {cited.symbol}, {_UNCHECKED}")
        return CitedSource(
            warning=f"{name} has no line with {quoted(cited.quote or '')}, {_UNCHECKED}"
        )

    def _other_commit_warning(self, cited: Citation) -> str | None:
        """Return a warning if a cited URL names a commit that is not checked out."""
        named = cited.path.partition("/")[0] if cited.repository else ""
        if not re.fullmatch("[0-9a-f]{7,64}", named) or (self.head.commit or "").startswith(named):
            return None
        return (
            f"The URL names commit {named[:7]}, which is not checked out. "
            "Recall checks the lines that have those numbers here."
        )

    def _missing_warning(self, file: _RootedPath, cited: Citation) -> str | None:
        """Return the warning for a missing file, or None if it may be prose, a host or code."""
        root, path = file
        folder, _, name = path.rpartition("/")
        in_known_folder = (
            folder and " " not in name and _mode(_RootedPath(root, path.partition("/")[0]))
        )
        is_named_so = has_extension(path) or (folder and cited.lines) or path.endswith("file")
        is_file = cited.looks_like_file and is_named_so and not re.fullmatch(_NO_FILE, path)
        if not (is_file or in_known_folder):
            return None
        if os.path.exists(os.path.join(root, path)):
            return f"{path} is reached through a symbolic link, {_UNCHECKED}"
        self._searches += 1
        top = self._folders[-1]
        likely = likely_file(top, path) if self._searches <= _MOST_SEARCHES else None
        if not (likely or in_known_folder):
            is_bare = not (folder or cited.lines)
            if " " in path or (is_bare and not is_extension_in_use(top, name)):
                return None
        hint = f" Did you mean {likely}?" if likely else ""
        return f"There is no file {path} under {root}, {_UNCHECKED}{hint}"

    def _text(self, file: _RootedPath) -> FileText | None:
        if file not in self._texts:
            if self._cached_bytes > checkout_files.LARGEST_FILE:
                self._texts, self._cached_bytes = {}, 0
            data = checkout_files.read(*file)
            self._cached_bytes += len(data or b"")
            self._texts[file] = None if data is None else FileText(data)
        return self._texts[file]

    @cached_property
    def _repository(self) -> Repository | None:
        return find_repository(self._folders[-1], self._roots.git) if self._folders else None


def _names_of(repository: Repository) -> list[str]:
    """Return the project names of all remotes, since a fork's files are cited by any URL."""
    return [repository.name, *(name for _, name in repository.other_remotes)]


def _mode(file: _RootedPath) -> int:
    """Return a file's `st_mode`, or 0 if there is no such file."""
    try:
        status = checkout_files.status(*file)
    except OSError:
        return 0
    return status.st_mode if status else 0


def _path_from(top: str, path: str) -> str | None:
    """Return an absolute path as a path from `top`, or None if it is outside.

    Symbolic links may lead to `top`, but are not followed inside it.
    """
    parts = os.path.normpath(path).split("/")
    real_top = os.path.realpath(top)
    for depth in range(1, min(len(parts), 64)):
        if os.path.realpath("/".join(parts[:depth]) or "/") == real_top:
            return "/".join(parts[depth:])
    return None


def _span(text: FileText, cited: Citation) -> tuple[int, int] | None:
    """Return the start and end of the cited lines, counted from 0 as for a slice."""
    if cited.lines:
        return cited.lines[0] - 1, cited.lines[1]
    lines = [line.decode(errors="replace") for line in text.lines]
    if cited.symbol:
        return find_definition(lines, cited.symbol)
    wanted = " ".join((cited.quote or "").split())
    spaced = (" ".join(line.split()) for line in lines)
    # A line that says just this is preferred to one that says more.
    matches = ((line != wanted, at) for at, line in enumerate(spaced) if wanted in line)
    best = min(matches, default=None)
    return (best[1], best[1] + 1) if best and wanted else None
