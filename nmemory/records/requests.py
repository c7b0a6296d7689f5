"""Defines `@request`, by which a class with typed fields declares a tool's arguments.

A string in `Annotated` is the argument's description. An `int` is a count, and never negative.
A trailing underscore is dropped on the wire (`from_`). Rules on values go in `__post_init__`.

The class becomes a real dataclass only when pydantic looks at it. A verb or the hook builds its
request directly, and loading `dataclasses` would add a tenth to its running time.
"""

from typing import Annotated, Any, TypeVar, dataclass_transform

T = TypeVar("T")

ProjectId = Annotated[str | None, "Only this project"]
ProjectPrefix = Annotated[str | None, "Only project P and those under P/"]
# The instructions and the briefing use these words, so a caller may too.
KIND_ALIASES = {"trap": "failure_pattern"}


def wire_name(field: str) -> str:
    """Return the name that callers use for a field: `from` for `from_`."""
    return field.removesuffix("_")


@dataclass_transform(kw_only_default=True, frozen_default=True)
def request(cls: type[T]) -> type[T]:
    """Turn a class that declares a tool's arguments into a keyword-only dataclass, lazily."""
    members = {
        "__init__": _init,
        "__dataclass_fields__": _FieldsOnDemand(),
        "__pydantic_config__": {"extra": "forbid", "alias_generator": wire_name},
    }
    for name, member in members.items():
        setattr(cls, name, member)
    return cls


class _FieldsOnDemand:
    """Turns a request class into a dataclass when its `__dataclass_fields__` are first read."""

    def __get__(self, _: object, cls: Any) -> Any:
        from dataclasses import dataclass

        dataclass(init=False, kw_only=True, eq=False, repr=False)(cls)
        return cls.__dataclass_fields__


def _init(self: Any, **given: object) -> None:
    """Initialise a request from keyword arguments, and call its `__post_init__` if it has one."""
    vars(self).update(given)
    if hasattr(self, "__post_init__"):
        self.__post_init__()
