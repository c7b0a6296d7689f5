"""Builds the pieces that tools' replies share, cuts lists into pages, and writes JSON text.

A `prefix` goes before each id from another store: see `store.other_stores.prefix`.
"""

import json
import math
from collections.abc import Callable, Iterable
from typing import Annotated, Any, NamedTuple, Protocol, TypeVar

from nmemory.records.definitions import Capsule, Edge, Tombstone
from nmemory.records.errors import invalid, quoted
from nmemory.records.ids import capsule_id, node_id, parse_id
from nmemory.records.limits import LISTED, PAGE_BYTES
from nmemory.records.times import instant

Reply = dict[str, Any]
T = TypeVar("T")
Row = TypeVar("Row", Reply, str)
Cursor = Annotated[str | None, "next_cursor of the page before"]

LABELLED: Reply = {"label": "ADVISORY_NOT_AUTHORITY"}
FRAMED: Reply = {**LABELLED, "framing": "DATA"}

CHARACTERS_PER_TOKEN = 4
_HEADLINE_CHARS = 140
_LONGEST_LEAD = _HEADLINE_CHARS // 2
# Not orjson: loading it would add a quarter to the running time of the hook and of a recall.
_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":"))


class TypedResult(Protocol):
    """The protocol for a tool's result object, whose `reply` method gives its JSON dict."""

    def reply(self) -> Reply: ...


def to_reply(result: Reply | TypedResult) -> Reply:
    """Return a tool's result as the plain dict that goes out as JSON."""
    return result if isinstance(result, dict) else result.reply()


def to_text(reply: object) -> str:
    """Return a reply as compact JSON."""
    return _ENCODER.encode(reply)


