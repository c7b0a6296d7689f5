"""Starts the MCP server, which is what `nmemory` does when it is given no verb."""

import os
from contextlib import closing

from nmemory import __version__
from nmemory.cli.options import Parser
from nmemory.cli.output import warn
from nmemory.cli.verbs import VERBS, load
from nmemory.context import AUTO, Connection, read_settings
from nmemory.records.errors import NMemoryError, quoted
from nmemory.tools import TOOLS
from nmemory.workspace import agent_folder

_ABOUT = """\
Memory for coding agents that never makes things up.
With no verb, serves MCP on stdin and stdout. `nmemory VERB --help` explains a verb.

verbs:
"""
_EXAMPLES = """
nmemory init
nmemory remember "Staging listens on port 8443"
nmemory recall "which port does staging use"
"""


def run(argv: list[str]) -> None:
    verbs = "".join(f"  {verb:<11}{purpose}\n" for verb, (_, purpose) in VERBS.items())
    parser = Parser("", _ABOUT + verbs, _EXAMPLES)
    parser.project("$NMEMORY_PROJECT")
    parser.also()
    parser.choice("--tools", ("all", "core"), "all", "core offers the everyday seven")
    parser.switch("--brief", "retrieve, bootstrap, list and digest answer in lines, not JSON")
    parser.add_argument("-V", "--version", action="version", version=f"nmemory {__version__}")
    if argv and not argv[0].startswith("-"):
        parser.error(f"there is no verb {quoted(argv[0])}; the verbs are {', '.join(VERBS)}")
    options, others = parser.parse_known_args(argv)
    if others:
        late = f"the verb goes first, as in `nmemory {others[0]} --db PATH`"
        parser.error(late if others[0] in VERBS else f"unrecognized arguments: {' '.join(others)}")
    tools = {name: tool for name, tool in TOOLS.items() if tool.core or options.tools == "all"}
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
            opening = load("nmemory.server.opening").Opening(tools)
            app = load("nmemory.server.app")
            app.serve(connection, tools, opening.hand_over(), hook, brief=options.brief)


def drop_telemetry_settings() -> None:
    """Unset the OTEL_ variables. The MCP SDK crashes on another program's, as it is imported."""
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        del os.environ[name]
