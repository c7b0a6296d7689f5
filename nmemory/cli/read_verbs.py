"""The verbs that look notes up: `recall`, `get`, `list`, `bootstrap` and `digest`.

Scripts run these in loops, so each verb imports its own handler, and loads no neighbour's.
"""

import re
from typing import get_args

from nmemory.cli.options import Command
from nmemory.importers.following import follow
from nmemory.records.definitions import Kind, Tier

# What `get` takes for an id. Anything else is a topic.
_LIKE_AN_ID = r"@.*|(?i:cap-|sess-|out-|pref-)?[0-9][-:0-9]*"


def run_recall(command: Command) -> None:
    """Find evidence, or hear that there is none.

    $ nmemory recall "which port does staging use"
    $ nmemory recall --terms alembic,migrations --limit 3
    $ nmemory recall --path src/client.py
    $ nmemory recall --since 1d
    """
    from nmemory.recall.recall_request import RetrieveRequest
    from nmemory.recall.retrieve import retrieve

    command.add_argument("question", metavar="QUESTION", nargs="*", help="in plain language")
    command.words("--terms", "exact words or phrases, any of which may match")
    command.option("--path", "PATH", "the notes on this file, or under this folder")
    command.number("--limit", "at most this many results")
    command.number("--budget", "tokens to spend (default: 1500)", dest="token_budget")
    command.period()
    command.switch("--transcripts", "also search the turns of sessions", dest="include_transcripts")
    command.scope(prefix=True)
    command.also()
    options = command.parse(json=True)
    if not (options.question or options.terms or options.path or options.since or options.until):
        command.error("give a question, --terms, --path, --since or --until")
    request = command.request(RetrieveRequest, question=" ".join(options.question) or None)
    with command.open_store() as context:
        command.show("recall_screen.draw_recall", retrieve(follow(context), request))


def run_get(command: Command) -> None:
    """Show one note in full, whatever its state, or a topic's current version.

    $ nmemory get cap-7
    $ nmemory get cap-7 | jq -r .capsule.content
    $ nmemory get release-steps
    """
    from nmemory.browse.get import GetRequest, get

    command.option("id", "ID", "as in cap-7, or a topic", nargs="?")
    command.option("--topic", "NAME", "a topic, even if its name looks like an id")
    command.scope()
    command.option("--cursor", "CURSOR", "show the earlier part of a long history")
    command.also()
    options = command.parse(json=True)
    if bool(options.id) == bool(options.topic):
        command.error("give either an ID or --topic")
    if options.id and not re.fullmatch(_LIKE_AN_ID, options.id):
        options.id, options.topic = None, options.id
    request = command.request(GetRequest)
    with command.open_store() as context:
        command.show("get_screen.draw_get", get(context, request))


def run_list(command: Command) -> None:
    """List the newest notes of this repository's project, and the global ones.

    $ nmemory list --kind decision
    $ nmemory list --all --tags deploy --limit 20
    """
    from nmemory.browse.list_notes import ListRequest, list_capsules

    command.scope(prefix=True)
    command.choice("--kind", get_args(Kind))
    command.choice("--tier", get_args(Tier))
    command.words("--tags", "only those with all of these")
    command.switch("--expired", "only those that have expired")
    command.option("--path", "PATH", "only those on this file, or under this folder")
    command.period()
    command.number("--limit", "the newest N (default: a page)")
    command.option("--cursor", "C", "go on to older ones, from where a page ended")
    options = command.parse(json=True)
    if sum(map(bool, (options.project, options.project_prefix, options.all))) > 1:
        command.error("give only one of --project, --project-prefix and --all")
    request = command.request(ListRequest)
    with command.open_store() as context:
        fence = context.fence(None, request.project_prefix)
        command.show("overview_screens.draw_list", list_capsules(context, request), fence)


def run_bootstrap(command: Command) -> None:
    """Show what an agent sees at the start of a session.

    $ nmemory bootstrap
    $ nmemory bootstrap --terms deploy,staging --budget 600
    """
    from nmemory.browse.bootstrap import BootstrapRequest, bootstrap

    command.scope(prefix=True)
    command.words("--terms", "put what matches these first")
    command.number("--budget", "tokens to spend (default: 1500)", dest="token_budget")
    command.parse(json=True)
    request = command.request(BootstrapRequest)
    with command.open_store() as context:
        command.show("overview_screens.draw_bootstrap", bootstrap(follow(context), request))


def run_digest(command: Command) -> None:
    """Show the notes at a glance.

    $ nmemory digest --all
    $ nmemory digest --project-prefix acme
    """
    from nmemory.browse.digest import DigestRequest, digest

    command.scope(prefix=True)
    command.parse(json=True)
    request = command.request(DigestRequest)
    with command.open_store() as context:
        command.show("overview_screens.draw_digest", digest(context, request))
