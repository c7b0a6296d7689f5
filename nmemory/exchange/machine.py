"""What tells this machine from the others that it syncs with."""

import os
import re
from functools import cache
from pathlib import Path

from nmemory.model.ids import content_hash


def name() -> str:
    """For people to recognise. It may change, as a laptop's does from network to network."""
    return re.sub(r"[^a-z0-9]+", "-", os.uname().nodename.lower().partition(".")[0])[:40] or "host"


@cache
def lasting_id() -> str:
    """Empty on a system that has none."""
    try:
        return Path("/etc/machine-id").read_text(errors="replace").strip()
    except OSError:
        return ""


def identity() -> str:
    return content_hash(f"nmemory {lasting_id()} {name()}")
