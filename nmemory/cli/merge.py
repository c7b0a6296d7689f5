"""`nmemory merge`."""

import signal
import sys

from nmemory.cli.options import Parser, filled, open_context
from nmemory.cli.output import emit, escape_controls, for_a_person, warn, write
from nmemory.exchange import mirror, ssh
from nmemory.exchange.merge import MergeRequest, merge, merge_copy
from nmemory.model.replies import Reply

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
    tidy_up_when_stopped()
    with open_context(options.db, mode="visit" if options.dry_run else "own") as context:
        if remote := ssh.parse(options.source, context):
            with mirror.fetched(remote) as copy:
                reply = merge_copy(context, request, copy)
        else:
            reply = merge(context, request)
    warn_of_skipped(options.source, reply.get("skipped", []))
    if for_a_person(options.json):
        write(
            escape_controls(f"{reply['outcome']} from {options.source}: {counters_line(reply)}")
            + "\n"
        )
    else:
        emit(reply)


def counters_line(reply: Reply) -> str:
    return " ".join(f"{name}={value}" for name, value in reply.items() if type(value) is int)


def warn_of_skipped(source: str, skipped: list[Reply]) -> None:
    for row in skipped:
        warn(f"{source}: skipped {row['record']}: {row['reason']}.")


def tidy_up_when_stopped() -> None:
    """A plain kill then still removes the fetched copy and the lock."""
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, lambda number, _: sys.exit(128 + number))
