"""Runs an agent host against a scripted model, and prints the requests that the model got.

It is started in a network namespace of its own, and refuses to run where there is more than
loopback. stdin holds JSON: the host's `command`, `env` and `cwd`, and the model's `script`.
With `waits`, the host is expected to wait for its user, and is ended after the script's last step.
A step of the script is [TOOL, ARGUMENTS], or null to end the turn.
"""

import json
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 8999
URL = f"http://127.0.0.1:{PORT}"
_WAIT_SECONDS = 10
_DONE = "Done."


def anthropic(number, tool, arguments):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "mock"}
    if tool:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": _DONE}
    stop = {"stop_reason": "tool_use" if tool else "end_turn"}
    return [
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def openai_responses(number, tool, arguments):
    """A tool in a namespace is named NAMESPACE.TOOL."""
    if tool:
        namespace, _, name = tool.rpartition(".")
        item = {"type": "function_call", "call_id": f"call_{number}", "name": name}
        item |= {
            "arguments": json.dumps(arguments),
            **({"namespace": namespace} if namespace else {}),
        }
    else:
        content = [{"type": "output_text", "text": _DONE}]
        item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content}
    response = {"id": f"resp_{number}"}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


def openai_chat(number, tool, arguments):
    function = {"name": tool, "arguments": json.dumps(arguments)}
    call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
    delta = {"role": "assistant", **({"tool_calls": [call]} if tool else {"content": _DONE})}
    chunk = {
        "id": f"chat_{number}",
        "object": "chat.completion.chunk",
        "created": 1,
        "model": "mock",
    }
    end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if tool else "stop"}
    return [chunk | {"choices": [{"index": 0, "delta": delta}]}, chunk | {"choices": [end]}]


def gemini(number, tool, arguments):
    part = {"functionCall": {"name": tool, "args": arguments}} if tool else {"text": _DONE}
    return [
        {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
    ]


_BY_PATH = {
    "/v1/messages": anthropic,
    "/v1/responses": openai_responses,
    "/v1/chat/completions": openai_chat,
    ":streamGenerateContent": gemini,
}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        events_of = next((it for end, it in _BY_PATH.items() if path.endswith(end)), None)
        if events_of is None:
            self.send_error(404)
            return
        request, step = json.loads(sent), None
        # A request without tools is a host's own, as for a title.
        if request.get("tools"):
            self.server.requests.append(request)
            step = next(self.server.script, None)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events_of(len(self.server.requests), *(step or (None, None))):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if events_of is openai_chat:
            self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_):
        pass


def main():
    told = json.load(sys.stdin)
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Model)
    server.requests, server.script = [], iter(told["script"])
    threading.Thread(target=server.serve_forever, daemon=True).start()
    host = subprocess.Popen(
        told["command"],
        env=told["env"],
        cwd=told["cwd"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    out = ""
    if told["waits"]:
        while host.poll() is None and len(server.requests) < len(told["script"]):
            time.sleep(0.1)
        time.sleep(_WAIT_SECONDS)
    else:
        out, _ = host.communicate(timeout=240)
    # The host ends with this process, which is the first of its namespace.
    json.dump({"status": host.poll(), "out": out, "requests": server.requests}, sys.stdout)


if __name__ == "__main__":
    main()
