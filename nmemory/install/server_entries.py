"""The server's entry in a host's settings: finding, adding and removing it. Nothing is saved."""

import os
from typing import NamedTuple

from nmemory.context import AUTO
from nmemory.hooks.adapters.settings_places import SettingsPlace
from nmemory.install.command_lines import value_of, with_flag
from nmemory.install.settings_file import Table, made, part


class Launch(NamedTuple):
    """How a host is to start nMEMORY. It may pass on none of the shell's variables."""

    command: str
    # The store, unless it is the one that HOME alone leads to.
    db: str | None = None
    # Whether that store was asked for, and so replaces one that an entry already names.
    db_is_chosen: bool = False
    journal: str | None = None


class ServerEntry(NamedTuple):
    """An entry, read by the keys that its host uses."""

    place: SettingsPlace
    table: Table

    @property
    def command(self) -> str:
        if self.place.arguments_key:
            return str(self.table.get(self.place.command_key))
        return str(next(iter(part(self.table, self.place.command_key, list)), None))

    @property
    def arguments(self) -> list[str]:
        key = self.place.arguments_key
        words = part(self.table, key or self.place.command_key, list)
        return [str(word) for word in (words if key else words[1:])]

    @property
    def starts_directly(self) -> bool:
        """False where a wrapper such as ssh starts it: then the arguments are the wrapper's."""
        return os.path.basename(self.command) == "nmemory"

    @property
    def is_customised(self) -> bool:
        """Whether it holds anything that `add_server` could not make again."""
        usual = {"type", self.place.command_key, self.place.arguments_key, *self.place.fixed}
        words = [word for word in self.arguments if word != "--brief"]
        return bool(self.table.keys() - usual) or words != ["--project", AUTO]

    def setting(self, flag: str) -> str | None:
        """The value that it gives `--db` or `--project`, by flag or by variable."""
        variables = part(self.table, self.place.variables_key, dict)
        variable = variables.get(f"NMEMORY_{flag[2:].upper()}")
        return value_of(self.arguments, flag) or (variable and str(variable)) or None

    def set_command_line(self, command: str, arguments: list[str]) -> None:
        key = self.place.arguments_key
        values: Table = {self.place.command_key: command if key else [command, *arguments]}
        for name, value in (values | ({key: arguments} if key else {})).items():
            if self.table.get(name, []) != value:
                self.table[name] = value


def server(place: SettingsPlace, data: Table) -> ServerEntry | None:
    name = _server_name(place, data)
    return ServerEntry(place, part(data[place.table], name, dict)) if name else None


def folder_servers(place: SettingsPlace, data: Table) -> dict[str, ServerEntry]:
    """Claude Code's entries for single folders. In its folder, one wins over the user's."""
    folders = part(data, "projects", dict) if place.file.name == ".claude.json" else {}
    found = {folder: server(place, it) for folder, it in folders.items() if isinstance(it, dict)}
    return {folder: entry for folder, entry in found.items() if entry}


def add_server(place: SettingsPlace, data: Table, launch: Launch) -> ServerEntry:
    """An entry that is there keeps its name, its other arguments and its other keys."""
    entry = server(place, data)
    if entry is None:
        new = ServerEntry(place, dict(place.fixed))
        # Only a new entry is brief: a program may be reading the replies of an older one.
        new.set_command_line(launch.command, ["--project", AUTO, "--brief"])
        made(data, place.table, dict)["nmemory"] = new.table
        entry = ServerEntry(place, data[place.table]["nmemory"])
    if not entry.starts_directly:
        return entry
    words = entry.arguments
    if not entry.setting("--project"):
        words += ["--project", AUTO]
    if launch.db and (launch.db_is_chosen or not entry.setting("--db")):
        words = with_flag(words, "--db", launch.db)
    entry.set_command_line(launch.command, words)
    if launch.journal:
        made(entry.table, place.variables_key, dict).setdefault("NMEMORY_JOURNAL", launch.journal)
    return entry


def remove_server(place: SettingsPlace, data: Table, former: Table | None = None) -> None:
    """Puts `former` in its place, if given. An entry with a wrapper is not ours, so it stays."""
    entry = server(place, data)
    if entry is None or not entry.starts_directly:
        return
    if former:
        for key in entry.table.keys() - former.keys():
            del entry.table[key]
        entry.table.update({key: it for key, it in former.items() if entry.table.get(key) != it})
        return
    del data[place.table][_server_name(place, data)]
    if not data[place.table]:
        del data[place.table]


def _server_name(place: SettingsPlace, data: Table) -> str | None:
    servers = part(data, place.table, dict)
    if "nmemory" in servers:
        return "nmemory"
    tables = {name: it for name, it in servers.items() if isinstance(it, dict)}
    return next(
        (name for name, it in tables.items() if ServerEntry(place, it).starts_directly), None
    )
