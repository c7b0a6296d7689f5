"""Spells paths in the user's home folder for people."""

import os

from nmemory.system import os_calls
from nmemory.system.slash_paths import slashed


def tilde_path(path: str | os.PathLike[str]) -> str:
    """Return a path with the home folder written as `~`."""
    home, text = os_calls.home(os.environ).rstrip("/"), slashed(os.fspath(path))
    return f"~{text[len(home) :]}" if home and text.startswith(f"{home}/") else text
