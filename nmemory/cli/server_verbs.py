"""Starts the MCP server (plain `nmemory`), or runs a single tool from the shell (`call`)."""

import os
import sys
from contextlib import closing

import orjson

from nmemory import __version__
from nmemory.cli.options import Command
from nmemory.cli.output import emit, warn
from nmemory.cli.verbs import GROUPS, VERBS, load
from nmemory.context import AUTO, Connection, read_settings
from nmemory.records import limits
from nmemory.records.errors import NMemoryError, misshapen, quoted
from nmemory.server.catalog import Catalog
from nmemory.tools import find
from nmemory.workspace import agent_folder


def run_server(command: Command) -> None:
    """Memory for coding agents that never makes things up.
    With no verb, serves MCP on stdin and stdout. `nmemory VERB --help` explains a verb.

    $ nmemory init
    $ nmemory remember "Staging listens on port 8443"
    $ nmemory recall "which port does staging use"
    """
    for title, group in GROUPS.items():
        lines = (f"  {verb:<11}{purpose}" for verb, (_, purpose) in group.items())
        command.description = "\n".join([f"{command.description}\n", f"{title}:", *lines])
    command.scope("server")
    command.also()
    command.choice("--tools", ("all", "core"), "core lists only the everyday ones", default="all")
    command.switch("--brief", "retrieve, bootstrap, list and digest answer in lines, not JSON")
    command.switch("--propose", "make every write a proposal, and withhold the tools that cannot")
    command.add_argument("-V", "--version", action="version", version=f"nmemory {__version__}")
    argv = command.argv
    if argv and not argv[0].startswith("-"):
        command.error(f"there is no verb {quoted(argv[0])}; the verbs are {', '.join(VERBS)}")
    options, others = command.parse_known_args(argv)
    if others:
        late = f"the verb goes first, as in `nmemory {others[0]} --db PATH`"
        command.error(late if others[0] in VERBS else f"unrecognized arguments: {' '.join(others)}")
    offered = Catalog(only_core=options.tools == "core", proposes=options.propose)
    settings = read_settings(options.db, options.project, also=options.also)
    if settings.project == AUTO:
        settings = settings._replace(cwd=agent_folder.server_start_folder(settings.cwd, os.environ))
    connection, project = Connection(settings), settings.project
    with closing(connection.store):
        try:
            project = connection.context().project
            with connection.store.read():
                pass
        except NMemoryError as error:
            # Another process may be converting or reindexing the store; calls can wait for it.
            if error.code != "store_busy":
                raise
        warn(f"version {__version__}, store {settings.db}, project {project}")
        if os.isatty(0):
            warn("Waiting for an MCP host. Ctrl-D ends this; `nmemory --help` lists the verbs.")
        drop_telemetry_settings()
        with closing(agent_folder.FolderListener(settings.db, os.environ)) as hook:
            opening = load("nmemory.server.opening").Opening(offered)
            load("nmemory.server.app").serve(connection, opening, hook, brief=options.brief)


def drop_telemetry_settings() -> None:
    """Unset the OTEL_ variables. The MCP SDK crashes on another program's, as it is imported."""
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        del os.environ[name]


def run_call(command: Command) -> None:
    """Call a tool and print its reply as an agent gets it.

    $ nmemory call memory_get '{"id": "cap-7"}'
    $ nmemory call memory_ingest - < batch.json
    """
    command.add_argument("tool", metavar="TOOL", help="as in memory_list")
    command.add_argument("arguments", metavar="JSON", nargs="?", default="{}", help="- reads stdin")
    command.scope("server")
    options = command.parse()
    try:
        tool = find(options.tool)
        request = tool.parse(_arguments(options.arguments))
        with command.open_store(create=tool.effect != "reads") as context:
            emit(tool.run(context, request))
    except NMemoryError as error:
        emit(error.as_reply())
        raise


def _arguments(given: str) -> object:
    data = sys.stdin.buffer.read(limits.MESSAGE.most + 1) if given == "-" else os.fsencode(given)
    limits.MESSAGE.check("The JSON, as far as it was read,", len(data))
    try:
        return orjson.loads(data.decode("utf-8-sig"))
    except ValueError as error:
        hint = """Quote them for the shell, as in '{"id": "cap-7"}'."""
        raise misshapen(f"The arguments are not valid JSON in UTF-8: {error}.", hint) from None
