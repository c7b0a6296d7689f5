"""What the hook says at the start of a session, and before a prompt."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from nmemory.cli.output import counted, warn
from nmemory.context import Context
from nmemory.hosts import frame
from nmemory.model.errors import NMemoryError
from nmemory.model.ids import node_id, parse_id
from nmemory.model.records import Capsule
from nmemory.model.replies import Reply
from nmemory.store import capsules, edges, hook_history, usage
from nmemory.store.transaction import Transaction, text_hash
from nmemory.workspace.anchors import Check, Checkout

# Past 10,000 characters, the host shows the model a preview in place of the text.
_AT_A_START = 9_000
_AT_A_PROMPT = 4_000
# A recall's cost grows with its words, so a longer prompt is cut down to this many characters.
_LONGEST_QUESTION = 1_000
_RESULTS = 5
# The most characters of one capsule, by its role.
_LONGEST = {"handoff": 2_000, "constraint": 800, None: 600}
_OTHERWISE = 300
_MOST_IDS = 3

# A row or result of a reply, and what it is to the session.
Offer = tuple[Reply, str | None]


class Answer(NamedTuple):
    text: str = ""
    capsules: tuple[int, ...] = ()


def at_start(context: Context, seen: set[int]) -> Answer:
    from nmemory.browse.bootstrap import BootstrapRequest, bootstrap

    # The frame does the trimming, in its own measure.
    pack = bootstrap(context, BootstrapRequest(token_budget=1 << 40))
    work = pack["ready"]
    # The two single entries lead, so that no number of constraints can crowd them out.
    sections = {
        "handoff": [pack["handoff"]] if "handoff" in pack else [],
        "next action": [work["next_action"]] if "next_action" in work else [],
        "constraint": pack.get("constraints", []),
        "trap": pack.get("traps", []),
        "decision": pack.get("decisions", []),
        "ready": work["ready"],
    }
    offers: list[Offer] = [(row, role) for role, rows in sections.items() for row in rows]
    unlisted = sum(pack[f"{name}_total"] for name in ("constraints", "decisions", "traps"))
    unlisted += work["ready_total"] + len(sections["handoff"]) - len(offers)
    return _answer(context, offers, seen, _AT_A_START, unlisted, "memory_bootstrap", "")


def at_prompt(context: Context, prompt: str, seen: set[int]) -> Answer:
    from nmemory.recall.retrieve import RetrieveRequest, look_up
    from nmemory.text.questions import shortened

    question = shortened(prompt, _LONGEST_QUESTION)
    try:
        request = RetrieveRequest(question=question, limit=_RESULTS, token_budget=1 << 40)
    except NMemoryError:
        # It has no word in it.
        return Answer()
    try:
        found = look_up(context, request)
    except NMemoryError as error:
        if error.code != "store_unreadable":
            raise
        warn(f"{error} [{error.code}]")
        return Answer()
    unreadable = found.get("unreadable_stores", ())
    for store in unreadable:
        warn(f"{store['message']} [{store['code']}]")
    if found["outcome"] != "grounded":
        return Answer()
    offers: list[Offer] = [(result, None) for result in found["results"]]
    more = found["trimmed"]
    outcome = "grounded, though a store could not be read" if unreadable else "grounded"
    return _answer(context, offers, seen, _AT_A_PROMPT, more, "memory_retrieve", outcome)


def seen_by(context: Context, session: str) -> set[int]:
    with context.store.read() as tx:
        return hook_history.to(tx, session) if session else set()


def record(context: Context, session: str, answer: Answer, *, anew: bool, recalled: bool) -> None:
    """Ids only, and only if no other process is writing: the host must not wait for this."""
    now = context.clock()

    def note(tx: Transaction) -> None:
        if anew:
            hook_history.restart(tx, session, now)
        if session:
            hook_history.record(tx, session, answer.capsules, now)
        if recalled:
            usage.record(tx, answer.capsules, now)

    if answer.capsules or anew:
        context.store.note(note)


def _answer(
    context: Context,
    offers: list[Offer],
    seen: set[int],
    most: int,
    unlisted: int,
    tool: str,
    outcome: str,
) -> Answer:
    fresh: dict[int, Offer] = {}
    for offer in offers:
        # Another store's capsule is remembered under a number that no local one has.
        number = parse_id("cap", offer[0]["id"]) or -abs(text_hash(offer[0]["id"]))
        if number not in seen:
            fresh.setdefault(number, offer)
    with context.store.read() as tx:
        lines = frame.fitting(_lines(context, tx, fresh.items()), most)
    if not lines:
        return Answer()
    verdict = f"{outcome or 'session start'}: {counted(len(lines), 'capsule')}"
    verdict += f" for project {frame.named(context.project)}"
    if left_out := unlisted + len(fresh) - len(lines):
        verdict += f"; {left_out:,} more left out (see {tool})"
    return Answer(frame.framed(verdict + ".", lines), tuple(entry.capsule for entry in lines))


def _lines(
    context: Context, tx: Transaction, offers: Iterable[tuple[int, Offer]]
) -> Iterator[frame.Line]:
    checkout, now = Checkout(context.roots, tx), context.clock()
    for number, (row, role) in offers:
        capsule = capsules.get(tx, number) if number > 0 else _from_another_store(number, row)
        # Another process may have forgotten or replaced it since it was found.
        if capsule is None or capsule.exclusion(now):
            continue
        if number > 0:
            anchor = checkout.check(capsule)
            corrections = list(map(node_id, edges.sources(tx, "corrects", number)))
        else:
            anchor = Check(row["anchor_live"], row["anchor_drift"], row.get("anchor_now"))
            corrections = row.get("corrected_by", [])
        notes = [
            number < 0 and f"from store {frame.named(row['store'])}",
            capsule.project != context.project and f"from project {frame.named(capsule.project)}",
            anchor.drift == "unchanged" and "cited lines unchanged",
            anchor.now and f"now at {frame.named(anchor.now)}",
            anchor.drift == "drifted" and "CHECK: the cited lines have changed",
            anchor.live is False and "CHECK: the cited file is missing",
            corrections and f"CHECK: corrected by {', '.join(corrections[-_MOST_IDS:])}",
            "conflicts_with" in row
            and f"CHECK: conflicts with {', '.join(row['conflicts_with'][:_MOST_IDS])}",
            capsule.taint and "may hold instructions",
        ]
        text, most = capsule.content, _LONGEST.get(role, _OTHERWISE)
        if len(text) > most and "excerpt" in row:
            text = f"{row['headline']} {row['excerpt']}"
            notes.append("an excerpt")
        head = " ".join(filter(None, (row["id"], role or capsule.kind)))
        yield frame.line(capsule, head, text, most, [n for n in notes if isinstance(n, str)])


def _from_another_store(number: int, result: Reply) -> Capsule | None:
    """The capsule behind a result, under the number and the anchor by which it is known here."""
    from nmemory.store import other_stores

    with other_stores.reading(result["store"]) as tx:
        capsule = capsules.get(tx, int(result["id"].rpartition("-")[2]))
    if capsule is None:
        return None
    said = capsule.attestation._replace(anchor=result["provenance"]["anchor"], anchor_session=None)
    return capsule._replace(id=number, attestation=said)
