"""The `nmemory` command: runs a verb, and turns any failure into a message and a status."""

import atexit
import errno
import gc
import os
import sys

# At Python's default, collections take two fifths of a pass over a large store, and slow imports.
gc.set_threshold(50_000)

from nmemory.cli.verbs import VERBS, entry_point, load  # noqa: E402
from nmemory.records.errors import NMemoryError  # noqa: E402
from nmemory.system import debug, os_calls  # noqa: E402


def main() -> int:
    """Run the verb that the command line names, or the MCP server, and return the exit status."""
    if sys.getfilesystemencoding() == "ascii" and "utf8" not in sys._xoptions:
        # The C locale with UTF-8 mode off, where no argument or path can hold an accent.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    _open_closed_streams()
    # Registered first, so that it runs after every other handler.
    finished: list[int] = []
    atexit.register(_exit_at_once, finished)
    argv = sys.argv[1:]
    verb = argv.pop(0) if argv and argv[0] in VERBS else None
    try:
        run = entry_point(verb)
        # Only now, as orjson crashes if an exception interrupts its import. The hook makes no
        # temporary file, and must not exit with an error.
        if verb != "hook":
            os_calls.exit_cleanly_when_stopped()
        status = run(argv)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if isinstance(error.__cause__, SystemExit):
            # Python 3.11 wraps a stop signal that lands while a class is being made.
            raise error.__cause__ from None
        if os_calls.is_broken_pipe(error):
            # The reader has all it wanted, as with `| head`.
            _drop_output()
            return 1
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            _drop_output()
            debug.log_exception(error)
            problem = "The output is cut short: the disk is full."
            error = NMemoryError("disk_full", problem, "Free some space.")
        load("nmemory.cli.output").report_failure(verb or "server", argv, error)
        return 1
    finished.append(status or 0)
    return status or 0


def _exit_at_once(finished: list[int]) -> None:
    """Exit the process at once with the status of a finished command, skipping Python's cleanup."""
    # The verb has closed its files, and its output is flushed.
    if finished:
        os._exit(finished[0])


def _open_closed_streams() -> None:
    """Open the null device for each standard stream that is closed, as by `2>&-`."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            # Each takes the lowest free descriptor, which is its own.
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115


def _drop_output() -> None:
    """Point stdout at the null device, or Python's flush at exit would fail once more."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
