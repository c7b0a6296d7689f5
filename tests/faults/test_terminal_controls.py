"""No verb sends a terminal anything stored that it would obey."""

import json

import pytest

from conformance.terminal import on_terminal, uncoloured

CONTROLS = "\x1b]0;\x07\x08\x7f\x9b\u061c\u200f\u202e\u2066"
HOSTILE = f"deploy {CONTROLS} now"


@pytest.fixture
def store(memory, sandbox):
    sandbox.env["NMEMORY_DB"] = str(memory.db)
    fields = dict.fromkeys(("source", "anchor", "proof_hint"), HOSTILE)
    memory.add(HOSTILE, kind="constraint", tags=[HOSTILE], **fields)
    memory.add(f"{HOSTILE} elsewhere", project_id=HOSTILE)
    memory.call("forget", id=memory.add("Gone", **fields), mode="redacted", reason=HOSTILE)
    memory.call("session_finish", handoff=f"Next: {HOSTILE}", summary=HOSTILE)
    return memory


def assert_inert(shown):
    assert "deploy" in shown and not set(uncoloured(shown)) & set(CONTROLS) - set("]0;")


def test_a_dump_on_a_terminal_is_the_same_json(store, sandbox):
    assert_inert(shown := on_terminal(sandbox, "export", "--format", "dump"))
    piped = sandbox.run("export", "--format", "dump").stdout
    assert list(map(json.loads, shown.splitlines())) == list(map(json.loads, piped.splitlines()))


@pytest.mark.long
@pytest.mark.parametrize(
    "command",
    [
        "export",
        "export --format html",
        "recall --terms deploy",
        "get cap-1",
        "get cap-3",
        "list",
        "digest",
        "bootstrap",
        "relate cap-1 related cap-2",
        "forget cap-1 cap-2 --dry-run",
        "call memory_list",
    ],
)
def test_every_other_verb(store, sandbox, command):
    assert_inert(on_terminal(sandbox, *command.split()))
