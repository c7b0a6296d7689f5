"""Lists the subcommands of `nmemory`, and imports the module of each only when it is run."""

import gc
from collections.abc import Callable
from importlib import import_module
from types import ModuleType

# The verbs as --help groups them, each with its module and its line there. A verb's function is
# named as in `run_git_scan`.
GROUPS = {
    "everyday": {
        "recall": ("read_verbs", "ask a question, or search by exact terms"),
        "remember": ("write_verbs", "store a fact"),
        "get": ("read_verbs", "show one note in full"),
        "list": ("read_verbs", "list notes"),
        "digest": ("read_verbs", "the store at a glance"),
        "bootstrap": ("read_verbs", "what an agent sees at the start of a session"),
        "log": ("review_verbs", "what the hooks gave each session"),
    },
    "looking after notes": {
        "review": ("review_verbs", "go through what needs a person, one key each"),
        "confirm": ("review_verbs", "approve a proposal, or renew the lines that a note cites"),
        "done": ("review_verbs", "mark tasks as done"),
        "archive": ("review_verbs", "take notes out of recall, and keep them"),
        "pin": ("review_verbs", "put notes first at a session's start"),
        "guard": ("review_verbs", "have the host ask before a note's commands"),
        "mute": ("review_verbs", "keep notes from coming unasked"),
        "relate": ("write_verbs", "say that one note replaces, corrects or blocks another"),
        "forget": ("forget_verb", "erase notes for good"),
        "git-scan": ("review_verbs", "follow cited lines through git, and show what changed them"),
        "check": ("upkeep_verbs", "audit the store for damage and gaps"),
    },
    "moving notes": {
        "share": ("share", "share notes with your team, as files in the repository"),
        "import": ("import_verb", "bring in notes, or another memory tool's data"),
        "export": ("export_verb", "write the store as Markdown, HTML or a dump"),
        "sync": ("exchange_verbs", "exchange with a mirror over SSH, or through a shared folder"),
        "merge": ("exchange_verbs", "merge another store or a dump into this one"),
        "backup": ("upkeep_verbs", "write a consistent copy"),
    },
    "set-up": {
        "init": ("setup_verbs", "register with the agent hosts on this machine"),
        "doctor": ("setup_verbs", "examine the installation"),
        "project": ("settings_verbs", "show or rebind this repository's project, or turn it off"),
        "model": ("settings_verbs", "show, choose or turn off the local model"),
        "demo": ("demo", "watch a real session on a throwaway store"),
        "call": ("server_verbs", "call any tool with JSON arguments"),
        "hook": ("hook", "the command behind the hosts' hooks"),
    },
}
VERBS = {verb: row for group in GROUPS.values() for verb, row in group.items()}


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
    """Import a module by name and return it, pausing garbage collection to start faster."""
    gc.disable()
    try:
        return import_module(module)
    finally:
        gc.freeze()
        gc.enable()
