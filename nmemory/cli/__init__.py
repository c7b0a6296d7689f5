"""The `nmemory` command. Each verb is a module with `run(argv)`, imported only when it is used."""

import errno
import gc
import os
import sys
from importlib import import_module
from types import ModuleType

from nmemory.cli.output import warn_of
from nmemory.model.errors import NMemoryError, unexpected

# A verb, its module and its line in --help.
VERBS = {
    "recall": ("recall", "ask a question, or search by exact terms"),
    "remember": ("remember", "store a fact"),
    "get": ("get", "show one capsule in full"),
    "list": ("list_", "list capsules"),
    "relate": ("relate", "declare or retract an edge"),
    "forget": ("forget", "erase capsules for good"),
    "bootstrap": ("bootstrap", "what an agent sees at the start of a session"),
    "digest": ("digest", "the store at a glance"),
    "project": ("project", "show or rebind this repository's project"),
    "import": ("import_", "bring in notes, or another memory tool's data"),
    "export": ("export", "write the store as Markdown, HTML or a dump"),
    "merge": ("merge", "merge another store or a dump into this one"),
    "sync": ("sync", "exchange with a mirror over SSH, or through a shared folder"),
    "backup": ("backup", "write a consistent copy"),
    "check": ("check", "audit the store for damage and gaps"),
    "init": ("init", "register with the agent hosts on this machine"),
    "hook": ("hook", "the command behind Claude Code's hooks"),
    "doctor": ("doctor", "examine the installation"),
    "call": ("call", "call any tool with JSON arguments"),
    "demo": ("demo", "watch a real session on a throwaway store"),
}


def load(module: str) -> ModuleType:
    """An import makes many objects and no garbage: collecting would only slow start and exit."""
    gc.disable()
    try:
        return import_module(module)
    finally:
        gc.freeze()
        gc.enable()


def main() -> int:
    if sys.getfilesystemencoding() == "ascii" and "utf8" not in sys._xoptions:
        # The C locale with UTF-8 mode off, where no argument or path can hold an accent.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    _open_closed_streams()
    # At Python's default, collections take two fifths of a pass over a large store.
    gc.set_threshold(50_000)
    argv = sys.argv[1:]
    module, rest = (VERBS[argv[0]][0], argv[1:]) if argv and argv[0] in VERBS else ("serve", argv)
    try:
        status: int | None = load(f"nmemory.cli.{module}").run(rest)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has all it wanted, as with `| head`.
        _drop_output()
        return 1
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        failure = error if isinstance(error, NMemoryError) else unexpected(error)
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            _drop_output()
            failure = NMemoryError(
                "disk_full", "The output is cut short: the disk is full.", "Free some space."
            )
        warn_of(failure)
        return 1
    return status or 0


def _open_closed_streams() -> None:
    """Python has None for a stream that it was started without, as by `2>&-`."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            # Each takes the lowest free descriptor, which is its own.
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115


def _drop_output() -> None:
    """Or Python would try to flush it again as it exits, and fail with a status of its own."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
