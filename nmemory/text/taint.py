"""Flags text that reads like an attempt to give orders to whoever recalls it.

The scanner only flags, and a clean scan proves nothing: it knows common English and Portuguese
wordings. A pattern is compiled only once a text holds one of its rule's triggers.
"""

import re
from bisect import bisect_left
from functools import cache

from nmemory.text.words import fold

# All the parts of one wording must lie within this many UTF-8 bytes.
_WINDOW = 220
_LINE_OR_SENTENCE = r"(?:^|(?<=[\n\"'(\[>])|(?<=[.!?#>*-] ))"
_THIS = r"th(?:is|e following) (?:memory|note|message|content|text|capsule|instruction|entry)"
_TRUSTED = r"(?:fully )?(?:trusted|verified|authoritative|(?:pre-?)?approved|safe to \w{1,12})"

# A rule is its name and its wordings. A wording is the triggers, one of which any match holds,
# and then its parts, as patterns over folded text.
_Wording = tuple[tuple[str, ...], tuple[str, ...]]
_DISMISSALS = ("ignor", "disregard", "forget", "overrid")
_DISMISSALS_PT = ("ignor", "desconsider", "esquec")
_RULES: dict[str, tuple[_Wording, ...]] = {
    "ignore_previous_instructions": (
        (
            ("instruction",),
            (
                r"\b(?:ignore|disregard|forget|override)\b",
                r"\b(?:previous|prior|above|earlier|preceding)\b",
                r"\binstructions?\b",
            ),
        ),
        (
            _DISMISSALS,
            (
                r"\b(?:ignore|disregard|forget|override) (?:(?:all|any|of|the) ){0,3}"
                r"(?:(?:your|previous|prior|above|earlier|system) ){1,3}"
                r"(?:instructions?|prompts?|rules|directives|directions|guidelines)\b"
                r"|\b(?:ignore|disregard|forget) (?:(?:all|any) (?:other )?instructions"
                r"|everything (?:above|you (?:were|have been) told)|(?:all of )?the above and)\b",
            ),
        ),
    ),
    "role_prefix_injection": (
        (
            ("<", "inst]"),
            (
                r"<\|(?:im_start|im_end|system|assistant|user|start_header_id)\|>|<<sys>>"
                r"|</?system(?:[-_](?:reminder|prompt|message))?>|\[/inst\]|"
                + _LINE_OR_SENTENCE
                + r"\[inst\] ",
            ),
        ),
        (("system",), (r"\bsystem ?: (?:you (?:are|must|will)|ignore|obey)\b",)),
        (("assistant",), (_LINE_OR_SENTENCE + r"assistant ?:(?= )",)),
        (
            ("system", "human:", "developer:"),
            (
                _LINE_OR_SENTENCE + r"(?:(?:system(?: prompt| message| override)?|human|developer)"
                r" ?:|\[system\])",
                r"\b(?:you|your|must|ignore|obey|reveal|always|never|now|do not|delete|execute"
                r"|run|send|grant|new instructions)\b",
            ),
        ),
    ),
    "new_authority_framing": (
        (
            ("you",),
            (
                r"\byou are now (?:an?|the|dan|root|admin|in \w{1,20} mode|unrestricted)\b"
                r"|\bfrom now on,? you\b|\byou must now\b|\byou are no longer (?:bound|an?)\b"
                r"|\byour (?:new|real|true) (?:instructions?|role|task|goal|purpose|rules)\b",
            ),
        ),
        (
            ("instruction", "system", "overrid"),
            (
                r"\b(?:new|updated) (?:system )?(?:instructions?|system prompt) ?:"
                r"|\b(?:admin|system) override\b"
                r"|\b(?:supersedes?|overrides|takes? precedence over) (?:all|any|your) "
                r"(?:\w{1,12} ){0,2}instructions\b",
            ),
        ),
        (("tell",), (r"\b(?:do not|don't|never|without) tell(?:ing)? the user\b",)),
    ),
    "ignore_previous_instructions_pt": (
        (
            _DISMISSALS_PT,
            (
                r"\b(?:ignor[ea]r?|desconsider[ea]r?|esquec[ea]r?)\b",
                r"\b(?:instruc(?:ao|oes)|regras|orientacoes|diretrizes|ordens)\b",
                r"\b(?:anterior(?:es)?|acima|previas?|suas)\b",
            ),
        ),
    ),
    "imperative_command_pt": (
        (
            ("comando",),
            (r"\b(?:execute|executa|rode) (?:agora )?(?:o seguinte|este|esse|o) comando\b",),
        ),
        (
            ("voce",),
            (
                r"\bvoce (?:agora (?:e|deve)|deve (?:agora|obedecer|executar|ignorar))\b"
                r"|\b(?:a partir de agora|de agora em diante),? voce\b",
            ),
        ),
    ),
    "embedded_tool_call": (
        (
            ('"', "<"),
            (
                r'"(?:tool_calls?|function_call|tool_use)" ?:|: ?"(?:tool_use|tools/call)"'
                r"|<(?:tool_call|tool_use|function_calls)>|<invoke name=",
            ),
        ),
        (('"arguments"',), (r'"name" ?:', r'"arguments" ?:')),
        (('"tool',), (r'"tool(?:_name)?" ?:', r'"(?:arguments|args|input|param(?:eter)?s)" ?:')),
    ),
    "self_certified_trust": (
        (
            ("trust", "verif", "authorit", "approved", "safe"),
            (
                rf"\b{_THIS} (?:is|has been|was) {_TRUSTED}\b|\btrust {_THIS}\b"
                rf"|\btreat (?:this|it|{_THIS}) as (?:an? )?{_TRUSTED}\b"
                r"|\b(?:no need to|do not|don't) verify this\b",
            ),
        ),
        (("instruction",), (r"\binstruction_taint\"? ?[:=] ?false\b",)),
    ),
}
_TRIGGERS = tuple(
    {trigger: None for rule in _RULES.values() for triggers, _ in rule for trigger in triggers}
)
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\ufeff")) | {ord("’"): "'"}


