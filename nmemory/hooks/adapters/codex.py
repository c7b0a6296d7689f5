"""The adapter for Codex CLI, which edits files by patch and reads them through the shell."""

import re

from nmemory.hooks.adapters.base import Adapter, Event, JsonObject, patched_files, text_at

# A command that prints files, and what follows it up to the next command.
_PRINTING = r"(?:^|[;&|(\n])\s*(?:cat|sed|head|tail|nl|bat|less|awk)\s([^;&|)<>\n]*)"
_WORD = r"""'([^']*)'|"([^"]*)"|(\S+)"""
_LONGEST_COMMAND = 4_000


class Codex(Adapter):
    name = "codex"
    client = "codex"
    reads = ("Bash",)
    edits = ("apply_patch",)
    can_capture = True
    shows_a_line = True
    to_allow = "It skips the hooks until you trust them: run /hooks in Codex."

    def handler(self, command: str) -> JsonObject:
        # In tokens. Past its default of 2,500, Codex drops the middle of the text.
        return super().handler(command) | {"additionalContextLimit": self.limit}

    def read_event(self, sent: JsonObject) -> Event | None:
        event = super().read_event(sent)
        # A patch can also be applied from the shell.
        if event and event.files and patched_files(text_at(sent["tool_input"], "command")):
            return event._replace(is_edit=True)
        return event

    def touched_files(self, tool: str, arguments: JsonObject) -> tuple[str, ...]:
        """Return the files of a patch, or each word of a printing command that may be a path."""
        command = text_at(arguments, "command")
        if (patched := patched_files(command)) or tool in self.edits:
            return patched
        printing = " ".join(re.findall(_PRINTING, command[:_LONGEST_COMMAND]))
        words = map("".join, re.findall(_WORD, printing)) if printing else ()
        return tuple(word for word in words if word and not word.startswith("-"))


ADAPTER = Codex()
