"""Splits a prompt into its sentences, its questions and the words of its subject."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from itertools import dropwhile, pairwise

from nmemory.text.english import FUNCTION_WORDS, commonness
from nmemory.text.languages import Languages, languages_of, stop_words
from nmemory.text.words import index_words, is_unspaced, query_words

# Up to this many words of subject, a text is one question however it is punctuated.
_SHORT = 8
_QUESTION_WORDS = ("what", "which", "where", "when", "who", "whom", "whose", "why", "how")
_REQUESTS = ("remind me", "tell me")
_INVERSIONS = [
    f"{verb} {subject}"
    for verb in ("do", "does", "did", "can", "could", "should", "is", "are")
    for subject in ("we", "you", "i", "there")
]
_OPENERS = (*_QUESTION_WORDS, *_REQUESTS, *_INVERSIONS)
_LEAD_INS = ("and", "but", "so", "also", "anyway", "btw", "oh", "ok", "please")
# After a comma, these go on with the sentence.
_RELATIVES = ("which is", "which was", "which means")
# Every note is about this project: "which database does the app use" asks only for a database.
_PROJECT = "(?:app|application|project|repo|repository|codebase)"
_THIS_PROJECT = (
    rf" (?:do|does|is|are) (?:we|(?:the|this|our) {_PROJECT}) us(?:e|ing)\b"
    rf"| (?:in|for) (?:this|our) {_PROJECT}\b"
)
# After "can you", these still ask for an answer.
_ANSWERING = frozenset((*_QUESTION_WORDS, "tell", "remind", "explain", "recall", "remember", "say"))
# Spelled like names from code, but found in any project.
_WELL_KNOWN = """github gitlab javascript typescript youtube linkedin wordpress powershell iphone
    changelog typeerror valueerror keyerror attributeerror assertionerror runtimeerror"""
# In characters: enough for any lead-in and opener.
_OPENING = 60
_POINTS_BACK = frozenset(("it", "its", "this", "that", "they", "them", "their", "those", "these"))

# Chinese grammar and question words, longest first; then Korean question words, the endings of a
# question, and particles. A particle is also a common last syllable, so two must come before it.
_UNSPACED_GRAMMAR = (
    "什么时候|什麼時候|为什么|為什麼|怎么样|是不是|有没有|告诉我|什么|什麼|怎么|怎麼|怎样|如何|请问|請問"
    "|哪里|哪裡|哪儿|哪个|哪個|哪些|多少|多久|是否|我们|我們|你们|这个|那个|一下|可以|应该|需要|使用"
    "|能不能|要不要|之前|之后|之後|以前|以后|以後|时候|時候|要做"
    "|[的是吗嗎呢吧了在哪谁誰我你和与把被何]|무엇\\w*|어디\\w*|언제\\w*|어떻게|어떤"
    "|\\b(?:뭐\\w*|무슨|누[구가]\\w*|얼마\\w*|어느|왜|몇)\\b"
    "|(?:[하되있]?나요|[인한]가요|[할될]?까요|[합입됩습]니까|이?[에예]요)\\b"
    "|(?<=[가-힣]{2})(?:에서는?|으로|에는|[은는이가을를의에로도])\\b"
)
_HIRAGANA = "[\u3041-\u3096]+"


def subject_words(text: str, languages: Languages | None = None) -> list[str]:
    """Return the distinct words that say what a text is about, leaving out grammar and manners.

    The text's `languages` are worked out unless given. Unspaced script comes as in the index.
    """
    languages = languages_of(text) if languages is None else languages
    grammar = FUNCTION_WORDS | stop_words(languages) if languages else FUNCTION_WORDS
    if not text.isascii():
        text = _without_unspaced_grammar(text)
    # Capitals or backticks make a name of a function word: IT, `with`.
    marked = re.findall(r"`\w+`" if text.isupper() else r"`\w+`|\b[A-Z]{2,3}\b", text)
    names = set(query_words(" ".join(marked))) - {"ok", "or", "and", "not", "btw", "fyi"}
    if any(hint in text for hint in ("'", "’", "e.g", "i.e")):
        text = re.sub(r"(?<=\w)['’](?:d|m)\b|\b(?:e\.g|i\.e|won['’]t)\b", " ", text)
    if any(hint in text for hint in ("we us", " app", " project", " repo", " codebase")):
        text = re.sub(_THIS_PROJECT, " ", text)
    return [word for word in query_words(text) if word in names or word not in grammar]


def identifier_parts(text: str, is_known: Callable[[str], bool]) -> dict[str, list[str]]:
    """Map each name like `parseConfig` that the store does not know to its parts.

    A name like `GitLab` may be a brand, and is taken apart only if every part is known.
    """
    found: dict[str, list[str]] = {}
    if not _has_hump(text):
        return found
    for name in re.findall(r"\b[A-Z]?[a-z]++[A-Z][A-Za-z]++", text):
        whole, *parts = index_words(name)
        parts = [part for part in parts if part not in FUNCTION_WORDS]
        if not is_known(whole) and (name[0].islower() or all(map(is_known, parts))):
            found[whole] = parts
    return found


def code_names(text: str) -> list[str]:
    """Return a text's names from code, such as `PoolTimeout` and `max_retries`, as indexed."""
    chunks = (chunk.strip("_") for chunk in re.findall(r"\w+", text) if chunk.isascii())
    names = (index_words(chunk)[0] for chunk in chunks if _is_code_name(chunk))
    return [name for name in dict.fromkeys(names) if name not in _WELL_KNOWN.split()]


