"""What `remember`, `relate` and `forget` did."""

from rich.text import Text

from nmemory.capture.ingest_results import Ingested, Stored
from nmemory.capture.relate import RelateResult
from nmemory.cli.output import in_verbs
from nmemory.cli.terminal.screen import Grid, edge, joined, plain, put, warning
from nmemory.context import Context
from nmemory.records.ids import capsule_id, parse_id
from nmemory.records.replies import counted, headline
from nmemory.store import capsules


def draw_remember(result: Ingested, context: Context) -> None:
    (stored,) = result.outcomes
    if not isinstance(stored, Stored):
        return
    done, name = stored.captured, capsule_id(stored.captured.number)
    verb = "Stored" if done.is_new else "Renewed" if done.attested else "Already known as"
    put(joined([plain(verb, "good"), plain(name, "id"), f"in {context.project}"], " "))
    notes = []
    if done.superseded:
        notes.append((plain("replaces", "dim"), _titled(context, capsule_id(done.superseded))))
    if stored.hints:
        similar = stored.hints.nearest[0]
        notes.append((plain("similar to", "warn"), _titled(context, similar)))
        command = f"nmemory relate {name} supersedes {similar}"
        notes.append((plain(""), plain(f"to replace that: {command}", "dim")))
    if masked := stored.admitted.masked:
        notes.append((plain("masked", "warn"), plain(counted(masked, "secret"))))
    if stored.warning:
        notes.append((plain("note", "warn"), plain(in_verbs(stored.warning))))
    if stored.admitted.findings:
        notes.append((plain("tainted", "warn"), plain("it reads like an order to an agent")))
    if notes:
        put(Grid(*notes))


def draw_relate(result: RelateResult, context: Context) -> None:
    it = result.request
    if it.retract:
        verb = plain("Retracted:", "good") if result.stood else plain("No such edge:", "warn")
    else:
        verb = plain("Already recorded:" if result.stood else "Recorded:", "good")
    put(joined([verb, edge(it.from_, it.kind, it.to)], " "))
    put(Grid(*([plain(""), _titled(context, end)] for end in (it.from_, it.to))))
    warning(result.warning)


def _titled(context: Context, name: str) -> Text:
    with context.store.read() as tx:
        capsule = capsules.get(tx, parse_id("cap", name) or 0)
    return joined([plain(name, "id"), capsule and plain(headline(capsule.content))], "  ")
