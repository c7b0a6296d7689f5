"""Finds, adds and removes our server and hooks in a host's settings, without saving them.

Every host has a list under `hooks` for each event. An item is a handler, or a group of handlers.
"""

import os
from itertools import pairwise
from typing import Any, NamedTuple

from nmemory.context import AUTO, Settings, read_settings
from nmemory.hooks.protocol import Adapter
from nmemory.install.known_hosts import Host
from nmemory.install.settings_file import Table, ensure_key, read_key
from nmemory.system import os_calls

# What a new entry gets. Earlier releases wrote only the first two, or three.
_ARGUMENTS = ["--project", AUTO, "--brief", "--tools", "core"]
# Ends a hook's command where the host would stop the agent's command if nMEMORY had gone.
_NEVER_FAILS = "; exit 0"


class Launch(NamedTuple):
    """The command path, store and journal mode with which a host is to start nMEMORY."""

    command: str
    # The store, unless it is the one that HOME alone leads to.
    db: str | None = None
    # Whether that store was asked for, and so replaces one that an entry already names.
    db_is_chosen: bool = False
    journal: str | None = None


class ServerEntry(NamedTuple):
    """nMEMORY's MCP server entry in a host's settings, with its command and arguments."""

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
        """Return whether the entry runs `nmemory` itself, and not a wrapper such as ssh."""
        return os_calls.is_our_command(self.command)

    @property
    def is_customised(self) -> bool:
        """Return whether the entry has keys or arguments other than the defaults of `init`."""
        usual = {"type", self.host.command_key, self.host.arguments_key, *self.host.fixed}
        is_usual = self.arguments in (_ARGUMENTS[:2], _ARGUMENTS[:3], _ARGUMENTS)
        return bool(self.table.keys() - usual) or not is_usual

    def setting(self, flag: str) -> str | None:
        """Return the entry's value for `--db` or `--project`, from its arguments or variables."""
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
    """Return nMEMORY's settings as read with no environment variable but the home folder's."""
    return read_settings(db, environ={os_calls.HOME_VARIABLE: os_calls.home(os.environ)})


def find_server(host: Host, data: Table) -> ServerEntry | None:
    name = _server_name(host, data)
    return ServerEntry(host, read_key(data[host.table], name, dict)) if name else None


def add_server(host: Host, data: Table, launch: Launch) -> ServerEntry:
    """Add nMEMORY's MCP server to a host's settings, or update it and keep the user's options."""
    entry = find_server(host, data)
    if entry is None:
        ensure_key(data, host.table, dict)["nmemory"] = dict(host.fixed)
        entry = ServerEntry(host, data[host.table]["nmemory"])
        entry.set_command_line(launch.command, list(_ARGUMENTS))
    if not entry.starts_directly:
        return entry
    words = entry.arguments
    words += [] if entry.setting("--project") else ["--project", AUTO]
    words += [] if "--brief" in words else ["--brief"]
    words = with_flag(words, "--tools", flag_value(words, "--tools") or "core")
    if launch.db and (launch.db_is_chosen or not entry.setting("--db")):
        words = with_flag(words, "--db", launch.db)
    entry.set_command_line(launch.command, words)
    if launch.journal:
        variables = ensure_key(entry.table, host.variables_key, dict)
        variables.setdefault("NMEMORY_JOURNAL", launch.journal)
    return entry


def remove_server(host: Host, data: Table, former: Table) -> None:
    """Remove our MCP server's entry, or restore `former`, unless it runs by a wrapper like ssh."""
    entry = find_server(host, data)
    if entry is None or not entry.starts_directly:
        return
    if former:
        for key in entry.table.keys() - former.keys():
            del entry.table[key]
        entry.table.update(former)
        return
    del data[host.table][_server_name(host, data)]
    if not data[host.table]:
        del data[host.table]


def _server_name(host: Host, data: Table) -> str | None:
    """Return our server's key in a host's settings: `nmemory`, or the first that runs it."""
    servers = read_key(data, host.table, dict)
    if "nmemory" in servers:
        return "nmemory"
    for name, table in servers.items():
        if isinstance(table, dict) and ServerEntry(host, table).starts_directly:
            return str(name)
    return None


def flag_value(words: list[str], flag: str) -> str | None:
    """Return a flag's last value in a command line, given as `--flag value` or `--flag=value`."""
    for word, following in reversed(list(pairwise([*words, ""]))):
        if word.partition("=")[0] == flag:
            return word.partition("=")[2] or following or None
    return None


def with_flag(words: list[str], flag: str, value: str) -> list[str]:
    """Return a command line with a flag set to this value, whether or not it had the flag."""
    if flag_value(words, flag) == value:
        return words
    pairs = pairwise(["", *words])
    others = [word for before, word in pairs if flag not in (before, word.partition("=")[0])]
    return [*others, flag, value]


