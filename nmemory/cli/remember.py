"""`nmemory remember`, which stores one fact from the command line or from stdin."""

import sys
from typing import get_args

from nmemory.capture.ingest import IngestRequest, ingest
from nmemory.capture.ingest_results import Rejected
from nmemory.cli.options import Parser, open_context
from nmemory.cli.output import for_a_person, warn
from nmemory.cli.terminal import show
from nmemory.gate.items import IngestItem, shell_anchor
from nmemory.records import limits
from nmemory.records.definitions import Kind
from nmemory.records.errors import invalid

_EXAMPLES = """
nmemory remember "Staging listens on port 8443"
nmemory remember --kind constraint --anchor pyproject.toml:9 "Support Python 3.11"
nmemory remember "Payouts run on Tuesdays" --asked-as "When do sellers get their money?"
nmemory remember --supersedes cap-1 "Staging listens on port 9443"
nmemory remember --topic release-steps - < RELEASING.md
git log -1 --format=%B | nmemory remember --source git --anchor "$(git rev-parse HEAD)" -
"""


def run(argv: list[str]) -> None:
    parser = Parser("remember", "Store a fact in this repository's project.", _EXAMPLES)
    parser.add_argument("text", metavar="TEXT", nargs="+", help="one fact; - reads stdin")
    parser.option("--source", "WHO", "who or what says so (default: user)")
    parser.option("--anchor", "WHERE", "path:12-30 from the repository's top, a URL, a commit")
    parser.choice("--kind", get_args(Kind))
    parser.words("--tags", "tags to filter by later")
    parser.add_argument(
        "--applies-to", action="append", metavar="GLOB", help="files it governs, as in .gitignore"
    )
    parser.add_argument(
        "--asked-as",
        action="append",
        metavar="TEXT",
        help="a question or task, in other words, that should find it; repeat for more",
    )
    parser.option("--supersedes", "ID", "the capsule that this replaces")
    parser.option("--topic", "NAME", "a stable name; this replaces the last text stored under it")
    parser.add_argument(
        "--global", dest="everywhere", action="store_true", help="for every project"
    )
    parser.switch("--local-only", "keep it out of sync, merge and dumps")
    parser.project()
    parser.json()
    options = parser.parse_intermixed_args(argv)
    content = _read_stdin() if options.text == ["-"] else " ".join(options.text)
    with open_context(options.db, options.project, "shell") as context:
        item = IngestItem(
            content=content,
            source=options.source or "user",
            anchor=options.anchor or shell_anchor(context.clock()),
            authority_class="user-stated" if options.source in (None, "user") else "agent-inferred",
            kind=options.kind,
            tags=options.tags or None,
            applies_to=options.applies_to,
            asked_as=options.asked_as,
            supersedes=options.supersedes,
            topic=options.topic,
            scope="global" if options.everywhere else None,
            local_only=options.local_only or None,
        )
        result = ingest(context, IngestRequest([item]))
        (outcome,) = result.outcomes
        show("remember", result, options.json, context=context)
    if isinstance(outcome, Rejected):
        raise outcome.error
    if outcome.captured.anchor_warning and not for_a_person(options.json):
        warn(outcome.captured.anchor_warning)


def _read_stdin() -> str:
    """Return the UTF-8 text on stdin, without a BOM or the last line break."""
    data = sys.stdin.buffer.read(limits.MESSAGE.most)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        limits.TEXT.check("stdin, as far as it was read,", len(data))
        raise invalid(f"stdin is not UTF-8 text ({error}).", "Convert it with iconv.") from None
    return text.rstrip("\r\n")
