"""Under `--brief`, four tools answer as the hook does: a verdict, then whole texts in lines."""

from collections.abc import Callable, Iterable

from nmemory.browse.bootstrap import BootstrapRequest, open_pack
from nmemory.browse.digest import Digest, DigestRequest
from nmemory.browse.list_notes import ListRequest, listed
from nmemory.context import Context
from nmemory.recall.recall_request import RetrieveRequest
from nmemory.recall.results import Recall, Result
from nmemory.recall.retrieve import retrieve
from nmemory.records.definitions import Capsule
from nmemory.records.ids import capsule_id
from nmemory.records.paging import fitting
from nmemory.records.replies import CHARACTERS_PER_TOKEN, awaiting, counted, first_words
from nmemory.render import frame
from nmemory.render.briefing import ROLES, lines_of
from nmemory.store.transaction import Transaction
from nmemory.text.english import commonness
from nmemory.workspace.drift import Checkout
from nmemory.workspace.evidence import Evidence

# The most characters of one text. A recall allows as many as its budget, and at least _SHORTEST.
_LONGEST = 4_000
_SHORTEST = 600
_MOST_WORDS = 6


def retrieve_as_lines(context: Context, request: RetrieveRequest) -> str:
    most = max(_SHORTEST, request.token_budget * CHARACTERS_PER_TOKEN)

    def as_line(result: Result) -> str:
        return frame.line(result.evidence, None, context.project, most, result.excerpt)

    found = retrieve(context, request, as_line)
    if found.matched:
        lines = [_grounded(found)]
        lines += map(as_line, found.results)
    else:
        lines = [f"{found.outcome}: {found.reason}", *map(_near_miss, found.near_misses)]
    return _framed(
        [*lines, *_remarks(found), found.hint if not found.matched else None], found.warning
    )


def _grounded(found: Recall) -> str:
    """A telling word that no result has may mean that they are about something else."""
    verdict = "grounded"
    if lacking := [word for word in found.unmatched if commonness(word) != "everyday"]:
        verdict += f"; no match for {_words(lacking)}"
    if found.trimmed:
        raised = "limit" if found.trimmed_by_limit else "token_budget"
        verdict += f"; {found.trimmed:,} more left out (raise {raised})"
    return f"{verdict}."


def _near_miss(miss: Result) -> str:
    it, lacks = miss.evidence, miss.hit.missing_terms
    notes = [
        "not evidence",
        lacks and f"lacks {_words(lacks)}",
        frame.caution(it),
    ]
    title = frame.quoted(first_words(it.text), _SHORTEST)
    return f"? {it.id} near miss: {title} ({'; '.join(note for note in notes if note)})"


def _remarks(found: Recall) -> Iterable[str]:
    # Weak matches are in almost every reply, and tell a reader nothing.
    if excluded := [f"{n:,} {why}" for why, n in found.excluded.items() if why != "weak_support"]:
        yield f"Excluded: {', '.join(excluded)}."
    for path, error in found.unreadable:
        yield f"Not searched: store {frame.named(path)} [{error.code}]."


def bootstrap_as_lines(context: Context, request: BootstrapRequest) -> str:
    always = ("constraint", "handoff", "next action") if request.token_budget else ("constraint",)
    room, longest = request.token_budget * CHARACTERS_PER_TOKEN, dict.fromkeys(ROLES, _LONGEST)
    with open_pack(context, request) as pack:
        shown, left_out = lines_of(pack, context.project, room, longest, always=always)
    verdict = f"session start: {counted(len(shown), 'capsule')}"
    if left_out:
        totals = ", ".join(f"{role} {n:,}" for role, n in pack.totals.items() if n)
        verdict += f"; {left_out:,} more left out (see memory_retrieve). In all: {totals}"
    loop = f"These block each other in a loop: {' '.join(pack.cycle)}." if pack.cycle else None
    return _framed([f"{verdict}.", *shown.values(), loop, awaiting(pack.proposals)], pack.warning)


def list_as_lines(context: Context, request: ListRequest) -> str:
    fence = context.fence(request.project_id, request.project_prefix)
    with context.store.read() as tx:
        as_line = _line_maker(context, tx)
        shown, lines, more = fitting(listed(context, tx, fence, request), as_line, request.limit)
        warning = context.read_warning(tx, fence)
    older = f'; for older ones, give cursor "{shown[-1].id}"' if more else ""
    return _framed([f"list: {counted(len(lines), 'capsule')}{older}.", *lines[::-1]], warning)


def digest_as_lines(context: Context, request: DigestRequest) -> str:
    with context.store.read() as tx:
        it, as_line = Digest(context, tx, request), _line_maker(context, tx)
        lines = {capsule.id: as_line(capsule, "handoff") for capsule in it.handoffs}
        for capsule in (*it.newest, *it.most_recalled):
            lines[capsule.id] = lines.get(capsule.id) or as_line(capsule)
    projects = ", ".join(f"{frame.named(name)} {n:,}" for name, n in it.listed_projects.items())
    if left_out := len(it.projects) - len(it.listed_projects):
        projects += f", and {left_out:,} more"
    recalled = (f"{capsule_id(c.id)} ({it.usage[c.id][0]:,})" for c in it.most_recalled)
    facts = {
        "Projects": projects,
        "Newest": " ".join(capsule_id(capsule.id) for capsule in it.newest),
        "Most recalled": " ".join(recalled),
        **{
            f"Work {status}": _some(map(capsule_id, ids), n) for status, (ids, n) in it.work.items()
        },
        "Work in a loop": it.loop and " ".join(map(capsule_id, it.loop.nodes)),
        "Open sessions": _some(it.open_session_ids, it.open_sessions),
        "Tiers": ", ".join(f"{tier} {n:,}" for tier, n in it.tiers.items() if n),
        "Proposals awaiting approval": it.proposals,
        "Ready to archive": it.archivable,
        "Journal": "ok" if it.broken is None else f"BROKEN at row {it.broken}",
        "Capsules that the journal lacks": it.unrecorded,
    }
    verdict = f"digest: {counted(sum(it.projects.values()), 'capsule')}."
    said = (f"{name}: {value}." for name, value in facts.items() if value)
    return _framed([verdict, *said, *lines.values()], it.warning)


def _line_maker(context: Context, tx: Transaction) -> Callable[..., str]:
    """For capsules in any state: a line says what keeps one from being current."""
    checkout, now = Checkout(context.roots, tx), context.clock()

    def as_line(capsule: Capsule, role: str | None = None) -> str:
        evidence = Evidence.of(capsule).checked(tx, checkout, now)
        states = [f"NOT CURRENT: {state.label}" for state in capsule.states(now)]
        return frame.line(evidence, role, context.project, _LONGEST, remarks=states)

    return as_line


def _some(ids: Iterable[str], total: int) -> str:
    names = " ".join(ids)
    return f"{total:,} ({names})" if names else f"{total:,}" if total else ""


def _words(words: Iterable[str]) -> str:
    return frame.named(", ".join(list(words)[:_MOST_WORDS]))


def _framed(lines: Iterable[str | None], warning: str | None) -> str:
    # A warning repeats the caller's own words, so it is quoted too.
    said = [*lines, warning and f"Warning: {frame.quoted(warning, _SHORTEST)}"]
    return frame.framed(filter(None, said))
