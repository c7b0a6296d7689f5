"""Defines the fence, which says which projects a read may see."""

from typing import NamedTuple


class Fence(NamedTuple):
    """The projects that a read may see: those that are `project`, and are or lie under `prefix`."""

    project: str | None = None
    prefix: str | None = None
    # Capsules of global scope pass too, whatever their project.
    with_global: bool = False
    # The project was inferred and not typed, so it is no mistake if it holds nothing yet.
    may_be_new: bool = False

    def admits(self, project: str) -> bool:
        """Return whether a project's capsules are inside the fence, global scope aside."""
        is_under = self.prefix is None or f"{project}/".startswith(f"{self.prefix}/")
        return is_under and self.project in (None, project)


EVERYTHING = Fence()
