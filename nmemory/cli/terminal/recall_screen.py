"""Draws a recall: the verdict, then each result with its source and any doubts about it."""

from collections.abc import Sequence

from rich.console import Group
from rich.text import Text

from nmemory.cli.terminal import screen
from nmemory.cli.terminal.screen import display, grid, joined, literal, multiline, say, section
from nmemory.recall.results import Recall, Result
from nmemory.records.replies import counted, headline
from nmemory.records.times import local_day
from nmemory.safety import taint
from nmemory.workspace.evidence import Evidence

_LISTED_WORDS = 12


def draw_recall(recall: Recall) -> None:
    """Print a search's outcome, its results or near misses, and counts of the notes left out."""
    if recall.matched:
        verdict, style = counted(len(recall.results), "result"), "good"
    else:
        verdict, style = recall.reason if recall.excluded else "Nothing stored matches.", "warn"
    if recall.trimmed:
        flag = "--limit" if recall.trimmed_by_limit else "--budget"
        verdict += f" of {recall.matched:,}; raise {flag} for more"
    display(grid([(literal(recall.outcome, style), literal(verdict))]))
    width = max((len(result.evidence.id) for result in recall.results), default=0)
    for result in recall.results:
        lines = Group(*_text(result), _origin(result), *_checks(result.evidence))
        display("", grid([(literal(result.evidence.id.ljust(width), "id"), lines)]))
    if recall.near_misses and not recall.matched:
        rows = (_near_miss(miss, recall.request.min_support) for miss in recall.near_misses)
        section("Near misses", grid(rows), "not evidence")
    excluded = ", ".join(f"{n:,} {why.replace('_', ' ')}" for why, n in recall.excluded.items())
    if excluded or recall.unmatched:
        display("", screen.labelled(excluded=excluded, no_match_for=_word_list(recall.unmatched)))
    if recall.matching_turns and not recall.matched:
        turns = counted(recall.matching_turns, "matching turn")
        say(f"Transcripts have {turns}: add --transcripts.", "dim")
    for _, error in recall.unreadable:
        say(f"! not searched: {error.message}", "warn")
    say(recall.warning, "warn")


def _origin(result: Result) -> Text:
    evidence, support = result.evidence, result.hit.support
    day = local_day(evidence.valid_from)
    # An anchor from the shell already gives the date.
    since = None if day in evidence.anchor else day
    project = None if evidence.project == "default" else evidence.project
    measure = None if support is None else f"support {support:.2f}"
    scope = f"applies to {', '.join(evidence.applies_to)}" if evidence.applies_to else None
    branch = evidence.branch and f"branch {evidence.branch}"
    imported = taint.IMPORTED if evidence.is_imported else None
    route = screen.shared(evidence.shared_by, evidence.shared_in) or imported
    return joined([evidence.source, evidence.anchor, since, route, project, scope, branch, measure])


def _text(result: Result) -> list[Text]:
    """Return a result's headline and the passage that matched, without repeating their overlap."""
    title, excerpt = headline(result.evidence.text), result.excerpt or ""
    opening = title.removesuffix("…")
    if excerpt.startswith(opening):
        return [Text.assemble(literal(opening, "bold"), multiline(excerpt.removeprefix(opening)))]
    return [literal(title, "bold"), *([multiline(excerpt)] if excerpt else [])]


def _checks(evidence: Evidence) -> list[Text]:
    """Return the ✓ and ! lines for a search result, such as whether its cited code has changed."""
    moved = f", now at {evidence.check.now}" if evidence.check.now else ""
    is_unchanged = evidence.check.drift == "unchanged"
    checks = [literal(f"✓ the cited lines are unchanged{moved}", "good")] if is_unchanged else []
    checks += [literal("✓ done", "good")] if evidence.is_done else []
    doubts, caution = evidence.warnings(_LISTED_WORDS), evidence.caution()
    if caution and caution != taint.IMPORTED:
        doubts.append(f"tainted: it {caution}")
    return checks + [literal(f"! {doubt}", "warn") for doubt in doubts]


def _near_miss(miss: Result, needed: float) -> tuple[Text, Group]:
    labels = (why.text if why.kind == "form" else why.label for why in miss.hit.reasons)
    has, lacks = _word_list(list(dict.fromkeys(labels))), _word_list(miss.hit.missing_terms)
    support = miss.hit.support
    why = [
        None if support is None else f"support {support:.2f}, under {needed:g}",
        has and f"has {has}",
        lacks and f"lacks {lacks}",
    ]
    return literal(miss.evidence.id, "id"), Group(*_text(miss.with_excerpt()), joined(why))


def _word_list(words: Sequence[str]) -> str:
    return ", ".join(words[:_LISTED_WORDS]) + (", …" if len(words) > _LISTED_WORDS else "")
