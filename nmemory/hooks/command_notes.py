"""Finds the notes whose trigger phrase (`when`) is in a shell command or its failure output.

This runs at every command, and mostly finds none. So it imports more only once a note matches.
"""

import re

from nmemory.context import Context
from nmemory.hooks.protocol import Adapter, Event, HookOutput
from nmemory.hooks.session_history import mark
from nmemory.store import hook_history
from nmemory.store.transaction import Transaction
from nmemory.team import serving

# Of a longer output only both ends are read.
_READ_AT_EACH_END = 20_000
_COLOUR = r"\x1b\[[0-9;]*[mK]"
# A hyphen joins words, so that `--force` is not in `--force-with-lease`. Chinese and Japanese
# have no spaces, so there a word may end anywhere.
_JOINING = r"(?:[^\W\u2e80-\U0010ffff]|-)"


def answer(context: Context, event: Event, host: Adapter, shown: set[int]) -> HookOutput:
    """Return unseen notes whose trigger phrase is in a shell command or its failure output."""
    # If a matching note is set to need the user's confirmation, the output also asks for that.
    output = event.failure
    if len(output) > 2 * _READ_AT_EACH_END:
        output = f"{output[:_READ_AT_EACH_END]}\0{output[-_READ_AT_EACH_END:]}"
    text = _plain(f"{event.command}\0{re.sub(_COLOUR, '', output) if output else ''}")
    is_before = event.kind == "command"
    with serving.reading(context, context.default_fence) as team, context.store.read() as tx:
        sides = (tx, team.notes.tx) if team.notes else (tx,)
        matching = [number for side in sides for number in _matching(context, side, text)]
        guarded = hook_history.guarded(tx, matching) if matching and is_before else []
        # A note comes at its command even if the briefing had it, so this has a mark of its own.
        marks = {number: mark(f"triggered {number}") for number in matching}
        quiet = context.withheld | hook_history.muted(tx)
        unseen = [n for n in matching if marks[n] not in shown and n not in quiet]
        is_heard = host.hears_before_command or not is_before
        if not (due := list(dict.fromkeys(guarded + unseen if is_heard else guarded))):
            return HookOutput()
        from nmemory.hooks import delivery

        notes = delivery.load_notes(context, tx, due[: delivery.MOST_NOTES], team.notes)
    lines = delivery.lines_of(context, notes)
    question = "\n".join(lines[number] for number in guarded if number in lines)
    lines = delivery.fitting(lines, delivery.room_for_lines(context, delivery.ROOM))
    title = "on this command or its output" if output else "on this command"
    framed = delivery.framed_output(context, title, lines, len(due) - len(lines))
    return (framed if is_heard else HookOutput())._replace(
        marks=tuple(marks[number] for number in lines if is_heard),
        question=question and f"nMEMORY: you asked to confirm this command.\n{question}",
    )


def _matching(context: Context, tx: Transaction, text: str) -> list[int]:
    """Return the ids of current notes whose trigger phrase is in a text, most important first."""
    numbers = {n for n, trigger in hook_history.triggers(tx) if _has_words(text, _plain(trigger))}
    return hook_history.current(tx, context.default_fence, context.clock(), numbers)


def _plain(text: str) -> str:
    """Return a text in lower case, with one space for any white space or continued line."""
    return " ".join(text.replace("\\\n", " ").lower().split())


def _has_words(text: str, words: str) -> bool:
    """Return whether a text has a phrase that neither begins nor ends inside a longer word."""
    if not words or words not in text:
        return False
    before = f"(?<!{_JOINING})" if re.match(_JOINING, words[0]) else ""
    after = f"(?!{_JOINING})" if re.match(_JOINING, words[-1]) else ""
    return bool(re.search(before + re.escape(words) + after, text))
