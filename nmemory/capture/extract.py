"""memory_extract: proposes the statements of a text that look worth keeping."""

from typing import Annotated, Any, Self

from nmemory.capture.kind_cues import candidates
from nmemory.context import Context
from nmemory.records import limits
from nmemory.records.errors import misshapen
from nmemory.records.replies import LABELLED, Reply
from nmemory.records.requests import request
from nmemory.safety.private_blocks import blank_private


@request
class ExtractRequest:
    content: Annotated[str | None, "Notes, a chat log or a document; English or Portuguese"] = None
    text: Annotated[str | None, "Another name for content"] = None

    def __post_init__(self) -> None:
        if (self.content is None) == (self.text is None):
            raise misshapen("Exactly one of content and text is needed.", "Send content alone.")
        limits.TEXT.check("content", len(self.given_text.encode()))

    @property
    def given_text(self) -> str:
        return self.content or self.text or ""

    @classmethod
    def parse(cls, arguments: dict[str, Any]) -> Self:
        from nmemory.records.arguments import parse

        # Elsewhere "" is an unset option. Here, alone, it is a text with nothing in it.
        if arguments in ({"content": ""}, {"text": ""}):
            return cls(content="")
        return parse(cls, arguments)


def extract(context: Context, request: ExtractRequest) -> Reply:
    """Return the statements of a text that look worth keeping, each with a kind. Store nothing."""
    # Cut out of its tags, a private statement would be stored like any other.
    public, _ = blank_private(request.given_text)
    proposed = [candidate._asdict() for candidate in candidates(public)]
    return {**LABELLED, "count": len(proposed), "candidates": proposed}
