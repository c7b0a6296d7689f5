"""Claude Code, whose hook protocol the other hosts took as their model."""

import os
import time
from typing import TYPE_CHECKING, ClassVar

from nmemory.hooks.adapters.base import Adapter, Event, Table

if TYPE_CHECKING:
    from nmemory.hooks.adapters.settings_places import Folders, SettingsPlace


class ClaudeCode(Adapter):
    name = "claude-code"
    client = "claude-code"
    events: ClassVar = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "SubagentStart": "subagent",
        "PostToolUse": "tool",
        "Stop": "stop",
    }
    reads = ("Read",)
    edits = ("Edit", "MultiEdit", "Write", "NotebookEdit")
    # Past 10,000 characters, it shows the model a preview in place of the text.
    limit = 9_000
    also_run_by = ("cursor", "vscode")
    to_allow = "It asks before it calls a tool. To allow all: /permissions, then add mcp__nmemory."

    def place(self, folders: "Folders") -> "SettingsPlace":
        moved = folders.variable("CLAUDE_CONFIG_DIR")
        return folders.place(
            (moved or folders.home) / ".claude.json",
            fixed={"type": "stdio"},
            hooks=(moved or folders.home / ".claude") / "settings.json",
        )

    def event(self, sent: Table) -> Event | None:
        event, idle = super().event(sent), sent.get("seconds_since_last_response")
        if event and event.source == "fork" and isinstance(idle, int | float):
            return event._replace(parent=_parent(event, idle))
        return event

    def reply(self, event: Event, context: str) -> str:
        return context if event.kind in ("start", "prompt") else super().reply(event, context)


def _parent(fork: Event, idle_seconds: float) -> str:
    """No event names a fork's parent. But its transcript was written at or after its last reply.

    So if only one transcript in the folder is that recent, it is the parent's.
    """
    since = time.time() - idle_seconds - 2
    try:
        with os.scandir(os.path.dirname(fork.transcript)) as files:
            transcripts = [it for it in files if it.name.endswith(".jsonl")]
        recent = {
            it.name.removesuffix(".jsonl") for it in transcripts if it.stat().st_mtime >= since
        }
    except OSError:
        return ""
    recent.discard(fork.session)
    return recent.pop() if len(recent) == 1 else ""


ADAPTER = ClaudeCode()
