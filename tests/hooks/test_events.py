import re

import pytest

from nmemory.hooks import adapters
from nmemory.hooks.prompt_notes import at_prompt
from nmemory.hooks.session_start import at_start


def prompt(memory, text):
    return at_prompt(memory.context, text, set()).text


def ids(text):
    return re.findall(r"(?m)^- (cap-\d+)", text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("go on", []),
        ("Yes, go ahead.", []),
        ("ok, try again", []),
        ("/status", []),
        ("  /plugin:status  ", []),
        ("<task-notification>\n<summary>status badge</summary>\n</task-notification>", []),
        ("<local-command-stdout>Codecov status badge", []),
        ("<command-name>/status</command-name>\n<command-message>status</command-message>", []),
        ("why Go?", ["cap-1"]),
        ("go build the binaries", ["cap-1"]),
        ("/fix the status badge", ["cap-2"]),
        ("<system-reminder>Go binaries</system-reminder>\nthe status badge?", ["cap-2"]),
    ],
)
def test_only_what_the_user_asks_is_answered(memory, text, expected):
    memory.add("Go binaries are built with CGO off")
    memory.add("The status badge comes from Codecov")
    memory.add("We try each webhook twice")
    assert ids(prompt(memory, text)) == expected


def test_copies_of_a_text_take_one_place(memory):
    for text in ("Deploy with helm", "Deploy with helm.", "deploy with Helm!", "DEPLOY WITH HELM"):
        memory.add(text, kind="constraint")
    others = {memory.add(f"A deploy needs {thing}") for thing in ("the VPN", "a tag")}
    shown = prompt(memory, "how do I deploy?")
    assert len(ids(shown)) == 3 and others < set(ids(shown))
    assert "left out" not in shown
    assert len(ids(at_start(memory.context, set(), adapters.named()).text)) == 1


def test_a_guess_is_marked_as_one(memory):
    text = "The nightly crash comes from the PDF library"
    memory.add(text, kind="failure_pattern", evidence_state="unverified", confidence=0.2)
    for shown in (
        prompt(memory, "nightly crash?"),
        at_start(memory.context, set(), adapters.named()).text,
    ):
        assert "confidence 0.2; CHECK: marked unverified)" in shown


def test_a_near_miss_is_never_shown(memory):
    memory.add("Staging listens on port 8443")
    asked = "which port does the mail relay forward bounces through"
    assert memory.call("retrieve", question=asked)["near_misses"]
    assert prompt(memory, asked) == ""


def test_constraints_do_not_crowd_out_every_trap(memory):
    for number in range(30):
        memory.add(f"Rule {number} " + "holds " * 100, kind="constraint")
    trap = memory.add("The cache breaks when the clock jumps", kind="failure_pattern")
    shown = at_start(memory.context, set(), adapters.named()).text
    assert ids(shown)[-1] == trap and len(shown) < 9_000
    assert f"; {31 - len(ids(shown))} more left out" in shown
