"""memory_extract: cuts a text into statements, and guesses each one's kind from its wording.

The first cue that fits wins, and a statement with no cue has no kind: a guess is never forced.
Cues are English or Portuguese, and are written for folded text, without capitals or accents.
"""

import re
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple, Self

from nmemory.context import Context
from nmemory.records import limits
from nmemory.records.arguments import parse
from nmemory.records.errors import misshapen
from nmemory.records.replies import LABELLED, Reply
from nmemory.records.requests import request
from nmemory.safety.private_blocks import blank_private
from nmemory.text.patterns import folded_line

_FENCE = re.compile(r"[ \t>]*+(?:[-*+] )?(`{3,}+(?!.*`)|~{3,}+)(.*)")
_BULLET = r"(?:[-*+•]|\d{1,3}[.)])[ \t]"
_LIST_ITEM = re.compile(rf"[ \t]*+{_BULLET}")
_CLOCK = r"(?:\d{4}-\d\d-\d\d[ T])?\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm]|Z)?"
_ROLE = r"(?i:user|assistant|human|agent|ai|claude|me|usu[aá]rio|assistente)"
_PREFIX = re.compile(
    rf"(?:[\s\ufeff>]|{_BULLET}|#{{1,6}}[ \t]|(?P<box>\[[ xX]\])[ \t]"
    rf"|(?:\[{_CLOCK}\]|{_CLOCK}(?= \S{{1,32}}: ))[ \t]++(?:(?![A-Z]++:)[\w.@-]{{1,32}}:[ \t])?"
    rf"|<[\w.@-]{{1,32}}>[ \t]|@[\w.-]{{1,32}}:[ \t]|\*{{0,2}}{_ROLE}\*{{0,2}}:\*{{0,2}}[ \t])"
)
# Inline code is matched first, so that nothing inside it ends a statement.
_BREAK = re.compile(
    r"`[^`]{1,500}+`|(?P<semicolon>;)\s"
    r"|(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bcf)(?<!\bex)(?<!\bDr)(?<!\bMr)(?<!\bSr)(?<!\.)"
    r"(?P<stop>[.!?][\"')*_]{0,3}+)\s"
)

