"""Spells paths in the user's home folder for people."""

import os


def tilde_path(path: str | os.PathLike[str]) -> str:
    """Return a path with the home folder written as `~`."""
    home, text = os.environ.get("HOME", "").rstrip("/"), os.fspath(path)
    return f"~{text[len(home) :]}" if home and text.startswith(f"{home}/") else text
