"""`nmemory project`: shows or rebinds this repository's project, or turns its hooks off."""

from nmemory.cli.options import Command, open_context
from nmemory.cli.output import warn, write_lines
from nmemory.context import AUTO, Context, checked_project, read_settings
from nmemory.gate.fields import Fields
from nmemory.hooks.session_history import off_until
from nmemory.records.errors import NMemoryError
from nmemory.records.fences import Fence
from nmemory.records.replies import counted
from nmemory.store import clones, fence_sql, hook_history
from nmemory.workspace.related_projects import find_related
from nmemory.workspace.repositories import Repository

_FOREVER = 1 << 62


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
    if options.action == "use":
        _rebind(options.db, checked_project(options.name))
    elif options.action:
        _switch_hooks(options.db, is_on=options.action == "on")
    with open_context(options.db, None, "shell", mode="visit") as context:
        write_lines(context.project)
        warn(f"{_note_count(context, context.project)}; {_project_origin(context)}")
        if off_until(context) > context.clock():
            warn("Hooks and capture are off here, until `nmemory project on`.")
        elif options.action == "on":
            warn("Hooks are on here.")
        if not options.action:
            _warn_of_related_projects(context)


def _warn_of_related_projects(context: Context) -> None:
    """Name the projects of related clones and folders, whose notes are not seen from here."""
    with context.store.read() as tx:
        if notice := context.related_notice(tx):
            warn(notice)
        elif context.repository and context.cwd:
            found = find_related(tx, context.cwd, context.repository, context.git, sure=True)
            for related in found:
                if related.project != context.project:
                    warn(f"kept apart: {related}")


def _rebind(db: str | None, given: str) -> None:
    """Bind this repository to the named project, or for `auto` to its derived name."""
    # Outside a repository nothing reads the store, so none is created.
    with open_context(db, AUTO) as context:
        here, former = _repository(context), context.project
        name = here.name if given == AUTO else Fields().name("The project", given)
        with context.store.write() as tx:
            clones.rebind(tx, here.clone, here.remote, name)
        if former != name:
            warn(f"was {former}, which keeps its {_note_count(context, former)}")


def _switch_hooks(db: str | None, is_on: bool) -> None:
    """Turn the hooks off or on. Capture reads nothing from before they came on again."""
    with open_context(db, AUTO) as context:
        here, now = _repository(context), context.clock()
        if is_on == (off_until(context) > now):
            with context.store.write() as tx:
                hook_history.turn_off(tx, here.clone, here.remote, now if is_on else _FOREVER)


def _repository(context: Context) -> Repository:
    """Return the repository around this folder, or raise an error if there is none."""
    if context.repository is None:
        raise NMemoryError(
            "no_repository",
            "This folder is in no git repository.",
            "Run `git init` first, or name a project with --project or NMEMORY_PROJECT.",
        )
    return context.repository


def _note_count(context: Context, project: str) -> str:
    """Return how many notes a project has, as words to print."""
    with context.store.read() as tx:
        return counted(sum(fence_sql.projects(tx, Fence(project)).values()), "note")


def _project_origin(context: Context) -> str:
    """Say where the project's name comes from: the variable, the repository or neither."""
    if read_settings(context.store.path, None, "shell").project != AUTO:
        return "set by NMEMORY_PROJECT, whatever the repository"
    return f"the repository at {context.repository.root}" if context.repository else "no repository"
