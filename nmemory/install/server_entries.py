"""Finds, adds and removes the server's entry in a host's settings, without saving them."""

import os
from typing import NamedTuple

from nmemory.context import AUTO, Settings, read_settings
from nmemory.install.known_hosts import Host
from nmemory.install.settings_file import ensure_key, read_key
from nmemory.install.settings_formats import Table


class Launch(NamedTuple):
    """How a host is to start nMEMORY. It may pass on none of the shell's variables."""

    command: str
    # The store, unless it is the one that HOME alone leads to.
    db: str | None = None
    # Whether that store was asked for, and so replaces one that an entry already names.
    db_is_chosen: bool = False
    journal: str | None = None


class ServerEntry(NamedTuple):
    """The server's entry in a host's settings, read by the keys that this host uses."""

    host: Host
    table: Table

    @property
    def command(self) -> str:
        if self.host.arguments_key:
            return str(self.table.get(self.host.command_key))
        return str(next(iter(read_key(self.table, self.host.command_key, list)), None))

    @property
    def arguments(self) -> list[str]:
        key = self.host.arguments_key
        words = read_key(self.table, key or self.host.command_key, list)
        return [str(word) for word in (words if key else words[1:])]

    @property
    def starts_directly(self) -> bool:
        """Return whether it runs `nmemory` itself, and not a wrapper such as ssh."""
        return os.path.basename(self.command) == "nmemory"

    @property
    def is_customised(self) -> bool:
        """Return whether it holds anything that `add_server` could not make again."""
        usual = {"type", self.host.command_key, self.host.arguments_key, *self.host.fixed}
        words = [word for word in self.arguments if word != "--brief"]
        return bool(self.table.keys() - usual) or words != ["--project", AUTO]

    def setting(self, flag: str) -> str | None:
        """Return the value that it gives `--db` or `--project`, by flag or by variable."""
        variables = read_key(self.table, self.host.variables_key, dict)
        variable = variables.get(f"NMEMORY_{flag[2:].upper()}")
        return flag_value(self.arguments, flag) or (variable and str(variable)) or None

    def set_command_line(self, command: str, arguments: list[str]) -> None:
        key = self.host.arguments_key
        values: Table = {self.host.command_key: command if key else [command, *arguments]}
        for name, value in (values | ({key: arguments} if key else {})).items():
            if self.table.get(name, []) != value:
                self.table[name] = value


def settings_in_host(db: str | None = None) -> Settings:
    """Return the settings of a server that a host starts with none of this shell's variables."""
    return read_settings(db, environ={"HOME": os.environ["HOME"]})


def find_server(host: Host, data: Table) -> ServerEntry | None:
    name = _server_name(host, data)
    return ServerEntry(host, read_key(data[host.table], name, dict)) if name else None


def add_server(host: Host, data: Table, launch: Launch) -> ServerEntry:
    """Add the entry, or bring it up to date. It keeps its name, other arguments and other keys."""
    entry = find_server(host, data)
    if entry is None:
        new = ServerEntry(host, dict(host.fixed))
        new.set_command_line(launch.command, ["--project", AUTO, "--brief"])
        ensure_key(data, host.table, dict)["nmemory"] = new.table
        entry = ServerEntry(host, data[host.table]["nmemory"])
    if not entry.starts_directly:
        return entry
    words = entry.arguments
    if not entry.setting("--project"):
        words += ["--project", AUTO]
    if "--brief" not in words:
        words.append("--brief")
    if launch.db and (launch.db_is_chosen or not entry.setting("--db")):
        words = with_flag(words, "--db", launch.db)
    entry.set_command_line(launch.command, words)
    if launch.journal:
        variables = ensure_key(entry.table, host.variables_key, dict)
        variables.setdefault("NMEMORY_JOURNAL", launch.journal)
    return entry


def remove_server(host: Host, data: Table, former: Table) -> None:
    """Remove the entry, or put `former` in its place. One with a wrapper is not ours, and stays."""
    entry = find_server(host, data)
    if entry is None or not entry.starts_directly:
        return
    if former:
        for key in entry.table.keys() - former.keys():
            del entry.table[key]
        for key, value in former.items():
            if entry.table.get(key) != value:
                entry.table[key] = value
        return
    del data[host.table][_server_name(host, data)]
    if not data[host.table]:
        del data[host.table]


def _server_name(host: Host, data: Table) -> str | None:
    """Return the name of our entry: `nmemory`, or else that of the first to run the command."""
    servers = read_key(data, host.table, dict)
    if "nmemory" in servers:
        return "nmemory"
    for name, table in servers.items():
        if isinstance(table, dict) and ServerEntry(host, table).starts_directly:
            return str(name)
    return None


def flag_value(words: list[str], flag: str) -> str | None:
    """Return a flag's value in a command line, given as `--flag value` or `--flag=value`."""
    place = _last_place(words, flag)
    if place is None:
        return None
    return words[place].partition("=")[2] or next(iter(words[place + 1 :]), None)


def with_flag(words: list[str], flag: str, value: str) -> list[str]:
    """Return a command line with a flag set to this value, whether or not it had the flag."""
    place = _last_place(words, flag)
    if place is None:
        return [*words, flag, value]
    if flag_value(words, flag) == value:
        return words
    return [*words[:place], flag, value, *words[place + (1 if "=" in words[place] else 2) :]]


def _last_place(words: list[str], flag: str) -> int | None:
    return max((n for n, word in enumerate(words) if word.partition("=")[0] == flag), default=None)
