"""Splits a prompt into its request, the prose around that, and pasted code or logs."""

import re
from functools import lru_cache
from typing import NamedTuple

from nmemory.recall.question.question_words import asks, sentences

# Prose of more characters or lines than this is a report, such as a pasted issue.
_LONGEST_REQUEST = 500
_MOST_REQUEST_LINES = 4
# A report's opening ends with the sentence that reaches this many characters.
_OPENING = 160
_NOT_TEXT = r"(?s)<!--.*?(?:-->|\Z)|<img [^<>]*>|https?://\S+"
# A heading, a line in bold or a checkbox. An issue's template asks its questions in these.
_TEMPLATE_LINE = r"#+ |\*\*.*\*\*:?\s*$|\s*[-*] \[[ xX]\]"
_CODE_ENDINGS = (";", "{", "}")
_PUNCTUATION = "\"'“”„«»()*_¿¡.,:;!?"


class PromptParts(NamedTuple):
    """A prompt's request, all of its prose, and what was pasted into it."""

    request: str
    prose: str
    pasted: str = ""
    # Whether the prose is so long that the request is only its opening and a closing question.
    is_report: bool = False


@lru_cache(maxsize=1)
def split_prompt(prompt: str) -> PromptParts:
    """Return the parts of a prompt. If all of it was pasted, that is taken for its prose."""
    if "<" in prompt or "://" in prompt:
        prompt = re.sub(_NOT_TEXT, " ", prompt)
    lines = [line for line in prompt.splitlines() if line.strip()]
    prose, pasted = _sort_lines(lines) if len(lines) > 1 else (lines, [])
    if not prose:
        prose, pasted = pasted[:1] or lines[:1], pasted[1:]
    text = "\n".join(prose)
    if len(text) <= _LONGEST_REQUEST and len(prose) <= _MOST_REQUEST_LINES:
        return PromptParts(text, text, "\n".join(pasted))
    request = ""
    for sentence in sentences(prose[0]):
        request += f"{sentence} " if len(request) < _OPENING else ""
    closing = sentences(prose[-1])[-1]
    if asks(closing) and closing not in request:
        request += f"\n{closing}"
    return PromptParts(request.strip(), text, "\n".join(pasted), is_report=True)


def _sort_lines(lines: list[str]) -> tuple[list[str], list[str]]:
    """Return the lines of prose and the pasted lines, leaving out those of a template."""
    prose, pasted = [], []
    is_fenced = False
    for place, line in enumerate(lines):
        if line.lstrip().startswith(("```", "~~~")) and line.count("```") < 2:
            is_fenced = not is_fenced
        # A title may be full of names from code, so the first line is pasted only with the second.
        elif is_fenced or (_looks_pasted(line) and (place or _looks_pasted(lines[1]))):
            pasted.append(line)
        elif not (place and re.match(_TEMPLATE_LINE, line)):
            prose.append(line)
    return prose, pasted


def _looks_pasted(line: str) -> bool:
    """Return whether a line is indented, ends as code does, or has few plain words."""
    text = line.strip()
    if line.startswith(("    ", "\t")) and not text.startswith(("- ", "* ")):
        return True
    if text.endswith(_CODE_ENDINGS) or text.startswith((">>>", "$ ")):
        return True
    tokens = text.lstrip("-*#> ").split()
    return 2 * sum(map(_is_plain_word, tokens)) <= len(tokens)


def _is_plain_word(token: str) -> bool:
    word = token.strip(_PUNCTUATION)
    return "`" in word or not word.isascii() or word.replace("'", "").replace("-", "").isalpha()
