"""One adapter for each host that has hooks. The hook imports only the one that it is run for."""

import os
from collections.abc import Mapping
from importlib import import_module

from nmemory.hooks.adapters.base import Adapter, JsonObject

NAMES = ("claude-code", "codex", "gemini", "copilot", "opencode", "cursor", "vscode")
DEFAULT = "claude-code"


def named(name: str = DEFAULT) -> Adapter:
    """Import and return the adapter of a host."""
    adapter: Adapter = import_module(f"{__name__}.{name.replace('-', '_')}").ADAPTER
    return adapter


def sender(registered: Adapter, sent: JsonObject, environ: Mapping[str, str]) -> Adapter | None:
    """Return the host that sent an event, which may be running a hook registered for another.

    Return None if it also runs one of ours that suits it better: the model must get the text once.
    """
    others = map(named, registered.also_run_by)
    host = next((other for other in others if other.is_sender(sent, environ)), None)
    if host is None:
        return registered
    better = host.runs_hooks_of[: host.runs_hooks_of.index(registered.name)]
    return None if any(_has_our_hooks(named(name)) for name in better) else host


def _has_our_hooks(host: Adapter) -> bool:
    if not os.path.isfile(host.hooks_file()):
        return False
    with open(host.hooks_file(), "rb") as file:
        return f"--host {host.name}".encode() in file.read()
