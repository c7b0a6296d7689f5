"""Formats retrieve, bootstrap, list and digest replies as lines of text, for `--brief`."""

from collections.abc import Callable, Iterable

from nmemory.browse.bootstrap import BootstrapRequest, open_pack
from nmemory.browse.digest import Digest, DigestRequest
from nmemory.browse.list_notes import ListRequest, NotePage
from nmemory.context import Context
from nmemory.recall.recall_request import RetrieveRequest
from nmemory.recall.results import Recall, Result
from nmemory.recall.retrieve import retrieve
from nmemory.records.definitions import Capsule
from nmemory.records.ids import capsule_id
from nmemory.records.replies import CHARACTERS_PER_TOKEN, counted, first_words, proposals_notice
from nmemory.records.times import local_day
from nmemory.render import frame
from nmemory.render.briefing import ROLES, lines_of
from nmemory.store.transaction import Transaction
from nmemory.team import serving
from nmemory.text.english import commonness
from nmemory.workspace.drift import Checkout

# The most characters of one text. A recall allows as many as its budget, and at least _SHORTEST.
_LONGEST = 4_000
_SHORTEST = 600
_MOST_WORDS = 6


def retrieve_as_lines(context: Context, request: RetrieveRequest) -> str:
    """Search the notes, and return text: whether any matched, and a line per match or near miss."""
    most = max(_SHORTEST, request.token_budget * CHARACTERS_PER_TOKEN)

    def as_line(result: Result) -> str:
        note, is_timed = result.evidence, result.hit.matched_by("date") or request.since
        remarks = [local_day(note.valid_from)] if is_timed and note.capsule else []
        return frame.line(note, None, context.project, most, result.excerpt, remarks)

    recall = retrieve(context, request, as_line)
    if recall.matched:
        lines = [_grounded(recall), *map(as_line, recall.results)]
    else:
        lines = [f"{recall.outcome}: {recall.reason}", *map(_near_miss, recall.near_misses)]
    # Weak matches are in almost every reply, and tell a reader nothing.
    if excluded := [f"{n:,} {why}" for why, n in recall.excluded.items() if why != "weak_support"]:
        lines.append(f"Excluded: {', '.join(excluded)}.")
    for path, error in recall.unreadable:
        lines.append(f"Not searched: store {frame.named(path)} [{error.code}].")
    return _framed([*lines, None if recall.matched else recall.hint], recall.warning)


def _grounded(recall: Recall) -> str:
    """Return a search reply's first line: "grounded", unmatched words, and how many were cut."""
    verdict = "grounded"
    if lacking := [word for word in recall.unmatched if commonness(word) != "everyday"]:
        verdict += f"; no match for {_words(lacking)}"
    if recall.trimmed:
        raised = "limit" if recall.trimmed_by_limit else "token_budget"
        verdict += f"; {recall.trimmed:,} more left out (raise {raised})"
    return f"{verdict}."


def _near_miss(miss: Result) -> str:
    evidence, lacks = miss.evidence, miss.hit.missing_terms
    notes = ["not evidence", lacks and f"lacks {_words(lacks)}", frame.caution(evidence)]
    title = frame.quoted(first_words(evidence.text), _SHORTEST)
    return f"? {evidence.id} near miss: {title} ({'; '.join(note for note in notes if note)})"


def bootstrap_as_lines(context: Context, request: BootstrapRequest) -> str:
    """Return the notes for a session's start, a line for each."""
    always = ("constraint", "handoff", "next action") if request.token_budget else ("constraint",)
    room, longest = request.token_budget * CHARACTERS_PER_TOKEN, dict.fromkeys(ROLES, _LONGEST)
    with open_pack(context, request) as pack:
        shown, left_out = lines_of(pack, context.project, room, longest, always=always)
        rules = frame.rules_lines(pack.rules.for_bootstrap() if request.token_budget else [])
    verdict = f"session start: {counted(len(shown), 'note')}"
    if left_out:
        totals = ", ".join(f"{role} {n:,}" for role, n in pack.totals.items() if n)
        verdict += f"; {left_out:,} more left out (see memory_retrieve). In all: {totals}"
    loop = f"These block each other in a loop: {' '.join(pack.cycle)}." if pack.cycle else None
    lines = [f"{verdict}.", *shown.values(), *rules, loop, proposals_notice(pack.proposals)]
    return _framed(lines, pack.warning)


