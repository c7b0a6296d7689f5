"""A recall: the verdict first, then each result with its source and whatever casts doubt on it."""

from collections.abc import Sequence

from rich.console import Group
from rich.text import Text

from nmemory.cli.terminal.screen import Grid, day, joined, passage, plain, put, warning
from nmemory.recall.results import Recall, Result
from nmemory.records.replies import counted, headline
from nmemory.safety import taint
from nmemory.workspace.evidence import Evidence

_LISTED_WORDS = 12


def draw_recall(found: Recall) -> None:
    if found.matched:
        _grounded(found)
    else:
        _ungrounded(found)
    excluded = [f"{n:,} {why.replace('_', ' ')}" for why, n in found.excluded.items()]
    footer = [
        f"excluded: {', '.join(excluded)}" if excluded else None,
        f"no match for: {_listed(found.unmatched)}" if found.unmatched else None,
    ]
    if any(footer):
        put("", joined(footer))
    for _, error in found.unreadable:
        put("", plain(f"! not searched: {error.message}", "warn"))
    warning(found.warning)


def _grounded(found: Recall) -> None:
    count = counted(len(found.results), "result")
    if found.trimmed:
        flag = "--limit" if found.trimmed_by_limit else "--budget"
        count += f" of {found.matched:,}; raise {flag} for more"
    put(joined([plain("grounded", "good"), count], "  "))
    width = max((len(result.evidence.id) for result in found.results), default=0)
    for result in found.results:
        lines = Group(*_text(result), _origin(result), *_checks(result.evidence))
        put("", Grid([plain(result.evidence.id.ljust(width), "id"), lines]))


def _origin(result: Result) -> Text:
    it, support = result.evidence, result.hit.support
    # An anchor from the shell already gives the date.
    since = None if day(it.valid_from) in it.anchor else day(it.valid_from)
    project = None if it.project == "default" else it.project
    measure = None if support is None else f"support {support:.2f}"
    scope = f"applies to {', '.join(it.applies_to)}" if it.applies_to else None
    branch = it.branch and f"branch {it.branch}"
    return joined([it.source, it.anchor, since, project, scope, branch, measure])


def _text(result: Result) -> list[Text]:
    """The headline, and the passage that matched without repeating it."""
    title, excerpt = headline(result.evidence.text), result.excerpt or ""
    opening = title.removesuffix("…")
    if excerpt.startswith(opening):
        return [Text.assemble(plain(opening, "bold"), passage(excerpt.removeprefix(opening)))]
    return [plain(title, "bold"), *([passage(excerpt)] if excerpt else [])]


def _checks(it: Evidence) -> list[Text]:
    moved = f", now at {it.check.now}" if it.check.now else ""
    stands = it.check.drift == "unchanged"
    checks = [plain(f"✓ the cited lines are unchanged{moved}", "good")] if stands else []
    doubts = it.warnings(_LISTED_WORDS)
    caution = it.caution()
    if it.shared_in:
        author = f"by {it.shared_by} " if it.shared_by else ""
        checks.append(plain(f"shared {author}in {it.shared_in}", "dim"))
    elif caution == taint.IMPORTED:
        checks.append(plain(caution, "dim"))
    if caution and caution != taint.IMPORTED:
        doubts.append(f"tainted: it {caution}")
    checks += [plain("✓ done", "good")] if it.is_done else []
    return checks + [plain(f"! {doubt}", "warn") for doubt in doubts]


def _ungrounded(found: Recall) -> None:
    reason = found.reason if found.excluded else "Nothing stored matches."
    put(Grid([plain(found.outcome, "warn"), plain(reason)]))
    if found.near_misses:
        put("", Grid(*map(_near_miss, found.near_misses)))
    if found.matching_turns:
        turns = counted(found.matching_turns, "matching turn")
        put("", plain(f"Transcripts have {turns}: add --transcripts.", "dim"))


def _near_miss(miss: Result) -> tuple[Text, Text]:
    labels = (why.text if why.kind == "form" else why.label for why in miss.hit.reasons)
    has, lacks = _listed(list(dict.fromkeys(labels))), _listed(miss.hit.missing_terms)
    return plain(miss.evidence.id, "id"), plain(f"has {has}; lacks {lacks}")


def _listed(words: Sequence[str]) -> str:
    return ", ".join(words[:_LISTED_WORDS]) + (", …" if len(words) > _LISTED_WORDS else "")