_VERBS = (
    "add|apply|ask|build|bump|call|check|clean|clear|commit|configure|copy|create|delete|deploy"
    "|disable|document|edit|enable|ensure|export|follow|format|generate|include|install|keep|make"
    "|merge|migrate|move|open|pass|pin|prefer|pull|push|put|read|rebase|rebuild|regenerate|remove"
    "|rename|replace|rerun|reset|restart|rotate|run|set|start|stop|store|tag|test|update|upgrade"
    "|use|validate|verify|wait|wrap|write"
    "|abra|adicione|apague|aplique|atualize|confira|crie|escreva|execute|executar|faca|garanta"
    "|gere|instale|leia|mantenha|prefira|reinicie|remova|rode|rodar|usar|utilize|verifique"
)
_IS = (
    "is|are|was|were|has|have|uses|runs|lives|listens|returns|requires|needs|holds|stores|reads"
    "|writes|contains|defaults|depends|points|takes|calls|supports|accepts|expects|exposes|serves"
    "|sets|handles|defines|controls|expires|loads|owns|maps|provides|sends|ships|retries|equals"
    "|sao|esta|estao|fica|ficam|tem|usa|usam|roda|rodam|escuta|retorna|requer|guarda|contem"
    "|depende|aponta|aceita|expira"
)
# Many verbs are nouns too: "Build times are long" gives no order.
_IMPERATIVE = (
    r"^(?:(?:before|after|when|if|to|antes de|depois de|para) [^,]{1,80}+, )?"
    r"(?:(?:always|please|first|then|only|just|sempre|primeiro|depois),? )?"
    rf"(?:{_VERBS})(?= )(?! (?:(?!the |an? |that |what |which )\S{{1,40}} )?(?:{_IS})\b)"
)
# By kind, the words that label a statement, as in `TODO:`, `[todo]` or `Task 3 - `.
_LABELS = {
    "task": "todo|to-do|task|action item|next steps?|tarefa|pendencia|a fazer",
    "epic": "epic|initiative|milestone|roadmap|epico|iniciativa|marco",
    "brainstorm": "idea|brainstorm|proposal|open question|ideia|proposta",
    "doc": "docs?|documentation|reference|runbook|guide|documentacao|referencia",
    "procedure": "procedure|how[ -]?to|steps?|recipe|procedimento|passos?",
    "constraint": "constraint|rule|invariant|requirement|policy|restricao|regra|requisito",
    "capability": "capability|feature|capacidade|funcionalidade",
    "failure_pattern": "failure(?:[ _]pattern| mode)?|symptom|gotcha|pitfall|trap|bug|known issue"
    "|falha|padrao de falha|sintoma|armadilha",
    "decision": r"decision|decided|adr(?:-\d{1,6})?|decisao|decidido",
    "fact": "fact|fato",
}
_LABEL = r"^(?:\[(?:{0})\]|(?:{0})(?: ?#?\d{{1,6}}|\([^)]{{1,40}}\))?(?: ?:| [-–—] ))"
# By kind, the words that open a statement.
_OPENERS = {
    "task": f"todo (?:fix|{_VERBS})|fixme|(?:(?:we|i) )?(?:still )?needs? to|remember to"
    "|(?:do not|don't) forget to|(?:we|i) (?:still )?have to|follow up (?:on|with)|precisamos"
    "|(?:ainda )?falta|temos (?:que|de)|lembrar de|nao esqueca de",
    "brainstorm": "what if|how about|what about|(?:maybe|perhaps) we|we (?:could|might)"
    "|(?:could|should) we|e se|que tal|talvez|poderiamos|sera que",
    "procedure": "how to|como fazer|passo a passo",
    "capability": "use (?:this )?when|(?:we|you) can now|use quando",
}
_DECIDED = (
    r"\b(?<!not )(?<!n't )(?<!yet )(?<!be )(?<!nao )(?:decided|chose|opted (?:for|to)"
    "|agreed (?:on|to|that)|settled on|(?<!that )(?<!which )went with|(?:we're|we are) going with"
    "|we (?:have )?(?:picked|chosen|adopted|switched|standardi[sz]ed)"
    "|(?:we will|we'll|let's) (?:use|go with)|the decision (?:is|was)"
    r"|decidimos|decidiu|decidi|(?:foi|ficou) decidido|escolhemos|optamos|adotamos|vamos usar)\b"
)
_FORBIDDEN = (
    r"(?:^|(?<=: )|(?<=, )|(?<=^please ))(?:never(?! mind)|do not|don't|avoid|nunca|jamais|evite"
    r"|nao (?:use|faca|rode|execute|altere|edite|apague|remova|commite|envie))\b"
    r"|\b(?:(?:must|shall|should) (?:not|never)|mustn't|shouldn't|not (?:allowed|permitted)"
    r"|(?:is|are) (?:forbidden|prohibited|banned)|nao (?:deve|pode)(?:m|mos)?|proibid[oa]s?)\b"
)
_BROKEN = (
    r"\b(?<!never )(?<!no longer )(?:fails|failed|breaks|broke|crash(?:es|ed)|hangs|deadlocks"
    "|panics|segfaults|times out|timed out|(?:is|are) (?:broken|flaky|failing)"
    "|(?:fail|break|crash|hang) (?:when|if|with|on)|(?:does not|doesn't) work"
    r"|falha(?:m|ou)?|quebra(?:m|ou)?|trava(?:m|ou)?|nao funciona|da erro)\b"
)
# A kind, the name of its cue, and the pattern.
_CUES = (
    *((kind, "label", _LABEL.format(words)) for kind, words in _LABELS.items()),
    *((kind, "opener", rf"^(?:{words})\b") for kind, words in _OPENERS.items()),
    ("decision", "decision wording", _DECIDED),
    ("constraint", "prohibition", _FORBIDDEN),
    ("failure_pattern", "breakage", _BROKEN),
    ("procedure", "imperative", _IMPERATIVE),
)
_ABSOLUTE = r"\b(?:always|never(?! mind)|must|sempre|nunca|deve(?:m|mos)?|obrigatori[oa])\b"
# Code, a number, a path, a dotted or snake_case name, camelCase, an acronym, a flag or a variable.
_IDENTIFIER = r"`[^`]|\d|\w[_/]\w|\w\w\.\w\w|[a-z][A-Z]|\b[A-Z]{2}|(?<!\S)(?:--|[$./~])\w"
# Enough of a statement to judge it by.
_JUDGED_CHARACTERS = 1000


