"""Cuts a text into statements, and guesses each one's kind from English or Portuguese cues.

The first cue that fits wins, and a statement with no cue has no kind: a guess is never forced.
Patterns are written for folded text, so they have no capitals and no accents.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from nmemory.text.phrases import folded_line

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


class Statement(NamedTuple):
    """A sentence or a list item, exactly as it stands in a text."""

    text: str
    # `[ ]` or `[x]` when the statement opens a checklist item.
    checkbox: str = ""


def statements(text: str) -> Iterator[Statement]:
    """Yield a text's statements of two words or more, without list, chat or heading prefixes."""
    for line in prose_lines(text):
        start, checkbox = 0, ""
        while prefix := _PREFIX.match(line, start):
            start, checkbox = prefix.end(), prefix["box"] or checkbox
        for piece in _sentences(line[start:]):
            if len(piece.split(maxsplit=1)) == 2:
                yield Statement(piece, checkbox.lower())
                checkbox = ""


def prose_lines(text: str) -> Iterator[str]:
    """Yield the lines of a Markdown text that are neither blank nor in a code block."""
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


class Candidate(NamedTuple):
    """A statement that may be worth storing, its guessed kind, and the words that showed it."""

    content: str
    kind: str
    cue: str


def _label(words: str) -> str:
    """Return a pattern for these words as an opening label: `TODO:`, `[todo]` or `Task 3 - `."""
    return rf"^(?:\[(?:{words})\]|(?:{words})(?: ?#?\d{{1,6}}|\([^)]{{1,40}}\))?(?: ?:| [-–—] ))"


def _opener(words: str) -> str:
    return rf"^(?:{words})\b"


def _anywhere(words: str) -> str:
    return rf"\b(?:{words})\b"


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

