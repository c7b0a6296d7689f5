"""Tells what a user asked from what merely arrives as a prompt: commands, notices, "go on"."""

import re

from nmemory.recall.question.question_words import subject_words
from nmemory.text.words import query_words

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


def request_in(prompt: str) -> str:
    """What the user wrote, less a slash command's name. Empty if it has no subject."""
    text = (re.sub(_HOST_BLOCK, "", prompt) if "<" in prompt else prompt).lstrip()
    if text.startswith(_HOST_LINES):
        return ""
    if text.startswith("/") and (command := re.match(_SLASH_COMMAND, text)):
        text = text[command.end() :]
    return "" if _only_steers(text) else text


def _only_steers(text: str) -> bool:
    if len(text.split(maxsplit=_MOST_STEERING_WORDS)) > _MOST_STEERING_WORDS or len(text) > 200:
        return False
    # "Why Go?" and "how do we retry" ask about such a word.
    if not {"why", "how", "which", "where", "when", "what"}.isdisjoint(query_words(text)):
        return subject_words(text) == ["next"]
    steering = _STEERING.split()
    return all(word in steering or word in "123456789" for word in subject_words(text))
