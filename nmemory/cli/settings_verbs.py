"""`nmemory project` and `nmemory model`, which choose the project and the embedding model."""

import os

from nmemory.cli.options import Command, open_context
from nmemory.cli.output import warn, write_lines
from nmemory.cli.vector_progress import index
from nmemory.context import AUTO, Context, checked_project, read_settings
from nmemory.embedding import indexing
from nmemory.gate.fields import Fields
from nmemory.hooks.session_history import off_until
from nmemory.records.errors import NMemoryError, invalid
from nmemory.records.fences import Fence
from nmemory.records.replies import counted
from nmemory.store import clones, fence_sql, hook_history, model_vectors, search
from nmemory.system.slash_paths import abspath, tilde_path
from nmemory.workspace.repositories import find_related

_FOREVER = 1 << 62
_NO_MODEL = "No model is in use, so recall goes by words alone."
_HOW_TO_CHOOSE = "Run `./install.sh --model`, or `nmemory model use DIR`."


def run_project(command: Command) -> None:
    """Print the project that this folder writes to. `use NAME` binds this repository, its worktrees
    and the other clones of its remote to project NAME; `use auto` goes back to the derived name.
    Notes stay in the project that they were stored in.
    After `off`, hooks and capture do nothing in those clones, until `on`. The tools still work.

    $ nmemory project
    $ nmemory project use acme/api
    $ nmemory project off
    """
    command.add_argument("action", nargs="?", choices=["use", "off", "on"], help="what to do")
    command.option("name", "NAME", "for use, the project", nargs="?")
    options = command.parse()
    if (options.action == "use") != bool(options.name):
        command.error("use needs a project's NAME, and off and on take none")
    if options.action:
        # Outside a repository nothing reads the store, so none is created.
        with open_context(read_settings(options.db, AUTO)) as context:
            _change_project(context, options.action, options.name)
    with open_context(read_settings(options.db, None, "shell"), "visit") as context:
        write_lines(context.project)
        origin = f"the repository at {context.repository.root}" if context.repository else None
        origin = origin or ("no repository" if context.is_auto else "set by NMEMORY_PROJECT")
        warn(f"{_note_count(context)}; {origin}")
        if off_until(context) > context.clock():
            warn("Hooks and capture are off here, until `nmemory project on`.")
        if not options.action:
            _warn_of_related_projects(context)


def _change_project(context: Context, action: str, given: str) -> None:
    here, now = context.repository, context.clock()
    if here is None:
        hint = "Run `git init` first, or name a project with --project or NMEMORY_PROJECT."
        raise NMemoryError("no_repository", "This folder is in no git repository.", hint)
    if action == "use":
        name = checked_project(given)
        name = here.name if name == AUTO else Fields().name("The project", name)
        with context.store.write() as tx:
            clones.rebind(tx, here.clone, here.remote, name)
        if context.project != name:
            warn(f"was {context.project}, which keeps its {_note_count(context)}")
    elif (action == "on") == (off_until(context) > now):
        # Capture reads nothing from before the hooks came on again.
        with context.store.write() as tx:
            hook_history.turn_off(tx, here.clone, here.remote, now if action == "on" else _FOREVER)


def _warn_of_related_projects(context: Context) -> None:
    with context.store.read() as tx:
        if notice := context.related_notice(tx):
            warn(notice)
        elif context.repository and context.cwd:
            found = find_related(tx, context.cwd, context.repository, context.git, sure=True)
            for project, related in found.items():
                if project != context.project:
                    warn(f"kept apart: {related}")


def _note_count(context: Context) -> str:
    with context.store.read() as tx:
        return counted(fence_sql.total(tx, Fence(context.project)), "note")


def run_model(command: Command) -> None:
    """Show the local model with which recall also goes by meaning. `use DIR` chooses the
    sentence-transformers model in DIR for this store, and gives every note a vector. `index`
    carries that on after an interruption. `off` goes back to words alone, and deletes the model's
    vectors. NMEMORY_MODEL names a folder for one process, whatever the store has chosen. Nothing is
    downloaded: `./install.sh --model` does that.

    $ nmemory model
    $ nmemory model use ~/.local/share/nmemory/models/all-MiniLM-L6-v2
    $ nmemory model off
    """
    command.add_argument("action", nargs="?", choices=["use", "index", "off"], help="what to do")
    command.option("folder", "DIR", "for use", nargs="?")
    options = command.parse()
    if (options.action == "use") != bool(options.folder):
        command.error("use takes a model's DIR, and nothing else does")
    encoder = None
    if options.folder:
        folder = abspath(os.path.expanduser(options.folder))
        if any("\ud800" <= char <= "\udfff" for char in folder):
            raise invalid("The folder's path is not UTF-8.", "Rename it, or link to it.")
        encoder = indexing.load(folder)
        encoder.encode(["Only a model that works is chosen."])
    with command.open_store(create=bool(encoder)) as context:
        if encoder:
            with context.store.write() as tx:
                model_vectors.choose(tx, encoder.folder, encoder.fingerprint)
        elif options.action == "index" and not (encoder := indexing.encoder_for(context)):
            raise invalid(_NO_MODEL, _HOW_TO_CHOOSE)
        elif options.action == "off" and os.path.exists(context.store.path):
            with context.store.write() as tx:
                model_vectors.choose(tx)
        if encoder:
            index(context, encoder)
        write_lines(model_status(context))


def model_status(context: Context) -> str:
    """Return a line that names the embedding model in use and counts the notes it has embedded."""
    encoder = indexing.encoder_for(context)
    if encoder is None:
        return f"{_NO_MODEL} {_HOW_TO_CHOOSE}"
    with context.store.read() as tx:
        total, waiting = search.live_count(tx), indexing.waiting(tx, encoder)
    line = tilde_path(encoder.folder)
    if context.variable(indexing.VARIABLE):
        line += f" (set by {indexing.VARIABLE})"
    line += f": {total - waiting:,} of {total:,} notes have a vector."
    return line + (" `nmemory model index` does the rest." if waiting else "")
