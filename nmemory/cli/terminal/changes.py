"""What `remember`, `relate` and `forget` did."""

from rich.text import Text

from nmemory.capture.ingest_results import Stored
from nmemory.capture.relate import RelateResult
from nmemory.cli.output import in_verbs
from nmemory.cli.terminal.screen import Grid, and_more, edge, joined, plain, put, rows, warning
from nmemory.context import Context
from nmemory.records.ids import capsule_id, parse_id
from nmemory.records.replies import counted, headline
from nmemory.store import capsules
from nmemory.upkeep.forget import Forgotten, Plan, left_in_files

_PREVIEWED = 20


def remembered(context: Context, stored: Stored) -> None:
    done, name = stored.done, capsule_id(stored.done.number)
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


def related(context: Context, result: RelateResult) -> None:
    it = result.request
    if it.retract:
        verb = plain("Retracted:", "good") if result.stood else plain("No such edge:", "warn")
    else:
        verb = plain("Already recorded:" if result.stood else "Recorded:", "good")
    put(joined([verb, edge(it.from_, it.kind, it.to)], " "))
    put(Grid(*([plain(""), _titled(context, end)] for end in (it.from_, it.to))))
    warning(result.warning)


def to_forget(plan: Plan, now: int) -> None:
    held, turns, summaries, caution = plan
    if not (held or turns or summaries):
        put(plain("No capsule matches, so there is nothing to forget."))
    if held:
        projects = ", ".join(dict.fromkeys(capsule.project for capsule in held))
        title = plain(f"To forget: {counted(len(held), 'capsule')}", "bold")
        put(joined([title, f"in {projects}"], " "), rows(held[:_PREVIEWED], now))
    if rest := and_more(len(held) - _PREVIEWED):
        put(plain(f"{rest}; --dry-run --json lists all", "dim"))
    if turns:
        put(plain(f"To forget: the turns of {', '.join(turns)}", "bold"))
    summaries = [*summaries, *(name for name in turns if ":" not in name)]
    if summaries:
        put(plain(f"To forget: the summary of {', '.join(summaries)}", "bold"))
    warning(caution)


def forgotten(results: list[Forgotten]) -> None:
    ids = [result.id for result in results]
    shown, rest = plain(" ".join(ids[:_PREVIEWED]), "id"), and_more(len(ids) - _PREVIEWED)
    put(joined([plain("Forgot", "good"), shown, rest], " "))
    for meaning, lists in (
        ("The same text remains in other projects", [it.copies for it in results]),
        ("These capsules cite the turns, and remain", [it.cited_by for it in results]),
    ):
        if others := {other: None for each in lists for other in each if other not in ids}:
            put(plain(f"{meaning}: {' '.join(others)}", "warn"))
    warning(left_in_files(results))
    if results[0].erasure_pending:
        put(plain("A reader holds the file, so the next write finishes erasing its bytes.", "warn"))


def _titled(context: Context, name: str) -> Text:
    with context.store.read() as tx:
        capsule = capsules.get(tx, parse_id("cap", name) or 0)
    return joined([plain(name, "id"), capsule and plain(headline(capsule.content))], "  ")
