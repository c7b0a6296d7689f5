"""Asks the agent to store what a prompt states as a lasting rule, or says again as a correction."""

import re

from nmemory.recall.question.prompt_parts import split_prompt

_REQUEST = (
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


def for_prompt(prompt: str) -> str:
    """Return the line that asks for a note, or "" unless the user's own words call for one."""
    if not any(cue in prompt.lower() for cue in _CUES):
        return ""
    parts = split_prompt(prompt)
    # The middle of a long text is often pasted, but its last words are the user's.
    ending = parts.prose.rpartition("\n")[2].rpartition(". ")[2]
    own_words = re.sub(_QUOTED, "…", f"{parts.request}\n{ending}").lower().replace("’", "'")
    return _REQUEST if re.search(_LASTING, own_words) else ""
