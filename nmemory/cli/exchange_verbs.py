"""`nmemory merge` and `nmemory sync`, which exchange records with other stores."""

import json
from contextlib import nullcontext
from os.path import expanduser

from nmemory.cli.options import Command
from nmemory.cli.output import emit, warn, write_lines
from nmemory.exchange import mirror, ssh
from nmemory.exchange.apply import Tally
from nmemory.exchange.folder_sync import FolderSync, sync_folder
from nmemory.exchange.merge import MergeRequest, merge
from nmemory.records.replies import counted
from nmemory.records.times import local_time
from nmemory.store import meta
from nmemory.store.schema import FORMAT
from nmemory.system.slash_paths import abspath

_LAST_SYNC = "last sync"


def run_merge(command: Command) -> None:
    """Merge another store or a dump into this one.

    $ nmemory merge --from laptop:backups/memory.sqlite3 --dry-run
    $ nmemory merge --from memory.jsonl
    $ nmemory merge --db team.sqlite3 --from mine.sqlite3 --project acme/api --tag lasting
    """
    command.option("--from", "SOURCE", "a path or [user@]host:path; only read", required=True)
    command.option("--project", "ID", "take only this project", dest="project_id")
    command.words("--tag", "take only notes with all of these tags", dest="tags")
    command.switch("--dry-run", "count what would change, and change nothing")
    options = command.parse(json=True)
    source = getattr(options, "from")
    request = command.request(MergeRequest, from_=source)
    with command.open_store(create=True) as context:
        remote = ssh.parse(source, context)
        with mirror.fetch_copy(context, remote) if remote else nullcontext() as copy:
            merged = merge(context, request, copy, in_steps=True)
    _warn_of_leftovers(source, merged.tally)
    if command.is_drawn:
        start = "Dry run, which changed nothing. From" if options.dry_run else "From"
        write_lines(f"{start} {source}: {_in_words(merged.tally)}.")
    else:
        emit(merged.reply())


def _in_words(tally: Tally, moved: str = "received") -> str:
    """Return a merge's counts as a phrase, such as "4 notes received, 1 forgotten"."""
    # A note comes with its other records, so those are counted only where no note came or went.
    others = 0 if tally.added or tally.forgotten else tally.changed
    counts = {
        f"{counted(tally.added, 'note')} {moved}": tally.added,
        f"{tally.forgotten:,} forgotten": tally.forgotten,
        f"no new note, {counted(others, 'other change')} {moved}": others,
        f"{counted(tally.masked, 'secret')} masked": tally.masked,
        f"{counted(tally.skipped, 'record')} skipped": tally.skipped,
    }
    return ", ".join(words for words, count in counts.items() if count) or f"nothing new {moved}"


def _warn_of_leftovers(source: str, tally: Tally) -> None:
    for place, reason in tally.first_skipped:
        warn(f"{source}: skipped {place}: {reason}.")
    if tally.source_format > FORMAT:
        warn(f"{source} has format {tally.source_format}: upgrade nMEMORY on this machine.")
    if tally.erasure_pending:
        warn(f"A reader delays erasing what {source} forgot; the next write there finishes it.")
    if remains := tally.old_copies_warning:
        warn(f"A forget came from {source}. {remains}")


def run_sync(command: Command) -> None:
    """Exchange records with your other machines. The report goes to stderr.
    With no option, it repeats the last sync.

    $ nmemory sync --remote me@server:nmemory/mirror.sqlite3 --push
    $ nmemory sync --folder ~/Dropbox/nmemory
    $ nmemory sync
    """
    command.option("--remote", "MIRROR", "merge from a mirror: [user@]host:path, or a path")
    command.switch("--push", "also merge this store into the mirror, creating it if need be")
    command.option("--folder", "DIR", "merge the snapshots in a shared folder, and write one")
    options = command.parse()
    remote, folder, push = options.remote, options.folder, options.push
    if (remote and folder) or (push and not remote):
        command.error("give either --remote, with or without --push, or --folder")
    with command.open_store(create=bool(remote or folder)) as context:
        with context.store.read() as tx:
            last = meta.get(tx, _LAST_SYNC)
        if not (remote or folder):
            if not last:
                command.error("give either --remote or --folder; this store has no sync to repeat")
            remote, folder, push = json.loads(last)
        if folder:
            _report_folder(sync_folder(context, folder))
        else:
            _report_mirror(remote, mirror.sync(context, remote, push=push))
        # The next sync may run in another folder.
        remote = remote and (remote if ssh.parse(remote, context) else abspath(expanduser(remote)))
        if (this := json.dumps([remote, folder and abspath(expanduser(folder)), push])) != last:
            context.store.note(lambda tx: meta.put(tx, _LAST_SYNC, this))


def _report_mirror(name: str, synced: mirror.Synced) -> None:
    if synced.pulled:
        warn(f"From {name}: {_in_words(synced.pulled)}.")
        _warn_of_leftovers(name, synced.pulled)
    if synced.pushed:
        target = name if synced.pulled else f"the new mirror {name}"
        warn(f"To {target}: {_in_words(synced.pushed, 'sent')}.")
        _warn_of_leftovers("this store", synced.pushed)
    if synced.pulled and synced.pushed and synced.pulled.source_format < FORMAT:
        warn(f"A push gives {name} format {FORMAT}: upgrade nMEMORY on each machine that uses it.")


def _report_folder(synced: FolderSync) -> None:
    for snapshot in synced.others:
        name, machine, result = snapshot.name, snapshot.machine, snapshot.result
        if isinstance(result, str):
            warn(f"warning: skipped {name}, which the next sync tries again: {result}")
            continue
        warn(f"From {machine}, as of {local_time(snapshot.written)}: {_in_words(result)}.")
        _warn_of_leftovers(name, result)
        if result.source_format < FORMAT:
            warn(f"Upgrade nMEMORY on {machine}: it cannot read this snapshot, nor its forgets.")
    alone = "" if synced.others else "; no other store has a snapshot there"
    warn(f"{synced.own} {'is written' if synced.wrote else 'was up to date'}{alone}.")
