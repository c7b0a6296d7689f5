"""Defines the roles of records' fields: what may stand in each, and how it is treated.

A field is declared by its type alone, as in `summary: Text | None`. Validation, masking, erasure,
the audit and the dump all go by the roles here, and none of them knows a field by its name.
"""

import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin

from nmemory.records.times import is_timestamp

T = TypeVar("T")
# What a forget leaves in a field that cannot be empty.
FORGOTTEN = "[forgotten]"


class Role(NamedTuple):
    """How a field is validated, masked, erased and sent to other stores."""

    # text: secrets are masked. label: treated as its label's rule says. value: only checked.
    # stamp: orders changes. reference: names another record. local: never leaves this store.
    name: Literal["text", "label", "value", "stamp", "reference", "local"]
    # What a valid value is, for a message, and the test of it.
    expected: str = "text"
    is_valid: Callable[[Any], object] | None = None
    # Forgetting the record removes it.
    erased: bool = False
    # What stands in its place then.
    stub: str | None = None
    # A hash vouches for it, so it is read as bytes: damage must fail the hash, not the query.
    hashed: bool = False
    # The type of record that a reference names. A `node` is a capsule or an outcome.
    target: str = ""
    # Its name between stores, if that is not its column's.
    sent_as: str = ""


def _matches(pattern: str) -> Callable[[str], object]:
    return lambda value: re.fullmatch(pattern, value)


_HEX = Role("value", "hexadecimal", _matches("[0-9a-f]{1,64}"))

Text = Annotated[str, Role("text", erased=True)]
HashedText = Annotated[str, Role("text", erased=True, hashed=True)]
StubbedText = Annotated[str, Role("text", erased=True, stub=FORGOTTEN)]
# Masked like any text, but a forget does not look for it.
KeptText = Annotated[str, Role("text")]
Hex = Annotated[str, _HEX]
ErasedHex = Annotated[str, _HEX._replace(erased=True)]
Time = Annotated[str, Role("value", "an RFC 3339 time", is_timestamp)]
Flag = Annotated[bool, Role("value", "true or false")]
Fraction = Annotated[float, Role("value", "from 0 to 1", lambda value: 0 <= value <= 1)]
# A stamp near the top of its range would leave no room for a later one.
Stamp = Annotated[str, Role("stamp", "a stamp", _matches("[0-8][0-9]{16}-[0-9a-z]{1,32}"))]
ImportIds = Annotated[str, Role("value", "ids of imports", _matches("[0-9a-z][0-9a-z ]*"))]
CapsuleRef = Annotated[int, Role("reference", "a key", target="capsule")]
SessionRef = Annotated[int, Role("reference", "a uid", target="session")]
Local = Annotated[T, Role("local")]


class Field(NamedTuple):
    """One field of a record, with its column, its type and its role."""

    column: str
    # Its name and Python type between stores, where a reference is a key and not a number.
    name: str
    type: type
    role: Role
    # The values of a `Literal`, which needs no other role.
    choices: tuple[str, ...]
    nullable: bool
    # It has a default, so a record may leave it out. Every field added after format 1 does.
    optional: bool

    def accepts(self, value: object) -> bool:
        """Return whether a value from another store is valid in this field."""
        if type(value) is not self.type:
            return self.nullable if value is None else False
        if self.choices:
            return value in self.choices
        return self.role.is_valid is None or bool(self.role.is_valid(value))


def fields_of(record: Any) -> list[Field]:
    """Return the fields of a record's class. Raise TypeError if one has no role."""
    fields = []
    for column, hint in record.__annotations__.items():
        if nullable := get_origin(hint) is Union:
            hint = get_args(hint)[0]
        choices = get_args(hint) if get_origin(hint) is Literal else ()
        if choices:
            hint = Annotated[str, Role("value", "a known value")]
        kind, role = get_args(hint) if get_origin(hint) is Annotated else (hint, None)
        if not isinstance(role, Role):
            raise TypeError(f"{record.__name__}.{column} has no role. Give it a type of roles.py.")
        name, optional = role.sent_as or column, column in record._field_defaults
        if role.target == "node":
            ends = ("capsule", "outcome")
            which = Role("value", "capsule or outcome")
            fields.append(Field(column, f"{name}_type", str, which, ends, nullable, optional))
        kind = str if role.target else kind
        fields.append(Field(column, name, kind, role, choices, nullable, optional))
    return fields
