"""Defines `NMemoryError`, the only exception that callers see, and helpers that build it."""


class NMemoryError(Exception):
    """A failed call: a stable snake_case `code`, what went wrong, and what to do next."""

    def __init__(self, code: str, message: str, hint: str) -> None:
        super().__init__(code, message, hint)
        self.code = code
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}"

    def as_reply(self) -> dict[str, dict[str, str]]:
        return {"error": {"code": self.code, "message": self.message, "hint": self.hint}}


def invalid(message: str, hint: str) -> NMemoryError:
    """Make the error for an argument whose value is wrong, alone or beside another argument."""
    return NMemoryError("invalid_value", message, hint)


def misshapen(message: str, hint: str) -> NMemoryError:
    """Make the error for an argument that is unknown, missing or of the wrong type."""
    return NMemoryError("invalid_arguments", message, hint)


def unexpected(error: Exception) -> NMemoryError:
    """Make the error for an exception that nothing foresaw: a damaged store, or else a bug."""
    message = f"The call failed unexpectedly ({type(error).__name__}: {str(error)[:200]})."
    hint = "Run `nmemory check`. If it finds no damage, this is a bug: please report it."
    return NMemoryError("internal_error", message, hint)


def quoted(value: object) -> str:
    """Return a value's repr, cut to 80 characters, for use in an error message."""
    text = repr(value[:80] if isinstance(value, str) else value)
    return text if len(text) <= 80 else text[:79] + "…"
