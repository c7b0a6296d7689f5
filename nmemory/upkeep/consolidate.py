"""memory_consolidate: proposes notes to merge, archive or quarantine, and search aliases."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Annotated

from nmemory.context import Context
from nmemory.gate.writer import writing
from nmemory.records.definitions import Tier
from nmemory.records.ids import capsule_id
from nmemory.records.replies import FRAMED, Reply, optional, rounded
from nmemory.records.requests import request
from nmemory.store import aliases, derived, listing, references, usage
from nmemory.store.transaction import Transaction
from nmemory.text.english import commonness
from nmemory.text.similarity import Group, Grouping, is_comparable
from nmemory.text.words import stem

# With these, a reply stays near 10 KB on any store.
_MOST_DUPES, _MOST_MOVES = 10, 30
_MOST_PROPOSALS = _MOST_MEMBERS = 20
# Only words that start as a missed term does are considered as its alias.
_SAME_START = 4
_MISSPELLING = 0.9

Move = tuple[int, Tier, str]


@request
class ConsolidateRequest:
    apply_tiers: Annotated[bool, "Carry out all tier moves, listed or left out"] = False


def consolidate(context: Context, request: ConsolidateRequest) -> Reply:
    """Suggest similar notes to combine, search synonyms, and notes to archive or quarantine."""
    # With `apply_tiers`, archive and quarantine those notes too.
    with context.read() as tx:
        considered, vocabulary, by_taint = _read_words(tx)
        doubles = listing.duplicates(tx, tx.reach)
        missed = [miss for miss in usage.frequent_misses(tx) if not aliases.of_term(tx, miss[0])]
    groupings = [Grouping(texts) for texts in by_taint]
    groups = [group for grouping in groupings for group in grouping.groups()]
    # Where not all fit, the closest and then the smallest groups are the ones worth a look.
    groups.sort(key=lambda group: (-group.score, len(group.members), group.members[0]))
    proposals = list(_alias_proposals(missed, vocabulary))
    # Last, so that nothing can fail once the moves are committed.
    moves = _tier_moves(context, request.apply_tiers)
    plan = {
        "exact_dupes": [
            {"keep": capsule_id(first), "drop": capsule_id(repeat), "source_hash": source_hash}
            for first, repeat, source_hash in doubles[:_MOST_DUPES]
        ],
        "merge_proposals": list(map(_merge_proposal, sorted(groups[:_MOST_PROPOSALS]))),
        "tier_moves": [
            {"id": capsule_id(number), "to": tier, "reason": reason}
            for number, tier, reason in moves[:_MOST_MOVES]
        ],
        "alias_proposals": proposals[:_MOST_PROPOSALS],
    }
    totals = zip(plan, (len(doubles), len(groups), len(moves), len(proposals)), strict=True)
    return {
        **FRAMED,
        "considered": considered,
        "plan": plan,
        "store_invariant_breach": bool(doubles),
        "applied": request.apply_tiers,
        "applied_tier_moves": len(moves) if request.apply_tiers else 0,
        **optional(
            left_out=optional(**{name: total - len(plan[name]) for name, total in totals}),
            approximate=not all(grouping.exhaustive for grouping in groupings),
        ),
    }


def _tier_moves(context: Context, apply: bool) -> list[Move]:
    """Return the notes that are due for quarantine or the archive, and move them if `apply`."""
    # Text never changes, so it is scanned before the lock is taken.
    with context.read() as tx:
        hostile = [n for n in listing.tainted_imports(tx) if derived.is_hostile_import(tx, n)]
        if not apply:
            return _due_moves(tx, hostile, context.clock())
    with writing(context, "memory_consolidate") as writer:
        moves = _due_moves(writer.tx, hostile, writer.now)
        for number, tier, _ in moves:
            writer.label(number, {"tier": tier})
    return moves


def _due_moves(tx: Transaction, hostile: list[int], now: int) -> list[Move]:
    still_tainted = set(hostile).intersection(listing.tainted_imports(tx))
    why = "imported text that reads as instructions"
    moves: list[Move] = [(number, "quarantined", why) for number in still_tainted]
    for number, expired in listing.archivable(tx, now):
        why = "expired" if expired else "never recalled in over 180 days"
        moves.append((number, "archived", f"superseded, and {why}"))
    return sorted(move for move in moves if references.in_reach(tx, move[0]))


def _read_words(tx: Transaction) -> tuple[int, set[str], list[dict[int, tuple[str, ...]]]]:
    """Return the count of the caller's notes, their vocabulary, and each note's words.

    Notes flagged as possible prompt injection have their own group, so as not to join the others.
    """
    considered = 0
    vocabulary: set[str] = set()
    by_taint: list[dict[int, tuple[str, ...]]] = [{}, {}]
    for number, indexed, taint, in_use in listing.words(tx, tx.reach):
        considered += 1
        words = set(map(sys.intern, indexed.split()))
        vocabulary |= words
        if in_use and is_comparable(words):
            by_taint[taint][number] = tuple(words)
    return considered, vocabulary, by_taint


def _merge_proposal(group: Group) -> Reply:
    return {
        "ids": list(map(capsule_id, group.members[:_MOST_MEMBERS])),
        "containment_score": rounded(group.score),
        "rationale": "Each shares half its words or more with another.",
        **optional(ids_left_out=max(0, len(group.members) - _MOST_MEMBERS)),
    }


def _alias_proposals(missed: list[tuple[str, int]], vocabulary: set[str]) -> Iterator[Reply]:
    """Yield each failed search term with each stored word that it may mean, or else with None."""
    by_start = defaultdict(list)
    for word in vocabulary:
        by_start[word[:_SAME_START]].append(word)
    for term, count in missed:
        words = sorted(word for word in by_start[term[:_SAME_START]] if _could_mean(term, word))
        for candidate in words or (None,):
            yield {"term": term, "candidate": candidate, "miss_count": count}


def _could_mean(term: str, word: str) -> bool:
    """Return whether a word is another form of a term, its short or full form, or a typo apart."""
    short, long = sorted((term, word), key=len)
    if term == word or stem(term) == stem(word):
        return term != word
    if long.startswith(short):
        # A plain word such as "post" or "read" stands for itself.
        return commonness(short) == "rare"
    # Two words that are both plain English differ on purpose.
    if "rare" not in (commonness(term), commonness(word)) or len(long) > 2 * len(short):
        return False
    return sorted(term) == sorted(word) or SequenceMatcher(None, term, word).ratio() >= _MISSPELLING
