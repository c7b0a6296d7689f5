"""When a file's rules do not all fit a session's start, what they share is said once."""

import json
import re

import pytest

from nmemory.hooks import adapters
from nmemory.hooks.session_start import at_start, at_subagent
from nmemory.render import frame
from tests.importers.test_formats import load, stored

LONG = "Never skip a step" + ", nor the next" * 70 + ", unless it is Friday"


def rules(name, count):
    return "".join(f"- Keep {name} number {n} small\n" for n in range(count))


def start(memory):
    text = at_start(memory.context, set(), adapters.named()).text
    assert frame.length(text) <= 9_000
    return text


def read_back(text):
    """Each rule of the outline by its id, joined to the headings that it stands under."""
    above, found = [], {}
    for indent, name, quoted in re.findall(
        r'(?m)^( +)- (under|cap-\d+)[^"]*("(?:\\.|[^"])*")', text
    ):
        above[len(indent) // 2 - 1 :] = [json.loads(quoted)]
        if name != "under":
            found[name] = words(" ".join(above))
    return found


def words(text):
    return re.findall(r"\w+", text)


@pytest.fixture
def take(memory, tmp_path):
    (tmp_path / ".git").mkdir(exist_ok=True)

    def write_and_load(text, name="AGENTS.md"):
        (tmp_path / name).write_text(text)
        load(memory, tmp_path / name)
        return tmp_path / name

    return write_and_load


def test_rules_that_all_fit_keep_their_own_lines(memory, take):
    take("## Rules\n" + rules("module", 3))
    assert start(memory).count('constraint: "Rules: Keep module') == 3


def test_more_rules_fit_and_each_reads_as_it_is_stored(memory, take):
    take(
        '## Git\n### Never\n- Push to main\n- Rebase: it <loses> "work"\n'
        f"### Rules\n{rules('commit', 45)}### Tags\n- Always sign them\n"
        f"## Style\n- Prefer a > b: it reads well\n{rules('module', 45)}"
    )
    text = start(memory)
    assert read_back(text) == {f"cap-{it.id}": words(t) for t, it in stored(memory).items()}
    assert "left out" not in text and text.count("AGENTS.md") == text.count('"Never"') == 1
    assert '      - cap-1 line 3: "Push to main"\n' in text and text.count("<") == 2
    assert read_back(at_subagent(memory.context, 9_000).text) == read_back(text)


@pytest.mark.parametrize(("count", "is_shown"), [(90, True), (400, False)])
def test_a_long_rule_is_whole_or_left_out(memory, take, count, is_shown):
    take(f"## Rules\n- {LONG}\n{rules('module', count)}")
    text = start(memory)
    assert (LONG in text, "Never skip" in text, "…" in text) == (is_shown, is_shown, False)
    assert is_shown or f"; {count + 1 - len(read_back(text))} more left out" in text


def test_a_changed_rule_keeps_its_mark_and_a_scoped_one_its_scope(memory, take):
    take("---\nglobs: *.go\n---\n## Rules\n" + rules("package", 2), "go.mdc")
    path = take("## Rules\n" + rules("module", 90))
    path.write_text(path.read_text().replace("number 7 small", "number 7 large"))
    lines = start(memory).splitlines()
    [at] = [n for n, line in enumerate(lines) if "CHECK" in line]
    assert 'number 7 small" (CHECK: the cited lines have changed)' in lines[at]
    assert "unchanged" not in lines[at - 2] and "cited lines unchanged" in lines[at + 1]
    assert 'applies to "*.go"' in lines[-5] and "package number 1" in lines[-2]


def test_a_stored_or_pinned_rule_keeps_its_own_line(memory, take):
    take("## Rules\n" + rules("module", 90))
    memory.call("classify", id="cap-50", pinned=True)
    own = memory.add("Rules: never deploy on Fridays", kind="constraint", anchor="AGENTS.md:2")
    assert re.findall(r"(?m)^- (cap-\d+) constraint", start(memory)) == ["cap-50", own]


def test_a_long_rule_is_cut_only_if_something_else_would_not_fit(memory):
    memory.add(LONG, kind="constraint")
    assert LONG in start(memory)
    for n in range(8):
        memory.add(f"Rule {n}: {LONG}", kind="constraint")
    text = start(memory)
    assert LONG not in text and text.count("…") == 9
