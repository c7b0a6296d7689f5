"""memory_bootstrap: gives a new session the constraints, decisions, traps, tasks and handoff."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice, takewhile, zip_longest
from typing import Annotated

from nmemory.context import Context
from nmemory.records import limits, replies
from nmemory.records.definitions import Capsule, Kind
from nmemory.records.ids import capsule_id, is_shared
from nmemory.records.replies import FRAMED, Reply, estimate_tokens, optional, to_text
from nmemory.records.requests import ProjectId, ProjectPrefix, request
from nmemory.records.times import instant
from nmemory.rules import rules_files
from nmemory.store import hook_history, paths, proposals, task_graph
from nmemory.store.listing import Briefing
from nmemory.store.transaction import Transaction
from nmemory.team import serving
from nmemory.team.serving import Team
from nmemory.text.scopes import Scope
from nmemory.text.words import query_words
from nmemory.workspace.branches import own_handoff
from nmemory.workspace.drift import AnchorCheck, Checkout, is_checkout_of
from nmemory.workspace.evidence import Evidence
from nmemory.workspace.path_lookup import working_folder
from nmemory.workspace.repositories import Roots

_SHOWN = 10
# Candidates beyond those shown, in case some fail their hash.
_SPARE = 5
# Constraints come even past the budget, so files must not be able to bring any number of them.
_SHARED_CONSTRAINTS = 40
# The first two traps, decisions and ready tasks come before any long text.
FIRST_TURNS = 6

_ROLES: dict[Kind, str] = {
    "constraint": "constraint",
    "decision": "decision",
    "failure_pattern": "trap",
}


@request
class BootstrapRequest:
    project_id: ProjectId = None
    project_prefix: ProjectPrefix = None
    terms: Annotated[list[str] | None, "Words of the task; they rank, never filter"] = None
    token_budget: Annotated[int, "Constraints come even past it"] = 1500

    def __post_init__(self) -> None:
        limits.TERMS.check("terms", len(self.terms or ()))
        limits.QUESTION.check("terms", sum(map(len, self.terms or ())))


def gives_way(note: Capsule) -> bool:
    """Return whether a note ranks last at session start: imported, unpinned and not the team's."""
    is_imported = note.authority == "externally-imported" and note.attestation.origin == "import"
    return is_imported and not (note.pinned or is_shared(note.id))