# Kind, the name of the cue, and its pattern.
_CUES = (
    ("task", "label", _label("todo|to-do|task|action item|next steps?|tarefa|pendencia|a fazer")),
    ("task", "opener", _opener(f"todo (?:fix|{_VERBS})|fixme")),
    (
        "task",
        "open work",
        _opener(
            "(?:(?:we|i) )?(?:still )?needs? to|remember to|(?:do not|don't) forget to"
            "|(?:we|i) (?:still )?have to|follow up (?:on|with)|precisamos|(?:ainda )?falta"
            "|temos (?:que|de)|lembrar de|nao esqueca de"
        ),
    ),
    ("epic", "label", _label("epic|initiative|milestone|roadmap|epico|iniciativa|marco")),
    ("brainstorm", "label", _label("idea|brainstorm|proposal|open question|ideia|proposta")),
    (
        "brainstorm",
        "opener",
        _opener(
            "what if|how about|what about|(?:maybe|perhaps) we|we (?:could|might)"
            "|(?:could|should) we|e se|que tal|talvez|poderiamos|sera que"
        ),
    ),
    ("doc", "label", _label("docs?|documentation|reference|runbook|guide|documentacao|referencia")),
    ("procedure", "label", _label("procedure|how[ -]?to|steps?|recipe|procedimento|passos?")),
    ("procedure", "opener", _opener("how to|como fazer|passo a passo")),
    (
        "constraint",
        "label",
        _label("constraint|rule|invariant|requirement|policy|restricao|regra|requisito"),
    ),
    ("capability", "label", _label("capability|feature|capacidade|funcionalidade")),
    ("capability", "opener", _opener("use (?:this )?when|(?:we|you) can now|use quando")),
    (
        "failure_pattern",
        "label",
        _label(
            "failure(?:[ _]pattern| mode)?|symptom|gotcha|pitfall|trap|bug|known issue"
            "|falha|padrao de falha|sintoma|armadilha"
        ),
    ),
    ("decision", "label", _label("decision|decided|adr(?:-\\d{1,6})?|decisao|decidido")),
    (
        "decision",
        "decision wording",
        _anywhere(
            r"(?<!not )(?<!n't )(?<!yet )(?<!be )(?<!nao )(?:decided|chose|opted (?:for|to)"
            "|agreed (?:on|to|that)|settled on|(?<!that )(?<!which )went with"
            "|(?:we're|we are) going with"
            "|we (?:have )?(?:picked|chosen|adopted|switched|standardi[sz]ed)"
            "|(?:we will|we'll|let's) (?:use|go with)|the decision (?:is|was)"
            "|decidimos|decidiu|decidi|(?:foi|ficou) decidido|escolhemos|optamos|adotamos"
            "|vamos usar)"
        ),
    ),
    (
        "constraint",
        "prohibition",
        r"(?:^|(?<=: )|(?<=, )|(?<=^please ))"
        r"(?:never(?! mind)|do not|don't|avoid|nunca|jamais|evite|nao (?:use|faca|rode|execute"
        r"|altere|edite|apague|remova|commite|envie))\b|"
        + _anywhere(
            "(?:must|shall|should) (?:not|never)|mustn't|shouldn't|not (?:allowed|permitted)"
            "|(?:is|are) (?:forbidden|prohibited|banned)|nao (?:deve|pode)(?:m|mos)?|proibid[oa]s?"
        ),
    ),
    (
        "failure_pattern",
        "breakage",
        _anywhere(
            "(?<!never )(?<!no longer )(?:fails|failed|breaks|broke|crash(?:es|ed)|hangs|deadlocks"
            "|panics|segfaults|times out|timed out|(?:is|are) (?:broken|flaky|failing)"
            "|(?:fail|break|crash|hang) (?:when|if|with|on)|(?:does not|doesn't) work"
            "|falha(?:m|ou)?|quebra(?:m|ou)?|trava(?:m|ou)?|nao funciona|da erro)"
        ),
    ),
    ("procedure", "imperative", _IMPERATIVE),
    ("fact", "label", _label("fact|fato")),
)
_ABSOLUTE = _anywhere("always|never(?! mind)|must|sempre|nunca|deve(?:m|mos)?|obrigatori[oa]")
# Code, a number, a path, a dotted or snake_case name, camelCase, an acronym, a flag or a variable.
_IDENTIFIER = r"`[^`]|\d|\w[_/]\w|\w\w\.\w\w|[a-z][A-Z]|\b[A-Z]{2}|(?<!\S)(?:--|[$./~])\w"
_QUESTION_ENDS = "\"')*_ "
# Enough of a statement to judge it by.
_JUDGED_CHARACTERS = 1000


def candidates(text: str) -> Iterator[Candidate]:
    """Yield, in order, the statements of a text whose wording shows a kind."""
    for statement in statements(text):
        if guess := _guess_kind(statement):
            yield Candidate(statement.text, *guess)


def _guess_kind(statement: Statement) -> tuple[str, str] | None:
    """Return a statement's kind and the cue that showed it, or None."""
    if statement.checkbox:
        return "task", f"checkbox: {statement.checkbox}"
    folded, question = _folded(statement), _is_question(statement)
    for kind, name, pattern in _CUES:
        if (kind == "brainstorm" or not question) and (match := re.search(pattern, folded)):
            return kind, f"{name}: {match[0].strip(' :')}"
    if question:
        return None
    written = statement.text[:_JUDGED_CHARACTERS]
    # Folding would turn "é" (is) into "e" (and).
    verb = re.search(_anywhere(_IS), folded) or re.search(" é ", written)
    if verb and re.search(_IDENTIFIER, written):
        return "fact", f"statement about an identifier: {verb[0].strip()}"
    if match := re.search(_ABSOLUTE, folded):
        return "fact", f"absolute rule: {match[0]}"
    return None


def _folded(statement: Statement) -> str:
    return folded_line(statement.text[:_JUDGED_CHARACTERS])


def _is_question(statement: Statement) -> bool:
    return statement.text.rstrip(_QUESTION_ENDS).endswith("?")
