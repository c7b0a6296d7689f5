"""Finds what may be paths in a question or a prompt: file names, folders and stack frames."""

import re
from functools import lru_cache

from nmemory.text.words import query_words

_MOST = 24
_LONGEST = 1_000
_READ_AT_EACH_END = 20_000
# Brackets belong to a path only around a folder's whole name, as in `app/(shop)/[id]/page.tsx`.
_PATH = r"(?>(?:[\w.@+~$/\\-]|(?<=/)[(\[][\w.\[\]-]++\)?(?=[/.])|(?<=/)\[[\w.-]++\])+)(\(\))?"
_QUOTED_WITH_SPACES = r"[\"'`]((?:[A-Z]:)?[\w./\\~-]++(?>(?: [\w./\\~-]++){1,4}))[\"'`]"
# A bundler's or a local server's URL names a file of the checkout. Any other does not.
_LOCAL_URL = r"\b(?:(?:file|webpack(?:-internal)?)://|https?://(?:localhost|127\.0\.0\.1)(?::\d+)?)"
_LIBRARY_MARKS = """
    /site-packages/ /dist-packages/ /node_modules/ /.cargo/ /.rustup/ /gems/ /lib/python /pkg/mod/
    /usr/lib/ /local/go/
"""
_PRODUCTS = "node next nuxt vue react express nest three d3 chart ember angular backbone moment"


@lru_cache(maxsize=1)
def find_paths(text: str) -> list[str]:
    """List the paths in a text, with `/` between names. Of very many, keep the first and last."""
    if len(text) > 2 * _READ_AT_EACH_END:
        text = f"{text[:_READ_AT_EACH_END]}\n{text[-_READ_AT_EACH_END:]}"
    # Most prompts are turned away before a pattern is compiled.
    if not any(map(_may_hold_path, text.split())):
        return []
    if "://" in text:
        text = re.sub(r"://\S*", " ", re.sub(_LOCAL_URL, " ", text))
    quoted = re.findall(_QUOTED_WITH_SPACES, text) if any(mark in text for mark in "\"'`") else []
    candidates = [path for path in quoted if "/" in path or is_file_name(path)]
    # Chinese and Japanese put no space around a path.
    for flags in (re.NOFLAG,) if text.isascii() else (re.NOFLAG, re.ASCII):
        candidates += [match[0] for match in re.finditer(_PATH, text, flags) if not match[1]]
    paths = list(filter(_is_path, dict.fromkeys(map(_trimmed, candidates))))
    if len(paths) > _MOST:
        paths = [path for path in paths if not is_in_library(path)]
    return paths if len(paths) <= _MOST else paths[: _MOST // 2] + paths[-_MOST // 2 :]


def words_only_in_paths(text: str) -> set[str]:
    """Return the words that a text has in paths and file names, and nowhere else."""
    words: set[str] = set()
    for path in sorted(find_paths(text), key=len, reverse=True):
        # Neither "ci/cd" nor `QuerySet.delete` is one.
        if path.count("/") + is_file_name(path) > 1 or (path.islower() and "." in path[-4:]):
            words.update(query_words(path))
            text = text.replace(path, " ")
    return words and words.difference(query_words(text))


def is_file_name(path: str) -> bool:
    """Return whether a path ends in a name with an extension, or one like `.env` or `Makefile`."""
    name = path.rpartition("/")[2]
    _, has_dot, extension = name.rpartition(".")
    return extension[:1].isalpha() if has_dot else name[:1].isupper() and name[2:].endswith("file")


def is_in_library(path: str) -> bool:
    """Return whether a path lies in an installed dependency, such as under `node_modules`."""
    return any(mark in f"/{path}" for mark in _LIBRARY_MARKS.split())


def _may_hold_path(word: str) -> bool:
    return "/" in word or "." in word.rstrip(".!?,)\"'") or "file" in word[1:]


def _trimmed(path: str) -> str:
    """Strip a path's leading `@` and trailing full stop, and turn backslashes into slashes."""
    return path.removeprefix("@").rstrip(".").replace("\\", "/")


def _is_path(path: str) -> bool:
    if len(path) > _LONGEST or not path.strip("./~"):
        return False
    stem, _, extension = path.lower().rpartition(".")
    is_product = extension == "js" and stem in _PRODUCTS.split()
    return "/" in path or (is_file_name(path) and not is_product)
