"""Finds the lines that define a name, such as `Client.send`, in a source file.

It goes by keywords and indentation, which serves most languages and needs a parser for none.
"""

import re

_KEYWORDS = (
    "def|class|fn|func|fun|function|struct|enum|trait|interface|type|impl|module|mod|namespace"
    "|object|record|protocol|extension|union|sub|defp|defmodule|macro_rules!|#define"
)
_NOT_TYPES = "return|await|yield|throw|new|else|if|while|assert|raise|not|in|and|or|print|case"
_MODIFIERS = r"(?:[\w@]+(?:\([\w ]*\))? ){0,6}"
# Most certain first. NAME stands for the name, and each is matched against a stripped line.
_DEFINITIONS = (
    rf"{_MODIFIERS}(?:{_KEYWORDS})(?:<.*?>)?\*? (?:\([^()]*\) |self\.|\S+ for )?NAME",
    rf"{_MODIFIERS}(?:const|let|var|val|static) (?:mut )?NAME",
    # A method or function with no keyword, as in Java, C or a JavaScript class.
    rf"(?!(?:{_NOT_TYPES})\b)(?:[\w<>\[\],.*&?:]+ ){{1,8}}[*&]*NAME(?:<.*?>)?\((?!.*;$)",
    r"NAME(?:<.*?>)?\(.*\{$",
    r"(?:[\w<>\[\],]+ ){0,6}NAME ?(?::|=(?!=))",
)
_LONGEST_LINE = 500


def find_definition(lines: list[str], symbol: str) -> tuple[int, int] | None:
    """Return the start and end of a symbol's definition, counted from 0 as for a slice."""
    *owners, name = re.split(r"\.|::|#", symbol)
    everything = range(len(lines))
    if not owners:
        return next(iter(_blocks(lines, name, everything)), None)
    # Go and C++ define a method outside its type.
    owner, method = re.escape(owners[-1]), re.escape(name)
    outside = rf"func \(\w* ?\*?{owner}\b[^()]*\) {method}\b|(?:\S+ )*{owner}::{method}\((?!.*;$)"
    if starts := _matching(lines, name, outside, everything):
        return starts[0], _end(lines, starts[0])
    scopes = _blocks(lines, owners[0], everything)
    for part in (*owners[1:], name):
        bodies = [range(start + 1, end) for start, end in scopes]
        scopes = [block for body in bodies for block in _blocks(lines, part, body)]
    return next(iter(scopes), None)


def _blocks(lines: list[str], name: str, within: range) -> list[tuple[int, int]]:
    """Return the start and end of each definition of a name, the least indented first."""
    for form in _DEFINITIONS:
        pattern = form.replace("NAME", rf"{re.escape(name)}(?![\w$])")
        if starts := _matching(lines, name, pattern, within):
            starts.sort(key=lambda at: _indent(lines[at]))
            return [(start, _end(lines, start)) for start in starts[:8]]
    return []


def _matching(lines: list[str], name: str, pattern: str, within: range) -> list[int]:
    holding = (at for at in within if name in lines[at] and len(lines[at]) <= _LONGEST_LINE)
    return [at for at in holding if re.match(pattern, lines[at].strip())]


def _end(lines: list[str], start: int) -> int:
    """Return where a block ends: after what is indented under it, and its closing brackets."""
    depth, end, in_string = _indent(lines[start]), start + 1, _toggles_string(lines[start])
    for at in range(start + 1, len(lines)):
        text = lines[at].strip()
        if not text:
            continue
        is_bracket = text[0] in ")]}{" or text in ("end", "where")
        indent = _indent(lines[at])
        if not (in_string or indent > depth or (indent == depth and is_bracket)):
            break
        end, in_string = at + 1, in_string != _toggles_string(text)
    return end


def _toggles_string(line: str) -> bool:
    """Return whether a line opens or closes triple quotes, inside which indentation is free."""
    return line.count('"""') % 2 == 1


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
