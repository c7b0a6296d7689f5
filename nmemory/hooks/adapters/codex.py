"""Codex CLI, which edits files by patch and reads them through the shell."""

import re
from typing import TYPE_CHECKING, ClassVar

from nmemory.hooks.adapters.base import Adapter, Event, Table, patched_files, text

if TYPE_CHECKING:
    from nmemory.hooks.adapters.settings_places import Folders, SettingsPlace

# A command that prints files, and what follows it up to the next command.
_PRINTING = r"(?:^|[;&|(\n])\s*(?:cat|sed|head|tail|nl|bat|less|awk)\s([^;&|)<>\n]*)"
_WORD = r"""'([^']*)'|"([^"]*)"|(\S+)"""
_LONGEST_COMMAND = 4_000


class Codex(Adapter):
    name = "codex"
    client = "codex"
    events: ClassVar = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "SubagentStart": "subagent",
        "PostToolUse": "tool",
        "Stop": "stop",
    }
    reads = ("Bash",)
    edits = ("apply_patch",)
    to_allow = "It skips the hooks until you trust them: run /hooks in Codex."

    def place(self, folders: "Folders") -> "SettingsPlace":
        own = folders.variable("CODEX_HOME") or folders.home / ".codex"
        return folders.place(own / "config.toml", table="mcp_servers", hooks=own / "hooks.json")

    def handler(self, command: str) -> Table:
        # In tokens. Past its default of 2,500, Codex drops the middle of the text.
        return super().handler(command) | {"additionalContextLimit": self.limit}

    def event(self, sent: Table) -> Event | None:
        event = super().event(sent)
        # A patch can also be applied from the shell.
        if event and event.files and patched_files(text(sent["tool_input"], "command")):
            return event._replace(is_edit=True)
        return event

    def files(self, tool: str, arguments: Table) -> tuple[str, ...]:
        """Of a command, every word that may be a path. One that names no file finds no note."""
        command = text(arguments, "command")
        if (patched := patched_files(command)) or tool in self.edits:
            return patched
        printing = " ".join(re.findall(_PRINTING, command[:_LONGEST_COMMAND]))
        words = map("".join, re.findall(_WORD, printing)) if printing else ()
        return tuple(word for word in words if word and not word.startswith("-"))


ADAPTER = Codex()
