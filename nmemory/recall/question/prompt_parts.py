"""Splits a prompt into its request, prose and pasted material, and tells what the request wants."""

import re
from functools import lru_cache
from itertools import dropwhile
from typing import Literal, NamedTuple

from nmemory.recall.question.question_words import subject_words
from nmemory.text.english import FUNCTION_WORDS, commonness
from nmemory.text.languages import Languages
from nmemory.text.words import query_words

# A "fact" asks for one value, as in "which port"; a "question" asks anything else.
Intent = Literal["fact", "question", "order", "steering", "statement"]

# Prose of more characters or lines than this is a report, such as a pasted issue.
_LONGEST_REQUEST = 500
_MOST_REQUEST_LINES = 4
# Up to this many words of subject, a text is one question however it is punctuated.
_SHORT = 8
_NOT_TEXT = r"(?s)<!--.*?(?:-->|\Z)|<img [^<>]*>|https?://\S+"
# A heading, a line in bold or a checkbox. An issue's template asks its questions in these.
_TEMPLATE_LINE = r"#+ |\*\*.*\*\*:?\s*$|\s*[-*] \[[ xX]\]"
_PUNCTUATION = "\"'“”„«»()*_¿¡.,:;!?"

_LEAD_INS = ("and", "but", "so", "also", "now", "then", "just", "anyway", "btw", "ok", "please")
_ASKING_A_FACT = ("what", "which", "where", "when", "who", "whose")
_QUESTION_WORDS = (*_ASKING_A_FACT, "why", "how", "remind")
_AUXILIARIES = ("do", "does", "did", "can", "could", "should", "is", "are")
_MODALS = ("can", "could", "would", "will")
_AFTER_HOW = ("many", "much", "long", "often", "old", "big", "large")
# After "can you", these still ask for an answer.
_ANSWERING = frozenset((*_QUESTION_WORDS, "tell", "explain", "recall", "remember", "say"))
_POINTS_BACK = frozenset(("it", "its", "this", "that", "they", "them", "their", "those", "these"))
# With these, a few plain words point at the conversation: "do the next one", "still broken".
_STEERING = frozenset(("it", "that", "this", "one", "again", "still", "please", "ok", "yes"))
_VERBS = """
    add adjust allow apply build bump change check clean clear commit configure convert copy create
    debug delete deploy disable document draft drop edit enable expose extend extract fix generate
    get give handle hook implement import improve increase insert install investigate let look
    lower make merge migrate move open optimise optimize parse patch pin publish pull push put raise
    rebase reduce refactor remove rename replace reset restart restore revert review rewrite roll
    run save schedule send set ship show simplify sort speed split start stop swap switch take tidy
    try turn update upgrade use wire wrap write
"""
# Before one of these, any bare word that opens a sentence is a verb: "mirror the bucket".
_OBJECTS = ("the", "a", "an", "it", "them", "all", "every", "this", "these", "our", "me")


class PromptParts(NamedTuple):
    """A prompt's request, all of its prose, and what was pasted into it."""

    request: str
    prose: str
    pasted: str = ""
    # Whether the prose is so long that the request is only its first line and a closing question.
    is_report: bool = False


@lru_cache(maxsize=1)
def split_prompt(prompt: str) -> PromptParts:
    """Split a prompt into the request, all the prose, and pasted material such as code or logs."""
    if "<" in prompt or "://" in prompt:
        prompt = re.sub(_NOT_TEXT, " ", prompt)
    lines = [line for line in prompt.splitlines() if line.strip()]
    prose, pasted = _sort_lines(lines) if len(lines) > 1 else (lines, [])
    if not prose:
        prose, pasted = pasted[:1] or lines[:1], pasted[1:]
    text = "\n".join(prose)
    if len(text) <= _LONGEST_REQUEST and len(prose) <= _MOST_REQUEST_LINES:
        return PromptParts(text, text, "\n".join(pasted))
    request, closing = prose[0][:_LONGEST_REQUEST].strip(), sentences(prose[-1])[-1]
    if asks(closing) and closing not in request:
        request += f"\n{closing}"
    return PromptParts(request, text, "\n".join(pasted), is_report=True)


