"""What the verbs share in reading their arguments and opening the store."""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import NoReturn

from nmemory.cli.output import warn
from nmemory.context import Connection, Context, Policy, read_settings
from nmemory.records.errors import NMemoryError
from nmemory.store.store import Mode
from nmemory.system import debug, error_log

# With a width given, argparse does not import shutil to measure the terminal.
_FORMATTER = partial(argparse.RawDescriptionHelpFormatter, width=96)


class Parser(argparse.ArgumentParser):
    """Exits 1 on a mistake, like every other failure, and takes no flag by a prefix."""

    def __init__(self, verb: str, description: str, examples: str = "", *, db: bool = True) -> None:
        super().__init__(
            prog=f"nmemory {verb}".strip(),
            description=description,
            epilog=examples and "examples:\n  " + examples.strip().replace("\n", "\n  "),
            formatter_class=_FORMATTER,
            allow_abbrev=False,
        )
        if db:
            self.option("--db", "PATH", "the store (default: $NMEMORY_DB, else the user's own)")

    def option(self, flag: str, value: str, purpose: str, *, required: bool = False) -> None:
        self.add_argument(flag, type=filled, metavar=value, help=purpose, required=required)

    def number(self, flag: str, purpose: str, default: int | None = None) -> None:
        self.add_argument(flag, type=count, metavar="N", help=purpose, default=default)

    def switch(self, flag: str, purpose: str) -> None:
        self.add_argument(flag, action="store_true", help=purpose)

    def choice(
        self, name: str, values: Sequence[str], default: str | None = None, note: str = ""
    ) -> None:
        label = name.removeprefix("--").upper()
        listed = ", ".join(f"{it} (the default)" if it == default else it for it in values)
        told = f"{listed}; {note}" if note else listed
        self.add_argument(
            name, type=str.lower, choices=values, default=default, metavar=label, help=told
        )

    def words(self, flag: str, purpose: str) -> None:
        self.add_argument(
            flag, action="extend", type=_commas, default=[], metavar="A,B", help=purpose
        )

    def json(self) -> None:
        self.switch("--json", "print JSON on a terminal too")

    def project(self, default: str = "$NMEMORY_PROJECT, else auto") -> None:
        self.option(
            "--project", "ID", f"a project, or auto: this repository's (default: {default})"
        )

    def period(self) -> None:
        self.option("--since", "WHEN", "from then on: 2026-03-01, 2026-03, or an age such as 7d")
        self.option("--until", "WHEN", "up to then")

    def also(self) -> None:
        purpose = "a further store to search, read-only; repeatable (default: $NMEMORY_ALSO)"
        self.add_argument("--also", type=filled, action="append", metavar="PATH", help=purpose)

    def with_dashed_values(self, argv: list[str], flag: str) -> list[str]:
        """Joins `flag` to a value such as --force, which argparse would take for another flag."""
        joined: list[str] = []
        for word in argv:
            is_flag = word.partition("=")[0] in self._option_string_actions
            if joined[-1:] == [flag] and not is_flag:
                joined[-1] += f"={word}"
            else:
                joined.append(word)
        return joined

    def error(self, message: str) -> NoReturn:
        warn(message)
        self.print_usage(sys.stderr)
        sys.exit(1)


def filled(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("cannot be empty")
    return text


def _commas(text: str) -> list[str]:
    return [word.strip() for word in filled(text).split(",") if word.strip()]


def count(text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise argparse.ArgumentTypeError(f"needs a whole number, 0 or more, not {text!r}")
    return int(text) if len(text) < 19 else 1 << 62


@contextmanager
def open_context(
    db: str | None,
    project: str | None = None,
    policy: Policy = "server",
    *,
    mode: Mode = "own",
    create: bool = True,
    also: list[str] | None = None,
) -> Iterator[Context]:
    """Unless `create`, a missing store reads as empty, with a warning in case it is a typo."""
    settings = read_settings(db, project, policy, also=also)
    if not (create or os.path.exists(settings.db)):
        warn(f"There is no store at {settings.db} yet.")
        mode = "visit"
    connection = Connection(settings, mode)
    with closing(connection.store):
        context = connection.context()
        yield context
        if connection.store.new_texts:
            # The hook, and verbs that only read, start without this.
            from nmemory.cli.vector_progress import index_new

            index_new(context)


def log_failure(verb: str, argv: list[str], code: str) -> None:
    """Add a verb's failure to the error log of the store that its arguments name."""
    with debug.ignoring(NMemoryError):
        options, _ = Parser(verb, "").parse_known_args(argv)
        error_log.record(read_settings(options.db).db, verb, code)


def no_store(path: str) -> NMemoryError:
    return NMemoryError(
        "no_store",
        f"There is no store at {path}.",
        "The first note that is stored makes it. If yours is elsewhere, name it with --db.",
    )