@request
class ExtractRequest:
    content: Annotated[str | None, "Notes, a chat log or a document; English or Portuguese"] = None
    text: Annotated[str | None, "Another name for content"] = None

    def __post_init__(self) -> None:
        if (self.content is None) == (self.text is None):
            raise misshapen("Exactly one of content and text is needed.", "Send content alone.")
        limits.TEXT.check("content", len((self.content or self.text or "").encode()))

    @classmethod
    def parse(cls, arguments: dict[str, Any]) -> Self:
        # Elsewhere "" is an unset option. Here, alone, it is a text with nothing in it.
        is_empty = arguments in ({"content": ""}, {"text": ""})
        return cls(content="") if is_empty else parse(cls, arguments)


class Candidate(NamedTuple):
    """A statement that may be worth storing, its guessed kind, and the words that showed it."""

    content: str
    kind: str
    cue: str


def extract(context: Context, request: ExtractRequest) -> Reply:
    """Return the statements of a text that look worth keeping, each with a kind. Store nothing."""
    # Cut out of its tags, a private statement would be stored like any other.
    public, _ = blank_private(request.content or request.text or "")
    proposed = [candidate._asdict() for candidate in candidates(public)]
    return {**LABELLED, "count": len(proposed), "candidates": proposed}


def candidates(text: str) -> Iterator[Candidate]:
    """Yield each sentence whose wording marks it as a task, decision, fact or other kind."""
    for line in _prose_lines(text):
        start, checkbox = 0, ""
        while prefix := _PREFIX.match(line, start):
            start, checkbox = prefix.end(), prefix["box"] or checkbox
        statements = [sentence for sentence in _sentences(line[start:]) if sentence.split()[1:]]
        if checkbox and statements:
            yield Candidate(statements.pop(0), "task", f"checkbox: {checkbox.lower()}")
        yield from filter(None, map(_guess_kind, statements))


def _prose_lines(text: str) -> Iterator[str]:
    fence, in_list = "", False
    for line in text.splitlines():
        marker = _FENCE.match(line)
        if fence:
            if marker and marker[1].startswith(fence) and not marker[2].strip():
                fence = ""
        elif marker:
            fence = marker[1]
        elif line.startswith(("    ", "\t")):
            if in_list and _LIST_ITEM.match(line):
                yield line
        elif line.strip():
            in_list = bool(_LIST_ITEM.match(line)) or (in_list and line[0] == " ")
            yield line


def _sentences(line: str) -> Iterator[str]:
    start = 0
    for match in _BREAK.finditer(line):
        if match.lastgroup:
            yield line[start : match.start() if match["semicolon"] else match.end()].strip()
            start = match.end()
    yield line[start:].strip()


def _guess_kind(statement: str) -> Candidate | None:
    written, is_question = statement[:_JUDGED_CHARACTERS], statement.rstrip("\"')*_ ").endswith("?")
    folded = folded_line(written)
    for kind, name, pattern in _CUES:
        if (kind == "brainstorm" or not is_question) and (match := re.search(pattern, folded)):
            return Candidate(statement, kind, f"{name}: {match[0].strip(' :')}")
    if is_question:
        return None
    # Folding would turn "é" (is) into "e" (and).
    verb = re.search(rf"\b(?:{_IS})\b", folded) or re.search(" é ", written)
    if verb and re.search(_IDENTIFIER, written):
        return Candidate(statement, "fact", f"statement about an identifier: {verb[0].strip()}")
    absolute = re.search(_ABSOLUTE, folded)
    return Candidate(statement, "fact", f"absolute rule: {absolute[0]}") if absolute else None
