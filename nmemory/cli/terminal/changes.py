"""What `remember`, `relate` and `forget` did."""

from rich.text import Text

from nmemory.cli.terminal.get import edge
from nmemory.cli.terminal.screen import Grid, joined, plain, put, rows, warning
from nmemory.context import Context
from nmemory.model.ids import parse_id
from nmemory.model.replies import Reply, counted, headline
from nmemory.store import capsules

_PREVIEWED = 20


def remembered(context: Context, row: Reply) -> None:
    verb = "Stored" if row["status"] == "captured" else "Already known as"
    verb = "Renewed" if row.get("attested") else verb
    put(joined([plain(verb, "good"), plain(row["id"], "id"), f"in {context.project}"], " "))
    notes = []
    if replaced := row.get("superseded"):
        notes.append((plain("replaces", "dim"), _titled(context, replaced)))
    if hint := row["dedup_hint"]:
        notes.append((plain("similar to", "warn"), _titled(context, hint["similar_id"])))
        command = f"nmemory relate {row['id']} supersedes {hint['similar_id']}"
        notes.append((plain(""), plain(f"to replace that: {command}", "dim")))
    if masked := row.get("masked"):
        notes.append((plain("masked", "warn"), plain(counted(masked, "secret"))))
    if "taint_findings" in row:
        notes.append((plain("tainted", "warn"), plain("it reads like an order to an agent")))
    if notes:
        put(Grid(*notes))


def related(context: Context, reply: Reply) -> None:
    if reply["recorded"]:
        verb = plain("Already recorded:" if reply["already_recorded"] else "Recorded:", "good")
    else:
        verb = plain("Retracted:", "good") if reply["retracted"] else plain("No such edge:", "warn")
    put(joined([verb, edge(reply)], " "))
    put(Grid(*([plain(""), _titled(context, reply[end])] for end in ("from", "to"))))


def to_forget(plan: Reply) -> None:
    entries, turns = plan["entries"], plan.get("turns", [])
    if not (entries or turns):
        put(plain("No capsule matches, so there is nothing to forget."))
    if entries:
        projects = ", ".join(dict.fromkeys(entry["project_id"] for entry in entries))
        title = plain(f"To forget: {counted(len(entries), 'capsule')}", "bold")
        put(joined([title, f"in {projects}"], " "), rows(entries[:_PREVIEWED]))
    if len(entries) > _PREVIEWED:
        put(plain(f"and {len(entries) - _PREVIEWED:,} more; --dry-run --json lists all", "dim"))
    if turns:
        put(plain(f"To forget: the turns of {', '.join(turns)}", "bold"))
    warning(plan.get("warning"))


def forgotten(markers: list[Reply]) -> None:
    ids = [marker["id"] for marker in markers]
    rest = f"and {len(ids) - _PREVIEWED:,} more" if len(ids) > _PREVIEWED else None
    put(joined([plain("Forgot", "good"), plain(" ".join(ids[:_PREVIEWED]), "id"), rest], " "))
    for field, meaning in (
        ("copies_remaining", "The same text remains in other projects"),
        ("cited_by", "These capsules cite the turns, and remain"),
    ):
        left = {other: None for marker in markers for other in marker.get(field, ())}
        if others := [other for other in left if other not in ids]:
            put(plain(f"{meaning}: {' '.join(others)}", "warn"))
    if "erasure" in markers[0]:
        put(plain("A reader holds the file, so the next write finishes erasing its bytes.", "warn"))


def _titled(context: Context, name: str) -> Text:
    with context.store.read() as tx:
        capsule = capsules.get(tx, parse_id("cap", name) or 0)
    return joined([plain(name, "id"), capsule and plain(headline(capsule.content))], "  ")
