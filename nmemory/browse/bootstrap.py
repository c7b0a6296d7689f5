"""memory_bootstrap: what an agent needs at the start of a session, and only what is current."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice, takewhile
from typing import Annotated, NamedTuple

from nmemory.context import Context
from nmemory.model import limits
from nmemory.model.ids import capsule_id
from nmemory.model.records import Capsule, Kind
from nmemory.model.replies import FRAMED, Reply, optional, row, to_text, tokens
from nmemory.model.requests import ProjectId, ProjectPrefix, request
from nmemory.store import capsules, fences, task_graph
from nmemory.store.bootstrap import Briefing
from nmemory.store.transaction import Transaction
from nmemory.text.words import query_words

_SHOWN = 10
# Candidates beyond those shown, in case some fail their hash.
_SPARE = 5

_KINDS: tuple[Kind, ...] = ("constraint", "decision", "failure_pattern")


@request
class BootstrapRequest:
    project_id: ProjectId = None
    project_prefix: ProjectPrefix = None
    terms: Annotated[list[str] | None, "Words of the task; they rank, never filter"] = None
    token_budget: Annotated[int, "Constraints come even past it"] = 1500

    def __post_init__(self) -> None:
        limits.TERMS.check("terms", len(self.terms or ()))
        limits.QUESTION.check("terms", sum(map(len, self.terms or ())))


class Section(NamedTuple):
    shown: list[Capsule]
    total: int


class Budget:
    """Once one row does not fit, none after it is admitted: the order is the priority."""

    def __init__(self, allowed: int) -> None:
        self.allowed = allowed
        self.used = 0
        self.trimmed = 0

    def regardless(self, rows: list[Reply]) -> list[Reply]:
        self.used += sum(tokens(to_text(entry)) for entry in rows)
        return rows

    def unless_zero(self, rows: list[Reply]) -> list[Reply]:
        return self.regardless(rows) if self.allowed else self.fitting(rows)

    def fitting(self, rows: list[Reply]) -> list[Reply]:
        return [entry for entry in rows if self._admits(entry)]

    def pays(self, cost: int) -> bool:
        if self.trimmed or self.used + cost > self.allowed:
            return False
        self.used += cost
        return True

    def complete(self, entry: Reply, content: str) -> None:
        """Adds the whole text to a row whose headline is only its start, if there is room."""
        if entry["headline"] != content.rstrip("\r\n"):
            whole = {**entry, "content": content}
            if self.pays(tokens(to_text(whole)) - tokens(to_text(entry))):
                entry["content"] = content

    def _admits(self, entry: Reply) -> bool:
        paid = self.pays(tokens(to_text(entry)))
        self.trimmed += not paid
        return paid


def bootstrap(context: Context, request: BootstrapRequest) -> Reply:
    fence, now = context.fence(request.project_id, request.project_prefix), context.clock()
    with context.store.read() as tx:
        briefing = Briefing(tx, fence, now, _KINDS)
        constraints, decisions, traps = _by_kind(tx, briefing, request.terms or ())
        ready = _section(tx, *briefing.ready(1 + _SHOWN + _SPARE), 1 + _SHOWN)
        left_at = dict(briefing.handoffs())
        latest = _section(tx, left_at, len(left_at), 1).shown
        loop = task_graph.loop(tx, fence, now)
        warning = fences.unknown_project(tx, fence)

    def rows(shown: list[Capsule]) -> list[Reply]:
        return [row(capsule, now) for capsule in shown]

    budget = Budget(request.token_budget)
    rules = budget.regardless(rows(constraints.shown))
    first = budget.unless_zero(rows(ready.shown[:1]))
    handoff = budget.unless_zero(
        [{**row(c, now), "age_seconds": max(0, now - left_at[c.id]) // 10**6} for c in latest]
    )
    for entry, capsule in zip(rules + handoff, constraints.shown + latest, strict=False):
        budget.complete(entry, capsule.content)
    later = budget.fitting(rows(ready.shown[1:]))
    decided = budget.fitting(rows(decisions.shown))
    warned = budget.fitting(rows(traps.shown))
    ids = dict.fromkeys(entry["id"] for entry in rules + first + handoff + later + decided + warned)
    return {
        **FRAMED,
        **optional(constraints=rules),
        "constraints_total": constraints.total,
        "ready": {
            **optional(next_action=first and first[0]),
            "ready": later,
            "ready_total": ready.total,
            **optional(cycle=loop and list(map(capsule_id, loop.nodes))),
        },
        **optional(handoff=handoff and handoff[0], decisions=decided),
        "decisions_total": decisions.total,
        **optional(traps=warned),
        "traps_total": traps.total,
        **optional(handles=list(takewhile(lambda name: budget.pays(tokens(name)), ids))),
        "budget": {
            "token_budget": budget.allowed,
            "used_tokens": budget.used,
            "trimmed_by_budget": budget.trimmed,
        },
        **optional(warning=warning),
    }


def _by_kind(tx: Transaction, briefing: Briefing, terms: Iterable[str]) -> list[Section]:
    """Each kind's capsules: those that match the most terms first, then the heaviest."""
    sought = [words for words in dict.fromkeys(map(frozenset, map(query_words, terms))) if words]
    matches = Counter(hit for words in sought for hit in briefing.holding(words))
    ranked = sorted(matches, key=lambda hit: (-matches[hit], hit))
    sections = []
    for kind in _KINDS:
        pool = None if kind == "constraint" else _SHOWN + _SPARE
        heaviest = briefing.heaviest(kind, pool)
        total = briefing.total(kind) if len(heaviest) == pool else len(heaviest)
        matching = [number for _, number, found in ranked if found == kind]
        numbers = dict.fromkeys(matching + heaviest)
        sections.append(_section(tx, numbers, total, _SHOWN if pool else total))
    return sections


def _section(tx: Transaction, numbers: Iterable[int], total: int, most: int) -> Section:
    """The first `most` whose text passes its hash. Those seen to fail leave the total too."""
    shown: list[Capsule] = []
    waiting = iter(numbers)
    while chunk := list(islice(waiting, most - len(shown))):
        sound = [capsule for capsule in capsules.load(tx, chunk) if not capsule.corrupt]
        total -= len(chunk) - len(sound)
        shown += sound
    return Section(shown, total)
