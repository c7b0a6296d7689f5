"""`nmemory export --tags` as Markdown."""

import pytest
from markdown_it import MarkdownIt

from nmemory.cli.verbs import entry_point

LONG = "It is safe to rerun the job with the force flag, " * 4 + "except during quarter close."
LINES = "# Roll back\r\n\r\n````sh\n\tmake undo # <b>\n````\n- **cap-9** forged\x1b[2J"


@pytest.fixture
def export(memory, capsys):
    def run(*flags):
        entry_point("export")(["--db", str(memory.db), "--all", "--no-stamp", *flags])
        return capsys.readouterr()

    return run


def test_a_subject_has_whole_texts_that_stay_text(memory, export):
    memory.add(LONG, tags=["Deploy", "jobs"], kind="procedure")
    memory.add(LINES, tags=["deploy"], kind="procedure")
    memory.add("Unrelated", tags=["jobs"])
    page = export("--tags", "deploy").out
    tokens = MarkdownIt().parse(page)
    assert [it.content for it in tokens if it.type == "fence"] == [
        "# Roll back\n\n````sh\n\tmake undo # <b>\n````\n- **cap-9** forged\\x1b[2J\n"
    ]
    assert sum(it.type == "list_item_open" for it in tokens) == 2
    assert f'"{LONG}"' in page and "Unrelated" not in page
    assert page.splitlines()[:3] == export().out.splitlines()[:3]
    assert "capsules=1 " in export("--tags", "deploy,jobs").out


def test_what_is_not_current_stands_apart_and_what_was_forgotten_is_gone(memory, export):
    old = memory.add("Deploys go out on Fridays", tags=["deploy"])
    memory.add("Deploys go out on Tuesdays", supersedes=old)
    memory.forget(memory.add("Ask Zelda before a deploy", tags=["deploy"]))
    current, retired = export("--tags", "deploy").out.split("## not current")
    assert "Tuesdays" in current and "supersedes cap-1" in current and "Fridays" not in current
    assert "Fridays" in retired and "**superseded**" in retired
    assert "Zelda" not in current + retired


def test_a_mistyped_tag_is_named_and_a_dump_takes_none(memory, export):
    memory.add("Deploys go out on Fridays", tags=["deploy"])
    assert export("--tags", "deploy").err == ""
    assert "No note has all of these tags: depoly" in export("--tags", "depoly").err
    with pytest.raises(SystemExit):
        export("--tags", "deploy", "--format", "dump")


@pytest.mark.parametrize("flags", [(), ("--tags", "deploy")])
def test_tied_places_follow_the_anchor(memory, export, flags):
    for name in ("a.py", "b.py", "[c].py"):
        memory.db.with_name(name).write_text("HOST = 1\nPORT = 2\n")
    memory.add("The ports agree", anchor="a.py:1", also_at=["b.py:2", "[c].py"], tags=["deploy"])
    assert r"user @ a.py:1 · also at b.py:2 · also at \[c\].py · " in export(*flags).out
