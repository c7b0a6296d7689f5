"""Parses a verb's arguments, and opens the store that they name."""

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

# All else is in English, and looking for argparse's translations would slow every start.
argparse._ = str  # type: ignore[attr-defined]
# With a width given, argparse does not import shutil to measure the terminal.
_FORMATTER = partial(argparse.RawDescriptionHelpFormatter, width=96)


class Parser(argparse.ArgumentParser):
    """A verb's argument parser. It exits 1 on a mistake, and takes no flag by a prefix."""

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
        """Add a flag that takes one text."""
        self.add_argument(flag, type=not_blank, metavar=value, help=purpose, required=required)

    def number(self, flag: str, purpose: str, default: int | None = None) -> None:
        """Add a flag that takes a whole number."""
        self.add_argument(flag, type=_whole_number, metavar="N", help=purpose, default=default)

    def switch(self, flag: str, purpose: str) -> None:
        """Add a flag that takes no value."""
        self.add_argument(flag, action="store_true", help=purpose)

    def choice(
        self, name: str, values: Sequence[str], default: str | None = None, note: str = ""
    ) -> None:
        """Add an argument that takes one of `values`, in any letter case."""
        label = name.removeprefix("--").upper()
        listed = ", ".join(
            f"{value} (the default)" if value == default else value for value in values
        )
        purpose = f"{listed}; {note}" if note else listed
        self.add_argument(
            name, type=str.lower, choices=values, default=default, metavar=label, help=purpose
        )

    def words(self, flag: str, purpose: str) -> None:
        """Add a repeatable flag that takes a list with commas between its items."""
        self.add_argument(
            flag, action="extend", type=_comma_list, default=[], metavar="A,B", help=purpose
        )

    def json(self) -> None:
        """Add the --json flag."""
        self.switch("--json", "print JSON on a terminal too")

    def project(self, default: str = "$NMEMORY_PROJECT, else auto") -> None:
        """Add the --project flag. `default` is only described in the help."""
        self.option(
            "--project", "ID", f"a project, or auto: this repository's (default: {default})"
        )

    def period(self) -> None:
        """Add the --since and --until flags."""
        self.option("--since", "WHEN", "from then on: 2026-03-01, 2026-03, or an age such as 7d")
        self.option("--until", "WHEN", "up to then")

    def also(self) -> None:
        """Add the --also flag, which names further stores to read."""
        purpose = "a further store to search, read-only; repeatable (default: $NMEMORY_ALSO)"
        self.add_argument("--also", type=not_blank, action="append", metavar="PATH", help=purpose)

    def with_dashed_values(self, argv: list[str], flag: str) -> list[str]:
        """Join `flag` to a value such as --force, which argparse would take for a flag."""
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


def not_blank(text: str) -> str:
    """Return an argument as it is, or refuse it if it is blank."""
    if not text.strip():
        raise argparse.ArgumentTypeError("cannot be empty")
    return text


def _comma_list(text: str) -> list[str]:
    return [word.strip() for word in not_blank(text).split(",") if word.strip()]


def _whole_number(text: str) -> int:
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
    """Open the store for a verb and yield its context; afterwards give new notes their vectors.

    Unless `create` is set, a missing store reads as empty, with a warning in case of a typo.
    """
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


def no_store(path: str) -> NMemoryError:
    """Return the error for a verb that needs a store where there is none."""
    return NMemoryError(
        "no_store",
        f"There is no store at {path}.",
        "The first note that is stored makes it. If yours is elsewhere, name it with --db.",
    )
