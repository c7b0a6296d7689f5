"""docs/commands.md names every verb, flag and variable, and none that does not exist."""

import re
from pathlib import Path

import pytest

from nmemory.cli.hook import respond
from nmemory.cli.options import Command
from nmemory.cli.verbs import VERBS, entry_point

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/commands.md").read_text()
SECTIONS = dict(re.findall(r"(?ms)^## ([^\n]+)\n(.*?)(?=^## |\Z)", PAGE))
# The server's flags stand above the table, which has a row for each verb.
SERVER, _, TABLE = SECTIONS["Verbs"].partition("| Verb |")
ENTRIES = {"server": SERVER, **dict(re.findall(r"(?m)^\| `([a-z-]+)(.*)", TABLE))}


def flags(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


@pytest.mark.parametrize("verb", ["server", *VERBS])
def test_a_verb_has_the_flags_that_the_page_names(verb, monkeypatch):
    usages = []
    monkeypatch.setattr(Command, "print_help", lambda parser: usages.append(parser.format_usage()))
    # The hook ends the process that it runs in, so only its reading of flags is called.
    run = respond if verb == "hook" else entry_point(verb if verb in VERBS else None)
    with pytest.raises(SystemExit):
        run(["--help"])
    offered = flags(usages[0].replace("[-V]", "--version"))
    named = flags(ENTRIES[verb])
    assert named <= offered <= named | flags(SECTIONS["Common to the verbs"])


def test_every_row_is_a_verb():
    assert set(ENTRIES) == {"server", *VERBS}


def test_every_variable_is_listed():
    source = "".join(path.read_text() for path in (ROOT / "nmemory").rglob("*.py"))
    read, listed = (
        set(re.findall(r"NMEMORY_[A-Z_]+", text)) for text in (source, SECTIONS["Variables"])
    )
    assert read == listed
