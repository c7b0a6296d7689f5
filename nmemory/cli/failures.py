"""Reports a verb's failure: on stderr, and by its code in the store's error log."""

from nmemory.cli.output import warn_of
from nmemory.context import read_settings
from nmemory.records.errors import NMemoryError, unexpected
from nmemory.system import debug, error_log


def report_failure(verb: str, argv: list[str], error: Exception) -> None:
    """Log a verb's error, and print it on stderr, after its traceback if debugging is on."""
    failure = error if isinstance(error, NMemoryError) else unexpected(error)
    log_failure(verb, argv, failure.code)
    debug.log_exception(error)
    warn_of(failure)


def log_failure(verb: str, argv: list[str], code: str) -> None:
    """Add a failure to the error log of the store that a verb's arguments name."""
    db = None
    for word, following in zip(argv, [*argv[1:], ""], strict=False):
        if word == "--db" or word.startswith("--db="):
            db = word.partition("=")[2] or following
    with debug.ignoring(NMemoryError):
        error_log.record(read_settings(db).db, verb, code)
