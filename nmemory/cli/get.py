"""`nmemory get`."""

import re

from nmemory.browse.get import GetRequest, get
from nmemory.cli.options import Parser, filled, open_context
from nmemory.cli.output import emitted

_ABOUT = "Show one capsule in full, whatever its project or state, or a topic's current version."
_EXAMPLES = """
nmemory get cap-7
nmemory get cap-7 | jq -r .capsule.content
nmemory get release-steps
"""
# Anything else is taken for a topic.
_LIKE_AN_ID = r"@.*|(?i:cap-|sess-|out-|pref-)?[0-9][-:0-9]*"


def run(argv: list[str]) -> None:
    parser = Parser("get", _ABOUT, _EXAMPLES)
    parser.add_argument("id", metavar="ID", nargs="?", type=filled, help="as in cap-7, or a topic")
    parser.option("--topic", "NAME", "a topic, even if its name looks like an id")
    parser.project()
    parser.option("--cursor", "CURSOR", "show the earlier part of a long history")
    parser.also()
    parser.json()
    options = parser.parse_args(argv)
    if bool(options.id) == bool(options.topic):
        parser.error("give either an ID or --topic")
    if options.id and re.fullmatch(_LIKE_AN_ID, options.id):
        request = GetRequest(id=options.id, cursor=options.cursor)
    else:
        request = GetRequest(topic=options.topic or options.id, cursor=options.cursor)
    # A topic is looked for where `remember` would have stored it.
    with open_context(
        options.db,
        options.project,
        "shell" if request.topic else "server",
        create=False,
        also=options.also,
    ) as context:
        found = get(context, request)
    if not emitted(found, options.json):
        from nmemory.cli.terminal.get import draw

        draw(found)
