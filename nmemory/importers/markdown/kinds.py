"""The kind of each block of a Markdown file: by what the file is, then by headings, then by words.

Where these leave doubt, a block has no kind.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import cast

from nmemory.capture.kind_cues import obvious_kind
from nmemory.importers.markdown import rule_wording
from nmemory.importers.markdown.genres import Genre
from nmemory.importers.markdown.headings import Topic, topic_of
from nmemory.importers.markdown.markdown_blocks import Block
from nmemory.importers.markdown.rule_wording import Force
from nmemory.importers.markdown.standing import is_over
from nmemory.records.definitions import Kind
from nmemory.text.phrases import any_of, folded_line

# Boxes there are ticked anew each time.
_CHECKLIST = """
    checklist, checklists, check list, definition of done, template, type of change,
    before commit*, before push*, before merg*, before submit*, before you,
    チェックリスト, 检查清单, 체크리스트
"""
_BOX = re.compile(r"(?:[-*+] |\d+[.)] )?\[([ xX])\]\s")
_STEP = re.compile(r"(?m)^\d{1,3}[.)] ")
_HOW_TO = re.compile(r"(?i)\W*+(?:how to|to add|adding|creating)\b")
_TABLE_HEAD = re.compile(r"(?m)^ *+(\|.*+)\n *+\|[ :]*+-")
# "Contribution guidelines" are mostly steps.
_TITLE_OF_A_GUIDE = re.compile(r"(?i)^\W*+contribut\w++ guide")
_BY_TOPIC: dict[Topic | None, Kind] = {"traps": "failure_pattern", "decisions": "decision"}


def is_rule(paragraph: str) -> bool:
    """Whether a paragraph is to be taken out of its section, as it may be a rule."""
    return rule_wording.force_of(paragraph) > Force.NONE


def kinds_of(blocks: Sequence[Block], genre: Genre, *, is_shelved: bool) -> list[Kind | None]:
    """`is_shelved` is for a plan that is finished or put off, and so has no work or rules."""
    if genre in ("template", "changelog"):
        return [None] * len(blocks)
    lists: dict[int, list[Block]] = defaultdict(list)
    for block in blocks:
        lists[block.list_line].append(block)
    leanings: dict[int, bool] = {}
    if genre in ("rules", "guide"):
        is_terse = genre == "rules" and _is_terse(blocks)
        leanings = {n: _leaning(it, is_terse) for n, it in lists.items() if n}
    return [_kind(it, genre, leanings.get(it.list_line, False), is_shelved) for it in blocks]


def _kind(block: Block, genre: Genre, among_rules: bool, is_shelved: bool) -> Kind | None:
    # A heading with nothing under it counts only by its own words.
    text, topic = block.body or block.text, _topic(block, genre) if block.body else None
    if topic == "aside" or rule_wording.is_struck_out(text):
        return None
    if box := _BOX.match(text):
        return _kind_of_box(block, genre, is_shelved) if box[1] == " " else None
    said = cast(Kind | None, obvious_kind(text))
    if said == "task":
        return None if is_shelved or _is_over(block) else said
    if genre == "record":
        return None
    if said not in (None, "constraint"):
        return said
    if _is_over(block):
        return None
    if genre == "notes":
        is_named = topic == "ban" or (topic == "rules" and _is_named_rules(block))
        is_constraint = bool(said or is_named) and not is_shelved
    else:
        is_constraint = _asks(block, genre, topic, among_rules)
    return "constraint" if is_constraint else _BY_TOPIC.get(topic)


def _asks(block: Block, genre: Genre, topic: Topic | None, among_rules: bool) -> bool:
    """Whether a block of an agent's rules, or of a contributors' guide, is a rule."""
    text = block.body or block.text
    force, is_entry = rule_wording.force_of(text), rule_wording.is_entry(text)
    if topic == "ban" or _is_table_of_rules(block):
        return True
    preface, *steps = _STEP.split(text)
    if steps and rule_wording.force_of(preface) < Force.ADVICE:
        is_recipe = genre == "guide" or any(map(_HOW_TO.match, block.names[-1:]))
        return _are_rules(steps, topic, is_recipe)
    if force == Force.DEMAND:
        return not (topic == "description" and rule_wording.only_explains(text))
    if rule_wording.is_endpoint(text) or (rule_wording.is_persona(text) and force < Force.ADVICE):
        return False
    if topic == "rules" and block.list_line:
        return bool(force) or not (is_entry and rule_wording.is_definition(text))
    if topic == "rules":
        # An imperative in another language goes unrecognised. Under the title stands a preface.
        may_ask = not (rule_wording.is_english(text) or block.text.startswith("# "))
        return bool(force) or (may_ask and not rule_wording.describes(text))
    if rule_wording.is_command(text) or is_entry:
        return False
    if genre == "guide" and not (among_rules and topic == "practice"):
        return force == Force.ADVICE
    if topic == "description" or topic in _BY_TOPIC:
        return force == Force.ADVICE or (force == Force.ACTION and among_rules)
    if force:
        return force == Force.ADVICE or among_rules or topic == "practice" or not block.list_line
    return among_rules and not rule_wording.describes(text)


def _are_rules(steps: list[str], topic: Topic | None, is_recipe: bool) -> bool:
    """One word of advice does not make a rule of a recipe."""
    forces = [rule_wording.force_of(step) for step in steps]
    enough = Force.ACTION if topic == "practice" else Force.DEMAND
    if not is_recipe and (topic == "rules" or max(forces) >= enough):
        return True
    return topic != "description" and 2 * sum(it >= Force.ADVICE for it in forces) > len(steps)


def _is_table_of_rules(block: Block) -> bool:
    """It stays whole, since a cell may mean the opposite without the head of its column."""
    head = _TABLE_HEAD.search(block.body)
    names = [*block.names[-1:], *head[1].split("|")] if head else []
    return any(topic_of(name) in ("rules", "ban") for name in names)


def _is_terse(blocks: Sequence[Block]) -> bool:
    """Some files are lists of rules. Others describe a project, and have a few."""
    described = [_topic(it, "rules") == "description" for it in blocks]
    # In any language, an account of a project has paths, commands or code.
    if not any(described) and not any("`" in it.text for it in blocks):
        return True
    telling = sum(is_so or _tells(it.text) for is_so, it in zip(described, blocks, strict=True))
    return 3 * telling <= len(blocks)


def _leaning(items: list[Block], is_terse: bool) -> bool:
    """Whether a list as a whole gives rules, so that a doubtful item is one too."""
    forces, topic = [rule_wording.force_of(it.text) for it in items], _topic(items[0], "rules")
    asking = sum(map(bool, forces))
    if 2 * asking >= len(items):
        return topic != "description" or max(forces) > Force.ACTION
    is_english = rule_wording.is_english("\n".join(it.text for it in items))
    # In another language an imperative goes unrecognised, so one known rule speaks for more.
    is_expected = is_terse or (asking and (topic == "practice" or not is_english))
    telling = sum(_tells(it.text) for it in items)
    return bool(is_expected) and topic != "description" and 2 * telling < len(items)


def _tells(text: str) -> bool:
    looks = (rule_wording.is_entry, rule_wording.is_definition, rule_wording.describes)
    return not rule_wording.force_of(text) and any(test(text) for test in looks)


def _topic(block: Block, genre: Genre) -> Topic | None:
    """That of the nearest heading which has one. A ban or an aside holds at any depth."""
    names = [it for it in block.names if not _TITLE_OF_A_GUIDE.search(it)]
    topics = list(filter(None, map(topic_of, reversed(names))))
    nearest, of_title = topic_of(names[-1]) if names else None, topic_of(block.title)
    if "aside" in topics:
        return "aside"
    if "ban" in topics or (of_title == "ban" and genre != "notes"):
        return "ban"
    if genre == "notes":
        return nearest
    if names and nearest in (None, "practice") and rule_wording.force_of(names[-1]) > Force.ACTION:
        return "rules"
    if of_title == "rules" and genre == "rules":
        topics.append(of_title)
    # "Testing" under "Architecture" describes, and under "Conventions" it asks.
    found = next((it for it in topics if it != "practice"), topics[0] if topics else None)
    return "practice" if found == "description" and "rules" in topics else found


def _is_named_rules(block: Block) -> bool:
    names = "rules, constraints, invariants, regras, restricoes"
    nearest = folded_line(block.names[-1]) if block.names else ""
    return bool(
        any_of(names, after="$").search(nearest) or re.match(r"(?:you must )?always\b", nearest)
    )


def _kind_of_box(block: Block, genre: Genre, is_shelved: bool) -> Kind | None:
    if any(any_of(_CHECKLIST).search(folded_line(name)) for name in (block.title, *block.names)):
        return "constraint" if genre == "rules" else None
    return None if is_shelved or genre in ("guide", "record") or _is_over(block) else "task"


def _is_over(block: Block) -> bool:
    return any(map(is_over, (block.title, *block.names)))
