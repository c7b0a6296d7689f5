"""Detects notes taken from the user's private files, which dumps and team sharing leave out."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from nmemory.records import anchors
from nmemory.system.slash_paths import realpath, relpath
from nmemory.workspace.git import Git
from nmemory.workspace.repositories import Roots, top_of

# These importers read a host's own folder, wherever that has been moved.
_PERSONAL_SOURCES = ("user-claude-md", "claude-memory")
# A note may have synced from a machine with another home folder.
_ANY_HOME = re.compile(r"(~|/root|/home/[^/]+|/Users/[^/]+|[A-Za-z]:[/\\]Users)[/\\]")


class Provenance(NamedTuple):
    """Where a note's text came from: its source, its anchor and the cited lines' fingerprint."""

    source: str
    anchor: str
    fingerprint: str | None

    @property
    def path(self) -> str | None:
        """Return the cited file: from the repository's top if it is inside, or else as written."""
        # Another tool's note is cited as `file#key`.
        anchor = self.anchor.partition("#")[0]
        cited = anchors.citation(anchor)
        written = cited.path if cited and not (cited.repository or cited.is_relative) else None
        return anchors.cited_path(anchor, self.fingerprint) or written


def personal_among(
    provenances: Iterable[Provenance], roots: Roots, environ: Mapping[str, str]
) -> set[Provenance]:
    """Return the sources that are private: a host's memory, or git-ignored or home files."""
    # It goes by the files and not by a stored mark, so it holds for the notes of any release.
    top = roots.cwd and top_of(roots.cwd)
    top = top and realpath(top)
    home = realpath(environ.get("HOME") or "/root")
    personal: set[Provenance] = set()
    in_checkout: dict[Provenance, str] = {}
    for provenance in set(provenances):
        if provenance.source in _PERSONAL_SOURCES:
            personal.add(provenance)
        elif path := provenance.path:
            place = _locate(path, roots, home)
            if top and place.startswith(f"{top}/"):
                in_checkout[provenance] = relpath(place, top)
            elif place.startswith(f"{home}/") or _ANY_HOME.match(place):
                # Outside a repository, the working directory stands in for one.
                is_here = not top and roots.cwd != home and place.startswith(f"{roots.cwd}/")
                if not anchors.is_inside(path) or (os.path.isfile(place) and not is_here):
                    personal.add(provenance)
    ignored = Git(top, environ).ignored(in_checkout.values()) if top and in_checkout else set()
    return personal | {provenance for provenance, path in in_checkout.items() if path in ignored}


def _locate(path: str, roots: Roots, home: str) -> str:
    """Return a cited file's real path, trying the project's folders and then the home folder."""
    if _ANY_HOME.match(path) and not os.path.isabs(path):
        return path
    places = [os.path.join(folder, path) for folder in (*roots.folders, home)]
    return realpath(next(filter(os.path.isfile, places), places[0]))
