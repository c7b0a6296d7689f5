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


def flags(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


@pytest.mark.parametrize("heading", ["The server", *VERBS])
def test_a_verb_has_the_flags_that_its_section_names(heading, monkeypatch):
    usages = []
    monkeypatch.setattr(Command, "print_help", lambda parser: usages.append(parser.format_usage()))
    # The hook ends the process that it runs in, so only its reading of flags is called.
    run = respond if heading == "hook" else entry_point(heading if heading in VERBS else None)
    with pytest.raises(SystemExit):
        run(["--help"])
    offered = flags(usages[0].replace("[-V]", "--version"))
    named = flags(SECTIONS[heading])
    assert named <= offered <= named | flags(SECTIONS["Common to the verbs"])


def test_every_variable_is_listed():
    source = "".join(path.read_text() for path in (ROOT / "nmemory").rglob("*.py"))
    read, listed = (
        set(re.findall(r"NMEMORY_[A-Z_]+", it)) for it in (source, SECTIONS["Variables"])
    )
    assert read == listed
