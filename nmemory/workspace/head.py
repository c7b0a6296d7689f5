"""Reads the branch and commit of a checkout from git's files, with no child process."""

import os
import re
from typing import NamedTuple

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
    own = os.path.join(top, ".git")
    if (pointer := _line(own)).startswith("gitdir:"):
        own = os.path.join(top, pointer.removeprefix("gitdir:").strip())
    # A worktree has its own HEAD, and shares the branches.
    shared = os.path.join(own, _line(f"{own}/commondir"))
    ref, value = "", _line(f"{own}/HEAD")
    for _ in range(_MOST_LINKS):
        if not value.startswith("ref:"):
            break
        ref = value.removeprefix("ref:").strip()
        if not ref.startswith(_BRANCHES) or "/." in ref or "\0" in ref:
            return Head()
        value = _line(os.path.join(shared, ref)) or _packed(shared, ref)
    commit = value if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", value) else None
    return Head(ref.removeprefix(_BRANCHES).encode(errors="replace").decode() or None, commit)


def _packed(shared: str, ref: str) -> str:
    refs = _bytes(os.path.join(shared, "packed-refs"))
    end = refs.find(os.fsencode(f" {ref}\n"))
    return os.fsdecode(refs[refs.rfind(b"\n", 0, end) + 1 : end]) if end > 0 else ""


def _line(path: str) -> str:
    return os.fsdecode(_bytes(path)).strip()


def _bytes(path: str) -> bytes:
    try:
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read()
    except OSError:
        pass
    return b""
