"""OpenCode, which has plugins in place of hooks. Ours is opencode.js, and it runs the hook."""

from typing import TYPE_CHECKING, ClassVar

from nmemory.hooks.adapters.base import Adapter, Event, Kind, Table

if TYPE_CHECKING:
    from nmemory.hooks.adapters.settings_places import Folders, SettingsPlace


class OpenCode(Adapter):
    name = "opencode"
    client = "opencode"
    events: ClassVar = {
        "start": "start",
        "prompt": "prompt",
        "subagent": "subagent",
        "tool": "tool",
    }
    reads = ("read",)
    edits = ("edit", "write", "apply_patch")

    def place(self, folders: "Folders") -> "SettingsPlace":
        own = folders.variable("OPENCODE_CONFIG_DIR") or folders.config / "opencode"
        commented = own / "opencode.jsonc"
        return folders.place(
            commented if commented.exists() else own / "opencode.json",
            table="mcp",
            fixed={"type": "local"},
            arguments_key=None,
            variables_key="environment",
            hooks=own / "plugins/nmemory.js",
        )

    def hook_entry(self, kind: Kind, command: str) -> Table:
        return {**({"matcher": self.matcher} if kind == "tool" else {}), "command": command}

    def reply(self, event: Event, context: str) -> str:
        return context


ADAPTER = OpenCode()
