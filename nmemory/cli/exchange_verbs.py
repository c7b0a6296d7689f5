"""`nmemory merge` and `nmemory sync`, which exchange records with other stores."""

from contextlib import nullcontext

from nmemory.cli.options import Parser, not_blank, open_context
from nmemory.cli.output import emit, for_a_person, warn, write_lines
from nmemory.exchange import mirror, ssh
from nmemory.exchange.apply import Tally
from nmemory.exchange.folder_sync import FolderSync, sync_folder
from nmemory.exchange.merge import MergeRequest, merge
from nmemory.records.times import timestamp
from nmemory.store import old_copies
from nmemory.store.schema import FORMAT

_MERGE_EXAMPLES = """
nmemory merge --from laptop:backups/memory.sqlite3 --dry-run
nmemory merge --from memory.jsonl
nmemory merge --db team.sqlite3 --from mine.sqlite3 --project acme/api --tag lasting
"""


def run_merge(argv: list[str]) -> None:
    parser = Parser("merge", "Merge another store or a dump into this one.", _MERGE_EXAMPLES)
    purpose = "a path or [user@]host:path; only read"
    parser.add_argument(
        "--from", dest="source", type=not_blank, metavar="SOURCE", required=True, help=purpose
    )
    parser.option("--project", "ID", "take only this project")
    parser.words("--tag", "take only capsules with all of these tags")
    parser.switch("--dry-run", "count what would change, and change nothing")
    parser.json()
    options = parser.parse_args(argv)
    request = MergeRequest(
        from_=options.source, project_id=options.project, tags=options.tag, dry_run=options.dry_run
    )
    with open_context(options.db, mode="visit" if options.dry_run else "own") as context:
        remote = ssh.parse(options.source, context)
        with mirror.fetch_copy(context, remote) if remote else nullcontext() as copy:
            merged = merge(context, request, copy, in_steps=True)
    _warn_of_leftovers(options.source, merged.tally)
    if for_a_person(options.json):
        line = f"{merged.outcome} from {options.source}: {_counters_line(merged.tally)}"
        write_lines(line)
    else:
        emit(merged.reply())


def _counters_line(tally: Tally) -> str:
    """Format a merge's counts as `name=value` pairs."""
    return " ".join(f"{name}={value}" for name, value in tally.counters().items())


def _warn_of_leftovers(source: str, tally: Tally) -> None:
    """Warn of what a merge left undone: skipped records, and forgotten text that remains."""
    for place, reason in tally.first_skipped:
        warn(f"{source}: skipped {place}: {reason}.")
    if tally.source_format > FORMAT:
        warn(f"{source} has format {tally.source_format}: upgrade nMEMORY on this machine.")
    if tally.erasure_pending:
        warn(f"A reader delays erasing what {source} forgot; the next write there finishes it.")
    if remains := old_copies.warning(tally.old_copies):
        warn(f"A forget came from {source}. {remains}")


_SYNC_EXAMPLES = """
nmemory sync --remote me@server:nmemory/mirror.sqlite3 --push
nmemory sync --folder ~/Dropbox/nmemory
"""


def run_sync(argv: list[str]) -> None:
    """Sync with a mirror or a shared folder. The report goes to stderr, and stdout stays empty."""
    parser = Parser("sync", "Exchange records with your other machines.", _SYNC_EXAMPLES)
    parser.option("--remote", "MIRROR", "merge from a mirror: [user@]host:path, or a path")
    parser.switch("--push", "also merge this store into the mirror, creating it if need be")
    parser.option("--folder", "DIR", "merge the snapshots in a shared folder, and write one")
    options = parser.parse_args(argv)
    if bool(options.remote) == bool(options.folder):
        parser.error("give either --remote or --folder")
    if options.push and options.folder:
        parser.error("--push goes with --remote; --folder always writes this store's snapshot")
    with open_context(options.db) as context:
        if options.folder:
            _report_folder(sync_folder(context, options.folder))
        else:
            _report_mirror(options.remote, mirror.sync(context, options.remote, push=options.push))


def _report_mirror(name: str, synced: mirror.Synced) -> None:
    """Say what was pulled from a mirror and pushed to it, and whether its format changed."""
    line = f"{'synced with' if synced.pulled else 'created the mirror'} {name}: "
    line += _counters_line(synced.pulled or Tally())
    warn(line + (f"; records_pushed={synced.pushed.changed}" if synced.pushed else ""))
    for source, tally in ((name, synced.pulled), ("this store", synced.pushed)):
        if tally:
            _warn_of_leftovers(source, tally)
    if synced.pulled and synced.pushed and synced.pulled.source_format < FORMAT:
        warn(f"A push gives {name} format {FORMAT}: upgrade nMEMORY on each machine that uses it.")


def _report_folder(synced: FolderSync) -> None:
    """Say which snapshots of a shared folder were merged or skipped, and which was written."""
    for name, written, result in synced.others:
        if isinstance(result, str):
            warn(f"warning: skipped {name}, which the next sync tries again: {result}")
        else:
            when = timestamp(written - written % 1_000_000)
            warn(f"merged {name}, written {when}: {_counters_line(result)}")
            _warn_of_leftovers(name, result)
    behind = [
        snapshot.machine
        for snapshot in synced.others
        if isinstance(snapshot.result, Tally) and snapshot.result.source_format < FORMAT
    ]
    for machine in dict.fromkeys(behind):
        warn(f"Upgrade nMEMORY on {machine}: it cannot read this snapshot, nor what it forgets.")
    alone = "" if synced.others else "; no other store has a snapshot there"
    warn(f"{synced.own} {'is written' if synced.wrote else 'was up to date'}{alone}")