class Pack:
    """The constraints, decisions, traps, tasks and handoff note picked to brief a session."""

    def __init__(
        self, context: Context, tx: Transaction, team: Team, request: BootstrapRequest, most: int
    ) -> None:
        fence = context.fence(request.project_id, request.project_prefix)
        self.tx, self._shared, self.now = tx, team.notes, context.clock()
        self.checkout = Checkout(context.roots, tx)
        self._withheld = context.withheld | hook_history.muted(tx)
        self.rules = rules_files.RulesFiles(context, tx, fence)
        self.shown: dict[str, list[Capsule]] = {}
        self.totals: dict[str, int] = {}
        sources = [tx, team.notes.tx] if team.notes else [tx]
        briefings = [Briefing(source, fence, self.now, tuple(_ROLES)) for source in sources]
        self._add_kinds(briefings, request.terms or (), most)
        numbers = [note.id for section in self.shown.values() for note in section]
        self.applies_to = paths.applies_to(tx, numbers)
        self.applies_to |= paths.applies_to(team.notes.tx, numbers) if team.notes else {}
        if any(note.id in self.applies_to for note in self.shown["constraint"]):
            self._keep_constraints_in_reach(context.roots)
        own = [note for note in self.shown["constraint"] if not is_shared(note.id)]
        shared = [note for note in self.shown["constraint"] if is_shared(note.id)]
        self.shown["constraint"] = own + shared[:_SHARED_CONSTRAINTS]
        oldest = task_graph.nodes(tx, fence, "ready", self.now, 1 + _SHOWN + _SPARE)
        ready = self._add("ready", *oldest, 1 + _SHOWN)
        self.shown |= {"next action": ready[:1], "ready": ready[1:]}
        handoff, left = own_handoff(tx, self.checkout, fence, self.now) or (None, None)
        self.shown["handoff"] = [handoff] if handoff and handoff.id not in self._withheld else []
        self.totals["handoff"] = len(self.shown["handoff"])
        self.handoff_age_seconds = max(0, self.now - instant(left.at)) // 10**6 if left else 0
        self.handoff_branch = left.branch if left else None
        loop = task_graph.loop(tx, fence, self.now)
        self.cycle = list(map(capsule_id, loop.nodes)) if loop else []
        self.proposals = proposals.count(tx, fence)
        # A project that has only shared notes is no typo.
        self.project_warning = None if team.notes else context.read_warning(tx, fence)
        self.team_notice = team.notice
        self.warning = replies.one_warning(self.project_warning, team.notice)

    def entries(self, *roles: str) -> list[tuple[str, Capsule]]:
        """Return (role, note) pairs for the named sections, such as "constraint" or "handoff"."""
        return [(role, capsule) for role in roles for capsule in self.shown[role]]

    def in_turns(self) -> list[tuple[str, Capsule]]:
        """Return the traps, decisions and unblocked tasks interleaved, to share a size limit."""
        turns = zip_longest(*map(self.entries, ("trap", "decision", "ready")))
        return list(filter(None, chain.from_iterable(turns)))

    def check(self, capsule: Capsule) -> AnchorCheck:
        """Check whether the file lines that a note cites still match the working tree."""
        shared = self._shared if is_shared(capsule.id) else None
        return (shared.checkout if shared else self.checkout).check(capsule)

    def evidence(self, capsule: Capsule) -> Evidence:
        """Return a note with its labels, conflicts and anchor check. The store must be open."""
        evidence = serving.evidence(capsule, self.tx, self.checkout, self._shared, self.now)
        # One text may have been left as the handoff of several branches.
        is_handoff = capsule in self.shown["handoff"]
        return evidence.on_branch(self.handoff_branch, self.checkout) if is_handoff else evidence

    def _add_kinds(self, briefings: list[Briefing], terms: Iterable[str], most: int) -> None:
        """Pick constraints, decisions and traps: pinned ones first, then those with `terms`."""
        # The user's own and the shared ones take turns, so that neither crowds the other out.
        sought = list(filter(None, dict.fromkeys(map(frozenset, map(query_words, terms)))))
        matches = Counter(
            hit for source in briefings for words in sought for hit in source.holding(words)
        )
        ranked = sorted(matches, key=lambda hit: (-matches[hit], hit))
        for kind, role in _ROLES.items():
            pool = None if kind == "constraint" else most + _SPARE + len(self._withheld)
            heaviest = {source: source.heaviest(kind, pool) for source in briefings}
            total = 0
            for source, top in heaviest.items():
                total += source.total(kind) if len(top) == pool else len(top)
            matching = [number for _, number, its_kind in ranked if its_kind == kind]
            in_turns = filter(None, chain.from_iterable(zip_longest(*heaviest.values())))
            numbers = list(dict.fromkeys([*matching, *in_turns]))
            if matching or self._shared:
                pinned = briefings[0].pinned(kind)
                numbers.sort(key=lambda number: number not in pinned)
            self._add(role, numbers, total, most if pool else total)

    def _keep_constraints_in_reach(self, roots: Roots) -> None:
        """Drop the constraints whose path globs match nothing in the working folder."""
        # Those for only some of the working folder come last, and only a few of them.
        cwd, whole, partly = working_folder(roots), [], []
        for capsule in self.shown["constraint"]:
            globs = self.applies_to.get(capsule.id)
            is_here = capsule.scope == "global" or is_checkout_of(roots, capsule.project)
            folder = cwd if is_here else ""
            if not globs or (scope := Scope(globs)).covers(folder):
                whole.append(capsule)
            elif scope.reaches_into(folder):
                partly.append(capsule)
        self.shown["constraint"] = sorted(whole + partly[:_SHOWN], key=lambda note: not note.pinned)
        self.totals["constraint"] = len(whole) + len(partly)

    def _add(self, role: str, numbers: Iterable[int], total: int, most: int) -> list[Capsule]:
        """Load up to `most` notes into a briefing section, but no corrupt, stale or muted ones."""
        shown: list[Capsule] = []
        waiting = iter(numbers)
        while chunk := list(islice(waiting, most - len(shown))):
            notes = serving.load(self.tx, self._shared, chunk)
            intact = [note for note in notes if not (note.corrupt or note.id in self._withheld)]
            total -= len(chunk) - len(intact)
            shown += intact
        self.shown[role], self.totals[role] = shown, max(total, len(shown))
        return shown


