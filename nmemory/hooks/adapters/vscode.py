"""VS Code, whose hooks are a preview. It takes no context at a prompt."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

from nmemory.hooks.adapters.base import Adapter, Event, Kind, Table, text

if TYPE_CHECKING:
    from nmemory.hooks.adapters.settings_places import Folders, SettingsPlace


class VSCode(Adapter):
    name = "vscode"
    client = "visual studio code"
    events: ClassVar = {
        "SessionStart": "start",
        "SubagentStart": "subagent",
        "PostToolUse": "tool",
        "Stop": "stop",
    }
    reads = ("read_file",)
    edits = (
        "replace_string_in_file",
        "multi_replace_string_in_file",
        "insert_edit_into_file",
        "create_file",
        "apply_patch",
    )
    runs_hooks_of = ("vscode", "copilot", "claude-code")
    also_run_by = ("copilot",)
    to_allow = "It asks you to trust the server when it first starts it, and before each tool."

    def place(self, folders: "Folders") -> "SettingsPlace":
        return folders.place(
            folders.apps / "Code/User/mcp.json",
            table="servers",
            fixed={"type": "stdio"},
            hooks=folders.home / ".copilot/hooks/nmemory-vscode.json",
        )

    def hook_entry(self, kind: Kind, command: str) -> Table:
        # It ignores matchers.
        return self.handler(command)

    def is_sender(self, sent: Table, environ: Mapping[str, str]) -> bool:
        # Copilot CLI gives the time as a number. Claude Code gives none, and sets this variable.
        is_timed = bool(text(sent, "timestamp")) and "CLAUDE_CODE_ENTRYPOINT" not in environ
        return "hookEventName" in sent or (is_timed and "COPILOT_CLI" not in environ)

    def event(self, sent: Table) -> Event | None:
        # Versions differ in how they spell these two.
        usual = {
            "hook_event_name": text(sent, "hook_event_name", "hookEventName"),
            "session_id": text(sent, "session_id", "sessionId"),
        }
        return super().event(sent | usual)

    def files(self, tool: str, arguments: Table) -> tuple[str, ...]:
        several = arguments.get("replacements")
        if isinstance(several, list):
            return tuple(text(it, "filePath") for it in several if isinstance(it, dict))
        return super().files(tool, arguments)


ADAPTER = VSCode()
