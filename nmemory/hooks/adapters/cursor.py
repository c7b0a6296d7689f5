"""The adapter for Cursor, which names its workspace in place of a working directory."""

import os
from collections.abc import Mapping
from typing import ClassVar

from nmemory.hooks.adapters.base import Adapter, Event, JsonObject, Kind, as_json, text_at


class Cursor(Adapter):
    name = "cursor"
    client = "cursor"
    events: ClassVar = {
        "sessionStart": "start",
        "beforeSubmitPrompt": "prompt",
        "postToolUse": "tool",
        "stop": "stop",
    }
    reads = ("Read",)
    edits = ("Write", "StrReplace", "Edit")
    runs_hooks_of = ("cursor", "claude-code")
    to_allow = "It asks before it calls a tool, until you add the tool to its allowlist."

    def hooks_file(self) -> str:
        return os.path.expanduser("~/.cursor/hooks.json")

    def hook_entry(self, kind: Kind, command: str) -> JsonObject:
        return {**self.matcher(kind), "command": command}

    def is_sender(self, sent: JsonObject, environ: Mapping[str, str]) -> bool:
        return "conversation_id" in sent or "cursor_version" in sent

    def read_event(self, sent: JsonObject) -> Event | None:
        event = super().read_event(sent)
        if event is None:
            return None
        roots = sent.get("workspace_roots")
        root = roots[0] if isinstance(roots, list) and roots and isinstance(roots[0], str) else ""
        session = text_at(sent, "conversation_id", "session_id")
        # Some versions drop the answer to a prompt. Its notes must still come with their files.
        if session and event.kind == "prompt":
            session += " prompts"
        return event._replace(session=session, cwd=event.cwd or root)

    def add_context(self, event: Event, context: str) -> str:
        go_on = {"continue": True} if event.kind == "prompt" else {}
        return as_json({**go_on, "additional_context": context})


ADAPTER = Cursor()
