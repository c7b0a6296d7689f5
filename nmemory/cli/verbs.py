"""The table of verbs. Each is a module with `run(argv)`, imported only when it is used."""

import gc
from importlib import import_module
from types import ModuleType

# A verb, its module and its line in --help.
VERBS = {
    "recall": ("recall", "ask a question, or search by exact terms"),
    "remember": ("remember", "store a fact"),
    "get": ("get", "show one capsule in full"),
    "list": ("list_", "list capsules"),
    "relate": ("relate", "declare or retract an edge"),
    "review": ("review", "go through what needs a person, one key each"),
    "confirm": ("confirm", "approve a proposal, or renew the lines that a note cites"),
    "done": ("done", "mark tasks as done"),
    "archive": ("archive", "take capsules out of recall, and keep them"),
    "pin": ("pin", "put capsules first at a session's start"),
    "forget": ("forget", "erase capsules for good"),
    "bootstrap": ("bootstrap", "what an agent sees at the start of a session"),
    "digest": ("digest", "the store at a glance"),
    "project": ("project", "show or rebind this repository's project"),
    "model": ("model", "show, choose or turn off the local model"),
    "import": ("import_", "bring in notes, or another memory tool's data"),
    "export": ("export", "write the store as Markdown, HTML or a dump"),
    "merge": ("merge", "merge another store or a dump into this one"),
    "sync": ("sync", "exchange with a mirror over SSH, or through a shared folder"),
    "share": ("share", "share notes with your team, as files in the repository"),
    "backup": ("backup", "write a consistent copy"),
    "check": ("check", "audit the store for damage and gaps"),
    "git-scan": ("git_scan", "follow cited lines through renames, and show what changed them"),
    "init": ("init", "register with the agent hosts on this machine"),
    "hook": ("hook", "the command behind the hosts' hooks"),
    "doctor": ("doctor", "examine the installation"),
    "call": ("call", "call any tool with JSON arguments"),
    "demo": ("demo", "watch a real session on a throwaway store"),
}


def load(module: str) -> ModuleType:
    """An import makes many objects and no garbage: collecting would only slow start and exit."""
    gc.disable()
    try:
        return import_module(module)
    finally:
        gc.freeze()
        gc.enable()
