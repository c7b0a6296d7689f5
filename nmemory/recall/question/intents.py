"""What a prompt is for: to ask, to order work, to report trouble, or only to steer the agent."""

from typing import Literal

from nmemory.recall.question.question_words import asks, sentences, subject_words
from nmemory.text.english import FUNCTION_WORDS, commonness

# A "fact" asks for one value, as in "which port"; a "question" asks anything else.
Intent = Literal["fact", "question", "order", "trouble", "steering", "statement"]
TASKS: tuple[Intent, ...] = ("order", "trouble")

_ASKING_A_FACT = ("what", "which", "where", "when", "who", "whose")
_AFTER_HOW = ("many", "much", "long", "often", "old", "big", "large")
_LEAD_INS = frozenset(
    ("and", "but", "so", "also", "now", "then", "just", "ok", "okay", "please", "pls")
)
_ORDERING = (
    *(f"{modal} you " for modal in ("can", "could", "would", "will")),
    *("let's ", "lets ", "we need ", "we should ", "we have to "),
)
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
_OBJECTS = frozenset(("the", "a", "an", "it", "them", "all", "every", "this", "these", "our", "me"))
_TROUBLE = """
    broke broken crash crashed crashes crashing dies empty error errors fail failed failing fails
    flaky hangs keep keeps missing never none nothing slow stale still stuck wrong
"""
_DENIALS = ("cannot", "cant", "doesnt", "isnt", "wont")
_BEFORE_NOT = ("is", "are", "was", "were", "do", "does", "did", "will")
# "I can't find the setting" asks where it is.
_SEEKING = ("find", "seem", "know", "remember", "recall", "figure")
# With these, a few plain words point at the conversation: "do the next one", "still broken".
_POINTING = frozenset(
    ("it", "that", "this", "one", "again", "still", "please", "ok", "yes", "thanks")
)


def intent_of(prompt: str) -> Intent:
    parts = [(asks(each), _clauses(each)) for each in sentences(prompt)]
    asking = [words for is_asking, clauses in parts if is_asking for words in clauses]
    if asking:
        return "fact" if any(map(_asks_a_fact, asking)) else "question"
    told = [words for _, clauses in parts for words in clauses]
    words = [word for clause in told for word in clause]
    if words and (words[-1] == "on" or _POINTING.intersection(words)) and _is_plain(prompt):
        return "steering"
    if any(map(_orders, told)):
        return "order"
    return "trouble" if _reports_trouble(words) else "statement"


def _clauses(sentence: str) -> list[list[str]]:
    """The words between the commas of a sentence, in lower case."""
    text = sentence.lower().replace("’", "'").replace(": ", ", ").replace("; ", ", ")
    clauses = ([word.strip(".!?\"'()*-") for word in part.split()] for part in text.split(", "))
    return [[word for word in words if word] for words in clauses]


def _opening(words: list[str]) -> list[str]:
    """The first three words after any "so" or "please", with empty ones where there are fewer."""
    start = next((at for at, word in enumerate(words) if word not in _LEAD_INS), len(words))
    return [*words[start : start + 3], "", "", ""][:3]


def _asks_a_fact(words: list[str]) -> bool:
    first, second, _ = _opening(words)
    if first in ("at", "for", "in", "on", "to"):
        first = second
    return first.removesuffix("'s") in _ASKING_A_FACT or (first == "how" and second in _AFTER_HOW)


def _orders(words: list[str]) -> bool:
    first, second, _ = opening = _opening(words)
    if " ".join([*opening, ""]).startswith(_ORDERING) or (second and first in _VERBS.split()):
        return True
    is_inflected = first.endswith(("ing", "ed", "s")) and not first.endswith("ss")
    return second in _OBJECTS and first.isalpha() and not (is_inflected or first in FUNCTION_WORDS)


def _reports_trouble(words: list[str]) -> bool:
    denials = (
        after
        for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False)
        if word.endswith("n't") or word in _DENIALS or (word == "not" and before in _BEFORE_NOT)
    )
    return any(after not in _SEEKING for after in denials) or not set(_TROUBLE.split()).isdisjoint(
        words
    )


def _is_plain(prompt: str) -> bool:
    """Whether it has only everyday words, or else a single familiar one."""
    kinds = [commonness(word) for word in subject_words(prompt)]
    return kinds == ["familiar"] or set(kinds) <= {"everyday"}