def wanted_events(adapter: Adapter, capture: bool = False) -> list[str]:
    """Return the host's events to hook, with its stop event only if transcripts are stored."""
    return [name for name, kind in adapter.events.items() if capture or kind != "stop"]


def hook_entry(adapter: Adapter, event: str, command: str) -> Table:
    """Return the settings item that makes a host run a command at one of its events."""
    return adapter.hook_entry(adapter.events[event], command + _ending(adapter, event))


def _ending(adapter: Adapter, event: str) -> str:
    return _NEVER_FAILS if adapter.fails_closed and adapter.events[event] == "command" else ""


def our_handlers(data: Table, event: str) -> list[Table]:
    """Return an event's handlers that run `nmemory hook`."""
    items = read_key(read_key(data, "hooks", dict), event, list)
    return [handler for item in items for handler in _handlers_in(item) if command_line(handler)]


def registered(adapter: Adapter, data: Table) -> dict[str, list[Table]]:
    """Return the handlers in a host's settings that run `nmemory hook`, by event."""
    return {event: handlers for event in adapter.events if (handlers := our_handlers(data, event))}


def command_line(handler: Any) -> list[str]:
    """Return the words of a handler's command, or none unless it is `nmemory hook`."""
    if not isinstance(handler, dict):
        return []
    command = str(handler.get(_command_key(handler))).removesuffix(_NEVER_FAILS)
    try:
        arguments = map(str, read_key(handler, "args", list))
        words = [command, *arguments] if "args" in handler else os_calls.split_command(command)
    except ValueError:
        return []
    return words if words[1:2] == ["hook"] and os_calls.is_our_command(words[0]) else []


def add_hooks(
    adapter: Adapter, server: ServerEntry, capture: bool, budget: int | None, data: Table
) -> None:
    """Add or update our hooks, so that they use the store and project of the server's entry."""
    if server.host.hooks_version:
        data.setdefault("version", server.host.hooks_version)
    # A new hook starts from one that is there, and so gets the flags that its owner added.
    existing = (command_line(handlers[0]) for handlers in registered(adapter, data).values())
    usual = next(existing, ["nmemory", "hook"])
    capture = adapter.can_capture and (capture or "--capture" in usual)
    # The host expands ${NAME} in a server's entry, but not in a quoted word.
    flags = {flag: os.path.expandvars(server.setting(flag) or "") for flag in ("--db", "--project")}
    flags |= {"--host": adapter.name, "--budget": "" if budget is None else str(budget)}
    for event in wanted_events(adapter, capture):
        if not our_handlers(data, event):
            new = hook_entry(adapter, event, os_calls.join_command(usual))
            ensure_key(ensure_key(data, "hooks", dict), event, list).append(new)
        _widen_matcher(adapter, data, event)
        for handler in our_handlers(data, event):
            words = [server.command, *command_line(handler)[1:]]
            for flag, value in flags.items():
                words = with_flag(words, flag, value) if value else words
            words += ["--capture"] if capture and "--capture" not in words else []
            if words != command_line(handler):
                handler.pop("args", None)
                command = os_calls.join_command(words) + _ending(adapter, event)
                handler[_command_key(handler)] = command


def _widen_matcher(adapter: Adapter, data: Table, event: str) -> None:
    """Add any missing tool names to the `matcher` of our hooks for an event."""
    wanted = adapter.matcher(adapter.events[event]).get("matcher", "")
    for item in data["hooks"][event]:
        is_ours = isinstance(item, dict) and all(map(command_line, _handlers_in(item)))
        if is_ours and set(str(item.get("matcher")).split("|")) < set(wanted.split("|")):
            item["matcher"] = wanted


def remove_hooks(adapter: Adapter, data: Table, former: dict[str, list[Table]]) -> None:
    """Remove our hooks, or put the `former` handlers in their places, and drop emptied lists."""
    for event in registered(adapter, data):
        restored, items = iter(former.get(event, [])), []
        for item in data["hooks"][event]:
            before = _handlers_in(item)
            after = [next(restored, None) if command_line(old) else old for old in before]
            if after == before:
                items.append(item)
            elif handlers := list(filter(None, after)):
                items += [item | {"hooks": handlers}] if "hooks" in item else handlers
        data["hooks"][event] = items
        if not items:
            del data["hooks"][event]
        if not data["hooks"]:
            del data["hooks"]


def _handlers_in(item: Any) -> list[Any]:
    return read_key(item, "hooks", list) if isinstance(item, dict) and "hooks" in item else [item]


def _command_key(handler: Table) -> str:
    return os_calls.SHELL if os_calls.SHELL in handler else "command"
