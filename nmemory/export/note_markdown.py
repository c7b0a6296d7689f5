"""Parses a note's Markdown for the HTML viewer, leaving HTML, links and images as plain text."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.tree import SyntaxTreeNode

_MOST_CHARACTERS, _DEEPEST = 100_000, 20
# Emphasis opens only with stars before a word, so `__init__.py`, `*.py` and `2*3*4` stay whole.
_OPENING = re.compile(r"(?<![!#-')-~])\*{1,3}([^\W_]|[`\"])")


def _emphasis(state: StateInline, silent: bool) -> bool:
    may_open, known = bool(_OPENING.match(state.src, state.pos)), len(state.delimiters)
    is_found = emphasis.tokenize(state, silent)
    for delimiter in state.delimiters[known:]:
        delimiter.open &= may_open
    return is_found


_PARSER = MarkdownIt("zero")
_PARSER.enable(["code", "fence", "table", "list", "heading", "backticks", "emphasis"])
_PARSER.inline.ruler.at("emphasis", _emphasis)


def markdown_tree(text: str) -> list[object]:
    """Parse Markdown into a tree of nested lists, or return [] if it is too long or too deep.

    Each node is a text, or its type, tag, info and children.
    """
    tokens = _PARSER.parse(text) if len(text) <= _MOST_CHARACTERS else []
    is_deep = any(child.level > _DEEPEST for token in tokens for child in token.children or ())
    return [] if is_deep else list(map(_node, SyntaxTreeNode(tokens).children))


def _node(node: SyntaxTreeNode) -> object:
    children = list(map(_node, node.children)) or [node.content]
    return node.content if node.type == "text" else [node.type, node.tag, node.info, children]
