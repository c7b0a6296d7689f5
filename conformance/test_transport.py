"""The server's pipes, fed by hand with what no well-behaved client sends."""

import asyncio
import json
import subprocess

import pytest
from mcp import MCPError

from conformance.harness import ERAS, NMEMORY, OPENING, tool_call

ITEM = {"content": "Łódź → готово ✅", "source": "user", "anchor": "a chat"}


def replies(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.parametrize("server", ERAS, indirect=True)
def test_an_unknown_tool_is_a_protocol_error_and_a_failed_call_is_not(server):
    with pytest.raises(MCPError) as raised:
        server.result("remember", {})
    assert raised.value.code == -32602
    assert server.error("get", id="cap-1")["code"] == "unknown_capsule"
    assert server.call("get", id=server.add("x"))["last_mutation"]["actor"] == "tester"


def test_twenty_parallel_calls_are_all_answered(server):
    async def burst():
        items = ({**ITEM, "content": f"Fact {n}"} for n in range(20))
        return await asyncio.gather(*(server.client.call_tool("memory_ingest", i) for i in items))

    ids = {json.loads(result.content[0].text)["outcomes"][0]["id"] for result in server.wait(burst)}
    assert ids == {f"cap-{n}" for n in range(1, 21)}


def test_every_call_is_answered_in_order_after_input_ends(sandbox):
    calls = [tool_call(n, "ingest", **ITEM | {"content": f"Fact {n}"}) for n in range(1, 101)]
    hostile = {"OTEL_PROPAGATORS": "b3", "OTEL_PYTHON_TRACER_PROVIDER": "none", "LC_ALL": "C"}
    last = [tool_call(101, "ingest", **ITEM), tool_call(102, "get", id="cap-101").rstrip()]
    done = sandbox.run(input=OPENING + b"".join(calls + last), env=hostile)
    answers = {reply["id"]: reply["result"] for reply in replies(done)}
    assert set(answers) == set(range(103))
    assert json.loads(answers[102]["content"][0]["text"])["capsule"]["content"] == ITEM["content"]
    assert done.err.count("\n") == 1 and str(sandbox.db) in done.err


def test_a_bad_line_gets_an_error_and_stores_nothing(sandbox):
    def ingest(request, raw):
        return tool_call(request, "ingest", **ITEM | {"content": "?"}).replace(b'"?"', raw)

    lines = [
        (b"not json\n", None, -32700),
        (b'{"jsonrpc": "2.0", "id": 1, "meth\n', None, -32700),
        (b"[" + tool_call(2, "digest").rstrip() + b"]\n", None, -32600),
        (b'{"jsonrpc": "2.0", "id": 3}\n', 3, -32600),
        (ingest(4, b'"caf\xe9"'), 4, -32700),
        (ingest(5, b'"\\ud800"'), 5, -32700),
        (ingest(6, b"NaN"), 6, -32700),
        (ingest(7, b'"' + b"x" * (32 << 20) + b'"'), 7, -32600),
        (b"[" * 100_000 + b"\n", None, -32700),
        (b'{"jsonrpc": "2.0", "id": 8, "method": "memory/dance"}\r\n\n', 8, -32601),
    ]
    feed = OPENING + b"".join(line for line, _, _ in lines) + tool_call(9, "digest")
    answers = replies(sandbox.run(input=feed))
    errors = [(reply["id"], reply["error"]["code"]) for reply in answers if "error" in reply]
    assert errors == [(request, code) for _, request, code in lines]
    assert json.loads(answers[-1]["result"]["content"][0]["text"])["total"] == 0


def test_input_may_be_a_file(sandbox, tmp_path):
    (tmp_path / "calls").write_bytes(OPENING + tool_call(1, "digest"))
    with open(tmp_path / "calls") as calls:
        done = subprocess.run(
            [NMEMORY], stdin=calls, env=sandbox.env, capture_output=True, timeout=60
        )
    assert [reply["id"] for reply in replies(done)] == [0, 1]


def test_a_server_that_nobody_reads_exits(sandbox):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([NMEMORY], env=sandbox.env, **pipes) as process:
        process.stdin.write(OPENING)
        process.stdin.flush()
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(timeout=60) == 0
        assert b"Traceback" not in process.stderr.read()
