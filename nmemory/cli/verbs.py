"""The table of verbs. A verb's module is imported only when the verb is run."""

import gc
from collections.abc import Callable
from importlib import import_module
from types import ModuleType

# Each verb, with its module and its line in --help. A module of one verb has `run(argv)`; one of
# several has a function for each, such as `run_git_scan(argv)`.
VERBS = {
    "recall": ("read_verbs", "ask a question, or search by exact terms"),
    "remember": ("remember", "store a fact"),
    "get": ("read_verbs", "show one capsule in full"),
    "list": ("read_verbs", "list capsules"),
    "relate": ("mark_verbs", "declare or retract an edge"),
    "review": ("review_verbs", "go through what needs a person, one key each"),
    "confirm": ("mark_verbs", "approve a proposal, or renew the lines that a note cites"),
    "done": ("mark_verbs", "mark tasks as done"),
    "archive": ("mark_verbs", "take capsules out of recall, and keep them"),
    "pin": ("mark_verbs", "put capsules first at a session's start"),
    "forget": ("forget_verb", "erase capsules for good"),
    "bootstrap": ("read_verbs", "what an agent sees at the start of a session"),
    "digest": ("read_verbs", "the store at a glance"),
    "project": ("project", "show or rebind this repository's project"),
    "model": ("model", "show, choose or turn off the local model"),
    "import": ("import_verb", "bring in notes, or another memory tool's data"),
    "export": ("export_verb", "write the store as Markdown, HTML or a dump"),
    "merge": ("exchange_verbs", "merge another store or a dump into this one"),
    "sync": ("exchange_verbs", "exchange with a mirror over SSH, or through a shared folder"),
    "share": ("share", "share notes with your team, as files in the repository"),
    "backup": ("upkeep_verbs", "write a consistent copy"),
    "check": ("upkeep_verbs", "audit the store for damage and gaps"),
    "git-scan": ("review_verbs", "follow cited lines through renames, and show what changed them"),
    "init": ("init", "register with the agent hosts on this machine"),
    "hook": ("hook", "the command behind the hosts' hooks"),
    "doctor": ("doctor", "examine the installation"),
    "call": ("call", "call any tool with JSON arguments"),
    "demo": ("demo", "watch a real session on a throwaway store"),
}


def entry_point(verb: str | None) -> Callable[[list[str]], int | None]:
    """Import the function that runs a verb, or the MCP server if there is no verb."""
    module = load(f"nmemory.cli.{VERBS[verb][0] if verb else 'serve'}")
    name = "run" if hasattr(module, "run") else f"run_{verb}".replace("-", "_")
    function: Callable[[list[str]], int | None] = getattr(module, name)
    return function


def load(module: str) -> ModuleType:
    """Import a module with garbage collection off: an import makes many objects and no garbage."""
    gc.disable()
    try:
        return import_module(module)
    finally:
        gc.freeze()
        gc.enable()
