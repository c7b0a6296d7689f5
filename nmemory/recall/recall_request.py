"""The arguments of memory_retrieve, and the rules on their values."""

from typing import TYPE_CHECKING, Annotated

from nmemory.context import Context
from nmemory.recall.lanes.lane import Hit
from nmemory.recall.question.scoring import DEFAULT_MIN_SUPPORT
from nmemory.records import limits
from nmemory.records.definitions import Kind
from nmemory.records.errors import invalid, quoted
from nmemory.records.requests import ProjectId, ProjectPrefix, request
from nmemory.records.times import parse_range
from nmemory.store.search import Filter
from nmemory.text.words import query_words

if TYPE_CHECKING:
    from nmemory.recall.lanes.by_meaning import EncodedQuestion


@request
class RetrieveRequest:
    question: Annotated[str | None, "In plain language; no need to add synonyms"] = None
    terms: Annotated[
        list[str] | None,
        "Exact words or phrases, any of which may match. Beside a question they only help rank",
    ] = None
    path: Annotated[
        str | None, "A file or folder: its notes, traps first. Enough by itself; narrows a question"
    ] = None
    require: Annotated[list[str] | None, "Words that must all occur"] = None
    project_id: ProjectId = None
    project_prefix: ProjectPrefix = None
    kind: Kind | None = None
    tags: Annotated[list[str] | None, "Only capsules with all of these"] = None
    since: Annotated[str | None, "Earliest valid_from: RFC 3339, 2026-03-01, 2026-03 or 7d"] = None
    until: Annotated[str | None, "Latest valid_from. Either is enough by itself"] = None
    verified_only: Annotated[bool, "Only capsules whose cited lines are unchanged"] = False
    include_transcripts: Annotated[bool, "Also search the turns of sessions"] = False
    min_support: Annotated[
        float, "How much of the question a result must cover, 0 to 1; 0 turns this off"
    ] = DEFAULT_MIN_SUPPORT
    limit: int | None = None
    token_budget: int = 1500
    query_embedding: Annotated[list[float] | None, "Also search what memory_vector holds"] = None
    vector_k: int = 10
    min_similarity: Annotated[float, "The cosine that grounds a match by vector alone"] = 0.5

    def __post_init__(self) -> None:
        limits.QUESTION.check("question", len(self.question or ""))
        for name, texts in (("terms", self.terms), ("require", self.require)):
            limits.TERMS.check(name, len(texts or ()))
            limits.QUESTION.check(name, sum(map(len, texts or ())))
        limits.TAGS.check("tags", len(self.tags or ()))
        has_words = self.searchable_question() or self.searchable_terms()
        if not (has_words or self.searchable_path() or self.since or self.until):
            raise invalid(
                "There is nothing to search for.",
                "Give a question, or terms, with at least one letter or digit; "
                "or a path, since or until.",
            )
        for word in self.require or ():
            if word.strip() and not query_words(word):
                raise invalid(
                    f"require {quoted(word)} has no letter or digit.", "Only words can be required."
                )
        for name in ("min_support", "min_similarity"):
            if not 0 <= getattr(self, name) <= 1:
                raise invalid(f"{name} is {getattr(self, name)}.", "Give a number from 0 to 1.")

    def searchable_question(self) -> str | None:
        """Return the question, or None if it has no word in it."""
        return self.question if query_words(self.question or "") else None

    def searchable_terms(self) -> list[str]:
        """Return the distinct search terms that contain a letter or digit."""
        return list(dict.fromkeys(term.strip() for term in self.terms or () if query_words(term)))

    def searchable_path(self) -> str:
        return (self.path or "").strip()

    def is_weak(self, hit: Hit) -> bool:
        """Return whether a match answers too poorly and its embedding is not near enough."""
        is_similar = hit.similarity is not None and hit.similarity >= self.min_similarity
        return hit.support is not None and hit.support < self.min_support and not is_similar

    def within(self, context: Context) -> Filter:
        """Return the filter that confines this request: its projects, dates, kind and tags."""
        fence, now = context.fence(self.project_id, self.project_prefix), context.clock()
        since, until = parse_range(self.since, self.until, now)
        required = query_words(" ".join(self.require or ()))
        return Filter(now, fence, required, since, until, self.kind, self.tags or ())


class Query:
    """A search request with its filter, and its question's vector if a model is in use."""

    # No NamedTuple: that would compile the quoted type, which slows the hook's start.
    def __init__(
        self, request: RetrieveRequest, within: Filter, encoded: "EncodedQuestion | None" = None
    ) -> None:
        self.request = request
        self.within = within
        self.encoded = encoded
