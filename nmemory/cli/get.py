"""`nmemory get`."""

from nmemory.browse.get import GetRequest, get
from nmemory.cli.options import Parser, open_context
from nmemory.cli.output import emitted

_EXAMPLES = """
nmemory get cap-7
nmemory get cap-7 | jq -r .capsule.content
"""


def run(argv: list[str]) -> None:
    parser = Parser("get", "Show one capsule in full, whatever its project or state.", _EXAMPLES)
    parser.add_argument("id", metavar="ID", help="as in cap-7")
    parser.option("--cursor", "CURSOR", "show the earlier part of a long history")
    parser.also()
    parser.json()
    options = parser.parse_args(argv)
    with open_context(options.db, create=False, also=options.also) as context:
        found = get(context, GetRequest(id=options.id, cursor=options.cursor))
    if not emitted(found, options.json):
        from nmemory.cli.terminal.get import draw

        draw(found)
