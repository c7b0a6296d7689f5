"""Lists the states, such as archived, superseded and expired, that keep a note out of recall."""

from collections.abc import Callable
from typing import Any, NamedTuple


class ExcludingState(NamedTuple):
    """A state, such as archived or expired, that keeps a note out of recall, with its test."""

    # Its name on the wire, and as people are shown it.
    reason: str
    label: str
    # Whether it holds for a capsule at an instant.
    holds: Callable[[Any, int], bool]
    # The same as SQL over `state s` at `:now`, for the states that the clock decides.
    sql: str = ""


# Only reading the text shows this one.
_CORRUPT = ExcludingState("corrupt", "corrupt", lambda c, now: c.corrupt)
# These follow from the records alone. The first that holds is kept in `state.barred`.
BARRED = (
    ExcludingState("quarantined", "quarantined", lambda c, now: c.tier == "quarantined"),
    ExcludingState("falsified", "falsified", lambda c, now: c.falsified),
    ExcludingState("archived", "archived", lambda c, now: c.tier == "archived"),
    ExcludingState("superseded", "superseded", lambda c, now: c.superseded),
    ExcludingState("proposed", "awaiting approval", lambda c, now: c.proposed),
)
EXPIRED = ExcludingState(
    "expired",
    "expired",
    lambda c, now: not c.hands_over and c.valid_to is not None and c.valid_to < now,
    # Spelled as the indexes of state.sql spell it.
    "ifnull(s.valid_to, 1 << 62) < :now",
)
# Its successor was valid from a later day, which has come.
_HANDED_OVER = ExcludingState(
    "superseded",
    "superseded",
    lambda c, now: c.hands_over and c.valid_to < now,
    f"s.hands_over AND {EXPIRED.sql}",
)
# Only a start that a caller gave can lie ahead. Any other is just a machine's fast clock.
_NOT_YET_VALID = ExcludingState(
    "not_yet_valid",
    "not yet valid",
    lambda c, now: c.scheduled and c.valid_from > now,
    "(s.timed = 1 AND s.valid_from > :now)",
)
# A capsule is excluded under the first of these that holds.
STATES = (_CORRUPT, *BARRED, _HANDED_OVER, EXPIRED, _NOT_YET_VALID)

# As SQL over `state s` at `:now`: that the clock allows it, that nothing excludes it, and why not.
IN_TIME = f"{EXPIRED.sql.replace(' < :now', ' >= :now')} AND NOT {_NOT_YET_VALID.sql}"
ELIGIBLE = f"(s.barred IS NULL AND {IN_TIME})"
REASON = "ifnull(s.barred, CASE {} END)".format(
    " ".join(f"WHEN {state.sql} THEN '{state.reason}'" for state in STATES if state.sql)
)
