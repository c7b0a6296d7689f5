"""Lists the hosts that `init` can register with, and finds their settings on this machine."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from nmemory.hooks import adapters
from nmemory.hooks.adapters.base import Adapter
from nmemory.records.errors import NMemoryError


class Folders:
    """The user's folders, as this platform and the shell's variables have them."""

    def __init__(self) -> None:
        home = _path_from("HOME")
        if home is None:
            raise NMemoryError("invalid_setting", "HOME is not set.", "Set it to your home folder.")
        self.home = home
        self.config = _path_from("XDG_CONFIG_HOME") or home / ".config"
        is_mac = sys.platform == "darwin"
        self.apps = home / "Library/Application Support" if is_mac else self.config


class SettingsPlace(NamedTuple):
    """Where a host keeps its user's settings, and the form that nMEMORY's entry has there."""

    file: Path
    # The table that lists MCP servers.
    table: str = "mcpServers"
    # What a new entry holds besides its command line.
    fixed: Mapping[str, object] = {}
    command_key: str = "command"
    # None where the command is a list, which holds the arguments too.
    arguments_key: str | None = "args"
    variables_key: str = "env"
    # The file that holds its hooks, and the `version` that this file must state.
    hooks: Path | None = None
    hooks_version: int | None = None


class Host(NamedTuple):
    """An agent host, such as Claude Code, with the place of its settings."""

    name: str
    place: SettingsPlace

    @property
    def adapter(self) -> Adapter | None:
        """Return its adapter, or None for a host that gets no hooks."""
        return adapters.named(self.name) if self.place.hooks else None

    def is_installed(self, folders: Folders) -> bool:
        """Return whether its settings file, or the folder that the host itself makes, exists."""
        file, hooks = self.place.file, self.place.hooks
        # HOME exists for everyone.
        folder = hooks.parent if hooks and file.parent == folders.home else file.parent
        if os.path.exists(file) or not os.path.isdir(folder):
            return os.path.exists(file)
        # VS Code's hooks lie in Copilot CLI's folder.
        return self.name != "copilot" or os.listdir(folder) != ["hooks"]


def all_hosts(folders: Folders) -> list[Host]:
    """Return every known host, with a row for each of its editions, the usual one first."""
    return _with_hooks(folders) + _without_hooks(folders)


def _with_hooks(folders: Folders) -> list[Host]:
    home, stdio = folders.home, {"type": "stdio"}
    claude_folder = _path_from("CLAUDE_CONFIG_DIR")
    claude = SettingsPlace(
        (claude_folder or home) / ".claude.json",
        fixed=stdio,
        hooks=(claude_folder or home / ".claude") / "settings.json",
    )
    codex = _path_from("CODEX_HOME") or home / ".codex"
    gemini = (_path_from("GEMINI_CLI_HOME") or home) / ".gemini/settings.json"
    opencode_folder = _path_from("OPENCODE_CONFIG_DIR") or folders.config / "opencode"
    commented = opencode_folder / "opencode.jsonc"
    opencode = SettingsPlace(
        commented if commented.exists() else opencode_folder / "opencode.json",
        table="mcp",
        fixed={"type": "local"},
        arguments_key=None,
        variables_key="environment",
        hooks=opencode_folder / "plugins/nmemory.js",
    )
    # These hosts run each other's hooks, so the hook itself has to know their files.
    copilot, cursor, vscode = (
        Path(adapters.named(name).hooks_file()).absolute()
        for name in ("copilot", "cursor", "vscode")
    )
    copilot_servers = copilot.parents[1] / "mcp-config.json"
    vscode_servers = folders.apps / "Code/User/mcp.json"
    places = {
        "claude-code": claude,
        "codex": SettingsPlace(codex / "config.toml", "mcp_servers", hooks=codex / "hooks.json"),
        "gemini": SettingsPlace(gemini, hooks=gemini),
        "copilot": SettingsPlace(copilot_servers, hooks=copilot, hooks_version=1),
        "opencode": opencode,
        "cursor": SettingsPlace(cursor.with_name("mcp.json"), hooks=cursor, hooks_version=1),
        "vscode": SettingsPlace(vscode_servers, "servers", stdio, hooks=vscode),
    }
    return [Host(name, place) for name, place in places.items()]


def _without_hooks(folders: Folders) -> list[Host]:
    home, config, apps = folders.home, folders.config, folders.apps
    cline = "settings/cline_mcp_settings.json"
    goose_root = _path_from("GOOSE_PATH_ROOT")
    goose = SettingsPlace(
        (goose_root / "config" if goose_root else config / "goose") / "config.yaml",
        table="extensions",
        fixed={"name": "nmemory", "type": "stdio", "enabled": True},
        command_key="cmd",
        variables_key="envs",
    )
    amp = _path_from("AMP_SETTINGS_FILE") or config / "amp/settings.json"
    kiro = _path_from("KIRO_HOME") or home / ".kiro"
    cline_alone = _path_from("CLINE_DATA_DIR") or home / ".cline/data"
    cline_in_vscode = apps / "Code/User/globalStorage/saoudrizwan.claude-dev"
    return [
        Host("claude-desktop", SettingsPlace(apps / "Claude/claude_desktop_config.json")),
        Host("windsurf", SettingsPlace(home / ".codeium/windsurf/mcp_config.json")),
        Host("windsurf", SettingsPlace(config / "devin/mcp_config.json")),
        Host("cline", SettingsPlace(cline_alone / cline)),
        Host("cline", SettingsPlace(cline_in_vscode / cline)),
        Host("zed", SettingsPlace(config / "zed/settings.json", table="context_servers")),
        Host("goose", goose),
        Host("kiro", SettingsPlace(kiro / "settings/mcp.json")),
        Host("amp", SettingsPlace(amp, table="amp.mcpServers")),
    ]


def chosen(names: list[str]) -> list[Host]:
    """Return the named hosts, installed or not. With no names, return all that are installed."""
    folders = Folders()
    known = all_hosts(folders)
    installed = [host for host in known if host.is_installed(folders)]
    if not names:
        return installed
    hosts = []
    for name in dict.fromkeys(names):
        usual_edition = next(host for host in known if host.name == name)
        hosts += [host for host in installed if host.name == name] or [usual_edition]
    return hosts


def _path_from(variable: str) -> Path | None:
    """Return the absolute path that an environment variable gives, unless it is unset or blank."""
    value = os.environ.get(variable, "")
    return Path(value).absolute() if value.strip() else None
