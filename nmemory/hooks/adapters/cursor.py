"""The adapter for Cursor, which names its workspace in place of a working directory."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import ClassVar

from nmemory.hooks.adapters.base import (
    Adapter,
    Event,
    HookOutput,
    JsonObject,
    Kind,
    as_json,
    text_at,
)


class Cursor(Adapter):
    name = "cursor"
    client = "cursor"
    events: ClassVar = {
        "sessionStart": "start",
        "beforeSubmitPrompt": "prompt",
        "beforeShellExecution": "command",
        "postToolUse": "tool",
        "stop": "stop",
    }
    reads = ("Read",)
    edits = ("Write", "StrReplace", "Edit")
    shells = ("Shell",)
    hears_before_command = False
    runs_hooks_of = ("cursor", "claude-code")
    to_allow = "It asks before it calls a tool, until you add the tool to its allowlist."

    def hooks_file(self) -> str:
        return os.path.expanduser("~/.cursor/hooks.json")

    def hook_entry(self, kind: Kind, command: str) -> JsonObject:
        # Before a command, a matcher would be held against the command's text.
        return {**(self.matcher(kind) if kind == "tool" else {}), "command": command}

    def is_sender(self, sent: JsonObject, environ: Mapping[str, str]) -> bool:
        return "conversation_id" in sent or "cursor_version" in sent

    def read_event(self, sent: JsonObject) -> Event | None:
        roots = sent.get("workspace_roots")
        root = roots[0] if isinstance(roots, list) and roots and isinstance(roots[0], str) else ""
        shell = {"tool_name": "Shell", "tool_input": sent} if "command" in sent else {}
        event = super().read_event(sent | shell | {"cwd": text_at(sent, "cwd") or root})
        if event is None:
            return None
        session = text_at(sent, "conversation_id", "session_id")
        # Some versions drop the answer to a prompt. Its notes must still come with their files.
        if session and event.kind == "prompt":
            session += " prompts"
        return event._replace(session=session)

    def failed_output(self, event: Event, sent: JsonObject) -> str:
        with suppress(ValueError):
            result = json.loads(text_at(sent, "tool_output"))
            if isinstance(result, dict) and result.get("exitCode"):
                return "\n".join(text_at(result, key) for key in ("output", "stdout", "stderr"))
        return ""

    def ask_user(self, event: Event, output: HookOutput) -> JsonObject:
        return {"permission": "ask", "user_message": output.question}

    def add_context(self, event: Event, context: str) -> str:
        go_on = {"continue": True} if event.kind == "prompt" else {}
        return as_json({**go_on, "additional_context": context})


ADAPTER = Cursor()
