"""Every host that `init` can register with, and which of them are installed."""

import os
from typing import NamedTuple

from nmemory.hooks import adapters
from nmemory.hooks.adapters.base import Adapter
from nmemory.hooks.adapters.settings_places import Folders, SettingsPlace


class Host(NamedTuple):
    name: str
    place: SettingsPlace
    # None for a host that gets no hooks.
    adapter: Adapter | None = None

    def is_installed(self, folders: Folders) -> bool:
        file, hooks = self.place.file, self.place.hooks
        # HOME exists for everyone.
        folder = hooks.parent if hooks and file.parent == folders.home else file.parent
        if os.path.exists(file) or not os.path.isdir(folder):
            return os.path.exists(file)
        # VS Code's hooks lie in Copilot CLI's folder.
        return self.name != "copilot" or os.listdir(folder) != ["hooks"]


def hosts() -> list[Host]:
    """A host that has several editions has a row for each, the usual one first."""
    folders = Folders()
    with_hooks = [
        Host(it.name, it.place(folders), it) for it in map(adapters.named, adapters.NAMES)
    ]
    return with_hooks + _without_hooks(folders)


def _without_hooks(folders: Folders) -> list[Host]:
    home, config, apps, variable = folders.home, folders.config, folders.apps, folders.variable
    cline = "settings/cline_mcp_settings.json"
    goose_root = variable("GOOSE_PATH_ROOT")
    goose = SettingsPlace(
        (goose_root / "config" if goose_root else config / "goose") / "config.yaml",
        table="extensions",
        fixed={"name": "nmemory", "type": "stdio", "enabled": True},
        command_key="cmd",
        variables_key="envs",
    )
    amp = variable("AMP_SETTINGS_FILE") or config / "amp/settings.json"
    return [
        Host("claude-desktop", SettingsPlace(apps / "Claude/claude_desktop_config.json")),
        Host("windsurf", SettingsPlace(home / ".codeium/windsurf/mcp_config.json")),
        Host("windsurf", SettingsPlace(config / "devin/mcp_config.json")),
        Host("cline", SettingsPlace((variable("CLINE_DATA_DIR") or home / ".cline/data") / cline)),
        Host(
            "cline", SettingsPlace(apps / "Code/User/globalStorage/saoudrizwan.claude-dev" / cline)
        ),
        Host("zed", SettingsPlace(config / "zed/settings.json", table="context_servers")),
        Host("goose", goose),
        Host(
            "kiro", SettingsPlace((variable("KIRO_HOME") or home / ".kiro") / "settings/mcp.json")
        ),
        Host("amp", SettingsPlace(amp, table="amp.mcpServers")),
    ]


def chosen(names: list[str]) -> list[Host]:
    """The hosts that are installed; or those named, installed or not."""
    known, folders = hosts(), Folders()
    found = [host for host in known if host.is_installed(folders)]
    if not names:
        return found
    return [
        host
        for name in dict.fromkeys(names)
        for host in [h for h in found if h.name == name] or [h for h in known if h.name == name][:1]
    ]
