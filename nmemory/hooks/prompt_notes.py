"""Answers a user's prompt with the notes that bear on it."""

import re

from nmemory.context import Context
from nmemory.hooks import delivery, store_request, withdrawals
from nmemory.hooks.adapters.base import HookOutput
from nmemory.hooks.session_history import mark
from nmemory.recall.question.question_words import subject_words
from nmemory.recall.recall_request import RetrieveRequest
from nmemory.recall.results import Recall
from nmemory.recall.retrieve import look_up
from nmemory.records.errors import NMemoryError
from nmemory.render import frame
from nmemory.text.words import query_words
from nmemory.workspace.evidence import Evidence

_MOST_NOTES = 3
_LONGEST_REMINDER = 60
# Of a longer prompt only both ends are read, since a request stands around what is pasted.
_READ_AT_EACH_END = 4_000
# The model's share of the hook's two seconds. On a busy machine, an answer by words beats none.
_MODEL_SECONDS = 1.3
# The blocks that a host sends in the user's name. One that is never closed runs to the end.
_HOST_BLOCK = (
    r"(?ms)^[ \t]*<(task-notification|system-reminder|teammate-message|command-(?:name|message)"
    r"|local-command-\w+|bash-\w+|ide_\w+|environment_context)\b.*?(?:</\1>|\Z)"
    r"|</?command-args>"
)
_HOST_LINES = ("[Request interrupted by user", "This session is being continued from a previous")
_SLASH_COMMAND = r"/[\w:-]+(?:\s|\Z)"
# Words that only tell the agent to start, stop or carry on.
_STEERING = """
    go going ahead continue proceed resume carry keep next step start stop wait hold pause cancel
    try retry redo undo revert finish fix apply run good great fine nice perfect cool awesome
    excellent right correct wrong looks look sounds lgtm makes sense agreed agree approved approve
    yep yup nope nah y n k thx ty work works worked got understood mind first second last option
"""
_MOST_STEERING_WORDS = 8


def at_prompt(context: Context, prompt: str, shown: set[int]) -> HookOutput:
    """Take back what no longer holds, then give the notes that answer the prompt as a question.

    One that the session was given before comes last, and only as a reminder.
    """
    prompt = _user_request(prompt)
    if len(prompt) > 2 * _READ_AT_EACH_END:
        prompt = f"{prompt[:_READ_AT_EACH_END]}\n{prompt[-_READ_AT_EACH_END:]}"
    withdrawn, recalled = withdrawals.find(context, shown), _recall(context, prompt)
    request = store_request.for_prompt(prompt)
    results = {_history_number(r.evidence): r for r in (recalled.results if recalled else ())}
    notes = withdrawn.corrections | {n: results[n].evidence for n in results if n not in shown}
    longest, project = delivery.longest_of(len(notes)), context.project
    due = {
        n: frame.line(note, None, project, longest, results[n].excerpt if n in results else None)
        for n, note in notes.items()
    }
    for number in (number for number in results if number in shown):
        notes[number] = results[number].evidence
        due[number] = frame.line(notes[number], "reminder", project, _LONGEST_REMINDER)
    room = delivery.room_for_lines(context, delivery.ROOM, withdrawn.notice, request)
    lines = delivery.fitting(dict(list(due.items())[:_MOST_NOTES]), room)
    left_out = len(due) - len(lines) + (recalled.trimmed if recalled else 0)
    unreadable = recalled.unreadable if recalled else ()
    title = "corrected" if results.keys().isdisjoint(lines) else "grounded"
    title += ", though a store could not be read" if unreadable else ""
    faults = [f"{error.message} [{error.code}]" for _, error in unreadable]
    faults += filter(None, [recalled.model_fault, recalled.team_notice] if recalled else ())
    if lines and lines.keys() <= shown:
        # The verdict and the caution came with them before.
        output = HookOutput(frame.framed(filter(None, [*lines.values(), withdrawn.notice])))
    else:
        output = delivery.framed_output(
            context, title, lines, left_out, "memory_retrieve", notice=withdrawn.notice
        )
    return output._replace(
        text=output.text + request,
        warnings=tuple(faults),
        marks=(*delivery.drift_marks(notes[number] for number in lines), *withdrawn.marks),
        given=tuple((notes[n].id, results[n].hit.support if n in results else None) for n in lines),
        withdrawn=withdrawn.ids,
    )


def _recall(context: Context, question: str) -> Recall | None:
    """Recall with the prompt as a question. Return None if it has no word to ask for."""
    try:
        # The trimming is done by the caller, in characters.
        request = RetrieveRequest(question=question, limit=_MOST_NOTES, token_budget=1 << 40)
    except NMemoryError:
        return None
    return look_up(context, request, lambda result: result.evidence.id, _MODEL_SECONDS)


def _history_number(note: Evidence) -> int:
    """Return a note's number in a session's history. That of another store's note is a mark."""
    return note.capsule.id if note.capsule and not note.prefix else mark(note.id)


def _user_request(prompt: str) -> str:
    """Return what the user asked, without the host's notices or a slash command's name.

    It is empty if the prompt has no subject, as with "go on".
    """
    text = (re.sub(_HOST_BLOCK, "", prompt) if "<" in prompt else prompt).lstrip()
    if text.startswith(_HOST_LINES):
        return ""
    if text.startswith("/") and (command := re.match(_SLASH_COMMAND, text)):
        text = text[command.end() :]
    return "" if _only_steers(text) else text


def _only_steers(text: str) -> bool:
    """Return whether a prompt only tells the agent to start, stop or carry on."""
    if len(text.split(maxsplit=_MOST_STEERING_WORDS)) > _MOST_STEERING_WORDS or len(text) > 200:
        return False
    # "Why Go?" and "how do we retry" ask about such a word.
    if not {"why", "how", "which", "where", "when", "what"}.isdisjoint(query_words(text)):
        return subject_words(text) == ["next"]
    steering = _STEERING.split()
    return all(word in steering or word in "123456789" for word in subject_words(text))
