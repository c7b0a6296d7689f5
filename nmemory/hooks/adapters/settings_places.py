"""Where a host keeps its user's settings, and the form that nMEMORY's entry has there."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from nmemory.records.errors import NMemoryError


class SettingsPlace(NamedTuple):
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


class Folders:
    """The user's folders, as this platform and the shell's variables have them."""

    # So that an adapter need not import this module, which is slow to load for a hook.
    place = SettingsPlace

    def __init__(self) -> None:
        home = self.variable("HOME")
        if home is None:
            raise NMemoryError("invalid_setting", "HOME is not set.", "Set it to your home folder.")
        self.home = home
        self.config = self.variable("XDG_CONFIG_HOME") or home / ".config"
        is_mac = sys.platform == "darwin"
        self.apps = home / "Library/Application Support" if is_mac else self.config

    @staticmethod
    def variable(name: str) -> Path | None:
        value = os.environ.get(name, "")
        return Path(value).absolute() if value.strip() else None
