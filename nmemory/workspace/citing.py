"""Hashes the file or lines that a new note cites, so that later changes can be detected."""

import os
import re
from functools import cached_property
from typing import NamedTuple

from nmemory.records import anchors
from nmemory.records.anchors import Citation, Fingerprint, is_inside
from nmemory.records.errors import quoted
from nmemory.system import debug
from nmemory.system.slash_paths import normpath, realpath, relpath
from nmemory.workspace import checkout_files
from nmemory.workspace.passages import FileText, TextCache
from nmemory.workspace.repositories import Head, Roots, find_repository, read_head

_UNCHECKED = "so recall cannot check the anchor."
# With no folder before it, `example.com` is a host and `Node.js` a product.
_NO_FILE = (
    r"[\w.@-]+\.(?:com|org|net|io|dev|ai|app|co|edu|gov|internal|local)(?:/.*)?|[A-Z][a-z]+\.js"
)
# Few extensions are long, so with no lines after it, `user.message` is a name in code.
_DOTTED_NAME = r"[\w.]+\.(?!json|yaml|toml|html|java)\w{4,}"

_KEYWORDS = (
    "def|class|fn|func|fun|function|struct|enum|trait|interface|type|impl|module|mod|namespace"
    "|object|record|protocol|extension|union|sub|defp|defmodule|macro_rules!|#define"
)
_NOT_TYPES = "return|await|yield|throw|new|else|if|while|assert|raise|not|in|and|or|print|case"
_MODIFIERS = r"(?:[\w@]+(?:\([\w ]*\))? ){0,6}"
# Most certain first. NAME stands for the name, and each is matched against a stripped line.
_DEFINITIONS = (
    rf"{_MODIFIERS}(?:{_KEYWORDS})(?:<.*?>)?\*? (?:\([^()]*\) |self\.|\S+ for )?NAME",
    rf"{_MODIFIERS}(?:const|let|var|val|static) (?:mut )?NAME",
    # A method or function with no keyword, as in Java, C or a JavaScript class.
    rf"(?!(?:{_NOT_TYPES})\b)(?:[\w<>\[\],.*&?:]+ ){{1,8}}[*&]*NAME(?:<.*?>)?\((?!.*;$)",
    r"NAME(?:<.*?>)?\(.*\{$",
    r"(?:[\w<>\[\],]+ ){0,6}NAME ?(?::|=(?!=))",
)
_LONGEST_LINE = 500


class CitedSource(NamedTuple):
    """The hashes of the file or lines that an anchor cites, and any warning about that anchor."""

    fingerprint: Fingerprint = Fingerprint()
    warning: str | None = None


class CitedFiles:
    """Hashes the files and lines that new notes cite, reading each file once in a write."""

    def __init__(self, roots: Roots) -> None:
        self._roots, self._folders = roots, roots.folders
        self._text = TextCache(checkout_files.read, checkout_files.LARGEST_FILE).text

    @cached_property
    def head(self) -> Head:
        return read_head(self._roots.top, self._roots.git)

    def cite(self, anchor: str, *, explain: bool) -> CitedSource:
        """Hash the file or lines that an anchor cites. With `explain`, warn of a faulty anchor."""
        cited, literal = anchors.citation(anchor), anchors.plain_citation(anchor)
        if not cited or not self._folders:
            return CitedSource()
        # A file's name may itself look like one of the other forms.
        if literal != cited and literal.is_relative and _exists(self._folders[0], literal.path):
            cited = literal
        top, candidates = self._folders[-1], self._files(cited)
        if not candidates:
            is_outside = explain and cited.looks_like_file and not cited.repository
            outside = f"{cited.path} is outside {top}, {_UNCHECKED}"
            return CitedSource(warning=outside if is_outside else None)
        readable = (file for file in candidates if self._text(*file))
        existing = (file for file in candidates if _exists(*file))
        if file := next(readable, None) or next(existing, None):
            fingerprint, warning = self._fingerprint(*file, cited)
        else:
            fingerprint = Fingerprint()
            warning = _missing_warning(*candidates[0], cited) if explain else None
        # A plain anchor says the place itself, so then only the hashes are kept.
        placed = Fingerprint(fingerprint.hashes)
        if not (cited.is_relative and (cited == literal or not file)):
            from_top = relpath(os.path.join(*(file or candidates[0])), top)
            placed = fingerprint._replace(path=from_top) if is_inside(from_top) else placed
        return CitedSource(placed, warning if explain else None)

    def _files(self, cited: Citation) -> list[tuple[str, str]]:
        """Return the root and path of each file that a citation may mean, the likeliest first."""
        if cited.is_relative:
            return [(root, cited.path) for root in self._folders]
        top = self._folders[-1]
        here = find_repository(top, self._roots.git) if cited.repository else None
        if not cited.repository:
            paths = [os.path.join(self._folders[0], os.path.expanduser(cited.path))]
        elif here and cited.repository in (here.name, *dict(here.other_remotes).values()):
            # A fork's files are cited by any remote's URL. The branch in it may hold slashes.
            parts = cited.path.split("/")
            paths = [os.path.join(here.root, *parts[n:]) for n in range(1, len(parts))]
        else:
            return []
        inside = filter(None, (_path_from(top, path) for path in paths if path.isprintable()))
        return [(top, path) for path in inside if is_inside(path)]

    def _fingerprint(self, root: str, path: str, cited: Citation) -> CitedSource:
        text = self._text(root, path)
        is_whole = not (cited.lines or cited.symbol or cited.quote)
        if text is None:
            if is_whole and os.path.isdir(os.path.join(root, path)):
                return CitedSource()
            return CitedSource(warning=f"{path} is no readable file of 8 MiB or less, {_UNCHECKED}")
        if is_whole:
            return CitedSource(Fingerprint(text.whole))
        span = _span(text, cited)
        if span and 0 <= span[0] < min(span[1], len(text.lines)):
            fingerprint = Fingerprint(text.passage(*span), line=span[0] + 1)
            return CitedSource(fingerprint, self._other_commit_warning(cited))
        if cited.lines:
            problem = f"{path} has no such lines (it has {len(text.lines)})"
            warning = f"{problem}, so recall checks the whole file."
            return CitedSource(Fingerprint(text.whole), warning)
        if cited.quote:
            problem = f"has no line with {quoted(cited.quote)}"
        else:
            problem = f"does not define {cited.symbol}"
        return CitedSource(warning=f"{path} {problem}, {_UNCHECKED}")

    def _other_commit_warning(self, cited: Citation) -> str | None:
        named = cited.path.partition("/")[0] if cited.repository else ""
        if not re.fullmatch("[0-9a-f]{7,64}", named) or (self.head.commit or "").startswith(named):
            return None
        return f"The URL names commit {named[:7]}, which is not checked out; its lines may differ."


