"""Defines the fence, which says which projects a read may see."""

from typing import NamedTuple

from nmemory.records.errors import invalid, quoted


class Fence(NamedTuple):
    """The projects that a read may see: one `project`, or a `prefix` P and all under `P/`.

    If both are given, both must hold.
    """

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


def checked_prefix(prefix: str | None) -> str | None:
    """Return a caller's `project_prefix`, or raise if it is blank or ends in a slash."""
    if prefix is not None and (not prefix.strip() or prefix.endswith("/")):
        raise invalid(
            f"project_prefix {quoted(prefix)} is blank or ends in '/'.",
            "Give a project such as 'acme', which also takes 'acme/api'; or leave it out.",
        )
    return prefix
