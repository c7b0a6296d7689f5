"""`nmemory remember`, which stores a fact, and `nmemory relate`, which links two."""

import sys
from typing import get_args

from nmemory.capture.ingest import IngestRequest, Rejected, ingest
from nmemory.capture.relate import RelateRequest, relate
from nmemory.cli.options import Command
from nmemory.cli.output import emit, warn
from nmemory.gate.items import IngestItem, shell_anchor
from nmemory.records import limits
from nmemory.records.definitions import EdgeKind, Kind
from nmemory.records.errors import invalid


def run_remember(command: Command) -> None:
    """Store a fact in this repository's project.

    $ nmemory remember "Staging listens on port 8443"
    $ nmemory remember --kind constraint --anchor pyproject.toml:9 "Support Python 3.11"
    $ nmemory remember "Payouts run on Tuesdays" --asked-as "When do sellers get their money?"
    $ nmemory remember "Use pnpm here" --when "npm install" --when ERESOLVE
    $ nmemory remember --supersedes cap-1 "Staging listens on port 9443"
    $ nmemory remember --topic release-steps - < RELEASING.md
    $ git log -1 --format=%B | nmemory remember --source git --anchor "$(git rev-parse HEAD)" -
    """
    command.add_argument("text", metavar="TEXT", nargs="+", help="one fact; - reads stdin")
    command.option("--source", "WHO", "who or what says so (default: user)")
    command.option("--anchor", "WHERE", "path:12-30 from the repository's top, a URL, a commit")
    command.choice("--kind", get_args(Kind))
    command.words("--tags", "tags to filter by later")
    command.option("--applies-to", "GLOB", "files it governs, as in .gitignore", action="append")
    command.option("--also-at", "WHERE", "an anchor that must change with it", action="append")
    asked = "a question or task, in other words, that should find it; repeat for more"
    command.option("--asked-as", "TEXT", asked, action="append")
    when = "words of a shell command or of its error that should bring it; repeat for more"
    command.option("--when", "TEXT", when, action="append")
    command.option("--supersedes", "ID", "the note that this replaces")
    command.option("--topic", "NAME", "a stable name; this replaces the last text stored under it")
    command.add_argument(
        "--global", dest="scope", action="store_const", const="global", help="for every project"
    )
    command.switch("--local-only", "keep it out of sync, merge and dumps")
    command.scope()
    options = command.parse(json=True)
    content = _read_stdin() if options.text == ["-"] else " ".join(options.text)
    with command.open_store(create=True) as context:
        item = command.request(
            IngestItem,
            content=content,
            source=options.source or "user",
            anchor=options.anchor or shell_anchor(context.clock()),
            authority_class="user-stated" if options.source in (None, "user") else "agent-inferred",
        )
        result = ingest(context, IngestRequest([item]))
        (outcome,) = result.outcomes
        if not command.is_drawn:
            emit(result)
        if isinstance(outcome, Rejected):
            raise outcome.error
        if command.is_drawn:
            command.draw("change_screens.draw_remember", outcome, context)
        elif outcome.captured.anchor_warning:
            warn(outcome.captured.anchor_warning)


def _read_stdin() -> str:
    data = sys.stdin.buffer.read(limits.MESSAGE.most)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        limits.TEXT.check("stdin, as far as it was read,", len(data))
        raise invalid(f"stdin is not UTF-8 text ({error}).", "Convert it with iconv.") from None
    return text.rstrip("\r\n")


def run_relate(command: Command) -> None:
    """Declare an edge, which reads as a sentence: FROM KIND TO.

    kinds:
      supersedes    TO is replaced, and leaves recall
      falsifies     TO is wrong, and leaves recall
      corrects      TO stays in recall, with a pointer to FROM
      blocks        TO waits for FROM
      witnesses     TO is done, and FROM shows it
      derived_from  FROM was concluded from TO
      related       they belong together

    $ nmemory relate cap-9 supersedes cap-7
    $ nmemory relate cap-9 supersedes cap-7 --retract
    """
    command.add_argument("from_", metavar="FROM", help="as in cap-9")
    command.choice("kind", get_args(EdgeKind))
    command.add_argument("to", metavar="TO", help="as in cap-7")
    command.switch("--retract", "take the edge back")
    command.scope()
    command.parse(json=True)
    request = command.request(RelateRequest)
    with command.open_store() as context:
        command.show("change_screens.draw_relate", relate(context, request), context)
