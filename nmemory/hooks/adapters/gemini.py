"""The adapter for Gemini CLI, which has its own names for the events and none for a subagent."""

from typing import ClassVar

from nmemory.hooks.adapters.base import (
    Adapter,
    Event,
    HookOutput,
    JsonObject,
    Kind,
    table_at,
    text_at,
)


class Gemini(Adapter):
    name = "gemini"
    client = "gemini"
    events: ClassVar = {
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "BeforeTool": "command",
        "AfterTool": "tool",
        "PreCompress": "compaction",
        "AfterAgent": "stop",
    }
    reads = ("read_file",)
    edits = ("replace", "write_file")
    shells = ("run_shell_command",)
    hears_before_command = False
    fails_closed = True
    keeps_briefing = False
    can_capture = True
    shows_a_line = True
    to_allow = (
        "It starts a server only in a folder that you trust, and asks before it calls a tool.\n"
        'With -p it offers no tool, unless you add "trust": true to the entry.'
    )

    def handler(self, command: str) -> JsonObject:
        # In milliseconds.
        return super().handler(command) | {"timeout": 10_000}

    def matcher(self, kind: Kind) -> JsonObject:
        # It sends `auto` before every request, whether it then compresses or not.
        return {"matcher": "manual"} if kind == "compaction" else super().matcher(kind)

    def failed_output(self, event: Event, sent: JsonObject) -> str:
        output = text_at(table_at(sent, "tool_response"), "llmContent")
        return output if "\nExit Code: " in output else ""

    def ask_user(self, event: Event, output: HookOutput) -> JsonObject:
        return {"decision": "ask", "systemMessage": output.question}

    def read_event(self, sent: JsonObject) -> Event | None:
        event = super().read_event(sent)
        # With -p, the prompt begins with what the hooks said at the session's start.
        if event and event.prompt.startswith("<hook_context>"):
            return event._replace(prompt=event.prompt.rpartition("</hook_context>")[2])
        return event


ADAPTER = Gemini()
