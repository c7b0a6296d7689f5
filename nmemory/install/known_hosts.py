"""Lists the hosts that `init` can register with, and finds their settings on this machine."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from nmemory.hooks import adapters
from nmemory.hooks.protocol import Adapter
from nmemory.install.settings_file import CannotEdit, SettingsFile, read_key
from nmemory.records.errors import NMemoryError
from nmemory.system import os_calls


def home_folder() -> Path:
    """Return the user's home folder, or raise if the variable that names it is not set."""
    if home := _path_from(os_calls.HOME_VARIABLE):
        return home
    problem = f"{os_calls.HOME_VARIABLE} is not set."
    raise NMemoryError("invalid_setting", problem, "Set it to your home folder.")


class Host(NamedTuple):
    """An agent host: where it keeps its user's settings, and the form that our entry has there."""

    name: str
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

    @property
    def adapter(self) -> Adapter | None:
        """Return the adapter for the host's hook protocol, or None if it gets no hooks."""
        return adapters.named(self.name) if self.hooks else None

    @property
    def folder(self) -> Path:
        """Return the host's own settings folder, such as `~/.claude` or `~/.codex`."""
        return (self.hooks if self.name == "claude-code" and self.hooks else self.file).parent

    @property
    def is_installed(self) -> bool:
        if not os.path.isdir(self.folder):
            return os.path.exists(self.file)
        # VS Code's hooks lie in Copilot CLI's folder.
        return self.name != "copilot" or os.listdir(self.folder) != ["hooks"]

    @property
    def has_plugin(self) -> bool:
        """Return whether nMEMORY's plugin, which has the server and the hooks, is enabled here."""
        with suppress(CannotEdit):
            if self.name == "claude-code" and self.hooks:
                plugins = read_key(SettingsFile(self.hooks).data, "enabledPlugins", dict)
                return any(name.startswith("nmemory@") and plugins[name] for name in plugins)
            if self.name == "gemini" and os.path.isdir(self.folder / "extensions/nmemory"):
                choices = SettingsFile(self.folder / "extensions/extension-enablement.json").data
                folders = read_key(read_key(choices, "nmemory", dict), "overrides", list)
                return not (folders and all(str(folder).startswith("!") for folder in folders))
        return False


def all_hosts() -> list[Host]:
    """Return every supported host with its settings paths, once for each edition that it has."""
    home, stdio = home_folder(), {"type": "stdio"}
    config = _path_from("XDG_CONFIG_HOME") or home / ".config"
    apps = Path(os_calls.apps_folder(os.environ) or config).absolute()
    claude = _path_from("CLAUDE_CONFIG_DIR")
    claude_hooks = (claude or home / ".claude") / "settings.json"
    codex = _path_from("CODEX_HOME") or home / ".codex"
    gemini = (_path_from("GEMINI_CLI_HOME") or home) / ".gemini/settings.json"
    opencode = _path_from("OPENCODE_CONFIG_DIR") or config / "opencode"
    commented = opencode / "opencode.jsonc"
    # These hosts run each other's hooks, so the hook itself has to know their files.
    sharing = map(adapters.named, ("copilot", "cursor", "vscode"))
    copilot, cursor, vscode = (Path(host.hooks_path()).absolute() for host in sharing)
    cline = "settings/cline_mcp_settings.json"
    zed = apps / "Zed" if os_calls.IS_WINDOWS else config / "zed"
    usual_goose = apps / "Block/goose/config" if os_calls.IS_WINDOWS else config / "goose"
    goose = _path_from("GOOSE_PATH_ROOT")
    # Amp reads only the first of these that exists.
    amp_files = [config / "amp/settings.json", config / "amp/settings.jsonc"]
    amp = _path_from("AMP_SETTINGS_FILE") or next(filter(os.path.exists, amp_files), amp_files[0])
    return [
        Host("claude-code", (claude or home) / ".claude.json", fixed=stdio, hooks=claude_hooks),
        Host("codex", codex / "config.toml", "mcp_servers", hooks=codex / "hooks.json"),
        Host("gemini", gemini, hooks=gemini),
        Host("copilot", copilot.parents[1] / "mcp-config.json", hooks=copilot, hooks_version=1),
        Host(
            "opencode",
            commented if commented.exists() else opencode / "opencode.json",
            table="mcp",
            fixed={"type": "local"},
            arguments_key=None,
            variables_key="environment",
            hooks=opencode / "plugins/nmemory.js",
        ),
        Host("cursor", cursor.with_name("mcp.json"), hooks=cursor, hooks_version=1),
        Host("vscode", apps / "Code/User/mcp.json", "servers", stdio, hooks=vscode),
        Host("claude-desktop", apps / "Claude/claude_desktop_config.json"),
        Host("windsurf", home / ".codeium/windsurf/mcp_config.json"),
        Host("windsurf", config / "devin/mcp_config.json"),
        Host("cline", (_path_from("CLINE_DATA_DIR") or home / ".cline/data") / cline),
        Host("cline", apps / "Code/User/globalStorage/saoudrizwan.claude-dev" / cline),
        Host("zed", zed / "settings.json", "context_servers"),
        Host(
            "goose",
            (goose / "config" if goose else usual_goose) / "config.yaml",
            table="extensions",
            fixed={"name": "nmemory", "type": "stdio", "enabled": True},
            command_key="cmd",
            variables_key="envs",
        ),
        Host("kiro", (_path_from("KIRO_HOME") or home / ".kiro") / "settings/mcp.json"),
        Host("amp", amp, "amp.mcpServers"),
    ]


def chosen(names: list[str]) -> list[Host]:
    """Return the named hosts, installed or not. With no names, return all that are installed."""
    known = all_hosts()
    installed = [host for host in known if host.is_installed]
    hosts = []
    for name in dict.fromkeys(names):
        usual_edition = next(host for host in known if host.name == name)
        hosts += [host for host in installed if host.name == name] or [usual_edition]
    return hosts if names else installed


def _path_from(variable: str) -> Path | None:
    """Return the absolute path that an environment variable gives, unless it is unset or blank."""
    value = os.environ.get(variable, "")
    return Path(value).absolute() if value.strip() else None
