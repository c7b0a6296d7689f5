"""Defines `@request`, by which a class with typed fields declares a tool's arguments.

A string in `Annotated` is the argument's description. An `int` is a count, and never negative.
A trailing underscore is dropped on the wire (`from_`). Rules on values go in `__post_init__`.

The class becomes a real dataclass only when pydantic looks at it. A verb or the hook builds its
request directly, and loading `dataclasses` would add a tenth to its running time.
"""

from typing import Annotated, Any, NoReturn, TypeVar, dataclass_transform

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
    """Make a class into a frozen, keyword-only request, without loading `dataclasses` yet."""
    members = {
        "__init__": _init,
        "__setattr__": _refuse_change,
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
    """Set a request's fields from keywords and defaults, then run its `__post_init__`."""
    cls = type(self)
    for base in reversed(cls.__mro__):
        for name in getattr(base, "__annotations__", ()):
            if name not in given and not hasattr(cls, name):
                raise TypeError(f"{cls.__name__} needs {name}.")
            vars(self)[name] = given[name] if name in given else getattr(cls, name)
    if unknown := given.keys() - vars(self).keys():
        raise TypeError(f"{cls.__name__} has no {min(unknown)}.")
    if hasattr(self, "__post_init__"):
        self.__post_init__()


def _refuse_change(self: object, name: str, _: object) -> NoReturn:
    raise AttributeError(f"{type(self).__name__}.{name} cannot be changed.")
