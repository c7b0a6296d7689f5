"""Claude Code, whose hook protocol the other hosts took as their model."""

from typing import TYPE_CHECKING, ClassVar

from nmemory.hosts.adapters.base import Adapter, Event

if TYPE_CHECKING:
    from nmemory.hosts.places import Folders, Place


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

    def place(self, folders: "Folders") -> "Place":
        moved = folders.variable("CLAUDE_CONFIG_DIR")
        return folders.place(
            (moved or folders.home) / ".claude.json",
            fixed={"type": "stdio"},
            hooks=(moved or folders.home / ".claude") / "settings.json",
        )

    def reply(self, event: Event, context: str) -> str:
        return context if event.kind in ("start", "prompt") else super().reply(event, context)


ADAPTER = ClaudeCode()