class Bootstrap:
    """memory_bootstrap's result: the notes for a session's start, cut to a budget of tokens."""

    def __init__(self, pack: Pack, budget: int) -> None:
        self.pack, self.budget = pack, budget
        self.used = self.trimmed = 0
        roles = ("constraint", "next action", "handoff", "ready", "decision", "trap")
        self.rows: dict[str, list[Reply]] = {role: [] for role in roles}
        # By capsule: whose row has its whole text, and what a reader should check.
        self.in_full: set[int] = set()
        self.warnings: dict[int, str | None] = {}
        self._full: set[str] = set()
        # They have a room of their own, so that they push out no note.
        self.rules_files = pack.rules.for_bootstrap() if budget else []
        turns = pack.in_turns()
        self._admit(pack.entries("constraint"), always=True)
        self._admit(pack.entries("next action", "handoff"), always=budget > 0)
        self._admit(turns[:FIRST_TURNS])
        # Whole texts may take half of what is left before the other rows, and the rest after.
        self._add_content(("handoff", "constraint"), (self.used + budget) // 2)
        self._admit(turns[FIRST_TURNS:])
        self._add_content(("handoff", "constraint", "next action", "trap", "decision"), budget)
        ids = dict.fromkeys(entry["id"] for rows in self.rows.values() for entry in rows)
        affordable = takewhile(lambda name: self._spend(estimate_tokens(name), budget), ids)
        self._handles = [] if self.trimmed else list(affordable)

    def reply(self) -> Reply:
        rows, totals = self.rows, self.pack.totals
        return {
            **FRAMED,
            **optional(constraints=rows["constraint"]),
            "constraints_total": totals["constraint"],
            "ready": {
                **optional(next_action=next(iter(rows["next action"]), None)),
                "ready": rows["ready"],
                "ready_total": totals["ready"],
                **optional(cycle=self.pack.cycle),
            },
            **optional(handoff=next(iter(rows["handoff"]), None), decisions=rows["decision"]),
            "decisions_total": totals["decision"],
            **optional(traps=rows["trap"]),
            "traps_total": totals["trap"],
            **optional(rules_files=[file.reply() for file in self.rules_files]),
            **optional(proposals_waiting=self.pack.proposals, handles=self._handles),
            "budget": {
                "token_budget": self.budget,
                "used_tokens": self.used,
                "trimmed_by_budget": self.trimmed,
            },
            **optional(warning=self.pack.warning),
        }

    def _admit(self, entries: list[tuple[str, Capsule]], *, always: bool = False) -> None:
        """Add a row for each note that fits the token budget (all if `always`); count those cut."""
        for role, capsule in entries:
            entry = None if role in self._full else self._row(role, capsule)
            if entry and self._spend(_tokens(entry), None if always else self.budget):
                self.rows[role].append(entry)
            else:
                self._full.add(role)
                self.trimmed += 1

    def _row(self, role: str, capsule: Capsule) -> Reply:
        entry = replies.listing_row(capsule, self.pack.now) | {
            "headline": replies.first_words(capsule.content)
        }
        if role == "handoff":
            entry["age_seconds"] = self.pack.handoff_age_seconds
        note = self.pack.evidence(capsule)
        check = note.check
        self.warnings[capsule.id] = "; ".join(note.warnings(_SHOWN)) or None
        if role == "handoff" or check.warning:
            entry |= note.branch_fields()
        entry |= note.shared_fields() | optional(conflicts_with=note.conflicts_with)
        return entry | optional(applies_to=self.pack.applies_to.get(capsule.id)) | check.known()

    def _add_content(self, roles: Iterable[str], up_to: int) -> None:
        """Add a note's full text to each row that shows only its start, while tokens last."""
        for role in roles:
            for entry, capsule in zip(self.rows[role], self.pack.shown[role], strict=False):
                if "content" in entry or entry["headline"] == capsule.content.rstrip("\r\n"):
                    continue
                cost = _tokens(entry | {"content": capsule.content}) - _tokens(entry)
                if self._spend(cost, up_to):
                    entry["content"] = capsule.content
                    self.in_full.add(capsule.id)

    def _spend(self, cost: int, up_to: int | None) -> bool:
        """Add `cost` to the tokens used if they stay within `up_to`, and return whether they do."""
        fits = up_to is None or self.used + cost <= up_to
        self.used += cost if fits else 0
        return fits


def _tokens(row: Reply) -> int:
    return estimate_tokens(to_text(row))


@contextmanager
def open_pack(context: Context, request: BootstrapRequest, most: int = _SHOWN) -> Iterator[Pack]:
    """Yield the notes that brief a new session, with up to `most` traps and decisions."""
    fence = context.fence(request.project_id, request.project_prefix)
    with serving.reading(context, fence) as team, context.read(fence) as tx:
        yield Pack(context, tx, team, request, most)


def bootstrap(context: Context, request: BootstrapRequest) -> Bootstrap:
    """Return the constraints, decisions and other notes for a new session, within a token limit."""
    with open_pack(context, request) as pack:
        return Bootstrap(pack, request.token_budget)
