"""Copilot CLI, whose events do not carry their name."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, ClassVar

from nmemory.hooks.adapters.base import Adapter, Event, Kind, Table, as_json, text

if TYPE_CHECKING:
    from nmemory.hooks.adapters.settings_places import Folders, SettingsPlace

# An event is known by the first of these fields that it has.
_EVENT_WITH = {
    "toolName": "postToolUse",
    "stopReason": "agentStop",
    "agentName": "subagentStart",
    "source": "sessionStart",
    "prompt": "userPromptSubmitted",
}


class Copilot(Adapter):
    name = "copilot"
    client = "copilot"
    events: ClassVar = {
        "sessionStart": "start",
        "userPromptSubmitted": "prompt",
        "subagentStart": "subagent",
        "postToolUse": "tool",
        "agentStop": "stop",
    }
    reads = ("view",)
    edits = ("edit", "create", "apply_patch")
    runs_hooks_of = ("copilot", "vscode")
    also_run_by = ("vscode",)
    to_allow = "It asks before it calls a tool. To allow all: copilot --allow-tool nmemory."

    def place(self, folders: "Folders") -> "SettingsPlace":
        own = folders.variable("COPILOT_HOME") or folders.home / ".copilot"
        return folders.place(
            own / "mcp-config.json", hooks=own / "hooks/nmemory.json", hooks_version=1
        )

    def hook_entry(self, kind: Kind, command: str) -> Table:
        matcher = {"matcher": self.matcher} if kind == "tool" else {}
        return {"type": "command", **matcher, "bash": command, "timeoutSec": 10}

    def is_sender(self, sent: Table, environ: Mapping[str, str]) -> bool:
        return "timestamp" in sent and "COPILOT_CLI" in environ

    def event(self, sent: Table) -> Event | None:
        if name := text(sent, "hook_event_name"):
            # To the hooks of VS Code it sends the usual fields, and Claude Code's names of tools.
            tool = {"Read": "view", "Edit": "edit", "Write": "create"}.get(text(sent, "tool_name"))
            own = {"hook_event_name": name[0].lower() + name[1:], "tool_name": tool}
            return super().event(sent | own)
        name = next((name for field, name in _EVENT_WITH.items() if field in sent), "")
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
        return super().event(sent | usual | ({"prompt": ""} if "parentAgentId" in sent else {}))

    def reply(self, event: Event, context: str) -> str:
        return as_json({"additionalContext": context})


ADAPTER = Copilot()
