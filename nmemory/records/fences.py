"""Defines `Fence`, the filter that says which projects' notes a call may read."""

from typing import NamedTuple


class Fence(NamedTuple):
    """A filter on the projects that a call may read, by exact name, by name prefix or both."""

    project: str | None = None
    prefix: str | None = None
    # Capsules of global scope pass too, whatever their project.
    with_global: bool = False
    # The project was inferred and not typed, so it is no mistake if it holds nothing yet.
    may_be_new: bool = False

    def admits(self, project: str) -> bool:
        """Return whether a project's name passes this filter's exact name and prefix."""
        is_under = self.prefix is None or f"{project}/".startswith(f"{self.prefix}/")
        return is_under and self.project in (None, project)


EVERYTHING = Fence()
