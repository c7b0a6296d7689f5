"""Holds a search's results, trims them to the token budget, and builds the JSON reply."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from nmemory.context import Context
from nmemory.recall.excerpts import excerpt
from nmemory.recall.lanes.lane import WEAK, Hit
from nmemory.recall.recall_request import RetrieveRequest
from nmemory.records import replies
from nmemory.records.definitions import Capsule, Edge
from nmemory.records.errors import NMemoryError
from nmemory.records.ids import capsule_id, is_shared
from nmemory.records.replies import FRAMED, Reply, counted, first_words, headline, optional, rounded
from nmemory.store import capsules, edges
from nmemory.store.transaction import Transaction
from nmemory.workspace.evidence import Evidence

NEAR_MISSES = 3
_MOST_LINKED = 3


class Result(NamedTuple):
    """One note or transcript turn that a search found, with why and how well it matched."""

    evidence: Evidence
    hit: Hit
    decayed_weight: float = 0
    # The passage that matched, if it lies beyond the headline.
    excerpt: str | None = None
    # How many further matches only repeat this text, and were left out for that.
    copies: int = 0
    # Its entry in the reply, if that was already made to see whether it fits the budget.
    entry: Reply | None = None
    tokens: int = 0

    def with_excerpt(self) -> "Result":
        """Return this result with the passage that matched, if the headline does not show it."""
        return self._replace(excerpt=excerpt(self.evidence.text, self.hit.words))

    def reply(self) -> Reply:
        """Return this result as one entry in the `results` list of a search's JSON reply."""
        evidence, capsule = self.evidence, self.evidence.capsule
        standing: Reply = {}
        checked: Reply = {}
        if capsule:
            standing = {
                "authority_class": capsule.authority,
                "confidence": capsule.confidence,
                "decayed_weight": rounded(self.decayed_weight),
            }
            checked = {"anchor_live": evidence.check.live, "anchor_drift": evidence.check.drift}
            checked |= evidence.check.further_fields()
        return {
            **FRAMED,
            "id": evidence.id,
            "project_id": evidence.project,
            "headline": headline(evidence.text),
            **optional(excerpt=self.excerpt),
            "instruction_taint": evidence.taint,
            **standing,
            "provenance": {
                "source": evidence.source,
                "anchor": evidence.anchor,
                "source_hash": evidence.source_hash,
            },
            **checked,
            **optional(
                anchor_now=evidence.check.now,
                applies_to=evidence.applies_to,
                also_at=evidence.also_at,
            ),
            **evidence.shared_fields(),
            **evidence.branch_fields(),
            **evidence.epistemics,
            "freshness": {
                "valid_from": evidence.valid_from,
                "valid_to": capsule and capsule.attestation.valid_to,
            },
            "matched_terms": self.hit.matched_terms,
            **_measures(self.hit),
            **optional(
                done=evidence.is_done,
                conflicts_with=evidence.conflicts_with,
                corrected_by=evidence.corrected_by,
                local_only=evidence.prefix and capsule and capsule.local_only,
                store=evidence.store,
            ),
        }

    def near_miss_reply(self) -> Reply:
        return {
            "id": self.evidence.id,
            "headline": first_words(self.evidence.text),
            "matched_terms": self.hit.matched_terms,
            "missing_terms": self.hit.missing_terms,
            **optional(instruction_taint=self.evidence.taint, store=self.evidence.store),
        }


# Gives the line that a result becomes, for a reply in lines of text and not in JSON.
AsLine = Callable[[Result], str]


