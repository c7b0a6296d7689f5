"""Whether a passage asks something of its reader, or only describes.

Words such as "must" and "never" are known in many languages; the imperative mainly in English.
"""

import re
from enum import IntEnum

from nmemory.capture.kind_cues import prose_lines
from nmemory.text.english import FUNCTION_WORDS
from nmemory.text.phrases import any_of, folded_line


class Force(IntEnum):
    NONE = 0
    # An imperative that may as well be a step or a feature: "Create a branch".
    ACTION = 1
    # An imperative that sets a way of working: "Prefer small functions".
    ADVICE = 2
    # "Never push to main", "Commits must be signed".
    DEMAND = 3


_DEMANDS = """
    must, mustn't, shall, should, shouldn't, is forbidden, are forbidden, is prohibited,
    are prohibited, is banned, are banned, not allowed, not permitted, is mandatory, are mandatory,
    nunca, jamais, jamas, sempre, siempre, toujours, deve, devem, debe, deben, debes, doit, doivent,
    devono, obrigatori*, obligatori*, obligatoire*, obbligatori*, proibid*, prohibid*, interdit*,
    vietat*, evite, evitar, evita, evitez, eviter, nao use, nao usar, no uses, no usar, ne pas,
    niemals, nie, immer, muss, müssen, darf, dürfen, verboten, zawsze, nigdy, musi, należy, никогда,
    всегда, нельзя, запрещ*, обязательно, должен, должна, должно, должны, используй*,
    не использовать, избега*, завжди, ніколи, không được, luôn, phải, asla, jangan, harus, wajib,
    禁止, 必须, 必須, 严禁, 不要, 不得, 不允许, 务必, 始终, 避免, 优先使用, 遵循, 确保, 请勿,
    请使用, 一律, 必ず, ください, すること, ないこと, いけない, ならない, べき, 厳禁, 금지, 반드시,
    항상, 절대, 하세요, 마세요, 말 것, 할 것, 해야
"""
_ADVICE = """
    use, prefer, favor, favour, keep, follow, ensure, make sure, be sure, stick, adhere, respect,
    treat, place, put, leave, limit, minimize, minimise, maintain, preserve, prioritize, prioritise,
    refrain, remember, aim, strive, ask, reuse, match, mirror, default to, please, be, usa, usar,
    utiliza, utilizar, utilice, utiliser, utilisez, utilise, prefer*, prefi*, privilegi*, mantener,
    manten, manter, mantenha, seguir, siga, sigue, suivre, respect*, verwende*, nutze*,
    использовать, предпочита*, следуй*
"""
_ACTIONS = """
    accept, add, adopt, allow, annotate, answer, append, apply, assert, assume, attach, await,
    break, build, bump, call, capture, catch, change, check, choose, cite, clarify, clean, clear,
    close, co-locate, colocate, comment, commit, communicate, configure, confirm, consider, consult,
    convert, copy, cover, create, declare, define, delegate, delete, deploy, derive, describe,
    design, disable, discuss, do, document, drop, edit, embrace, emit, employ, enable, encapsulate,
    end, enforce, escape, explain, export, expose, extend, extract, fail, fetch, finish, fix, flag,
    focus, format, generate, give, go, group, guard, handle, highlight, identify, ignore, implement,
    import, include, indent, inject, inspect, install, investigate, isolate, justify, let, leverage,
    link, lint, list, load, log, look, make, mark, mention, merge, migrate, mock, modify, move,
    name, note, omit, open, optimize, organize, pass, pick, pin, plan, prefix, prevent, propose,
    protect, provide, pull, push, raise, read, rebase, rebuild, record, reduce, refactor, refer,
    reference, regenerate, register, reject, rely, remove, rename, render, replace, reply, report,
    request, require, rerun, reserve, resolve, respond, restart, restrict, return, review, rotate,
    run, sanitize, save, say, search, send, separate, set, show, sign, simplify, skip, sort,
    specify, split, squash, start, state, stay, stop, store, structure, submit, suggest, summarize,
    surface, tag, take, target, tell, test, think, throw, track, try, understand, update, upgrade,
    utilize, validate, verify, wait, work, wrap, write
"""
# Many verbs are nouns too: "Build times are long" gives no order.
_STATES = """
    is, are, was, were, has, have, uses, runs, lives, live, listens, returns, holds, stores, reads,
    writes, contains, defaults, depends, takes, calls, supports, accepts, exposes, serves, handles,
    defines, loads, owns, provides, sends, includes, allows, applies, comes, gets, happens, manages,
    exists, creates, generates, renders, builds, consists, relies, works, will, can, may
"""
_ENGLISH = "the, and, of, to, for, with, is, are, this, that, when, not, use, it, from, before"
_OTHER = """
    de, del, la, el, los, las, que, para, por, con, una, em, nao, os, da, le, les, des, du, et, une,
    pour, dans, der, die, das, und, nicht, mit, für, il, di, che, het, een, och, att, nie, się, na,
    ve, bir, için, dan, yang, và, không
"""
_FOREIGN_LETTER = re.compile(r"[^\W\d_a-zA-Z]")
# Code, a quotation, a link's target and an address are not the author's own words.
_NOT_SAID = re.compile(r"`[^`\n]*+`|\"[^\"\n]{1,200}+\"|(?<=\])\([^()\s]*+\)|https?://\S++")
_STRUCK = re.compile(r"[*_]*+~~[^~]++~~")
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.!;]\s|[。！；]")
_QUESTION = re.compile(r"[?？]\W*+$")
_LINE_START = re.compile(r"^[\s>]*+(?:(?:[-*+•#]++|\d{1,3}[.)])\s++)?(?:\[[ xX]\]\s)?")
_CLAUSE = r"(?:^\W*?|: |[–—] ?| - )"
_CONDITION = r"(?:(?:before|after|when(?:ever)?|if|for|in|on|unless|once|while) [^,]{1,120}+, )?"
_OPENING = rf"{_CLAUSE}{_CONDITION}(?:(?:also|first|then|only|just|\w+ly) )?"
# "Never expires" and "always enabled" describe.
_ABSOLUTE = re.compile(
    rf"(?:{_OPENING}|, |\(|\b(?:please|and|but|so) )(?:do not|don't|avoid"
    r"|(?:never|always)(?! (?:mind|up|on|available|\w+[^e]ed|\w+[^su]s)\b))\b(?!-)"
)
# In "Errors are logged but don't stop the run", the errors are what does not stop.
_SAME_SUBJECT = re.compile(r"(\b(?:are|were) [^,:]{1,80}? )(?:and|but) (?:do not|don't|never)\b")
# A bare verdict before what it is about: "FORBIDDEN `except:`".
_VERDICT = re.compile(
    r"\W*?(?:strictly )?(?:forbidden|prohibited|banned|mandatory)(?: ?[:`!]| [-–—])"
)
# What makes a way of working out of a step.
_EACH_TIME = re.compile(
    r"\b(?:before (?:\w+ )?(?:commit|push|submit|open|merg|finish|mak)|after (?:every|each|any)"
    r"|instead of|rather than|unless|whenever)|, not "
)
# Only advice is given with such a reservation.
_IF_POSSIBLE = re.compile(r"\b(?:where|when|wherever|if) (?:possible|appropriate|practical)\b")
# Any other verb is known by the object right after it: "Seed the database".
_VERB_AND_OBJECT = re.compile(
    r"([a-z]{3,}+)(?<![^s]s)(?<![^e]ed)(?<!ing)(?<!ly) (?:the|an|all|every|each|your|any) "
)
# A negated imperative in Russian, French, Portuguese and Korean, whatever its verb.
_NEGATED = re.compile(
    r"\bне \w+(?:ть|[ий]те)\b|^ne \w+ (?:pas|jamais)\b|^nao \w+[aei]r\b|"
    + folded_line("지 않는다|지 말")
)
# "No raw SQL" and its Japanese match may also say what there is not.
_NONE_OF = re.compile(
    r"^[❌🚫⛔]|^\W*?(?:no|only) (?!\w+ (?:is|are|needed|required|yet)\b)|[しわ]ない$"
)
_PERSONA = re.compile(r"^\W*+(?:you(?: are|'re) (?:an?|the|my) |act as )|^(?:你是|あなたは|당신은)")
_NO_RULE_ITSELF = re.compile(
    r"^(?:use )?this (?:file|document|guide) (?:to|provides|contains|describes|is)\b"
    r"|\bshould (?:now )?see\b"
    r"|\bplease (?:note|see|refer|visit|contact|reach|join|feel free|check out|let us know)\b"
    r"|\b(?:these|the following) (?:guidelines|rules|instructions)\b(?!\])|以下の(?:ルール|規約)"
)
# "A file must be old to be deleted" says when something happens.
_CONDITION_FOR = re.compile(
    r"(?:an?|the|it|they) (?:[^ ]++ ){0,3}?must (?!not|never).* to be \w+ed\b"
)
_PASSIVE = re.compile(r"^(?:[^ ]++ ){0,3}?\w+ed (?:via|by|in|with|on|to|from|at|using)\b")
# A name and what it is: "`src/` - the code", "**Database**: Postgres", "[Guide](guide.md)".
_ENTRY = re.compile(
    r"[*_]*+(?:`[^`]++`|\[[^\]]++\]\([^()]*+\)|[a-z\d_.@-]*+/[^\s:：]*+|\w++\.\w{1,4}\b)"
    r"[*_]*+\s*+(?:[-–—:：(（→,]|$)"
)
_ENDPOINT = re.compile(r"[*_`]*+(?:GET|POST|PUT|PATCH|DELETE)\b[A-Z/|*`]*+\s++`?/")
_DEFINITION = re.compile(r"[^:：.]{1,40}(?:：|:[ *]| [-–—→] )")
_COMMAND = re.compile(
    r"[^`:：]{1,60}[:：]\**\s*+`[^`]++`[^`]{0,40}$"
    r"|\W*+(?:Run|Install|Copy|Start|Launch|Execute|Open|Access)\b[^`]{0,60}(?:`|http)"
)
_DESCRIBING_END = re.compile(
    r"(?:です|である|ている|ています|される|されます|입니다|된다|됩니다)\W*+$"
)
# Enough of a passage to judge it by.
_JUDGED_CHARACTERS = 2_000


