"""What the hook says at the start of a session, and before a prompt."""

from typing import NamedTuple

from nmemory.context import Context
from nmemory.hosts import frame
from nmemory.model.errors import NMemoryError
from nmemory.model.records import Capsule
from nmemory.model.replies import counted
from nmemory.store import hook_history, usage
from nmemory.store.transaction import Transaction, text_hash
from nmemory.workspace.anchors import Checkout
from nmemory.workspace.evidence import Evidence

# Past 10,000 characters, the host shows the model a preview in place of the text.
_AT_A_START = 9_000
_AT_A_PROMPT = 4_000
# A recall's cost grows with its words, so a longer prompt is cut down to this many characters.
_LONGEST_QUESTION = 1_000
_RESULTS = 5
# The roles at a session's start, in order, and the most characters of one capsule in each.
# The two single entries lead, so that no number of constraints can crowd them out.
_LONGEST = {"handoff": 2_000, "next action": 300, "constraint": 800}
_LONGEST |= dict.fromkeys(("trap", "decision", "ready"), 300)
_LONGEST_RESULT = 600


class HookOutput(NamedTuple):
    text: str = ""
    # What the text shows, for the session's history.
    capsules: tuple[int, ...] = ()
    # For stderr.
    warnings: tuple[str, ...] = ()


def at_start(context: Context, seen: set[int]) -> HookOutput:
    from nmemory.browse.bootstrap import BootstrapRequest, Pack

    with context.store.read() as tx:
        pack, checkout = Pack(context, tx, BootstrapRequest()), Checkout(context.roots, tx)
        fresh: dict[int, tuple[Capsule, str]] = {}
        for role in _LONGEST:
            fresh |= {
                c.id: (c, role) for c in pack.shown[role] if not (c.id in seen or c.id in fresh)
            }
        lines = (
            frame.line(Evidence.of(c).checked(tx, checkout), role, context.project, _LONGEST[role])
            for c, role in fresh.values()
        )
        fitting = frame.fitting(lines, _AT_A_START)
    unlisted = sum(pack.totals.values()) - sum(map(len, pack.shown.values()))
    return _output(context, "session start", list(fresh), fitting, unlisted, "memory_bootstrap")


def at_prompt(context: Context, prompt: str, seen: set[int]) -> HookOutput:
    from nmemory.recall.request import RetrieveRequest
    from nmemory.recall.retrieve import look_up
    from nmemory.text.questions import shortened

    question = shortened(prompt, _LONGEST_QUESTION)
    try:
        # The frame does the trimming, in its own measure.
        request = RetrieveRequest(question=question, limit=_RESULTS, token_budget=1 << 40)
    except NMemoryError:
        # It has no word in it.
        return HookOutput()
    found = look_up(context, request)
    fresh = {n: result for result in found.results if (n := _number(result.evidence)) not in seen}
    lines = (
        frame.line(result.evidence, None, context.project, _LONGEST_RESULT, result.excerpt)
        for result in fresh.values()
    )
    fitting = frame.fitting(lines, _AT_A_PROMPT)
    outcome = "grounded, though a store could not be read" if found.unreadable else "grounded"
    output = _output(context, outcome, list(fresh), fitting, found.trimmed, "memory_retrieve")
    return output._replace(warnings=tuple(f"{e.message} [{e.code}]" for _, e in found.unreadable))


def seen_by(context: Context, session: str) -> set[int]:
    with context.store.read() as tx:
        return hook_history.to(tx, session) if session else set()


def record(
    context: Context, session: str, output: HookOutput, *, anew: bool, recalled: bool
) -> None:
    """Ids only, and only if no other process is writing: the host must not wait for this."""
    now = context.clock()

    def note(tx: Transaction) -> None:
        if anew:
            hook_history.restart(tx, session, now)
        if session:
            hook_history.record(tx, session, output.capsules, now)
        if recalled:
            usage.record(tx, output.capsules, now)

    if output.capsules or anew:
        context.store.note(note)


def _number(it: Evidence) -> int:
    """Another store's capsule is remembered under a number that no local one has."""
    return it.capsule.id if it.capsule and not it.prefix else -abs(text_hash(it.id))


def _output(
    context: Context, outcome: str, offered: list[int], lines: list[str], unlisted: int, tool: str
) -> HookOutput:
    """`lines` are those of the first few capsules `offered`."""
    if not lines:
        return HookOutput()
    verdict = f"{outcome}: {counted(len(lines), 'capsule')}"
    verdict += f" for project {frame.named(context.project)}"
    if left_out := unlisted + len(offered) - len(lines):
        verdict += f"; {left_out:,} more left out (see {tool})"
    return HookOutput(frame.framed(verdict + ".", lines), tuple(offered[: len(lines)]))
