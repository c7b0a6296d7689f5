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
    assert vars(built) == vars(parsed) == {"name": "a", "size": 3, "note": "b"}


def test_a_direct_request_is_checked_and_frozen():
    for given in ({}, {"name": "a", "other": 1}):
        with pytest.raises(TypeError):
            Longer(**given)
    with pytest.raises(OverflowError):
        Longer(name="a", size=10)
    with pytest.raises(AttributeError):
        Longer(name="a").size = 4
