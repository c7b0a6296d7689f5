"""The adapter for Copilot CLI, whose events do not carry their name."""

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
    table_at,
    text_at,
)
from nmemory.system import os_calls
from nmemory.system.slash_paths import abspath

# An event is known by the first of these fields that it has.
_EVENT_WITH = {
    "toolResult": "postToolUse",
    "toolName": "preToolUse",
    "trigger": "preCompact",
    "stopReason": "agentStop",
    "agentName": "subagentStart",
    "source": "sessionStart",
    "prompt": "userPromptSubmitted",
}
_OWN_TOOL_NAMES = {"Read": "view", "Edit": "edit", "Write": "create", "Bash": "bash"}


class Copilot(Adapter):
    name = "copilot"
    client = "copilot"
    events: ClassVar = {
        "sessionStart": "start",
        "userPromptSubmitted": "prompt",
        "subagentStart": "subagent",
        "preToolUse": "command",
        "postToolUse": "tool",
        "preCompact": "compaction",
        "agentStop": "stop",
    }
    reads = ("view",)
    edits = ("edit", "create", "apply_patch")
    shells = ("bash", "powershell")
    fails_closed = True
    keeps_briefing = False
    can_capture = True
    runs_hooks_of = ("copilot", "vscode")
    also_run_by = ("vscode",)
    to_allow = "It asks before it calls a tool. To allow all: copilot --allow-tool nmemory."

    def hooks_file(self) -> str:
        moved = os.environ.get("COPILOT_HOME", "")
        home = abspath(moved) if moved.strip() else os.path.expanduser("~/.copilot")
        return os.path.join(home, "hooks", "nmemory.json")

    def hook_entry(self, kind: Kind, command: str) -> JsonObject:
        return {"type": "command", **self.matcher(kind), os_calls.SHELL: command, "timeoutSec": 10}

    def is_sender(self, sent: JsonObject, environ: Mapping[str, str]) -> bool:
        return "timestamp" in sent and "COPILOT_CLI" in environ

    def read_event(self, sent: JsonObject) -> Event | None:
        if name := text_at(sent, "hook_event_name"):
            # To the hooks of VS Code it sends the usual fields, and Claude Code's names of tools.
            tool = _OWN_TOOL_NAMES.get(text_at(sent, "tool_name"))
            own = {"hook_event_name": name[0].lower() + name[1:], "tool_name": tool}
            return super().read_event(sent | own)
        name = next((name for field, name in _EVENT_WITH.items() if field in sent), "")
        # Only a shell's calls are sent beforehand.
        if name == "preToolUse" and sent["toolName"] not in self.shells:
            name = "postToolUse"
        arguments = sent.get("toolArgs")
        if isinstance(arguments, str):
            # Some versions send JSON in a string, and a patch comes as it is.
            arguments = {"input": arguments}
            with suppress(ValueError):
                arguments = json.loads(sent["toolArgs"])
        usual = {
            "hook_event_name": name,
            "session_id": sent.get("sessionId"),
            "tool_name": sent.get("toolName"),
            "tool_input": arguments,
            "transcript_path": sent.get("transcriptPath"),
        }
        # A subagent's prompt is not the user's, and begins with the constraints that we gave it.
        return super().read_event(
            sent | usual | ({"prompt": ""} if "parentAgentId" in sent else {})
        )

    def failed_output(self, event: Event, sent: JsonObject) -> str:
        output = text_at(table_at(sent, "toolResult"), "textResultForLlm")
        return output if "exit code " in output[-20:] and not output.endswith(" 0>") else ""

    def ask_user(self, event: Event, output: HookOutput) -> JsonObject:
        return table_at(super().ask_user(event, output), "hookSpecificOutput")

    def add_context(self, event: Event, context: str) -> str:
        return as_json({"additionalContext": context})


ADAPTER = Copilot()
