"""The server's pipes, fed by hand with what no well-behaved client sends."""

import asyncio
import json
import subprocess

import pytest
from mcp import MCPError

from conformance.harness import ERAS, NMEMORY, OPENING, message, tool_call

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
    assert done.err.count("\n") == 1 and sandbox.db.as_posix() in done.err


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


def test_an_error_for_no_request_has_no_id_where_the_protocol_forbids_null(sandbox):
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    feed = message(id=0, method="server/discover", params={"_meta": meta})
    feed += b"not json\n[]\n" + message(id=1.5, method="ping") + message(id=None, method="ping")
    errors = replies(sandbox.run(input=feed))[1:]
    assert [set(reply) for reply in errors] == [{"jsonrpc", "error"}] * 4


def test_version_2025_03_26_takes_batches(sandbox):
    def batch(*members):
        return b"[" + b",".join(member.rstrip() for member in members) + b"]\n"

    def ids(reply):
        return {(it["id"], it.get("error", {}).get("code")) for it in reply}

    notice = message(method="notifications/roots/list_changed")
    cancel = message(method="notifications/cancelled", params={"requestId": 7})
    feed = OPENING.replace(b"2024-11-05", b"2025-03-26") + batch(notice) + batch() + batch(b"1")
    feed += batch(tool_call(1, "ingest", **ITEM), notice, tool_call(2, "get", id="cap-1"))
    feed += batch(message(id=3, method="dance"), message(id=4, method=4), OPENING.splitlines()[0])
    feed += tool_call(5, "digest") + batch(message(id=6, method="ping"), cancel)
    answers = replies(sandbox.run(input=feed))
    assert [it["id"] for it in answers if isinstance(it, dict)] == [0, None, 5]
    arrays = sorted((it for it in answers if isinstance(it, list)), key=lambda it: str(it[0]["id"]))
    assert list(map(ids, arrays)) == [
        {(1, None), (2, None)},
        {(3, -32601), (4, -32600), (0, -32600)},
        {(6, None)},
        {(None, -32600)},
    ]
    assert ITEM["content"] in arrays[0][1]["result"]["content"][0]["text"]


def test_input_may_be_a_file(sandbox, tmp_path):
    (tmp_path / "calls").write_bytes(OPENING + tool_call(1, "digest"))
    with open(tmp_path / "calls") as calls:
        done = subprocess.run(
            [NMEMORY], stdin=calls, env=sandbox.env, capture_output=True, timeout=60
        )
    assert [reply["id"] for reply in replies(done)] == [0, 1]


def test_input_may_be_the_null_device(sandbox):
    done = subprocess.run(
        [NMEMORY], stdin=subprocess.DEVNULL, env=sandbox.env, capture_output=True, timeout=60
    )
    assert (done.returncode, done.stdout) == (0, b"") and b"internal_error" not in done.stderr


def test_a_server_that_nobody_reads_exits(sandbox):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([NMEMORY], env=sandbox.env, **pipes) as process:
        process.stdin.write(OPENING)
        process.stdin.flush()
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(timeout=60) == 0
        assert b"Traceback" not in process.stderr.read()
