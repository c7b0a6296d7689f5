"""The adapter for Codex CLI, which edits files by patch and reads them through the shell."""

from nmemory.hooks.adapters.base import Adapter, JsonObject


class Codex(Adapter):
    name = "codex"
    client = "codex"
    reads = ()
    edits = ("apply_patch",)
    shells = ("Bash",)
    # It takes "ask" for a failed hook, and runs the command.
    can_ask = False
    can_capture = True
    shows_a_line = True
    to_allow = "It skips the hooks until you trust them: run /hooks in Codex."

    def handler(self, command: str) -> JsonObject:
        # In tokens. Past its default of 2,500, Codex drops the middle of the text.
        return super().handler(command) | {"additionalContextLimit": self.limit}


ADAPTER = Codex()
