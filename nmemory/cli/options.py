"""Defines `Command`, with which a subcommand parses flags, opens the store and shows a result."""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, NoReturn, TypeVar

from nmemory.cli.output import emit, warn
from nmemory.cli.verbs import load
from nmemory.context import Caller, Connection, Context, Settings, read_settings
from nmemory.records.fences import EVERYTHING
from nmemory.records.replies import TypedResult
from nmemory.records.requests import KIND_ALIASES
from nmemory.store.store import Mode

# All else is in English, and looking for argparse's translations would slow every start.
argparse._ = str  # type: ignore[attr-defined]
# With a width given, argparse does not import shutil to measure the terminal.
_FORMATTER = partial(argparse.RawDescriptionHelpFormatter, width=96)
_Request = TypeVar("_Request")


class Command(argparse.ArgumentParser):
    """A subcommand's argument parser, which also opens the store and shows the result.

    `about` is the verb's docstring and its --help, with each example after a `$`.
    """

    def __init__(self, verb: str, about: str | None, argv: list[str]) -> None:
        description, *examples = (about or "").replace("\n    ", "\n").split("\n$ ")
        super().__init__(
            prog=f"nmemory {verb}".strip(),
            description=description.strip(),
            epilog="\n  ".join(["examples:", *examples]) if examples else None,
            formatter_class=_FORMATTER,
            allow_abbrev=False,
        )
        self.argv = argv
        self.caller: Caller = "server"
        if verb != "demo":
            self.option("--db", "PATH", "the store (default: $NMEMORY_DB, else the user's own)")

    def option(self, name: str, value: str, purpose: str, **more: Any) -> None:
        """Add an argument that takes a text which is not blank."""
        self.add_argument(name, type=_not_blank, metavar=value, help=purpose, **more)

    def number(self, flag: str, purpose: str, **more: Any) -> None:
        """Add a flag that takes a whole number."""
        self.add_argument(flag, type=_whole_number, metavar="N", help=purpose, **more)

    def switch(self, flag: str, purpose: str, **more: Any) -> None:
        """Add a flag that takes no value."""
        self.add_argument(flag, action="store_true", help=purpose, **more)

    def choice(self, name: str, values: Sequence[str], remark: str = "", **more: Any) -> None:
        """Add an argument that takes one of `values`, in any letter case."""
        label, default = name.removeprefix("--").upper(), more.get("default")
        listed = ", ".join(value + " (the default)" * (value == default) for value in values)
        purpose = f"{listed}; {remark}" if remark else listed
        more |= {"metavar": label, "help": purpose}
        self.add_argument(name, type=_as_choice, choices=values, **more)

    def words(self, flag: str, purpose: str, **more: Any) -> None:
        """Add a repeatable flag that takes a list with commas between its items."""
        self.add_argument(
            flag, action="extend", type=_comma_list, default=[], metavar="A,B", help=purpose, **more
        )

    def scope(self, caller: Caller = "shell", *, prefix: bool = False) -> None:
        """Add --project and, where they apply, the --project-prefix and --all flags."""
        self.caller = caller
        default = "$NMEMORY_PROJECT" if caller == "server" else "$NMEMORY_PROJECT, else auto"
        self.option("--project", "ID", f"a project, or auto: the one here (default: {default})")
        if prefix:
            self.option("--project-prefix", "P", "instead, project P and those under P/")
        if caller == "shell":
            self.switch("--all", "reach the notes of every project")

    def period(self) -> None:
        """Add the --since and --until flags."""
        self.option("--since", "WHEN", "from then on: 2026-03-01, 2026-03, or an age such as 7d")
        self.option("--until", "WHEN", "up to then")

    def also(self) -> None:
        """Add the --also flag, which names further stores to read."""
        purpose = "a further store to search, read-only; repeatable (default: $NMEMORY_ALSO)"
        self.option("--also", "PATH", purpose, action="append")

    def parse(self, *, json: bool = False) -> argparse.Namespace:
        """Parse and return the command's arguments. With `json`, accept a --json flag too."""
        if json:
            self.switch("--json", "print JSON on a terminal too")
        # A term such as --force is joined to --terms, or argparse would take it for a flag.
        argv, flags = list[str](), self._option_string_actions
        for word in self.argv:
            is_term = "--terms" in flags and argv[-1:] == ["--terms"]
            if is_term and word.partition("=")[0] not in flags:
                argv[-1] += f"={word}"
            else:
                argv.append(word)
        self.options, left_over = self.parse_known_args(argv)
        # This is slower, and only needed for words on both sides of a flag.
        if left_over:
            self.options = self.parse_intermixed_args(argv)
        return self.options

    def request(self, request_type: type[_Request], **fields: object) -> _Request:
        """Build a tool's argument object from the parsed command-line options, plus `fields`."""
        given = {
            name: value
            for name, value in vars(self.options).items()
            if name in request_type.__annotations__ and (value or type(value) is int)
        }
        return request_type(**given | fields)

    @contextmanager
    def open_store(self, *, create: bool = False, mode: Mode = "own") -> Iterator[Context]:
        """Open the store that the flags name, and yield a context for the chosen projects.

        Unless `create` is set, a missing store reads as empty, with a warning in case of a typo.
        """
        option = vars(self.options).get
        settings = read_settings(option("db"), option("project"), self.caller, also=option("also"))
        if not (create or os.path.exists(settings.db)):
            warn(f"There is no store at {settings.db} yet.")
            mode = "visit"
        with open_context(settings, "visit" if option("dry_run") else mode) as context:
            yield context._replace(default_fence=EVERYTHING) if option("all") else context

    @property
    def is_drawn(self) -> bool:
        """Return whether to format output for a person: stdout is a terminal, with no --json."""
        return sys.stdout.isatty() and not self.options.json

    def draw(self, screen: str, *values: object) -> None:
        """Import and call a terminal drawing function, named as in `get_screen.draw_get`."""
        module, function = screen.split(".")
        getattr(load(f"nmemory.cli.terminal.{module}"), function)(*values)

    def show(self, screen: str, result: TypedResult, *details: object) -> None:
        """Print a result formatted for a terminal, or as JSON in a pipe or with --json."""
        if self.is_drawn:
            self.draw(screen, result, *details)
        else:
            emit(result)

    def error(self, message: str) -> NoReturn:
        warn(message)
        self.print_usage(sys.stderr)
        sys.exit(1)


def _not_blank(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("cannot be empty")
    return text


def _as_choice(text: str) -> str:
    return KIND_ALIASES.get(text.lower(), text.lower())


def _comma_list(text: str) -> list[str]:
    return [word.strip() for word in _not_blank(text).split(",") if word.strip()]


def _whole_number(text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise argparse.ArgumentTypeError(f"needs a whole number, 0 or more, not {text!r}")
    return int(text) if len(text) < 19 else 1 << 62


@contextmanager
def open_context(settings: Settings, mode: Mode = "own") -> Iterator[Context]:
    """Open a store and yield its context. Afterwards, embed any new notes if a model is set."""
    connection = Connection(settings, mode)
    with closing(connection.store):
        context = connection.context()
        yield context
        if connection.store.new_texts:
            # The hook, and verbs that only read, start without this.
            from nmemory.cli.vector_progress import index_new

            index_new(context)
