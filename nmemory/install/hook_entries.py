"""The hooks' entries in a host's settings: finding, adding and removing them. Nothing is saved.

Every host has a list under `hooks` for each event. An item is a handler, or a group of handlers.
"""

import os
import shlex
from typing import Any

from nmemory.hooks.adapters.base import Adapter
from nmemory.importers.transcripts.transcript_lines import READERS
from nmemory.install.command_lines import with_flag
from nmemory.install.server_entries import ServerEntry
from nmemory.install.settings_file import Table, made, part


def wanted(adapter: Adapter, capture: bool = False) -> list[str]:
    """The events that `init` registers. Only under --capture has the hook work to do at a stop."""
    return [name for name, kind in adapter.events.items() if capture or kind != "stop"]


def handlers(data: Table, event: str) -> list[Table]:
    """Those that run `nmemory hook`."""
    items = part(part(data, "hooks", dict), event, list)
    return [handler for item in items for handler in _handlers_in(item) if words_of(handler)]


def registered(adapter: Adapter, data: Table) -> dict[str, list[Table]]:
    return {event: found for event in adapter.events if (found := handlers(data, event))}


def words_of(handler: Any) -> list[str] | None:
    """A handler's command line, if that is `nmemory hook`."""
    if not isinstance(handler, dict):
        return None
    command = str(handler.get(_command_key(handler)))
    try:
        arguments = map(str, part(handler, "args", list))
        words = [command, *arguments] if "args" in handler else shlex.split(command)
    except ValueError:
        return None
    return words if words[1:2] == ["hook"] and os.path.basename(words[0]) == "nmemory" else None


def add_hooks(adapter: Adapter, data: Table, server: ServerEntry, capture: bool = False) -> None:
    """The hooks read the store and the project that the server's entry writes to."""
    if server.place.hooks_version:
        data.setdefault("version", server.place.hooks_version)
    # A new hook starts from one that is there, and so gets the flags that its owner added.
    found = (words_of(it[0]) or [] for it in registered(adapter, data).values())
    usual = shlex.join(next(found, ["nmemory", "hook"]))
    capture = adapter.name in READERS and (capture or "--capture" in shlex.split(usual))
    for event in wanted(adapter, capture):
        if not handlers(data, event):
            new = adapter.hook_entry(adapter.events[event], usual)
            made(made(data, "hooks", dict), event, list).append(new)
        for handler in handlers(data, event):
            former = words_of(handler) or []
            words = [server.command, *former[1:]]
            for flag in ("--db", "--project"):
                if value := server.setting(flag):
                    # The host expands ${NAME} in a server's entry, but not in a quoted word.
                    words = with_flag(words, flag, os.path.expandvars(value))
            words = with_flag(words, "--host", adapter.name)
            if capture and "--capture" not in words:
                words = [*words, "--capture"]
            if words != former:
                handler.pop("args", None)
                handler[_command_key(handler)] = shlex.join(words)


def remove_hooks(adapter: Adapter, data: Table, former: dict[str, list[Table]]) -> None:
    """Puts the `former` handlers in their places. Takes out the lists that held nothing else."""
    for event, found in registered(adapter, data).items():
        restored = former.get(event, [])
        for handler, before in zip(found, restored, strict=False):
            handler.clear()
            handler.update(before)
        for handler in found[len(restored) :]:
            _remove(data["hooks"][event], handler)
        if not data["hooks"][event]:
            del data["hooks"][event]
        if not data["hooks"]:
            del data["hooks"]


def _remove(items: list[Any], handler: Table) -> None:
    for place, item in enumerate(items):
        if any(it is handler for it in _handlers_in(item)):
            if others := [it for it in _handlers_in(item) if it is not handler]:
                item["hooks"] = others
            else:
                del items[place]
            return


def _handlers_in(item: Any) -> list[Any]:
    return part(item, "hooks", list) if isinstance(item, dict) and "hooks" in item else [item]


def _command_key(handler: Table) -> str:
    return "bash" if "bash" in handler else "command"
