"""`nmemory merge`."""

from contextlib import nullcontext

from nmemory.cli.options import Parser, filled, open_context
from nmemory.cli.output import emit, for_a_person, warn, write_lines
from nmemory.exchange import mirror, ssh
from nmemory.exchange.apply import Tally
from nmemory.exchange.merge import MergeRequest, merge
from nmemory.store import old_copies
from nmemory.store.schema import FORMAT

_EXAMPLES = """
nmemory merge --from laptop:backups/memory.sqlite3 --dry-run
nmemory merge --from memory.jsonl
nmemory merge --db team.sqlite3 --from mine.sqlite3 --project acme/api --tag lasting
"""


def run(argv: list[str]) -> None:
    parser = Parser("merge", "Merge another store or a dump into this one.", _EXAMPLES)
    purpose = "a path or [user@]host:path; only read"
    parser.add_argument(
        "--from", dest="source", type=filled, metavar="SOURCE", required=True, help=purpose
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
        with mirror.fetched(context, remote) if remote else nullcontext() as copy:
            merged = merge(context, request, copy, in_steps=True)
    warn_of_leftovers(options.source, merged.tally)
    if for_a_person(options.json):
        line = f"{merged.outcome} from {options.source}: {counters_line(merged.tally)}"
        write_lines(line)
    else:
        emit(merged.reply())


def counters_line(tally: Tally) -> str:
    return " ".join(f"{name}={value}" for name, value in tally.counters().items())


def warn_of_leftovers(source: str, tally: Tally) -> None:
    for place, reason in tally.first_skipped:
        warn(f"{source}: skipped {place}: {reason}.")
    if tally.source_format > FORMAT:
        warn(f"{source} has format {tally.source_format}: upgrade nMEMORY on this machine.")
    if tally.erasure_pending:
        warn(f"A reader delays erasing what {source} forgot; the next write there finishes it.")
    if remains := old_copies.warning(tally.old_copies):
        warn(f"A forget came from {source}. {remains}")
