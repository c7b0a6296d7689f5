"""Reads the branch and commit of a checkout from git's files, with no child process."""

import os
import re
from typing import NamedTuple

from nmemory.workspace.git_config import text_of
from nmemory.workspace.repositories import git_folder

_BRANCHES = "refs/heads/"
# Git itself follows no longer chain of symbolic refs.
_MOST_LINKS = 5


class Head(NamedTuple):
    # None if HEAD is detached.
    branch: str | None = None
    # None before a branch's first commit.
    commit: str | None = None


def read_head(top: str) -> Head:
    """`top` is the top of a working tree. Refs kept in git's reftable format give nothing."""
    if not (own := git_folder(top)):
        return Head()
    # A worktree has its own HEAD, and shares the branches.
    shared = os.path.join(own, text_of(f"{own}/commondir").strip())
    ref, value = "", text_of(f"{own}/HEAD").strip()
    for _ in range(_MOST_LINKS):
        if not value.startswith("ref:"):
            break
        ref = value.removeprefix("ref:").strip()
        if not ref.startswith(_BRANCHES) or "/." in ref:
            return Head()
        value = text_of(f"{shared}/{ref}").strip() or _packed(shared, ref)
    commit = value if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", value) else None
    return Head(ref.removeprefix(_BRANCHES).encode(errors="replace").decode() or None, commit)


def _packed(shared: str, ref: str) -> str:
    before, found, _ = text_of(f"{shared}/packed-refs").partition(f" {ref}\n")
    return before.rpartition("\n")[2] if found else ""
