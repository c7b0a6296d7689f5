"""Where each host keeps its user's settings."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

from nmemory.model.errors import NMemoryError


class Host(NamedTuple):
    name: str
    file: Path
    # The table that lists MCP servers.
    table: str = "mcpServers"
    # Whether an entry says `"type": "stdio"`.
    typed: bool = False
    # The file that holds its hooks.
    hooks: Path | None = None

    def is_installed(self) -> bool:
        return os.path.exists(self.file) or os.path.isdir((self.hooks or self.file).parent)


def hosts() -> list[Host]:
    """A host that has several editions has a row for each, the usual one first."""
    home = _folder("HOME")
    if home is None:
        raise NMemoryError("invalid_setting", "HOME is not set.", "Set it to your home folder.")
    config = _folder("XDG_CONFIG_HOME") or home / ".config"
    apps = home / "Library/Application Support" if sys.platform == "darwin" else config
    claude = _folder("CLAUDE_CONFIG_DIR")
    cline = "settings/cline_mcp_settings.json"
    return [
        Host(
            "claude-code",
            (claude or home) / ".claude.json",
            typed=True,
            hooks=(claude or home / ".claude") / "settings.json",
        ),
        Host("claude-desktop", apps / "Claude/claude_desktop_config.json"),
        Host("cursor", home / ".cursor/mcp.json"),
        Host("vscode", apps / "Code/User/mcp.json", "servers", typed=True),
        Host("codex", (_folder("CODEX_HOME") or home / ".codex") / "config.toml", "mcp_servers"),
        Host("gemini", home / ".gemini/settings.json"),
        Host("windsurf", home / ".codeium/windsurf/mcp_config.json"),
        Host("windsurf", config / "devin/mcp_config.json"),
        Host("cline", home / ".cline/data" / cline),
        Host("cline", apps / "Code/User/globalStorage/saoudrizwan.claude-dev" / cline),
    ]


def chosen(names: list[str]) -> list[Host]:
    """The hosts that are installed; or those named, installed or not."""
    known = hosts()
    found = [host for host in known if host.is_installed()]
    if not names:
        return found
    return [
        host
        for name in dict.fromkeys(names)
        for host in [h for h in found if h.name == name] or [h for h in known if h.name == name][:1]
    ]


def _folder(variable: str) -> Path | None:
    value = os.environ.get(variable, "")
    return Path(value).absolute() if value.strip() else None
