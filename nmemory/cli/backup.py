"""`nmemory backup`."""

import os

from nmemory.cli.options import Parser, open_context
from nmemory.cli.output import warn
from nmemory.exchange.backup import back_up

_EXAMPLES = """
nmemory backup --to ~/backups/memory-$(date +%F).sqlite3
nmemory backup --db BACKUP --to STORE     # restores, once the old STORE is moved away
"""


def run(argv: list[str]) -> None:
    parser = Parser("backup", "Write a consistent copy, even while a server runs.", _EXAMPLES)
    parser.option("--to", "PATH", "a new file", required=True)
    options = parser.parse_args(argv)
    with open_context(options.db, mode="visit") as context:
        back_up(context.store, os.path.expanduser(options.to))
        warn(f"copied {context.store.path} to {options.to}")
