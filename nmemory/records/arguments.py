"""Turns JSON arguments into a request, and a request type into a flat JSON schema."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, TypeVar, get_args, get_origin, get_type_hints

import orjson
from pydantic import TypeAdapter, ValidationError

from nmemory.records import limits
from nmemory.records.errors import NMemoryError, misshapen, quoted
from nmemory.records.requests import KIND_ALIASES, wire_name
from nmemory.records.rust_names import our_way

T = TypeVar("T")
Schema = dict[str, Any]

# Larger counts mean "all", and would not fit an SQLite integer.
_LARGEST_COUNT = 1 << 62
_DECIMAL = r"[+-]?(?:[0-9]{1,15}\.?|[0-9]{0,15}\.[0-9]+)"
# The lists whose limit is below a batch's.
_LISTS = {
    "terms": limits.TERMS,
    "require": limits.TERMS,
    "tags": limits.TAGS,
    "embedding": limits.VECTOR,
    "query_embedding": limits.VECTOR,
}
_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def parse(kind: type[T], arguments: object, where: str = "") -> T:
    """Validate JSON arguments into a request. `where` names their place inside a larger call."""
    declared: type = kind
    shape = schema(declared)
    try:
        # Strict JSON mode takes objects for dataclasses, and converts nothing by guesswork.
        text = json.dumps(as_declared(arguments, shape), allow_nan=False)
        return _adapter(declared).validate_json(text, strict=True)  # type: ignore[no-any-return]
    except ValidationError as error:
        raise _explain(error, shape, where) from None
    except (TypeError, ValueError, RecursionError) as error:
        hint = "Send only text, finite numbers and lists."
        raise misshapen(f"{where or 'arguments'}: {error}.", hint) from None


@cache
def schema(kind: type) -> Schema:
    """Return a request type's JSON schema, with no `$ref`, union or title: hosts mangle those."""
    whole = _adapter(kind).json_schema()
    flat = _flattened(whole, whole.get("$defs", {}))
    for name, hint in get_type_hints(kind, include_extras=True).items():
        if get_origin(hint) is Annotated:
            flat["properties"][wire_name(name)]["description"] = get_args(hint)[1]
    return flat


def as_declared(value: Any, shape: Schema, argument: str = "") -> Any:
    """Coerce a tool's JSON argument, recursively, to its schema's type, such as "5" to 5."""
    # This undoes what hosts do to arguments: values sent as strings, and "" for an unset option.
    declared = shape.get("type")
    if isinstance(value, str) and value in shape.get("enum", ()):
        return KIND_ALIASES.get(value, value)
    if isinstance(value, str) and declared not in ("string", None):
        value = _parse_string(value, declared)
    if declared == "object" and isinstance(value, dict) and "properties" in shape:
        known, required = shape["properties"], shape.get("required", ())
        return {
            name: as_declared(given, known.get(name, {}), name)
            for name, given in value.items()
            if name not in known or name in required or given not in (None, "")
        }
    if declared == "array" and isinstance(value, list | tuple):
        # No list may be longer than a batch, and converting millions of members takes seconds.
        if len(value) > limits.BATCH.most:
            _LISTS.get(argument, limits.BATCH).check(argument, len(value))
        return [as_declared(item, shape["items"]) for item in value]
    if declared == "integer" and type(value) in (int, float) and value % 1 == 0:
        # A negative count is passed on as text, so that it is refused with the other misfits.
        return min(int(value), _LARGEST_COUNT) if value >= 0 else str(value)
    return value


def _parse_string(text: str, declared: str) -> Any:
    """Return the value that a string spells, as JSON or as other languages do (`True`, `.5`)."""
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(text.lower() if declared == "boolean" else text)
    if declared in ("integer", "number") and re.fullmatch(_DECIMAL, text.strip()):
        return float(text)
    return text


def _flattened(shape: Schema, definitions: Schema) -> Schema:
    """Return a schema with its references inlined, and only the keywords that all hosts take."""
    if "$ref" in shape:
        return _flattened(definitions[shape["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in shape:
        (only,) = (option for option in shape["anyOf"] if option.get("type") != "null")
        return _flattened(only, definitions)
    flat: Schema = {name: shape[name] for name in ("type", "enum", "required") if name in shape}
    if "failure_pattern" in shape.get("enum", ()):
        # Some hosts check an enum themselves.
        flat["enum"] = [*shape["enum"], *KIND_ALIASES]
    if shape.get("default") not in (None, []) and shape["default"] is not False:
        flat["default"] = shape["default"]
    if "items" in shape:
        flat["items"] = _flattened(shape["items"], definitions)
    if "properties" in shape:
        inner = shape["properties"].items()
        flat["properties"] = {name: _flattened(part, definitions) for name, part in inner}
    return flat


def _explain(error: ValidationError, shape: Schema, where: str) -> NMemoryError:
    """Turn pydantic's first complaint into an error that names the argument and the next step."""
    fault = error.errors(include_url=False)[0]
    steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in fault["loc"])
    hint = our_way(steps[1:]) or f"The arguments are: {', '.join(shape['properties']) or 'none'}."
    if fault["type"] in ("missing", "unexpected_keyword_argument"):
        problem = "Missing" if fault["type"] == "missing" else "Unknown"
        message = f"{problem} argument {quoted(steps[1:])}."
        return misshapen(f"{where}: {message}" if where else message, hint)
    place = (where + steps).removeprefix(".") or "arguments"
    if fault["type"] == "json_invalid":
        return misshapen(f"{place}: not valid Unicode text.", "Remove any lone surrogate.")
    expected = {"int_type": "Input should be a whole number, 0 or more"}.get(fault["type"])
    message = f"{place}: {expected or fault['msg']}, not {quoted(fault['input'])}."
    if fault["type"] == "list_type":
        return misshapen(message, "Send a list, even of one value: put it between [ and ].")
    return misshapen(message, our_way(fault["input"]) or "Send it again with that value corrected.")
