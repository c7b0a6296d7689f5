"""How a tool declares its arguments: a plain dataclass, so that using one costs no pydantic.

A string in `Annotated` is the argument's description. An `int` is a count, and never negative.
A trailing underscore is dropped on the wire (`from_`). Rules on values go in `__post_init__`.
"""

from dataclasses import dataclass
from typing import Annotated, TypeVar, dataclass_transform

T = TypeVar("T")

ProjectId = Annotated[str | None, "Only this project"]
ProjectPrefix = Annotated[str | None, "Only project P and those under P/"]


def wire_name(field: str) -> str:
    return field.removesuffix("_")


@dataclass_transform(kw_only_default=True, frozen_default=True)
def request(cls: type[T]) -> type[T]:
    config = {"extra": "forbid", "alias_generator": wire_name}
    cls.__pydantic_config__ = config  # type: ignore[attr-defined]
    return dataclass(frozen=True, kw_only=True, eq=False, repr=False)(cls)
