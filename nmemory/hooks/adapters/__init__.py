"""One module for each host that has hooks. The hook imports only the one that it is run for."""

from importlib import import_module

from nmemory.hooks.adapters.base import Adapter

NAMES = ("claude-code", "codex", "gemini", "copilot", "opencode", "cursor", "vscode")


def named(name: str) -> Adapter:
    adapter: Adapter = import_module(f"{__name__}.{name.replace('-', '_')}").ADAPTER
    return adapter