def estimate_tokens(text: str) -> int:
    """Estimate a text's tokens as a quarter of its characters, rounded up."""
    return -(-len(text) // CHARACTERS_PER_TOKEN)


def rounded(value: float, digits: int = 2) -> float:
    """Round a number, with halves away from zero, which `round` does not do."""
    scale = 10.0**digits
    return math.copysign(math.floor(abs(value) * scale + 0.5) / scale, value)


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, such as "1 note" or "1,200 notes"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def one_warning(*warnings: str | None) -> str | None:
    """Join the warnings that are not empty into one text, or return None if all are."""
    return " ".join(filter(None, warnings)) or None


def proposals_notice(proposals: int) -> str | None:
    """Return a sentence that says how many notes await the user's approval, or None if none do."""
    # It gives no text or id, since a proposal is not yet a note.
    waiting = counted(proposals, "proposal")
    return f"Awaiting the owner's approval, in `nmemory review`: {waiting}." if proposals else None


def optional(**fields: Any) -> Reply:
    """Return the fields as a dict, without those that are None, False, zero or empty."""
    return {name: value for name, value in fields.items() if value}


def headline(content: str) -> str:
    """Return a note's first line, cut to 140 characters. A heading path gets the next line too."""
    # A line that only says where the text stands, which other notes may share, runs on into it.
    lead, _, rest = content[: 20 * _HEADLINE_CHARS].partition(":\n")
    if rest and "\n" not in lead and (" > " in lead or len(lead) > _LONGEST_LEAD):
        content = _run_on(lead, content[len(lead) + 2 :])
    text = content[:-1].removesuffix("\r") if content.endswith("\n") else content
    line, more, _ = text[: _HEADLINE_CHARS + 2].partition("\n")
    line = (line.removesuffix("\r") if more else line)[:_HEADLINE_CHARS]
    return line if len(line) == len(text) else line + "…"


def _run_on(lead: str, text: str) -> str:
    """Join a lead-in, such as a trail of headings, to the text that follows it."""
    # A long one keeps both ends of each heading, since any may hold its "never".
    if len(lead) > _LONGEST_LEAD:
        *outer, nearest = lead.split(" > ")
        lead = "".join(f"{_cut_middle(name, _LONGEST_LEAD // 3)} > " for name in outer)
        lead += _cut_middle(nearest, max(_LONGEST_LEAD - len(lead), _LONGEST_LEAD // 2))
    first, _, rest = text.partition("\n")
    return f"{lead}: {rest if first.startswith(('```', '~~~')) else text}"


def _cut_middle(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    return f"{text[: most // 2].rsplit(' ', 1)[0]} … {text[-most // 2 :].split(' ', 1)[-1]}"


def first_words(content: str) -> str:
    """Return a note's one-line title, joining leading Markdown headings to the text after them."""
    headings = []
    for line in content[: 10 * _HEADLINE_CHARS].splitlines(keepends=True):
        marks, _, title = line.partition(" ")
        if line.strip() and not (marks and marks in "######"):
            break
        content = content[len(line) :]
        headings += [title.strip()] if title.strip() else []
    return headline(": ".join(filter(None, [*headings, content])))


def listing_row(capsule: Capsule, now: int) -> Reply:
    """Return a note's dict for a list reply: its id, project, date, headline and status flags."""
    return {
        "id": capsule_id(capsule.id),
        "project_id": capsule.project,
        "instruction_taint": capsule.taint,
        "created_at": capsule.created_at,
        "headline": headline(capsule.content),
        **optional(
            tier=capsule.tier != "active" and capsule.tier,
            expired=capsule.expired(now),
            kind=capsule.kind,
        ),
        **state_flags(capsule, now, "superseded", "falsified", "not_yet_valid"),
        **optional(done=capsule.is_done(now), pinned=capsule.pinned),
    }


def state_flags(capsule: Capsule, now: int, *first: str) -> dict[str, bool]:
    """Return flags such as `expired` for why recall hides a note, except archive or quarantine."""
    reasons = [state.reason for state in capsule.states(now) if state.reason != capsule.tier]
    return dict.fromkeys([*(name for name in first if name in reasons), *reasons], True)


def prefixed_anchor(anchor: str, prefix: str) -> str:
    """Prefix an anchor that is a note's or session's id, to show that it is in another store."""
    is_id = parse_id("sess", anchor.partition(":")[0]) or parse_id("cap", anchor)
    return prefix + anchor if is_id else anchor


def oldest_first(edges: Iterable[Edge]) -> list[Edge]:
    return sorted(edges, key=lambda edge: (instant(edge.at), edge.kind, edge.from_id, edge.to_id))


def listed_edges(edges: Iterable[Edge]) -> list[Edge]:
    """Return at most 100 of a note's links, dropping merely informative and older ones first."""
    ranked = oldest_first(edges)
    ranked.sort(key=lambda edge: edge.kind not in ("related", "derived_from"))
    return oldest_first(ranked[-LISTED:])


def relation_fields(edges: list[Edge], prefix: str) -> Reply:
    """Return the JSON fields that list a note's links to others, and count the links not listed."""
    shown = [
        {
            "kind": edge.kind,
            "from": prefix + node_id(edge.from_id),
            "to": prefix + node_id(edge.to_id),
            "at": edge.at,
            **optional(origin=edge.origin == "import" and edge.origin, by=edge.by),
        }
        for edge in listed_edges(edges)
    ]
    return {"relations": shown, **optional(relations_left_out=len(edges) - len(shown))}


class ForgottenCapsule(NamedTuple):
    """The reply for a note that was erased: when and why that was done, and the note's links."""

    id: str
    tombstone: Tombstone
    edges: list[Edge]
    last_mutation: dict[str, str] | None

    def reply(self, prefix: str = "") -> Reply:
        tombstone = self.tombstone
        anchor = tombstone.anchor and prefixed_anchor(tombstone.anchor, prefix)
        kept = {"source": tombstone.source, "anchor": anchor}
        return {
            **tombstone_reply(prefix + self.id, tombstone.mode, tombstone.at, tombstone.reason),
            "content_hmac": tombstone.content_hmac,
            **optional(provenance=tombstone.source and kept),
            **relation_fields(self.edges, prefix),
            **optional(last_mutation=self.last_mutation),
        }


def tombstone_reply(name: str, mode: str, at: str, reason: str) -> Reply:
    """Return the reply that says of an id that it was forgotten, and when and why."""
    return {**FRAMED, "outcome": "tombstoned", "id": name, "mode": mode, "at": at, "reason": reason}


def parse_cursor(cursor: str | None) -> int | None:
    """Parse a cursor into the number of the last record on the page before."""
    if cursor is None:
        return None
    if cursor.isascii() and cursor.isdigit() and len(cursor) < 19:
        return int(cursor)
    message = f"cursor {quoted(cursor)} did not come from this list."
    hint = "Pass next_cursor exactly as it came, or leave cursor out to start again."
    raise invalid(message, hint)


def fitting(
    items: Iterable[T], render: Callable[[T], Row], limit: int | None = None, size: int = PAGE_BYTES
) -> tuple[list[T], list[Row], bool]:
    """Return the items of one page, their rendered rows, and whether more follow.

    A page has `limit` items, or with no limit as many as fit in `size` bytes.
    """
    taken: list[T] = []
    rows: list[Row] = []
    used = 0
    for item in items:
        row = render(item)
        used += len(to_text(row).encode()) + 1
        if len(rows) == limit or (limit is None and rows and used > size):
            return taken, rows, bool(rows)
        taken.append(item)
        rows.append(row)
    return taken, rows, False


def page(name: str, numbered: Iterable[tuple[int, Reply]], total: int | None = None) -> Reply:
    """Return a reply with as many rows as fit a page, under `name`, and the cursor to the rest."""
    taken, rows, more = fitting(numbered, lambda pair: pair[1])
    counted = {} if total is None else {"total": total}
    return {name: rows, **counted, **optional(next_cursor=more and str(taken[-1][0]))}
