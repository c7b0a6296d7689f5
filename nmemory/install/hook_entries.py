"""Finds, adds and removes our hooks in a host's settings, without saving them.

Every host has a list under `hooks` for each event. An item is a handler, or a group of handlers.
"""

import os
import shlex
from typing import Any

from nmemory.hooks.adapters.base import Adapter
from nmemory.install.server_entries import ServerEntry, with_flag
from nmemory.install.settings_file import ensure_key, read_key
from nmemory.install.settings_formats import Table


def wanted_events(adapter: Adapter, capture: bool = False) -> list[str]:
    """Return the events that `init` registers. Only under --capture is there work at a stop."""
    return [name for name, kind in adapter.events.items() if capture or kind != "stop"]


def our_handlers(data: Table, event: str) -> list[Table]:
    """Return an event's handlers that run `nmemory hook`."""
    items = read_key(read_key(data, "hooks", dict), event, list)
    return [handler for item in items for handler in _handlers_in(item) if command_line(handler)]


def registered(adapter: Adapter, data: Table) -> dict[str, list[Table]]:
    """Return our handlers in a host's settings, by event."""
    return {event: handlers for event in adapter.events if (handlers := our_handlers(data, event))}


def command_line(handler: Any) -> list[str]:
    """Return the words of a handler's command, or none unless it is `nmemory hook`."""
    if not isinstance(handler, dict):
        return []
    command = str(handler.get(_command_key(handler)))
    try:
        arguments = map(str, read_key(handler, "args", list))
        words = [command, *arguments] if "args" in handler else shlex.split(command)
    except ValueError:
        return []
    return words if words[1:2] == ["hook"] and os.path.basename(words[0]) == "nmemory" else []


def add_hooks(adapter: Adapter, data: Table, server: ServerEntry, capture: bool = False) -> None:
    """Add or update our hooks, so that they use the store and project of the server's entry."""
    if server.host.hooks_version:
        data.setdefault("version", server.host.hooks_version)
    # A new hook starts from one that is there, and so gets the flags that its owner added.
    existing = (command_line(handlers[0]) for handlers in registered(adapter, data).values())
    usual = shlex.join(next(existing, ["nmemory", "hook"]))
    capture = adapter.can_capture and (capture or "--capture" in shlex.split(usual))
    for event in wanted_events(adapter, capture):
        if not our_handlers(data, event):
            new = adapter.hook_entry(adapter.events[event], usual)
            ensure_key(ensure_key(data, "hooks", dict), event, list).append(new)
        for handler in our_handlers(data, event):
            former = command_line(handler)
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
    """Remove our hooks, or put the `former` handlers in their places, and drop emptied lists."""
    for event, handlers in registered(adapter, data).items():
        restored = former.get(event, [])
        for handler, before in zip(handlers, restored, strict=False):
            handler.clear()
            handler.update(before)
        for handler in handlers[len(restored) :]:
            _remove(data["hooks"][event], handler)
        if not data["hooks"][event]:
            del data["hooks"][event]
        if not data["hooks"]:
            del data["hooks"]


def _remove(items: list[Any], handler: Table) -> None:
    for place, item in enumerate(items):
        if any(other is handler for other in _handlers_in(item)):
            if others := [other for other in _handlers_in(item) if other is not handler]:
                item["hooks"] = others
            else:
                del items[place]
            return


def _handlers_in(item: Any) -> list[Any]:
    return read_key(item, "hooks", list) if isinstance(item, dict) and "hooks" in item else [item]


def _command_key(handler: Table) -> str:
    return "bash" if "bash" in handler else "command"
