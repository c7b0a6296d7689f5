"""The adapter for VS Code, whose hooks are a preview."""

import os
from collections.abc import Mapping

from nmemory.hooks.adapters.base import Adapter, Event, JsonObject, Kind, text_at


class VSCode(Adapter):
    name = "vscode"
    client = "visual studio code"
    reads = ("read_file",)
    edits = (
        "replace_string_in_file",
        "multi_replace_string_in_file",
        "insert_edit_into_file",
        "create_file",
        "apply_patch",
    )
    shells = ("run_in_terminal",)
    # Copilot CLI does, and runs these hooks too.
    fails_closed = True
    shows_a_line = True
    runs_hooks_of = ("vscode", "copilot", "claude-code")
    also_run_by = ("copilot",)
    to_allow = "It asks you to trust the server when it first starts it, and before each tool."

    def hooks_file(self) -> str:
        return os.path.expanduser("~/.copilot/hooks/nmemory-vscode.json")

    def hook_entry(self, kind: Kind, command: str) -> JsonObject:
        # It ignores matchers.
        return self.handler(command)

    def is_sender(self, sent: JsonObject, environ: Mapping[str, str]) -> bool:
        # Copilot CLI gives the time as a number. Claude Code gives none, and sets this variable.
        is_timed = bool(text_at(sent, "timestamp")) and "CLAUDE_CODE_ENTRYPOINT" not in environ
        return "hookEventName" in sent or (is_timed and "COPILOT_CLI" not in environ)

    def read_event(self, sent: JsonObject) -> Event | None:
        # Versions differ in how they spell these two.
        usual = {
            "hook_event_name": text_at(sent, "hook_event_name", "hookEventName"),
            "session_id": text_at(sent, "session_id", "sessionId"),
        }
        return super().read_event(sent | usual)

    def touched_files(self, tool: str, arguments: JsonObject) -> tuple[str, ...]:
        several = arguments.get("replacements")
        if isinstance(several, list):
            return tuple(text_at(edit, "filePath") for edit in several if isinstance(edit, dict))
        return super().touched_files(tool, arguments)


ADAPTER = VSCode()
