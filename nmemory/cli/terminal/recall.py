"""A recall: the verdict first, then each result with its source and whatever casts doubt on it."""

from rich.console import Group, RenderableType
from rich.text import Text

from nmemory.cli.output import counted
from nmemory.cli.terminal.screen import Grid, day, joined, passage, plain, put, warning
from nmemory.model.replies import Reply

_LISTED_WORDS = 12


def draw(reply: Reply) -> None:
    if reply["outcome"] == "grounded":
        _grounded(reply)
    else:
        _ungrounded(reply)
    excluded = [f"{n:,} {why.replace('_', ' ')}" for why, n in reply.get("excluded", {}).items()]
    footer = [
        f"excluded: {', '.join(excluded)}" if excluded else None,
        f"no match for: {_listed(reply['unmatched_terms'])}" if reply["unmatched_terms"] else None,
    ]
    if any(footer):
        put("", joined(footer))
    for store in reply.get("unreadable_stores", ()):
        put("", plain(f"! not searched: {store['message']}", "warn"))
    warning(reply.get("warning"))


def _grounded(reply: Reply) -> None:
    found = counted(reply["returned"], "result")
    if reply["trimmed"]:
        flag = "--limit" if reply["trimmed_by_limit"] else "--budget"
        found += f" of {reply['matched']:,}; raise {flag} for more"
    put(joined([plain("grounded", "good"), found], "  "))
    width = max((len(result["id"]) for result in reply["results"]), default=0)
    for result in reply["results"]:
        put("", Grid([plain(result["id"].ljust(width), "id"), Group(*_lines(result))]))


def _lines(result: Reply) -> list[RenderableType]:
    said = result["provenance"]
    origin = [
        said["source"],
        said["anchor"],
        # An anchor from the shell already gives the date.
        None if (since := day(result["freshness"]["valid_from"])) in said["anchor"] else since,
        None if result["project_id"] == "default" else result["project_id"],
        f"support {result['support']:.2f}" if "support" in result else None,
    ]
    return [*_text(result), joined(origin), *_checks(result)]


def _text(result: Reply) -> list[Text]:
    """The headline, and the passage that matched without repeating it."""
    title, excerpt = result["headline"], result.get("excerpt", "")
    opening = title.removesuffix("…")
    if excerpt.startswith(opening):
        return [Text.assemble(plain(opening, "bold"), passage(excerpt.removeprefix(opening)))]
    return [plain(title, "bold"), *([passage(excerpt)] if excerpt else [])]


def _checks(result: Reply) -> list[Text]:
    moved = f", now at {result['anchor_now']}" if "anchor_now" in result else ""
    doubts = {
        "the cited lines have changed": result["anchor_drift"] == "drifted",
        "the cited file is missing": result["anchor_live"] is False,
        f"corrected by {_listed(result.get('corrected_by', []))}": "corrected_by" in result,
        f"conflicts with {_listed(result.get('conflicts_with', []))}": "conflicts_with" in result,
        "tainted: it may hold instructions": result["instruction_taint"],
    }
    stands = result["anchor_drift"] == "unchanged"
    checks = [plain(f"✓ the cited lines are unchanged{moved}", "good")] if stands else []
    return checks + [plain(f"! {doubt}", "warn") for doubt, applies in doubts.items() if applies]


def _ungrounded(reply: Reply) -> None:
    reason = "Nothing stored matches." if reply["outcome"] == "abstain" else reply["reason"]
    put(Grid([plain(reply["outcome"], "warn"), plain(reason)]))
    near = [
        (
            plain(miss["id"], "id"),
            plain(f"has {_listed(miss['matched_terms'])}; lacks {_listed(miss['missing_terms'])}"),
        )
        for miss in reply.get("near_misses", ())
    ]
    if near:
        put("", Grid(*near))


def _listed(words: list[str]) -> str:
    shown = [word.removeprefix("form:") for word in words[:_LISTED_WORDS]]
    return ", ".join(shown) + (", …" if len(words) > _LISTED_WORDS else "")
