"""nMEMORY's entries in a host's settings: finding, adding and removing them. Nothing is saved."""

import os
import shlex
from typing import Any, NamedTuple, TypeVar

from nmemory.context import AUTO
from nmemory.hosts.known import Host
from nmemory.hosts.settings import CannotEdit, Table

T = TypeVar("T")

EVENTS = ("SessionStart", "UserPromptSubmit")
_HOOK_TIMEOUT = 10


class Launch(NamedTuple):
    """How a host is to start nMEMORY. It may pass on none of the shell's variables."""

    command: str
    # The store, unless it is the one that HOME alone leads to.
    db: str | None = None
    # Whether that store was asked for, and so replaces one that an entry already names.
    db_is_chosen: bool = False
    journal: str | None = None


def server(host: Host, data: Table) -> Table | None:
    servers = _part(data, host.table, dict)
    name = _server_name(servers)
    return _part(servers, name, dict) if name else None


def folder_servers(host: Host, data: Table) -> dict[str, Table]:
    """Claude Code's entries for single folders. In its folder, one wins over the user's."""
    folders = _part(data, "projects", dict) if host.name == "claude-code" else {}
    found = {folder: server(host, it) for folder, it in folders.items() if isinstance(it, dict)}
    return {folder: entry for folder, entry in found.items() if entry}


def starts_directly(entry: Table) -> bool:
    """False where a wrapper such as ssh starts it: then the arguments are the wrapper's."""
    return os.path.basename(str(entry.get("command"))) == "nmemory"


def setting(entry: Table, flag: str) -> str | None:
    """The value that a server's entry gives `--db` or `--project`, by flag or by variable."""
    variable = _part(entry, "env", dict).get(f"NMEMORY_{flag[2:].upper()}")
    return _value(_words(entry), flag) or (variable and str(variable)) or None


def add_server(host: Host, data: Table, launch: Launch) -> None:
    """An entry that is there keeps its name, its other arguments and its other keys."""
    entry = server(host, data)
    if entry is None:
        kind = {"type": "stdio"} if host.typed else {}
        _made(data, host.table, dict)["nmemory"] = {**kind, "command": launch.command}
        entry = data[host.table]["nmemory"]
        # Only a new entry is brief: a program may be reading the replies of an older one.
        entry["args"] = ["--project", AUTO, "--brief"]
    if not starts_directly(entry):
        return
    words = _words(entry)
    if not setting(entry, "--project"):
        words += ["--project", AUTO]
    if launch.db and (launch.db_is_chosen or not setting(entry, "--db")):
        words = _with(words, "--db", launch.db)
    for key, value in (("command", launch.command), ("args", words)):
        if entry.get(key, []) != value:
            entry[key] = value
    if launch.journal:
        _made(entry, "env", dict).setdefault("NMEMORY_JOURNAL", launch.journal)


def is_customised(host: Host, data: Table) -> bool:
    """Whether the server's entry holds anything that `add_server` could not make again."""
    entry = server(host, data)
    if entry is None:
        return False
    words = [word for word in _words(entry) if word != "--brief"]
    return bool(entry.keys() - {"type", "command", "args"}) or words != ["--project", AUTO]


def remove_server(host: Host, data: Table) -> None:
    """An entry with a wrapper is not one that `add_server` made or changed, so it stays."""
    servers = _part(data, host.table, dict)
    if (name := _server_name(servers)) and starts_directly(_part(servers, name, dict)):
        del servers[name]
        if not servers:
            del data[host.table]


def hooks(data: Table, event: str) -> list[Table]:
    groups = _part(_part(data, "hooks", dict), event, list)
    return [hook for group in groups for hook in _hooks_in(group) if hook_words(hook)]


def has_hooks(data: Table) -> bool:
    return any(hooks(data, event) for event in EVENTS)


def hook_words(hook: Any) -> list[str] | None:
    """A hook's command line, if that is `nmemory hook`."""
    if not isinstance(hook, dict):
        return None
    command = str(hook.get("command"))
    try:
        words = [command, *_words(hook)] if "args" in hook else shlex.split(command)
    except ValueError:
        return None
    return words if words[1:2] == ["hook"] and os.path.basename(words[0]) == "nmemory" else None


def add_hooks(data: Table, command: str, entry: Table) -> None:
    """The hooks read the store and the project that the server's entry writes to."""
    for event in EVENTS:
        if not hooks(data, event):
            new = {"type": "command", "command": "nmemory hook", "timeout": _HOOK_TIMEOUT}
            _made(_made(data, "hooks", dict), event, list).append({"hooks": [new]})
        for hook in hooks(data, event):
            former = hook_words(hook) or []
            words = [command, *former[1:]]
            for flag in ("--db", "--project"):
                if value := setting(entry, flag):
                    # The host expands ${NAME} in a server's entry, but not in a quoted word.
                    words = _with(words, flag, os.path.expandvars(value))
            if words != former:
                hook.pop("args", None)
                hook["command"] = shlex.join(words)


def remove_hooks(data: Table) -> None:
    """Takes out the lists that held nothing else, too."""
    for event in EVENTS:
        if not hooks(data, event):
            continue
        groups = data["hooks"][event]
        for group in [group for group in groups if any(map(hook_words, _hooks_in(group)))]:
            group["hooks"] = [hook for hook in group["hooks"] if not hook_words(hook)]
            if not group["hooks"]:
                groups.remove(group)
        if not groups:
            del data["hooks"][event]
        if not data["hooks"]:
            del data["hooks"]


def _server_name(servers: Table) -> str | None:
    if "nmemory" in servers:
        return "nmemory"
    ours = (name for name, it in servers.items() if isinstance(it, dict) and starts_directly(it))
    return next(ours, None)


def _hooks_in(group: Any) -> list[Any]:
    return _part(group, "hooks", list) if isinstance(group, dict) else []


def _words(entry: Table) -> list[str]:
    return [str(word) for word in _part(entry, "args", list)]


def _place(words: list[str], flag: str) -> int | None:
    """Where a flag last stands, as `--flag value` or `--flag=value`."""
    return max((n for n, word in enumerate(words) if word.partition("=")[0] == flag), default=None)


def _value(words: list[str], flag: str) -> str | None:
    place = _place(words, flag)
    if place is None:
        return None
    return words[place].partition("=")[2] or next(iter(words[place + 1 :]), None)


def _with(words: list[str], flag: str, value: str) -> list[str]:
    place = _place(words, flag)
    if place is None:
        return [*words, flag, value]
    if _value(words, flag) == value:
        return words
    return [*words[:place], flag, value, *words[place + (1 if "=" in words[place] else 2) :]]


def _part(table: Table, key: str, kind: type[T]) -> T:
    """What is under a key; an empty one, which is not added, if there is nothing."""
    value = table.get(key)
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise CannotEdit(
            f"its {key!r} is not {'a list' if kind is list else 'a table of settings'}"
        )
    return value


def _made(table: Table, key: str, kind: type[T]) -> T:
    if table.get(key) is None:
        table[key] = kind()
    return _part(table, key, kind)
