"""The adapter for OpenCode, which has no hooks. Our plugin, opencode.js, runs the hook for it."""

from typing import ClassVar

from nmemory.hooks.adapters.base import Adapter, Event, JsonObject, Kind, text_at


class OpenCode(Adapter):
    name = "opencode"
    client = "opencode"
    events: ClassVar = {
        "start": "start",
        "prompt": "prompt",
        "subagent": "subagent",
        "tool": "tool",
    }
    reads = ("read",)
    edits = ("edit", "write", "apply_patch")
    shells = ("bash",)
    hears_before_command = False
    can_ask = False

    def hook_entry(self, kind: Kind, command: str) -> JsonObject:
        return {**self.matcher(kind), "command": command}

    def failed_output(self, event: Event, sent: JsonObject) -> str:
        return text_at(sent, "error")

    def add_context(self, event: Event, context: str) -> str:
        return context


ADAPTER = OpenCode()
