"""`nmemory export`, which writes the store to stdout as Markdown, an HTML page or a dump."""

import sys

from nmemory.cli.options import Command
from nmemory.cli.output import in_verbs, warn, write
from nmemory.context import Context
from nmemory.exchange.dump import dump_lines_of
from nmemory.exchange.selection import project_dump
from nmemory.export.markdown_export import ExportRequest, exported
from nmemory.export.page import exported_page
from nmemory.records.replies import counted
from nmemory.store import listing, sync_records


def run_export(command: Command) -> None:
    """Write this project's notes to stdout, or with --all the whole store's.

    $ nmemory export --no-stamp > memory.md
    $ nmemory export --format html --project-prefix acme > memory.html
    $ nmemory export --tags deploy > deploy.md
    $ nmemory export --format dump > memory.jsonl
    """
    command.choice("--format", ("markdown", "html", "dump"), default="markdown")
    command.scope(prefix=True)
    command.words("--tags", "a page on one subject: the notes with all of these, in whole")
    command.switch("--no-stamp", "leave out the time, so that the same store gives the same bytes")
    command.switch("--include-local-only", "put local-only notes in a Markdown or HTML export too")
    options = command.parse()
    narrows = options.project_prefix or options.tags
    if options.format == "dump" and (narrows or options.include_local_only):
        command.error("a dump is of the store or of one --project, and has no local-only notes")
    request = command.request(ExportRequest, stamp=not options.no_stamp)
    with command.open_store() as context:
        if options.format == "dump":
            _write_dump(context, context.default_fence.project)
            return
        fence, tags = context.fence(None, request.project_prefix), options.tags
        with context.store.read() as tx:
            if tags and not any(listing.newest_first(tx, fence, now=context.clock(), tags=tags)):
                warn(f"No note has all of these tags: {', '.join(tags)}.")
        export = exported_page if options.format == "html" else exported
        with export(context, request, tags) as (pieces, warning):
            if warning:
                warn(in_verbs(warning))
            for piece in pieces:
                write(piece)


def _write_dump(context: Context, project: str | None) -> None:
    with context.store.read() as tx:
        records = sync_records.everything(tx)
        if project:
            choice = project_dump(context, tx, project)
            records = iter(choice.records)
            if choice.personal:
                warn(f"Left out {counted(choice.personal, 'global or personal note')}.")
            if choice.left_out:
                warn(
                    f"warning: left out {counted(choice.left_out, 'note')} that something "
                    "outside the project supersedes or falsifies. A store that has one from an "
                    "earlier dump still takes it for current."
                )
        if sys.stdout.isatty():
            for line in dump_lines_of(records):
                write(line.decode())
        else:
            sys.stdout.buffer.writelines(dump_lines_of(records))
