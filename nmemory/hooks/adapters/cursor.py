"""Cursor, which names its workspace in place of a working directory."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

from nmemory.hooks.adapters.base import Adapter, Event, Kind, Table, as_json, text

if TYPE_CHECKING:
    from nmemory.hooks.adapters.settings_places import Folders, SettingsPlace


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

    def place(self, folders: "Folders") -> "SettingsPlace":
        own = folders.home / ".cursor"
        return folders.place(own / "mcp.json", hooks=own / "hooks.json", hooks_version=1)

    def hook_entry(self, kind: Kind, command: str) -> Table:
        return {**({"matcher": self.matcher} if kind == "tool" else {}), "command": command}

    def is_sender(self, sent: Table, environ: Mapping[str, str]) -> bool:
        return "conversation_id" in sent or "cursor_version" in sent

    def event(self, sent: Table) -> Event | None:
        event = super().event(sent)
        if event is None:
            return None
        roots = sent.get("workspace_roots")
        root = roots[0] if isinstance(roots, list) and roots and isinstance(roots[0], str) else ""
        session = text(sent, "conversation_id", "session_id")
        # Some versions drop the answer to a prompt. Its notes must still come with their files.
        if session and event.kind == "prompt":
            session += " prompts"
        return event._replace(session=session, cwd=event.cwd or root)

    def reply(self, event: Event, context: str) -> str:
        go_on = {"continue": True} if event.kind == "prompt" else {}
        return as_json({**go_on, "additional_context": context})


ADAPTER = Cursor()