def sentences(text: str) -> list[str]:
    """Split a text into sentences. A question that follows a comma is one of its own."""
    for end in (". ", "! ", "? ", "。", "！", "？"):
        text = text.replace(end, end.strip() + "\n")
    found = []
    for line in text.splitlines():
        start = 0
        for comma in re.finditer("[,;:-] ", line.replace("–", "-").replace("—", "-")):
            rest = line[comma.end() : comma.end() + _OPENING]
            if _opens_with(_OPENERS, rest) and not _opens_with(_RELATIVES, rest):
                found.append(line[start : comma.start()])
                start = comma.end()
        found.append(line[start:])
    return [sentence for sentence in found if sentence.strip()]


def clauses(text: str, languages: Languages) -> tuple[list[list[str]], bool]:
    """Return the parts of a long text that a note could answer alone, and whether they ask.

    Where a text holds questions, the rest is background. Where it holds none, as in a task, each
    sentence with a subject of its own is such a part.
    """
    if len(subject_words(text, languages)) <= _SHORT:
        return [], False
    asked, told = [], []
    before: list[str] = []
    for sentence in sentences(text):
        words = subject_words(sentence, languages)
        telling = sum(commonness(word) != "everyday" for word in words)
        if asks(sentence):
            alone = telling > 1 or (telling and _opens_with((*_QUESTION_WORDS, "remind"), sentence))
            if not alone or (telling < 3 and _POINTS_BACK.intersection(query_words(sentence))):
                words = list(dict.fromkeys(before + words))
            asked.append(words)
        elif telling > 1:
            told.append(words)
        before = words or before
    asked = [words for words in asked if any(commonness(word) != "everyday" for word in words)]
    return asked or told, bool(asked)


def word_shares(words: Iterable[str], is_known: Callable[[str], bool]) -> dict[str, float]:
    """Return how much of a word each of these is. Only pieces of unspaced script are less than one.

    Such script comes as overlapping pairs, of which some straddle two words. Each character gives
    its part to the pairs over it that the store knows, or to all if it knows none. A pair that is
    given nothing is no word, and is left out.
    """
    listed = list(words)
    result = {word: 0.0 if is_unspaced(word) else 1.0 for word in listed}
    joined = {
        (left, right)
        for left, right in pairwise(listed)
        if is_unspaced(left) and len(left) == len(right) == 2 and left[1] == right[0]
    }
    continuing = {right for _, right in joined}
    following = dict(joined)
    for word in filter(is_unspaced, listed):
        over = [[word]] if len(word) == 2 and word not in continuing else []
        over.append([word, following[word]] if word in following else [word])
        for pairs in over:
            takers = list(filter(is_known, pairs)) or pairs
            for taker in takers:
                result[taker] += _character_share(word[0]) / len(takers)
    return {word: share for word, share in result.items() if share}


def _character_share(character: str) -> float:
    """Return how much of a word one character is: half in Han or Hangul, else a quarter."""
    return 0.5 if character >= "\u3400" else 0.25


def _is_code_name(chunk: str) -> bool:
    if "_" in chunk:
        return True
    if chunk.isupper():
        is_code = chunk[0].isalpha() and chunk[-3:].isdigit()
        return is_code or (len(chunk) > 7 and commonness(chunk.lower()) == "rare")
    return _has_hump(chunk) and not chunk[-2:].isupper()


def _has_hump(text: str) -> bool:
    return any(first.islower() and second.isupper() for first, second in pairwise(text))


def asks(sentence: str) -> bool:
    """Return whether a sentence wants an answer. "Can you add a test?" wants work."""
    words = sentence.lower().split(maxsplit=4)[:4] or [""]
    for at, (modal, you) in enumerate(pairwise(words)):
        if (
            you == "you"
            and modal in ("can", "could", "would", "will")
            and words[0] not in _QUESTION_WORDS
        ):
            return not _ANSWERING.isdisjoint(sentence.lower().split()[at + 2 : at + 5])
    if sentence.rstrip().endswith(("?", "？")):
        return True
    if sentence.rstrip().endswith((".", "!")):
        # "When it fails, retry." is no question, but "How do I retry." is one.
        return _opens_with(_REQUESTS, sentence) or words[0] in ("how", "why", "is", "can")
    return _opens_with(_OPENERS, sentence)


def _opens_with(openers: Iterable[str], sentence: str) -> bool:
    """Return whether a sentence starts with one of these phrases, after any "so" or "ok"."""
    opening = "".join(
        c if c.isalnum() else " " for c in sentence.lstrip()[:_OPENING].lower()
    ).split()
    text = " ".join(dropwhile(_LEAD_INS.__contains__, opening)) + " "
    return text.startswith(tuple(f"{opener} " for opener in openers))


def _without_unspaced_grammar(text: str) -> str:
    # Beside kanji or katakana, hiragana spells particles and endings.
    bare = re.sub(_HIRAGANA, " ", text)
    if bare != text:
        return bare.replace("何", " ") if query_words(bare) else text
    return _unspaced_grammar().sub(" ", text)


@cache
def _unspaced_grammar() -> re.Pattern[str]:
    return re.compile(_UNSPACED_GRAMMAR)
