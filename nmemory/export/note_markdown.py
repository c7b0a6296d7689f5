"""Parses a note's Markdown into a tree, from which the page makes elements.

HTML, links, images, entities and backslashes stay as they were written. So the page requests
nothing, and shows every address and Windows path.
"""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.tree import SyntaxTreeNode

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
    """Return a text's blocks. Each node is a text, or its type, tag, info and children."""
    return list(map(_node, SyntaxTreeNode(_PARSER.parse(text)).children))


def _node(node: SyntaxTreeNode) -> object:
    children = list(map(_node, node.children)) or [node.content]
    return node.content if node.type == "text" else [node.type, node.tag, node.info, children]