def _missing_warning(root: str, path: str, cited: Citation) -> str | None:
    """Return the warning that a cited file is missing, or None if the anchor may be no path."""
    folder, _, name = path.rpartition("/")
    is_named_so = anchors.has_extension(path) or (folder and cited.lines) or path.endswith("file")
    is_file = cited.looks_like_file and is_named_so and not re.fullmatch(_NO_FILE, path)
    in_known_folder = folder and " " not in name and _exists(root, path.partition("/")[0])
    is_other = " " in path or (not cited.lines and re.fullmatch(_DOTTED_NAME, path))
    if not in_known_folder and (is_other or not is_file):
        return None
    if os.path.exists(os.path.join(root, path)):
        return f"{path} is reached through a symbolic link, {_UNCHECKED}"
    return f"There is no file {path} under {root}, {_UNCHECKED}"


def _exists(root: str, path: str) -> bool:
    with debug.ignoring(OSError):
        return checkout_files.status(root, path) is not None
    return False


def _path_from(top: str, path: str) -> str | None:
    """Return an absolute path as a path from `top`, or None if it is outside."""
    # Symbolic links may lead to `top`, but are not followed inside it.
    parts = normpath(path).split("/")
    real_top = realpath(top)
    for depth in range(1, min(len(parts), 64)):
        if realpath("/".join(parts[:depth]) + "/") == real_top:
            return "/".join(parts[depth:])
    return None


def _span(text: FileText, cited: Citation) -> tuple[int, int] | None:
    """Find the lines cited by number, symbol or quote, and return their slice bounds, or None."""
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


def find_definition(lines: list[str], symbol: str) -> tuple[int, int] | None:
    """Search source lines for a symbol's definition, and return its slice bounds, or None."""
    # It goes by keywords and indentation, which serves most languages and needs a parser for none.
    *owners, name = re.split(r"\.|::|#", symbol)
    everything = range(len(lines))
    if not owners:
        return next(iter(_blocks(lines, name, everything)), None)
    # Go and C++ define a method outside its type.
    owner, method = re.escape(owners[-1]), re.escape(name)
    outside = rf"func \(\w* ?\*?{owner}\b[^()]*\) {method}\b|(?:\S+ )*{owner}::{method}\((?!.*;$)"
    if starts := _matching(lines, name, outside, everything):
        return starts[0], _end(lines, starts[0])
    scopes = _blocks(lines, owners[0], everything)
    for part in (*owners[1:], name):
        bodies = [range(start + 1, end) for start, end in scopes]
        scopes = [block for body in bodies for block in _blocks(lines, part, body)]
    return next(iter(scopes), None)


def _blocks(lines: list[str], name: str, within: range) -> list[tuple[int, int]]:
    """Return the line ranges of up to eight definitions of a name, the least indented first."""
    for form in _DEFINITIONS:
        pattern = form.replace("NAME", rf"{re.escape(name)}(?![\w$])")
        if starts := _matching(lines, name, pattern, within):
            starts.sort(key=lambda at: _indent(lines[at]))
            return [(start, _end(lines, start)) for start in starts[:8]]
    return []


def _matching(lines: list[str], name: str, pattern: str, within: range) -> list[int]:
    holding = (at for at in within if name in lines[at] and len(lines[at]) <= _LONGEST_LINE)
    return [at for at in holding if re.match(pattern, lines[at].strip())]


def _end(lines: list[str], start: int) -> int:
    """Return the line index just past a code block, going by indentation and closing brackets."""
    # Inside triple quotes, indentation is free.
    depth, end, quotes = _indent(lines[start]), start + 1, lines[start].count('"""')
    for at in range(start + 1, len(lines)):
        text = lines[at].strip()
        if not text:
            continue
        is_bracket = text[0] in ")]}{" or text in ("end", "where")
        indent = _indent(lines[at])
        if not (quotes % 2 or indent > depth or (indent == depth and is_bracket)):
            break
        end, quotes = at + 1, quotes + text.count('"""')
    return end


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
