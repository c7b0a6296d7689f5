"""The adapter for Gemini CLI, which has its own names for the events and none for a subagent."""

from typing import ClassVar

from nmemory.hooks.adapters.base import Adapter, Event, JsonObject


class Gemini(Adapter):
    name = "gemini"
    client = "gemini"
    events: ClassVar = {
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "AfterTool": "tool",
        "AfterAgent": "stop",
    }
    reads = ("read_file",)
    edits = ("replace", "write_file")
    can_capture = True
    shows_a_line = True
    to_allow = (
        "It starts a server only in a folder that you trust, and asks before it calls a tool.\n"
        'With -p it offers no tool, unless you add "trust": true to the entry.'
    )

    def handler(self, command: str) -> JsonObject:
        # In milliseconds.
        return super().handler(command) | {"timeout": 10_000}

    def read_event(self, sent: JsonObject) -> Event | None:
        event = super().read_event(sent)
        # With -p, the prompt begins with what the hooks said at the session's start.
        if event and event.prompt.startswith("<hook_context>"):
            return event._replace(prompt=event.prompt.rpartition("</hook_context>")[2])
        return event


ADAPTER = Gemini()
