"""Answers a user's prompt with relevant notes, and says which earlier ones are outdated."""

import re
from functools import partial

from nmemory.context import Context
from nmemory.hooks import delivery
from nmemory.hooks.protocol import HookOutput
from nmemory.hooks.session_history import correction_marks, mark
from nmemory.recall.question.prompt_parts import split_prompt
from nmemory.recall.question.question_words import subject_words
from nmemory.recall.recall_request import RetrieveRequest
from nmemory.recall.results import Recall
from nmemory.recall.retrieve import look_up
from nmemory.records.cycles import farthest_first
from nmemory.records.errors import NMemoryError
from nmemory.records.ids import capsule_id, is_shared, start_of_hash
from nmemory.render import frame
from nmemory.store import clones, edges, hook_history, topics
from nmemory.team import serving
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
# Any more wait for the next prompt.
_MOST_WITHDRAWN = 8

_STORE_REQUEST = (
    "nMEMORY: if the user has just stated a lasting rule or corrected you, store that with "
    "memory_ingest, with `asked_as`, and with `when` if a command or an error should recall it.\n"
)
# Most prompts have none of these, and are spared the patterns.
_CUES = ("remember", "now on", "forward", "future", "told", "times", "ever", "always")
_QUOTED = r'(?m)"[^"\n]*"|“[^”\n]*”|`[^`\n]*`|^\s*>.*'
# Anywhere in a sentence, or else only at the start of a clause, where it is an order.
_LASTING = r"""(?mx)
    \bfrom\ now\ on\b | \bi(?:'ve|\ have)?(?:\ already|\ just)?\ told\ you\b
    | \bhow\ many\ times\ (?:do|have|must)\ i\ (?:have\ to\ )?(?:tell|told|say|said)\b
    | (?:^|[.!?,:;]\ )(?:(?:please|and|also|but|no),?\ )*
      (?: remember(?:\ that\b|\ this\b|[:,]) | going\ forward\b | in\ (?:the\ )?future,
        | (?:don't|do\ not)\ ever\b | (?:always|never)\ (?:use|run|commit|push|ask|do\ that)\b )
      (?![^.!\n]*\?)
"""


def at_prompt(context: Context, prompt: str, shown: set[int]) -> HookOutput:
    """Return the notes relevant to a prompt, and a notice of those given but now outdated."""
    prompt = _user_request(prompt)
    if len(prompt) > 2 * _READ_AT_EACH_END:
        prompt = f"{prompt[:_READ_AT_EACH_END]}\n{prompt[-_READ_AT_EACH_END:]}"
    notice, withdrawn_marks, notes = _withdrawals(context, shown)
    recalled, request = _recall(context, prompt), request_to_store(prompt)
    results = {_history_number(r.evidence): r for r in (recalled.results if recalled else ())}
    notes |= {n: results[n].evidence for n in results if n not in shown}
    due = delivery.lines_of(context, notes, excerpts={n: results[n].excerpt for n in results})
    for number in (number for number in results if number in shown):
        notes[number] = results[number].evidence
        due[number] = frame.line(notes[number], "reminder", context.project, _LONGEST_REMINDER)
    room = delivery.room_for_lines(context, delivery.ROOM, notice, request)
    lines = delivery.fitting(dict(list(due.items())[:_MOST_NOTES]), room)
    left_out = len(due) - len(lines) + (recalled.trimmed if recalled else 0)
    unreadable = recalled.unreadable if recalled else ()
    title = "corrected" if results.keys().isdisjoint(lines) else "grounded"
    title += ", though a store could not be read" if unreadable else ""
    faults = [f"{error.message} [{error.code}]" for _, error in unreadable]
    faults += filter(None, [recalled.model_fault, recalled.team_notice] if recalled else ())
    if lines and lines.keys() <= shown:
        # The verdict and the caution came with them before.
        output = HookOutput(frame.framed(filter(None, [*lines.values(), notice])))
    else:
        output = delivery.framed_output(context, title, lines, left_out, notice=notice)
    return output._replace(
        text=output.text + request,
        warnings=tuple(faults),
        marks=(*delivery.drift_marks(notes[number] for number in lines), *withdrawn_marks),
        given=tuple((notes[n].id, results[n].hit.support if n in results else None) for n in lines),
    )


def _withdrawals(context: Context, shown: set[int]) -> tuple[str, list[int], dict[int, Evidence]]:
    """Find the notes that a session was given and that are now outdated or corrected.

    Return a notice that names them, the keys that record it as told, and the unseen corrections.
    """
    given, now = [n for n in shown if n > 0 and not is_shared(n)], context.clock()
    excluded = dict.fromkeys(_no_longer_shared(context, shown), "no longer shared here")
    with context.read() as tx:
        excluded |= hook_history.no_longer_current(tx, given, now)
        marks = correction_marks(tx, given) | {n: mark(f"withdrawn {n}") for n in excluded}
        latest = {}
        for number in sorted(n for n in marks if marks[n] not in shown)[:_MOST_WITHDRAWN]:
            start = number if number in excluded else max(edges.sources(tx, "corrects", number))
            latest[number] = farthest_first([start], partial(topics.successors, tx))[0]
        if not latest:
            return "", [], {}
        current = set(hook_history.current(tx, context.default_fence, now, latest.values()))
        corrections = delivery.load_notes(context, tx, sorted(current - shown - context.withheld))
    parts = (
        f"{capsule_id(number)} is {excluded.get(number, 'corrected')}"
        + (f" (see {capsule_id(newest)})" if newest in current else "")
        for number, newest in latest.items()
    )
    notice = f"Withdrawn, so do not rely on what you were given: {'; '.join(parts)}."
    return notice, [marks[number] for number in latest], corrections


def _no_longer_shared(context: Context, shown: set[int]) -> list[int]:
    """Return the numbers of team notes that a session was shown but that are no longer shared."""
    fence, now = context.default_fence, context.clock()
    if not (given := {n: start_of_hash(n) for n in shown if is_shared(n)}):
        return []
    with serving.reading(context, fence) as team, context.read() as tx:
        served = hook_history.current(team.notes.tx, fence, now, given) if team.notes else []
        own = clones.own_copies(tx, given.values(), context.project)
    kept = {text for text, copy in own.items() if not (copy.is_forgotten or copy.is_barred)}
    return [n for n, text in given.items() if not (team.is_behind or n in served or text in kept)]


def request_to_store(prompt: str) -> str:
    """Return a reminder to store a note if a prompt states a lasting rule, or else ""."""
    if not any(cue in prompt.lower() for cue in _CUES):
        return ""
    parts = split_prompt(prompt)
    # The middle of a long text is often pasted, but its last words are the user's.
    ending = parts.prose.rpartition("\n")[2].rpartition(". ")[2]
    own_words = re.sub(_QUOTED, "…", f"{parts.request}\n{ending}").lower().replace("’", "'")
    return _STORE_REQUEST if re.search(_LASTING, own_words) else ""


def _recall(context: Context, question: str) -> Recall | None:
    """Search the notes with a prompt as the question, or return None if it is no valid query."""
    try:
        # The trimming is done by the caller, in characters.
        request = RetrieveRequest(question=question, limit=_MOST_NOTES, token_budget=1 << 40)
    except NMemoryError:
        return None
    return look_up(context, request, lambda result: result.evidence.id, _MODEL_SECONDS)


def _history_number(note: Evidence) -> int:
    """Return the number that records a note as shown: its id, or a hash if from another store."""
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
