"""The table of verbs. A verb's module is imported only when the verb is run."""

import gc
from collections.abc import Callable
from importlib import import_module
from types import ModuleType

# Each verb, with its module and its line in --help. Its function is named as in `run_git_scan`.
VERBS = {
    "recall": ("read_verbs", "ask a question, or search by exact terms"),
    "remember": ("write_verbs", "store a fact"),
    "get": ("read_verbs", "show one note in full"),
    "list": ("read_verbs", "list notes"),
    "relate": ("write_verbs", "declare or retract an edge"),
    "review": ("review_verbs", "go through what needs a person, one key each"),
    "confirm": ("review_verbs", "approve a proposal, or renew the lines that a note cites"),
    "done": ("review_verbs", "mark tasks as done"),
    "archive": ("review_verbs", "take notes out of recall, and keep them"),
    "pin": ("review_verbs", "put notes first at a session's start"),
    "guard": ("review_verbs", "have the host ask before a note's commands"),
    "mute": ("review_verbs", "keep notes from coming unasked"),
    "log": ("review_verbs", "what the hooks gave each session"),
    "forget": ("forget_verb", "erase notes for good"),
    "bootstrap": ("read_verbs", "what an agent sees at the start of a session"),
    "digest": ("read_verbs", "the store at a glance"),
    "project": ("project", "show or rebind this repository's project, or turn its hooks off"),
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
    "call": ("server_verbs", "call any tool with JSON arguments"),
    "demo": ("demo", "watch a real session on a throwaway store"),
}


def entry_point(verb: str | None) -> Callable[[list[str]], int | None]:
    """Import the function that runs a verb, or the MCP server if there is no verb."""
    module = load(f"nmemory.cli.{VERBS[verb][0] if verb else 'server_verbs'}")
    if verb == "hook":
        # The hook reads its own flags, as it has no time for argparse.
        return lambda argv: module.run(argv)
    run = getattr(module, f"run_{verb or 'server'}".replace("-", "_"))
    options = load("nmemory.cli.options")
    return lambda argv: run(options.Command(verb or "", run.__doc__, argv))


def load(module: str) -> ModuleType:
    """Import a module with garbage collection off: an import makes many objects and no garbage."""
    gc.disable()
    try:
        return import_module(module)
    finally:
        gc.freeze()
        gc.enable()
