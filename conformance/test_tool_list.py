"""What `tools/list` costs a model, and whether every host can read it."""

import json
import os

import pytest

from conformance.harness import NMEMORY
from nmemory.tools import TOOLS
from tests import needs

CORE = {"ingest", "retrieve", "get", "bootstrap", "relate", "mark", "forget", "session_finish"}
HINTS = {"readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"}
KEYWORDS = {"type", "enum", "default", "description", "items", "properties", "required"}
TYPES = ("string", "integer", "number", "boolean", "array", "object")


def listed(server):
    """The tools, and the size of the reply in bytes."""
    reply = server.wait(server.client.list_tools)
    text = reply.model_dump_json(by_alias=True, exclude_none=True)
    return json.loads(text)["tools"], len(text.encode())


def check_flat(shape):
    assert set(shape) <= KEYWORDS | {"minItems"}
    assert shape["type"] in TYPES
    if shape["type"] == "array":
        check_flat(shape["items"])
    for part in shape.get("properties", {}).values():
        check_flat(part)


def test_all_tools_fit_28_kb(server):
    tools, size = listed(server)
    assert [tool["name"] for tool in tools] == list(TOOLS)
    assert size <= 28_000
    assert len(server.client.instructions.encode()) < 2_000


def test_the_core_tools_fit_6_kb_and_prompts_need_no_other(launch):
    core = launch("--tools", "core")
    tools, size = listed(core)
    assert {tool["name"].removeprefix("memory_") for tool in tools} == CORE
    assert size <= 6_000
    assert [p.name for p in core.wait(core.client.list_prompts).prompts] == [
        "start_work",
        "wrap_up",
        "get_started",
    ]


def test_what_core_does_not_list_is_still_accepted(launch):
    core = launch("--tools", "core")
    note = {"content": "Staging is on 8443", "source": "user", "anchor": "chat", "tags": ["ports"]}
    core.call("ingest", items=[note])
    assert "cap-1" in json.dumps(core.call("list", tags=["ports"]))


def test_the_first_line_of_the_instructions_is_enough_for_codex(server):
    first = server.client.instructions.splitlines()[0]
    tools = ("bootstrap", "retrieve", "ingest", "session_finish")
    assert all(f"memory_{tool}" in first for tool in tools) and len(first) <= 250


def test_schemas_are_flat_and_every_annotation_is_set(server):
    for tool in listed(server)[0]:
        check_flat(tool["inputSchema"])
        assert set(tool["annotations"]) == HINTS
        assert "outputSchema" not in tool


@pytest.mark.long
def test_mcp_inspector_lists_and_calls_the_tools(server):
    def inspect(method, *more):
        done = server.sandbox.run(
            *("--cli", NMEMORY, "-e", f"NMEMORY_DB={server.sandbox.db}", "--method", method, *more),
            command=[needs.npm_file(".bin/mcp-inspector")],
            env={
                "PATH": f"{needs.NODE_MODULES}/.bin:{os.environ['PATH']}",
                # Otherwise it would look for the user's keyring.
                "MCP_INSPECTOR_SECRET_STORE": "memory",
            },
        )
        said = [line for line in done.err.splitlines() if not line.startswith("nmemory: version")]
        assert not said
        return json.loads(done.out)

    def call(tool, *arguments):
        pairs = [part for argument in arguments for part in ("--tool-arg", argument)]
        result = inspect("tools/call", "--tool-name", f"memory_{tool}", *pairs)
        assert not result.get("isError")
        return json.loads(result["content"][0]["text"])

    assert inspect("tools/list", "--strict")["tools"] == listed(server)[0]
    call("ingest", "content=Never push to main", "source=user", "anchor=chat", "kind=constraint")
    assert call("retrieve", 'terms=["push"]', "limit=3")["outcome"] == "grounded"
    assert call("bootstrap")["constraints_total"] == 1
    assert "Never push" in call("export", "stamp=false")["markdown"]
    assert "Never push" in call("visual", "view=tiers")["mermaid"]
    assert len(inspect("resources/list")["resources"]) == 2
    assert len(inspect("prompts/list")["prompts"]) == 5
