"""Resources and prompts."""

import json
import re

import pytest
from mcp import MCPError

from conformance.harness import ERAS
from nmemory.tools import TOOLS

both_eras = pytest.mark.parametrize("server", ERAS, indirect=True)


def read(server, uri):
    (contents,) = server.wait(server.client.read_resource, uri).contents
    return contents


@both_eras
def test_each_view_that_a_tool_names_is_served(server):
    tools = server.wait(server.client.list_tools).tools
    named = [tool.meta["ui"]["resourceUri"] for tool in tools if tool.meta and "ui" in tool.meta]
    listed = server.wait(server.client.list_resources).resources
    assert [(entry.uri, entry.name) for entry in listed] == [
        ("ui://nmemory/document", "nmemory_document"),
        ("ui://nmemory/visual", "nmemory_visual"),
    ]
    assert named == [entry.uri for entry in listed]
    for entry in listed:
        view = read(server, entry.uri)
        assert view.mime_type == entry.mime_type == "text/html;profile=mcp-app"
        assert view.text.startswith("<!doctype html>")


def test_the_apps_extension_is_declared(server):
    assert "io.modelcontextprotocol/ui" in server.client.server_capabilities.extensions


@both_eras
def test_a_capsule_reads_as_memory_get_gives_it(server):
    (template,) = server.wait(server.client.list_resource_templates).resource_templates
    kept, gone = server.add("Łódź <b>stays</b>"), server.add("A customer's name")
    server.forget(gone)
    for capsule in (kept, gone):
        text = read(server, template.uri_template.format(id=capsule)).text
        assert json.loads(text) == server.call("get", id=capsule)


@pytest.mark.parametrize(
    "uri", ["memory://capsule/cap-9", "memory://capsule/", "ui://nmemory/common", "document"]
)
@pytest.mark.parametrize(
    ("server", "code"), [("auto", -32602), ("legacy", -32002)], indirect=["server"]
)
def test_an_unknown_resource_is_refused_with_the_code_of_the_era(server, code, uri):
    with pytest.raises(MCPError) as refused:
        read(server, uri)
    assert refused.value.code == code


def test_an_escaped_id_is_read(server):
    server.call("session_start")
    server.call("transcript", turns=[{"role": "user", "text": "Use uv"}])
    assert json.loads(read(server, "memory://capsule/sess-1%3A1").text)["id"] == "sess-1:1"


@both_eras
def test_prompts_name_real_tools_and_hold_no_stored_text(server):
    server.add("A stored rule", kind="constraint")
    texts = {
        prompt.name: server.wait(server.client.get_prompt, prompt.name).messages[0].content.text
        for prompt in server.wait(server.client.list_prompts).prompts
    }
    assert list(texts) == ["start_work", "wrap_up", "get_started", "distil", "review_gaps"]
    assert re.findall(r"(?m)^(\w+):", texts["wrap_up"]) == [
        "Goal",
        "Done",
        "Failed",
        "Next",
        "Refs",
    ]
    for text in texts.values():
        assert set(re.findall(r"memory_\w+", text)) <= set(TOOLS)
        assert "A stored rule" not in text
    with pytest.raises(MCPError, match="no prompt"):
        server.wait(server.client.get_prompt, "improvise")