def force_of(text: str) -> Force:
    """That of its strongest sentence."""
    return max(map(_force, _sentences(text)), default=Force.NONE)


def is_entry(text: str) -> bool:
    """Whether it opens with a file, command or link, as the entries of an index do."""
    return bool(_ENTRY.match(text[:_JUDGED_CHARACTERS]))


def is_endpoint(text: str) -> bool:
    return bool(_ENDPOINT.match(text))


def is_definition(text: str) -> bool:
    return bool(_DEFINITION.match(text))


def is_command(text: str) -> bool:
    """Whether it only says which command does something: "Run the tests: `make test`"."""
    return bool(_COMMAND.match(text[:_JUDGED_CHARACTERS])) and force_of(text) < Force.ADVICE


def describes(text: str) -> bool:
    """Whether its first sentence says how something is, or who the reader is to be."""
    first = next(iter(_sentences(text)), "")
    opener, subject = first.partition(" ")[0], r"^(?:[^ ]++ ){0,4}?"
    return not first or bool(
        _PERSONA.search(first)
        or any_of(_STATES, subject).match(first)
        or _PASSIVE.match(first)
        or (opener.endswith("s") and any_of(_ACTIONS).fullmatch(opener[:-1]))
        or _DESCRIBING_END.search(first)
    )