def _sort_lines(lines: list[str]) -> tuple[list[str], list[str]]:
    """Separate a prompt's prose lines from pasted code or logs, and drop issue-template lines."""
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
    if line.startswith(("    ", "\t")) and not line.lstrip().startswith(("- ", "* ")):
        return True
    tokens = line.strip().lstrip("-*#> ").split()
    is_code = line.rstrip().endswith((";", "{", "}"))
    return is_code or 2 * sum(map(_is_plain_word, tokens)) <= len(tokens)


def _is_plain_word(token: str) -> bool:
    word = token.strip(_PUNCTUATION)
    return "`" in word or not word.isascii() or word.replace("'", "").replace("-", "").isalpha()


def sentences(text: str) -> list[str]:
    """Split a text at the end of each sentence and line."""
    for end in (". ", "! ", "? ", "。", "！", "？"):
        text = text.replace(end, end.strip() + "\n")
    return [line for line in text.splitlines() if line.strip()]


def clauses(text: str, languages: Languages) -> tuple[list[list[str]], bool]:
    """List the key words of each question or task in a long prompt, and whether it asks any."""
    # Where a text holds questions, the rest is background. Where it holds none, as in a task, each
    # sentence with a subject of its own is such a part.
    if len(subject_words(text, languages)) <= _SHORT:
        return [], False
    asked, told = [], []
    before: list[str] = []
    for sentence in sentences(text):
        words = subject_words(sentence, languages)
        telling = sum(commonness(word) != "everyday" for word in words)
        if asks(sentence):
            alone = telling > 1 or (telling and _opening(sentence)[0] in _QUESTION_WORDS)
            if not alone or (telling < 3 and _POINTS_BACK.intersection(query_words(sentence))):
                words = list(dict.fromkeys(before + words))
            asked.append(words)
        elif telling > 1:
            told.append(words)
        before = words or before
    asked = [words for words in asked if any(commonness(word) != "everyday" for word in words)]
    return asked or told, bool(asked)


def asks(sentence: str) -> bool:
    """Return whether a sentence wants an answer. "Can you add a test?" wants work."""
    first, second, *rest = _opening(sentence)
    if first in _MODALS and second == "you":
        return not _ANSWERING.isdisjoint(rest)
    if first in ("remind", "tell") and second == "me":
        return True
    if sentence.rstrip().endswith((".", "!")):
        # "When it fails, retry." is no question, but "How do I retry." is one.
        return first in ("how", "why", "is", "can")
    is_inverted = first in _AUXILIARIES and second in ("we", "you", "i", "there")
    return sentence.rstrip().endswith(("?", "？")) or first in _QUESTION_WORDS or is_inverted


def intent_of(request: str) -> Intent:
    """Classify a prompt: fact question, other question, order, statement or a mere "go on"."""
    if questions := list(filter(asks, sentences(request))):
        return "fact" if any(map(_asks_a_fact, _openings(questions))) else "question"
    if request.rstrip(".! ").endswith(" on") or _STEERING.intersection(query_words(request)):
        kinds = [commonness(word) for word in subject_words(request)]
        if kinds == ["familiar"] or set(kinds) <= {"everyday"}:
            return "steering"
    return "order" if any(map(_orders, _openings(sentences(request)))) else "statement"


def _openings(sentences: list[str]) -> list[list[str]]:
    """Split sentences at commas, colons and semicolons, and return each part's first words."""
    text = ", ".join(sentences).replace(": ", ", ").replace("; ", ", ")
    return list(map(_opening, text.split(", ")))


def _opening(text: str) -> list[str]:
    """Return the first five words after any "so" or "please", padded with empty ones."""
    words = (word.strip(f"{_PUNCTUATION}-") for word in text.lower().replace("’", "'").split())
    kept = dropwhile(_LEAD_INS.__contains__, filter(None, words))
    return [next(kept, "").removesuffix("'s") for _ in range(5)]


def _asks_a_fact(opening: list[str]) -> bool:
    first, second, *_ = opening[1:] if opening[0] in ("at", "for", "in", "on", "to") else opening
    return first in _ASKING_A_FACT or (first == "how" and second in _AFTER_HOW)


def _orders(opening: list[str]) -> bool:
    first, second, *_ = opening
    if (first in _MODALS and second == "you") or (second and first in _VERBS.split()):
        return True
    is_inflected = first.endswith(("ing", "ed", "s")) and not first.endswith("ss")
    return second in _OBJECTS and first.isalpha() and not (is_inflected or first in FUNCTION_WORDS)
