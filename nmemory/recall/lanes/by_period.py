"""Recall by time alone: `since` and `until`, or a question that has no other subject.

"What did we decide today?" shares no word with its answers, and "where did we leave off?" asks
for the last handoff. Such a question is recognised only if each of its words is accounted for.
"""

import re
from functools import partial

from nmemory.recall.lanes.lane import Hit, ListedLane, MatchReason, united
from nmemory.recall.question import question_words
from nmemory.recall.question.question_words import subject_words
from nmemory.recall.sources import Source
from nmemory.records.definitions import Kind
from nmemory.records.times import DAY, UNITS, Period, midnight
from nmemory.store import index, search, sessions
from nmemory.store.search import Filter, Matches
from nmemory.store.transaction import Transaction
from nmemory.text.english import stems_of
from nmemory.text.words import query_words
from nmemory.workspace.branches import own_handoff

_LONGEST_QUESTION = 160
_RECENTLY = 7 * DAY
# Words that ask for notes of one kind. A note of another kind that has such a word counts too.
_KINDS: dict[Kind, str] = {
    "decision": "decide decided decision decisions agree agreed choose chose chosen settle settled",
    "constraint": "constraint constraints rule rules",
    "failure_pattern": "trap traps pitfall pitfalls gotcha gotchas wrong broke problem problems",
    "task": "task tasks",
}
_KIND_OF = {word: kind for kind, words in _KINDS.items() for word in words.split()}
# A question that looks back has one of the first words, and any of the second.
_LOOKING_BACK = """did was were happened changed new done been learned learnt decided noted
    stored recap summarise summarize summary list decisions notes"""
_NO_SUBJECT = """happen change changes learn note noted store save saved record recorded capture
    captured remember remembered memories work worked working make made take taken add added find
    found get got hit went go show give far earlier"""
_LEAVING_OFF = (
    r"\b(?:(?:leave|left)(?: it| things)? off|where (?:were we|was i)$"
    r"|where (?:did|had) (?:we|i) (?:stop|get to|got to)"
    r"|what (?:were we|was i) (?:last )?(?:doing|working)"
    r"|(?:last|latest|previous) (?:session|handoff)|last time)\b"
)
_RESUMING = """leave left stop pick continue resume carry start last latest previous time session
    handoff yesterday today night week"""


def period_lane(source: Source, within: Filter, question: str | None) -> ListedLane | None:
    """Return the notes of a period or the last handoff, or None if the question asks for more."""
    tx = source.tx
    if question is None:
        return ListedLane(search.among(tx, within), partial(search.latest_first, tx), Hit([]))
    if len(question) > _LONGEST_QUESTION:
        return None
    return _last_handoff(source, within, question) or _recap(tx, within, question)


def _last_handoff(source: Source, within: Filter, question: str) -> ListedLane | None:
    """Return the last handoff, if the question asks where work was left off.

    Any further subject, as in "where did we leave off on the importer", must be in the handoff.
    """
    tx, words = source.tx, re.findall(r"\w+", question.lower())
    # Most prompts are turned away before the pattern is compiled.
    hints = {"off", "were", "was", "did", "had", "last", "latest", "previous"}
    if hints.isdisjoint(words) or not re.search(_LEAVING_OFF, " ".join(words)):
        return None
    handoffs = [capsule.id for capsule, _ in sessions.handoffs(tx, within.fence, within.now)]
    if own := own_handoff(tx, source.checkout, within.fence, within.now):
        handoffs[0] = own[0].id
    eligible = search.among(tx, within, handoffs).eligible
    subject = _remaining_subject(question, _RESUMING)
    for word in subject:
        eligible &= _notes_with(tx, within, [word]).eligible
    hit = Hit([MatchReason("exact", word) for word in ("handoff", *subject)], support=1.0)
    lane = ListedLane(Matches(eligible, {}), partial(search.latest_first, tx), hit)
    return lane if eligible else None


def _recap(tx: Transaction, within: Filter, question: str) -> ListedLane | None:
    """Return a period's notes, if the question only asks what was done or decided in it."""
    words = query_words(question)
    if set(_LOOKING_BACK.split()).isdisjoint(words) or "when" in words:
        return None
    time_words, period = _period_in(question, words, within.now)
    asked = _remaining_subject(question, " ".join(time_words))
    kinds = {_KIND_OF.get(word) for word in asked}
    has_bounds = within.since is not None or within.until is not None
    if not (period or has_bounds) or None in kinds or len(kinds) > 1:
        return None
    unbounded = within
    if period:
        since = period.first if within.since is None else max(period.first, within.since)
        until = period.last if within.until is None else min(period.last, within.until)
        within = within._replace(since=since, until=until)
    kind = next(iter(kinds), None)
    matches = _notes_with(tx, within, asked)
    if within.kind in (None, kind) or not kind:
        matches = united([matches, search.among(tx, within._replace(kind=kind or within.kind))])
    reasons = [MatchReason("kind", kind)] if kind else []
    hit = Hit(reasons + [MatchReason("date", word) for word in time_words], support=1.0)
    # A note of another time may still name this one: "In April we decided on tabs."
    if not matches.eligible and _notes_with(tx, unbounded, time_words).eligible:
        return None
    return ListedLane(matches, partial(search.latest_first, tx), hit)


def _period_in(question: str, words: list[str], now: int) -> tuple[list[str], Period | None]:
    """Return a question's words of time, such as "last 3 days", and their period or None."""
    text = question.lower()
    if span := re.search(r"\b(?:last|past) ([0-9]{1,4}|few) (hour|day|week)s?\b", text):
        count = 3 if span[1] == "few" else int(span[1])
        return query_words(span[0]), Period(now - count * UNITS[span[2][0]], now)
    if part := re.search(r"\b(?:this (?:morning|afternoon|evening)|tonight)\b", text):
        return query_words(part[0]), Period(midnight(now), now)
    named = question_words.named_time(question, now)
    begun = [period for period in named.periods if period.first <= now] if named else []
    if named and begun and {"before", "after", "until"}.isdisjoint(words):
        return named.words, Period(begun[-1].first, now) if "since" in words else begun[-1]
    if recent := [word for word in words if word in ("recently", "lately", "recent")]:
        return recent, Period(now - _RECENTLY, now)
    return [], None


def _remaining_subject(question: str, known: str) -> list[str]:
    """Return what a question is about besides the `known` words and ones like "happened"."""
    ignored = set(f"{_LOOKING_BACK} {_NO_SUBJECT} {known}".split()) - _KIND_OF.keys()
    return [word for word in subject_words(question) if word not in ignored]


def _notes_with(tx: Transaction, within: Filter, words: list[str]) -> Matches:
    forms = index.forms(tx, [stem for word in words for stem in stems_of(word)])
    return search.matching(tx, within, zip(forms)) if forms else Matches(set(), {})
