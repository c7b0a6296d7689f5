"""`nmemory sync`. It reports on stderr, and leaves stdout empty."""

from nmemory.cli.merge import counters_line, warn_of_leftovers
from nmemory.cli.options import Parser, open_context
from nmemory.cli.output import warn
from nmemory.exchange import mirror
from nmemory.exchange.apply import Tally
from nmemory.exchange.folder_sync import FolderSync, sync_folder
from nmemory.records.times import timestamp
from nmemory.store.schema import FORMAT

_EXAMPLES = """
nmemory sync --remote me@server:nmemory/mirror.sqlite3 --push
nmemory sync --folder ~/Dropbox/nmemory
"""


def run(argv: list[str]) -> None:
    parser = Parser("sync", "Exchange records with your other machines.", _EXAMPLES)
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
    line = f"{'synced with' if synced.pulled else 'created the mirror'} {name}: "
    line += counters_line(synced.pulled or Tally())
    warn(line + (f"; records_pushed={synced.pushed.changed}" if synced.pushed else ""))
    for source, tally in ((name, synced.pulled), ("this store", synced.pushed)):
        if tally:
            warn_of_leftovers(source, tally)
    if synced.pulled and synced.pushed and synced.pulled.source_format < FORMAT:
        warn(f"A push gives {name} format {FORMAT}: upgrade nMEMORY on each machine that uses it.")


def _report_folder(done: FolderSync) -> None:
    for name, written, result in done.others:
        if isinstance(result, str):
            warn(f"warning: skipped {name}, which the next sync tries again: {result}")
        else:
            when = timestamp(written - written % 1_000_000)
            warn(f"merged {name}, written {when}: {counters_line(result)}")
            warn_of_leftovers(name, result)
    behind = [
        seen.machine
        for seen in done.others
        if isinstance(seen.result, Tally) and seen.result.source_format < FORMAT
    ]
    for machine in dict.fromkeys(behind):
        warn(f"Upgrade nMEMORY on {machine}: it cannot read this snapshot, nor what it forgets.")
    alone = "" if done.others else "; no other store has a snapshot there"
    warn(f"{done.own} {'is written' if done.wrote else 'was up to date'}{alone}")
