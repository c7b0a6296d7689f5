"""`nmemory call`, which calls any tool with JSON arguments and prints its exact reply."""

import os
import sys

import orjson

from nmemory.cli.options import Parser, open_context
from nmemory.cli.output import emit
from nmemory.records import limits
from nmemory.records.errors import NMemoryError, misshapen
from nmemory.tools import find

_EXAMPLES = """
nmemory call memory_get '{"id": "cap-7"}'
nmemory call memory_ingest - < batch.json
"""


def run(argv: list[str]) -> None:
    parser = Parser("call", "Call a tool and print its reply as an agent gets it.", _EXAMPLES)
    parser.add_argument("tool", metavar="TOOL", help="as in memory_list")
    parser.add_argument(
        "json", metavar="JSON", nargs="?", default="{}", help="its arguments; - reads stdin"
    )
    parser.project("$NMEMORY_PROJECT")
    options = parser.parse_intermixed_args(argv)
    try:
        tool = find(options.tool)
        request = tool.parse(_arguments(options.json))
        with open_context(options.db, options.project, create=tool.effect != "reads") as context:
            emit(tool.run(context, request))
    except NMemoryError as error:
        emit(error.as_reply())
        raise


def _arguments(given: str) -> object:
    """Parse the tool's arguments from a JSON text, or from stdin if the text is `-`."""
    data = sys.stdin.buffer.read(limits.MESSAGE.most + 1) if given == "-" else os.fsencode(given)
    limits.MESSAGE.check("The JSON, as far as it was read,", len(data))
    try:
        return orjson.loads(data.decode("utf-8-sig"))
    except ValueError as error:
        raise misshapen(
            f"The arguments are not valid JSON in UTF-8: {error}.",
            """Quote them for the shell, as in '{"id": "cap-7"}'.""",
        ) from None
