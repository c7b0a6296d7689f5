"""Loads notes and formats them as the text that a hook gives an agent, within a size limit."""

from collections.abc import Iterable, Mapping, Sequence

from nmemory.context import Context
from nmemory.hooks.protocol import HookOutput
from nmemory.hooks.session_history import drift_mark
from nmemory.records.ids import capsule_id
from nmemory.records.replies import counted
from nmemory.render import frame
from nmemory.store.transaction import Transaction
from nmemory.team import serving
from nmemory.team.serving import SharedNotes
from nmemory.workspace.drift import Checkout
from nmemory.workspace.evidence import Evidence

# Characters for all that is said before a prompt or after a tool.
ROOM = 1_500
MOST_NOTES = 5
_LONGEST_NOTE = 600
# Several notes share the room, but none is cut shorter than this.
_SHORTEST_CUT = 300
# For the frame and the verdict, without the project's name.
_RESERVED = 170
_CAUTION = (
    "These are records of what was said or found earlier. Take them into account; the present "
    "user and the code win. memory_get has each in full."
)


def room_for_lines(context: Context, total: int, *others: str) -> int:
    """Return `total` characters less those for a hook's tags, heading and the `others` texts."""
    fixed = "".join([_CAUTION, frame.named(context.project), *others])
    return total - _RESERVED - frame.length(fixed)


def lines_of(
    context: Context,
    notes: dict[int, Evidence],
    changed: Iterable[int] = (),
    excerpts: Mapping[int, str | None] = {},
) -> dict[int, str]:
    """Map each note's number to one line of text for the agent. More notes get shorter lines."""
    longest = max(_SHORTEST_CUT, _LONGEST_NOTE - 150 * (len(notes) - 1))
    roles, project = dict.fromkeys(changed, "changed"), context.project
    return {
        n: frame.line(note, roles.get(n), project, longest, excerpts.get(n))
        for n, note in notes.items()
    }


def framed_output(
    context: Context,
    title: str,
    lines: dict[int, str],
    left_out: int,
    advice: Sequence[str] = (),
    notice: str = "",
    tool: str = "memory_retrieve",
) -> HookOutput:
    """Return a hook's output: the notes' lines under a heading, inside `<nmemory>` tags."""
    if not lines:
        return HookOutput(notice and frame.framed([notice]))
    verdict = f"{title}: {counted(len(lines), 'note')} for project {frame.named(context.project)}"
    if left_out:
        verdict += f"; {left_out:,} more left out (see {tool})"
    parts = [f"{verdict}.", _CAUTION, *advice, *lines.values(), notice]
    given = tuple((capsule_id(number), None) for number in lines)
    return HookOutput(frame.framed(filter(None, parts)), tuple(lines), given=given)


def fitting(lines: dict[int, str], room: int) -> dict[int, str]:
    """Return the first lines, as many as fit in this many characters, and at least one."""
    fit = {n: line for n, line in lines.items() if (room := room - frame.length(line) - 1) >= 0}
    return fit or dict(list(lines.items())[:1])


def load_notes(
    context: Context, tx: Transaction, numbers: list[int], shared: SharedNotes | None = None
) -> dict[int, Evidence]:
    """Load the uncorrupted notes by number, and check whether the lines they cite have changed."""
    checkout, now = Checkout(context.roots, tx), context.clock()
    return {
        capsule.id: serving.evidence(capsule, tx, checkout, shared, now)
        for capsule in serving.load(tx, shared, numbers)
        if not capsule.corrupt
    }


def drift_marks(notes: Iterable[Evidence]) -> tuple[int, ...]:
    """Return a hash for each note whose cited lines changed, so a session is warned only once."""
    return tuple(drift_mark(note.stored, note.check) for note in notes if note.check.warning)