def only_explains(text: str) -> bool:
    """Whether it opens by describing, and any "must" after that only states a condition."""
    first, *rest = _sentences(text) or [""]
    asking = (it for it in rest if _force(it))
    return describes(text) and not _force(first) and all(map(_CONDITION_FOR.match, asking))


def is_struck_out(text: str) -> bool:
    return bool(_STRUCK.match(text))


def is_persona(text: str) -> bool:
    return bool(_PERSONA.match(folded_line(text[:80])))


def is_english(text: str) -> bool:
    """In doubt, as with a list of names, it is."""
    said = " ".join(
        _NOT_SAID.sub("", line) for line in prose_lines(text[: 10 * _JUDGED_CHARACTERS])
    )
    words = folded_line(said)
    foreign = len(any_of(_OTHER).findall(words)) + len(_FOREIGN_LETTER.findall(said)) / 10
    return len(any_of(_ENGLISH).findall(words)) >= foreign


def _sentences(text: str) -> list[str]:
    passages: list[str] = []
    for line in prose_lines(text[:_JUDGED_CHARACTERS]):
        own = _LINE_START.sub("", line)
        if passages and own[:1].islower() and own == line.lstrip():
            passages[-1] += f" {own}"
        elif not own.startswith("|"):
            passages.append(own)
    said = (folded_line(_NOT_SAID.sub("`x`", passage)) for passage in passages)
    sentences = (it for passage in said for it in _SENTENCE_END.split(passage))
    return [it for it in sentences if it and not _QUESTION.search(it)]


def _force(sentence: str) -> Force:
    if _PERSONA.match(sentence) or _NO_RULE_ITSELF.search(sentence):
        return Force.NONE
    if _VERDICT.match(sentence):
        return Force.DEMAND
    sentence = _SAME_SUBJECT.sub(r"\1", sentence)
    if any_of(_DEMANDS).search(sentence) or _ABSOLUTE.search(sentence) or _NEGATED.search(sentence):
        return Force.DEMAND
    is_hedged = _IF_POSSIBLE.search(sentence)
    for force, verbs in ((Force.ADVICE, _ADVICE), (Force.ACTION, _ACTIONS)):
        for found in any_of(verbs, _OPENING, " (?![-–—&/+(]|of |cases?\\b)").finditer(sentence):
            # "Install the packages:" only introduces a command.
            is_step = force == Force.ACTION and sentence.endswith(":") and "," not in found[0]
            if (is_hedged or not is_step) and not _is_noun(sentence[found.end() :], force):
                return Force.ADVICE if is_hedged or _EACH_TIME.search(sentence) else force
    verb = _VERB_AND_OBJECT.match(sentence)
    is_action = (verb and verb[1] not in FUNCTION_WORDS) or _NONE_OF.search(sentence)
    return Force.ACTION if is_action and not sentence.endswith(":") else Force.NONE


def _is_noun(rest: str, force: Force) -> bool:
    """Whether the word before `rest` begins a subject or a label, as in "Test files are"."""
    if re.match(r"(?:the|an?|that|what|which|all|every|your|these|this|`x`)(?!\w)", rest):
        return False
    second_word = r"(?:[^ ]++ )?" if force == Force.ACTION else ""
    return bool(any_of(_STATES, second_word).match(rest) or re.match(r"[^ ]*?:", rest))
