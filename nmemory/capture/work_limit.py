"""Warns when more of a project's tasks are tagged `in-progress` than NMEMORY_WIP_LIMIT allows."""

from nmemory.context import Context
from nmemory.records.errors import quoted
from nmemory.records.ids import capsule_id
from nmemory.store import capsules, listing

_MOST_IDS = 20


def warning(context: Context, tagged: int) -> str | None:
    """Return a warning if the task that was just tagged is one too many in progress."""
    limit = (context.variable("NMEMORY_WIP_LIMIT") or "0").strip()
    if limit == "0":
        return None
    with context.store.read() as tx:
        capsule = capsules.get(tx, tagged)
        tasks = listing.in_progress(tx, capsule.project, context.clock()) if capsule else []
    if tagged not in tasks:
        return None
    if not (limit.isdecimal() and len(limit) < 10):
        return f"NMEMORY_WIP_LIMIT is {quoted(limit)}, and was ignored: set it to a whole number."
    if not 0 < int(limit) < len(tasks):
        return None
    others = [capsule_id(task) for task in tasks if task != tagged]
    named = ", ".join(others[:_MOST_IDS]) + (", …" if others[_MOST_IDS:] else "")
    return (
        f"{len(tasks)} tasks are now in progress, and the limit is {int(limit)}. "
        f"Finish one of the others, or take its tag off: {named}."
    )
