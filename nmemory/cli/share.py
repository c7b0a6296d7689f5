"""`nmemory share`, which writes notes as repository files for a team, and trusts or checks them."""

import os

from nmemory.cli.options import Command
from nmemory.cli.output import warn, write_lines
from nmemory.context import Context
from nmemory.records.errors import NMemoryError, invalid
from nmemory.records.replies import counted
from nmemory.system import debug
from nmemory.system.slash_paths import abspath
from nmemory.team import note_file, serving, shared_folder, sharing
from nmemory.team.shared_folder import FOLDER
from nmemory.workspace.git import Git
from nmemory.workspace.repositories import top_of

_HOW_TO_MEND = (
    "If such a note is now wrong, edit or delete its file. Once it is true and its anchor names "
    "the right lines, run `nmemory share --renew FILE`."
)
_STATUS = {
    "written": "written to",
    "unchanged": "is already shared, and is changed only by editing",
    "edited": "has been edited since, and is left as it is, in",
}


def run_share(command: Command) -> int:
    """Write notes as Markdown files in .nmemory/, to be committed and reviewed like code. On a
    branch that is trusted, recall and the hooks serve whatever notes that folder holds.

    $ nmemory share cap-7 cap-9
    $ nmemory share --trust
    $ nmemory share --check
    $ nmemory share --renew .nmemory/retries-back-off-3f9c2a61d0b47e55.md
    """
    command.option("ids", "ID", "as in cap-7", nargs="*")
    command.switch("--trust", "serve this branch's shared notes, now and after every pull")
    command.switch("--untrust", "stop serving those of any branch")
    command.switch("--check", "exit 1 if a note's cited lines have changed, or a file is bad")
    command.option("--renew", "FILE", "accept the cited lines as they are", nargs="+")
    command.scope("shell")
    options = command.parse()
    actions = (options.ids, options.trust, options.untrust, options.check, options.renew)
    if sum(map(bool, actions)) != 1:
        command.error("give either ids, or one of --trust, --untrust, --check and --renew")
    if options.check or options.renew:
        # What CI unpacks may be no repository.
        top = top_of(os.getcwd()) or abspath(".")
        return _check(top) if options.check else _renew(top, options.renew)
    with command.open_store(create=options.trust) as context:
        if options.ids:
            _share(context, options.ids)
        elif options.trust:
            _trust(context)
        else:
            if os.path.exists(context.store.path):
                sharing.set_trust(context, is_trusted=False)
            write_lines("The shared notes of this clone are no longer read.")
    return 0


def _share(context: Context, ids: list[str]) -> None:
    results = sharing.share(context, ids)
    for result in results:
        name = result.id
        write_lines(f"{name} {_STATUS[result.status]} {result.path}")
        for path in result.removed:
            write_lines(f"deleted {path}, which {name} supersedes")
        for kept in result.kept:
            warn(f"{name} supersedes what {kept} said before it was edited. Delete it if need be.")
    top, paths = sharing.require_repository(context).root, [result.path for result in results]
    for note in sharing.check_all(top, sorted(set(map(os.path.basename, paths)))).notes:
        if note.check.warning:
            warn(f"{note.path}: {note.check.warning}, so `nmemory share --check` will fail.")
    with debug.ignoring(NMemoryError):
        for path in sorted(Git(top, context.environ).ignored(paths)):
            warn(f"Git ignores {path}, so your team will not get it. Change that ignore rule.")
    if any(result.removed or result.status == "written" for result in results):
        warn(f"Commit {FOLDER}/. To read it, each clone needs `nmemory share --trust`.")


def _trust(context: Context) -> None:
    sharing.set_trust(context, is_trusted=True)
    top = sharing.require_repository(context).root
    # This makes the index, so that the first hook need not.
    with serving.reading(context, context.default_fence) as team:
        count = counted(len(shared_folder.listing(top).files), "shared note")
        write_lines(f"Trusted for project {context.project}: {count} in {top}/{FOLDER}")
        if team.notice:
            warn(team.notice)


def _check(top: str) -> int:
    """Print the shared note files that are invalid or cite changed lines. Return 1 if any do."""
    report, unchanged = sharing.check_all(top), 0
    for path, problem in report.skipped.items():
        write_lines(f"{path}: {problem}")
    for note in report.notes:
        if note.check.warning:
            changed = [note.anchor] if note.check._replace(changed_ties=()).warning else []
            changed += (place.anchor for place in note.check.changed_ties)
            write_lines(f"{note.path}: {note.check.warning} ({', '.join(changed)})")
            if left := note.check.left_behind:
                write_lines(f"  tied places that have not changed with it: {', '.join(left)}")
        elif note.is_unchecked:
            write_lines(f"{note.path}: has no fingerprint; `nmemory share --renew` adds one")
        else:
            unchanged += note.check.drift == "unchanged"
    write_lines(
        f"{counted(len(report.notes), 'shared note')}: {unchanged:,} with cited lines unchanged, "
        f"{report.outdated:,} changed or missing; {counted(len(report.skipped), 'bad file')}."
    )
    if report.outdated:
        write_lines(_HOW_TO_MEND)
    return int(bool(report.failures))


def _renew(top: str, given: list[str]) -> int:
    """Update shared note files to accept their cited lines as they are now. Return 1 on failure."""
    known, failed = shared_folder.listing(top).files, False
    for path in given:
        name = os.path.basename(path)
        try:
            if name not in known:
                raise invalid("It is no shared note.", f"Name a file in {FOLDER}/.")
            anchor = sharing.renew(top, name)
            write_lines(f"{shared_folder.path_of(name)} now cites {anchor} as it is")
        except (NMemoryError, OSError) as error:
            debug.log_exception(error)
            warn(f"{path} was not renewed. {note_file.skip_reason(error)}")
            failed = True
    return int(failed)
