"""A request behaves alike whether pydantic or a verb builds it."""

import pytest

from nmemory.records.arguments import parse
from nmemory.records.requests import request


@request
class Base:
    name: str
    size: int = 3


@request
class Longer(Base):
    note: str | None = None

    def __post_init__(self):
        if self.size > 9:
            raise OverflowError


def test_both_ways_give_the_same_fields():
    built, parsed = Longer(name="a", note="b"), parse(Longer, {"name": "a", "note": "b"})
    for made in (built, parsed):
        assert (made.name, made.size, made.note) == ("a", 3, "b")


def test_a_direct_request_is_checked():
    with pytest.raises(OverflowError):
        Longer(name="a", size=10)