class Recall(NamedTuple):
    """The answer to one search: the results that fit the budget, and counts of those left out."""

    request: RetrieveRequest
    results: list[Result]
    # How much evidence there is, of which `results` is what fits.
    matched: int
    # How many matches were excluded, by reason.
    excluded: dict[str, int]
    # Current texts that lacked only support. They are not evidence.
    near_misses: list[Result]
    # The terms, or words of the question, that nothing matched.
    unmatched: list[str]
    warning: str | None = None
    # The other stores that could not be searched, by path.
    unreadable: Sequence[tuple[str, NMemoryError]] = ()
    # Turns of transcripts that match, where those were not asked for and nothing else does.
    matching_turns: int = 0
    # Why the model that is chosen could not be used.
    model_fault: str | None = None
    # Which of the repository's shared notes are not served, and why.
    team_notice: str | None = None

    @property
    def outcome(self) -> str:
        """The status: `grounded`, `missing_evidence` (all excluded) or `abstain` (no match)."""
        return "grounded" if self.matched else "missing_evidence" if self.excluded else "abstain"

    @property
    def trimmed(self) -> int:
        """How many valid matches were left out to fit the result limit or the token budget."""
        return self.matched - sum(1 + result.copies for result in self.results)

    @property
    def trimmed_by_limit(self) -> int:
        return self.trimmed if len(self.results) == self.request.limit else 0

    @property
    def reason(self) -> str:
        """A sentence that tells the caller why the search found no usable note."""
        if not self.excluded:
            return "Nothing stored matches. Do not answer from memory."
        if self.excluded.keys() == {WEAK}:
            if any(miss.hit.matched_by("meaning") for miss in self.near_misses):
                return "Stored notes resemble the question, but none closely enough."
            return "Stored notes share words with the question, but none covers enough of it."
        return "Stored notes match, but none may be offered as current evidence."

    @property
    def hint(self) -> str:
        """Advice after a failed search: read a near miss, or search the transcripts too."""
        steps = []
        if self.near_misses:
            steps.append(
                "Near misses are not evidence. If one looks relevant, read it with memory_get, "
                "or ask again in its words."
            )
        if self.matching_turns:
            steps.append(
                f"Transcripts have {counted(self.matching_turns, 'matching turn')}: ask again with "
                "include_transcripts (in a shell, --transcripts)."
            )
        return " ".join(steps)

    def reply(self) -> Reply:
        unreadable = [{"store": path, **why.as_reply()["error"]} for path, why in self.unreadable]
        if self.matched:
            verdict = {
                "results": [result.entry or result.reply() for result in self.results],
                "matched": self.matched,
                "returned": len(self.results),
                "trimmed": self.trimmed,
                "trimmed_by_limit": self.trimmed_by_limit,
                "trimmed_by_budget": self.trimmed - self.trimmed_by_limit,
                "token_budget": self.request.token_budget,
                **optional(excluded=self.excluded),
            }
        else:
            verdict = optional(
                excluded_count=sum(self.excluded.values()),
                excluded=self.excluded,
                reason=self.reason,
                **(FRAMED if self.near_misses else {}),
                near_misses=[miss.near_miss_reply() for miss in self.near_misses],
                hint=self.hint,
            )
        warnings = optional(warning=self.warning, unreadable_stores=unreadable)
        return {"outcome": self.outcome, **verdict, "unmatched_terms": self.unmatched, **warnings}


def within_budget(
    ranked: Iterable[Result], request: RetrieveRequest, as_line: AsLine | None
) -> list[Result]:
    """Return the first results, as many as fit the request's limit and token budget.

    The very first is always read, and is kept whatever it costs unless the budget is 0. JSON
    lists every match; in lines, copies of one text take one place.
    """
    results: dict[object, Result] = {}
    spent = 0
    for result in ranked:
        key = result.evidence.copy_key() if as_line else len(results)
        if first := results.get(key):
            results[key] = first._replace(copies=first.copies + 1)
            continue
        entry = None if as_line else result.reply()
        tokens = replies.estimate_tokens(as_line(result) if as_line else replies.to_text(entry))
        spent += tokens
        if 0 in (request.limit, request.token_budget) or (results and spent > request.token_budget):
            break
        results[key] = result._replace(entry=entry, tokens=tokens)
        if len(results) == request.limit:
            break
    return list(results.values())


def add_links(context: Context, tx: Transaction, results: list[Result], budget: int) -> None:
    """Add to each result's JSON up to three current notes linked to it, if the budget allows."""
    notes = (result.evidence.capsule for result in results if not result.evidence.prefix)
    own = {note.id: note for note in notes if note and not is_shared(note.id)}
    neighbours, now = edges.neighbours(tx, list(own)), context.clock()
    if not neighbours:
        return
    ends = capsules.load(tx, {end for _, end, _ in neighbours} - context.withheld)
    current = {note.id: note for note in ends if not (note.exclusion(now) or note.corrupt)}
    budget -= sum(result.tokens for result in results)
    entries = {result.evidence.id: result.entry or {} for result in results}
    linked: dict[int, dict[int, Reply]] = defaultdict(dict)
    for number, end, edge in neighbours:
        other = current.get(end)
        is_in_reach = other and (other.project == own[number].project or other.scope == "global")
        if other and is_in_reach and len(linked[number]) < _MOST_LINKED:
            link = _link(edge, other)
            budget -= replies.estimate_tokens(replies.to_text({"linked": [link]}))
            if budget >= 0:
                linked[number][end] = link
                entries[capsule_id(number)]["linked"] = list(linked[number].values())


def _link(edge: Edge, other: Capsule) -> Reply:
    return {
        "id": capsule_id(other.id),
        "headline": first_words(other.content),
        "edge": f"{capsule_id(edge.from_id)} {edge.kind} {capsule_id(edge.to_id)}",
        "is_evidence": False,
        **optional(instruction_taint=other.taint),
    }


def _measures(hit: Hit) -> Reply:
    measures = {
        "support": hit.support,
        "relevance": hit.relevance and rounded(hit.relevance),
        "bm25": float(f"{hit.bm25:.3g}") if hit.bm25 else None,
        "vector_similarity": hit.similarity and rounded(hit.similarity, 4),
        "fusion_rank": hit.fusion_rank,
    }
    return {name: value for name, value in measures.items() if value is not None}
