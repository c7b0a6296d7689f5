"""Says what to use here in place of the tools, arguments and values of Rust nMEMORY 0.3.0."""

_EVENT_TIME = "Put the date in the text. If the note holds from then on, give it as valid_from."
_PROPOSALS = "`nmemory review` lists the proposals, and memory_get reads one."
_RANKING = "Leave it out. To rank a note higher, call memory_classify with pinned: true."
_GROUP = (
    "Use the kind related. To recall a group, give its notes one tag with memory_classify, "
    "and pass that in memory_retrieve's tags."
)
_OUR_WAY = {
    "memory_pin": "Call memory_classify with id and pinned, or run `nmemory pin`.",
    **dict.fromkeys(("event_at", "event_from", "event_to"), _EVENT_TIME),
    "time_window": "Use since and until, which go by valid_from.",
    **dict.fromkeys(("part_of", "about", "grounded_in"), _GROUP),
    "proposes": "Call memory_ingest with staged: true and supersedes.",
    "effort_id": "Use tags. A converted store's members of cap-7 have the tag part_of:cap-7.",
    "topic_id": "Use tags. A converted store's notes about cap-7 have the tag about:cap-7.",
    **dict.fromkeys(("include_staged", "review_state"), _PROPOSALS),
    **dict.fromkeys(("weight_blend", "corroboration_blend"), _RANKING),
    "receipt_id": "Leave out receipt_id and score, and name the note as capsule_id.",
    "notion-export-dir": "Import the pages as Markdown, with `nmemory import FOLDER`.",
}


def our_way(name: object) -> str | None:
    """Return advice on what replaces a tool or argument of the old Rust nMEMORY, or else None."""
    return _OUR_WAY.get(name) if isinstance(name, str) else None
