"""How a tool declares its arguments: a class with typed fields, as for a frozen dataclass.

A string in `Annotated` is the argument's description. An `int` is a count, and never negative.
A trailing underscore is dropped on the wire (`from_`). Rules on values go in `__post_init__`.

The class becomes a real dataclass only when pydantic looks at it. A verb or the hook builds its
request directly, and loading `dataclasses` would add a tenth to its running time.
"""

from typing import Annotated, Any, NoReturn, TypeVar, dataclass_transform

T = TypeVar("T")

ProjectId = Annotated[str | None, "Only this project"]
ProjectPrefix = Annotated[str | None, "Only project P and those under P/"]


def wire_name(field: str) -> str:
    return field.removesuffix("_")


@dataclass_transform(kw_only_default=True, frozen_default=True)
def request(cls: type[T]) -> type[T]:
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
    """Stands where a dataclass keeps its fields, until someone first asks for them."""

    def __get__(self, _: object, cls: Any) -> Any:
        from dataclasses import dataclass

        dataclass(init=False, kw_only=True, eq=False, repr=False)(cls)
        return cls.__dataclass_fields__


def _init(self: Any, **given: object) -> None:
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