def list_as_lines(context: Context, request: ListRequest) -> str:
    """Return a page of notes, oldest first, a line for each."""
    fence = context.fence(request.project_id, request.project_prefix)
    with serving.reading(context, fence) as team, context.read(fence) as tx:
        page = NotePage(context, tx, team, request, _line_maker(context, tx, team.notes))
    older = f'; for older ones, give cursor "{page.next_cursor}"' if page.next_cursor else ""
    verdict = f"list: {counted(len(page.rows), 'note')}{older}."
    return _framed([verdict, *page.rows[::-1]], page.warning)


def digest_as_lines(context: Context, request: DigestRequest) -> str:
    """Return the store's totals as text, with its handoffs and newest and most recalled notes."""
    with context.read() as tx:
        digest, as_line = Digest(context, tx, request), _line_maker(context, tx)
        lines = {capsule.id: as_line(capsule, "handoff") for capsule in digest.handoffs}
        for capsule in (*digest.newest, *digest.most_recalled):
            lines[capsule.id] = lines.get(capsule.id) or as_line(capsule)
    projects = ", ".join(f"{frame.named(name)} {n:,}" for name, n in digest.listed_projects.items())
    if left_out := len(digest.projects) - len(digest.listed_projects):
        projects += f", and {left_out:,} more"
    recalls = {capsule_id(note.id): digest.usage[note.id][0] for note in digest.most_recalled}
    facts = {
        "Projects": projects,
        "Newest": " ".join(capsule_id(capsule.id) for capsule in digest.newest),
        "Most recalled": " ".join(f"{name} ({count:,})" for name, count in recalls.items()),
        **{f"Work {key}": _some(map(capsule_id, ids), n) for key, (ids, n) in digest.work.items()},
        "Work in a loop": digest.loop and " ".join(map(capsule_id, digest.loop.nodes)),
        "Open sessions": _some(digest.open_session_ids, digest.open_sessions),
        "Tiers": ", ".join(f"{tier} {n:,}" for tier, n in digest.tiers.items() if n),
        "Proposals awaiting approval": digest.proposals,
        "Ready to archive": digest.archivable,
        "Journal": "ok" if digest.broken is None else f"BROKEN at row {digest.broken}",
        "Notes that the journal lacks": digest.unrecorded,
    }
    verdict = f"digest: {counted(sum(digest.projects.values()), 'note')}."
    totals = (f"{name}: {value}." for name, value in facts.items() if value)
    return _framed([verdict, *totals, *lines.values()], digest.warning)


def _line_maker(
    context: Context, tx: Transaction, shared: serving.SharedNotes | None = None
) -> Callable[..., str]:
    """Return a function that formats a note as one line, flagged NOT CURRENT if it is outdated."""
    checkout, now = Checkout(context.roots, tx), context.clock()

    def as_line(capsule: Capsule, role: str | None = None) -> str:
        evidence = serving.evidence(capsule, tx, checkout, shared, now)
        states = [f"NOT CURRENT: {state.label}" for state in capsule.states(now)]
        return frame.line(evidence, role, context.project, _LONGEST, remarks=states)

    return as_line


def _some(ids: Iterable[str], total: int) -> str:
    """Format a count with sample ids, as in "12 (cap-1 cap-2)", or return "" for zero."""
    names = " ".join(ids)
    return f"{total:,} ({names})" if names else f"{total:,}" if total else ""


def _words(words: Iterable[str]) -> str:
    return frame.named(", ".join(list(words)[:_MOST_WORDS]))


def _framed(lines: Iterable[str | None], warning: str | None) -> str:
    """Join the non-empty lines inside `<nmemory>` tags, with any warning last."""
    # A warning repeats the caller's own words, so it is quoted too.
    all_lines = [*lines, warning and f"Warning: {frame.quoted(warning, _SHORTEST)}"]
    return frame.framed(filter(None, all_lines))
