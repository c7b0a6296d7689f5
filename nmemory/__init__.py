"""Memory for coding agents that never makes things up."""

# Type checkers take this name as true, and importing `typing` for it would cost every start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from nmemory.api import Memory
    from nmemory.records.errors import NMemoryError

__version__ = "2.0.0"
__all__ = ["Memory", "NMemoryError", "__version__"]

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'nmemory' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module("nmemory.api"), name)
