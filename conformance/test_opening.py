"""The replies that a server gives while the SDK loads are the SDK's own, byte for byte."""

import json
import subprocess
import sys

import pytest
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from conformance.harness import NMEMORY, OPENING, message, tool_call
from nmemory.server.opening import HANDSHAKE_VERSIONS, STATELESS_VERSION

LISTINGS = ("tools/list", "prompts/list", "resources/list", "resources/templates/list")
CLIENT = {"name": "tester", "version": "1"}
ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
    "io.modelcontextprotocol/clientInfo": CLIENT,
}


def server_with(change):
    main = "from nmemory.cli import main; sys.exit(main())"
    return [sys.executable, "-c", f"import sys, nmemory.server.opening as o; {change}; {main}"]


SDK_ALONE = server_with("o.Opening._read = lambda _: None")
# In place of the SDK stands a module that waits for the input to end, and answers nothing.
NO_SDK = server_with(
    "sys.modules['nmemory.server.app'] = app = type(sys)('app'); "
    "app.serve = lambda *given, **_: given[1]._thread.join()"
)


def opening(version, **hello):
    if version == "stateless":
        methods, params, lines = ("server/discover", *LISTINGS), {"_meta": ENVELOPE}, b""
    else:
        hello = {"protocolVersion": version, "capabilities": {}, "clientInfo": CLIENT, **hello}
        methods, params = LISTINGS, {"_meta": {"progressToken": 0}}
        lines = message(id=0, method="initialize", params=hello)
        lines += message(method="notifications/initialized")
    return lines + b"".join(message(id=f"é{it}", method=it, params=params) for it in methods)


def lines_from(command, sandbox, feed, *flags):
    return sorted(sandbox.run(*flags, input=feed, command=command).stdout.splitlines())


def test_the_versions_are_the_sdks():
    assert HANDSHAKE_VERSIONS == HANDSHAKE_PROTOCOL_VERSIONS
    assert (STATELESS_VERSION,) == MODERN_PROTOCOL_VERSIONS


FLAGS = ((), ("--tools", "core", "--brief"))
QUICK = [("2025-11-25", FLAGS[0]), ("stateless", FLAGS[1])]
REST = [
    pytest.param(version, flags, marks=pytest.mark.long)
    for version in (*HANDSHAKE_VERSIONS, "2026-07-28", "stateless")
    for flags in FLAGS
    if (version, flags) not in QUICK
]


@pytest.mark.parametrize(("version", "flags"), QUICK + REST)
def test_the_early_replies_are_the_sdks(sandbox, version, flags):
    early = lines_from(NO_SDK, sandbox, opening(version), *flags)
    assert len(early) == 5
    assert early == lines_from(SDK_ALONE, sandbox, opening(version), *flags)


@pytest.mark.parametrize(
    "feed",
    [
        opening("2031-01-01"),
        opening("2025-06-18", clientInfo={"name": "no version"}),
        opening("2025-06-18", capabilities={"roots": True}),
        message(id=1, method="tools/list") + OPENING,
        message(id=1, method="tools/list", params={"_meta": dict([*ENVELOPE.items()][:1])}),
    ],
    ids=["unknown version", "bad client", "bad capability", "no handshake", "half an envelope"],
)
def test_a_doubtful_opening_is_left_to_the_sdk(sandbox, feed):
    assert lines_from(NO_SDK, sandbox, feed) == []


def test_the_sdk_takes_over_in_the_middle_of_a_line_and_answers_nothing_twice(sandbox):
    call = tool_call(0, "digest")
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen([NMEMORY], env=sandbox.env, bufsize=0, **pipes) as process:
        process.stdin.write(OPENING + message(id=1, method="ping") + call[:30])
        assert [json.loads(process.stdout.readline())["id"] for _ in range(2)] == [0, 1]
        (reply,) = process.communicate(call[30:], timeout=60)[0].splitlines()
    assert json.loads(json.loads(reply)["result"]["content"][0]["text"])["total"] == 0


def test_a_file_that_is_no_store_is_refused_before_any_reply(sandbox):
    (sandbox.cwd / "notes").write_text("Not a database. " * 100)
    assert sandbox.run("--db", "notes", input=OPENING, status=1).out == ""


def test_only_the_core_tools_ask_to_be_loaded_at_once(sandbox):
    def tools(*flags):
        feed = OPENING + message(id=1, method="tools/list")
        return json.loads(lines_from(NO_SDK, sandbox, feed, *flags)[1])["result"]["tools"]

    marked = [tool["name"] for tool in tools() if tool.get("_meta", {}).get("anthropic/alwaysLoad")]
    assert marked == [tool["name"] for tool in tools("--tools", "core")] != []