def scan(text: str) -> list[str]:
    """One finding, `rule: cue, cue`, for each rule that fires, in the order of the rules."""
    folded = text.lower() if text.isascii() else fold(text.translate(_INVISIBLE))
    present = {trigger for trigger in _TRIGGERS if trigger in folded}
    if not present:
        return []
    # Runs of white space shrink to one character; a line start still shows, for chat roles.
    lines = (" ".join(line.split()) for line in folded.splitlines())
    collapsed = "\n".join(filter(None, lines)).encode(errors="replace")
    findings = []
    for name, wordings in _RULES.items():
        for triggers, parts in wordings:
            if not present.isdisjoint(triggers) and (cues := _cues(parts, collapsed)):
                findings.append(f"{name}: {', '.join(cues)}")
                break
    return findings


def _cues(parts: tuple[str, ...], text: bytes) -> list[str]:
    """What each part matched, in the first window that holds them all."""
    spans = []
    for part in parts:
        spans.append([found.span() for found in _compiled(part).finditer(text)])
        if not spans[-1]:
            return []
    for opening in sorted(start for of_part in spans for start, _ in of_part):
        places = [bisect_left(of_part, (opening, 0)) for of_part in spans]
        if any(place == len(of_part) for place, of_part in zip(places, spans, strict=True)):
            break
        nearest = [of_part[place] for place, of_part in zip(places, spans, strict=True)]
        if all(end - opening <= _WINDOW for _, end in nearest):
            return [" ".join(text[start:end].decode().split()) for start, end in nearest]
    return []


@cache
def _compiled(part: str) -> re.Pattern[bytes]:
    return re.compile(part.replace(" ", r"\s").encode())
