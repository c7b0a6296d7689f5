"""Rules files, plans and decision records mean after an import what they meant before it."""

import subprocess

import pytest

from nmemory.importers.markdown import markdown_files
from nmemory.records.errors import NMemoryError
from nmemory.records.replies import headline
from tests.importers.test_formats import links, load, stored


@pytest.fixture
def write(tmp_path):
    def write_file(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    return write_file


@pytest.fixture
def read(write):
    """Each note of a file, with its kind."""
    return lambda name, text: {
        n.content: n.kind for n in markdown_files.read_file(write(name, text)).notes
    }


def headlines(memory, section):
    return [row["headline"] for row in memory.call("bootstrap").get(section, [])]


def record(title, status, decision):
    return f"# {title}\n\n## Status\n\n{status}\n\n## Decision\n\n{decision}\n"


def test_an_option_that_was_only_considered_is_no_rule(read):
    text = (
        "# Retry failed webhooks\n\n## Considered Options\n\n* Do not retry webhooks\n"
        '* Retry with backoff\n\n## Decision Outcome\n\nChosen option: "Retry with backoff".\n'
    )
    assert read("adr.md", text) == {
        'Retry failed webhooks: Chosen option: "Retry with backoff".': "decision",
        "Retry failed webhooks > Considered Options:\n"
        "* Do not retry webhooks\n* Retry with backoff": None,
    }


def test_a_decision_has_its_title_choice_and_reason(memory, write):
    text = "# 1. Queue\n\n## Context\n\nJobs get lost.\n\n## Decision\n\nWe will use NATS.\n"
    load(memory, write("adr/1.md", text))
    assert list(stored(memory)) == ["1. Queue: We will use NATS.\n\nContext: Jobs get lost."]
    assert headlines(memory, "decisions") == ["1. Queue: We will use NATS.…"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Superseded by ADR 2", "Accepted"),
        ("Accepted\n\nSuperceded by [2. Postgres](0002-postgres.md)", "Accepted"),
        ("Accepted", "Accepted. Supersedes ADR-0001"),
        ("Accepted", "Accepted. Supersedes ADR-7 and ADR-1"),
    ],
)
def test_a_superseded_record_gives_way_to_its_successor(memory, write, tmp_path, old, new):
    write("adr/0001-mongo.md", record("1. Use MongoDB", old, "We will keep orders in MongoDB."))
    write("adr/0002-postgres.md", record("2. Move", new, "We will move orders to Postgres."))
    load(memory, tmp_path / "adr")
    assert headlines(memory, "decisions") == ["2. Move: We will move orders to Postgres."]
    assert links(memory) == {("supersedes", 1, 2)}


def test_a_record_supersedes_one_that_was_imported_earlier(memory, write):
    load(memory, write("adr/0001-mongo.md", record("1. Orders", "Accepted", "Use MongoDB.")))
    load(memory, write("web/adr/0001-vue.md", record("1. Pages", "Accepted", "Use Vue.")))
    load(memory, write("adr/0002.md", record("2. Move", "Accepted. Supersedes 1", "Postgres.")))
    assert sorted(headlines(memory, "decisions")) == ["1. Pages: Use Vue.", "2. Move: Postgres."]


@pytest.mark.parametrize(
    ("head", "kind", "outdated"),
    [
        ("# Queue\n## Status\nAccepted", "decision", False),
        ("# Queue\n**Status:** Accepted, partially superseded by ADR 9", "decision", False),
        ("# Queue\n## Status\nProposed", None, False),
        ("# Queue\n\nDate: 2024-01-01. Status: rejected.", None, True),
        ("# Queue\n## Status\nHyväksytty", None, False),
        ("# Queue\n## Status\nProposed | Accepted | Deprecated", None, False),
        ("---\nstatus: rejected\n---\n# Queue", None, True),
        ("---\nstatus: accepted\nsuperseded_by: ADR-7\n---\n# Queue", None, True),
        ("# Queue\n* Status: ~~accepted~~ deprecated\n* Date: 2024-01-01", None, True),
        ("# Queue\n| Status | Not accepted |\n|--|--|", None, True),
        ("# Queue\n## ステータス\n却下", None, True),
    ],
)
def test_a_records_status_decides_whether_it_stands(write, head, kind, outdated):
    path = write("adr/3.md", f"{head}\n\n## Decision\n\nUse NATS.\n")
    assert {(n.kind, n.outdated) for n in markdown_files.read_file(path).notes} == {
        (kind, outdated)
    }


def test_a_record_follows_its_status_from_one_import_to_the_next(memory, write):
    for status, shown in (("Proposed", 0), ("Accepted", 1), ("Deprecated", 0), ("Accepted", 1)):
        load(memory, write("adr/1.md", record("Queue", status, "Use NATS.")))
        assert len(headlines(memory, "decisions")) == shown


def test_a_log_holds_several_records(read):
    text = (
        "# Decisions\n## D1: Queue\n- **Decision:** NATS\n- **Why:** small\n"
        "## D2: Cache\n**Status:** rejected\n**Decision:** Redis\n"
    )
    assert read("DECISIONS.md", text) == {
        "# Decisions": None,
        "D1: Queue: NATS\n\nWhy: small": "decision",
        "D2: Cache (status: rejected): Redis": None,
    }


def test_a_ban_stays_with_its_list_past_a_second_sentence(read):
    text = "## Git\nNever do these. Each has cost us a release:\n- Move a tag"
    assert "Git > Never do these. Each has cost us a release: Move a tag" in read("AGENTS.md", text)


def test_a_ban_holds_past_a_piece_of_code(read):
    assert "Never: move a tag" in read("n.md", "Never:\n- push\n```\ngit push\n```\n- move a tag")


@pytest.mark.parametrize(
    "text",
    [
        "## Git\nNever force-push.\n\nExcept on your own branch.",
        "## Imports\n| Don't | Do |\n|---|---|\n| `import *` | Name each |",
        "## Naming\n| Thing | Case |\n|---|---|\n| Files | kebab |",
        "## Helper\n1. Prefer small functions\n2. Keep diffs short",
    ],
)
def test_a_rule_stays_with_what_it_needs_to_be_true(read, text):
    assert read("AGENTS.md", text) == {text: None}


@pytest.mark.parametrize(
    ("text", "notes"),
    [
        (
            "<details>\n<summary><b>Never do</b></summary>\n- Push\n</details>\n\n- Pull",
            ["Never do: Push", "Pull"],
        ),
        ("<Bad>\n<img src=a>\n</Bad>\n\n- Pull", ["Bad: <img src=a>\n</Bad>", "Pull"]),
        ("It is small.\n---\n- Pull", ["It is small.", "Pull"]),
        (
            "## A\n## B\n### Rejected\n- Kafka\n\nToo big.\n### Adopted\nNATS.",
            ["## A", "B > Rejected: Kafka", "B > Rejected: Too big.", "B > Adopted: NATS."],
        ),
    ],
)
def test_a_context_ends_where_its_author_ended_it(read, text, notes):
    assert list(read("n.md", text)) == notes


def test_sections_carry_the_title_and_the_lead_in_above_them(memory, write):
    text = (
        "# Release checklist\n\nBefore shipping a release, run these:\n\n"
        "## 1. Bump\n```sh\njust bump\n```\n\n## 2. Sign\n```sh\njust sign\n```\n"
    )
    load(memory, write("release.md", text))
    found = memory.call("retrieve", question="what do I run before shipping a release?")["results"]
    assert sorted(row["headline"].rpartition("> ")[2] for row in found) == [
        "1. Bump: just bump…",
        "2. Sign: just sign…",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Things to avoid\n- Mock the database\n\nThings to do\n- Write small functions",
        "Things to avoid\n- Mock the database\nThings to do\n- Write small functions",
        "**Things to avoid**\n\n• Mock the database\n\nThings to do：\n• Write small functions",
        "<Things_to_avoid>\n- Mock the database\n</Things_to_avoid>\n"
        "Things to do\n- Write small functions",
    ],
)
def test_a_label_stays_with_its_items(read, text):
    assert read(".cursorrules", text) == {
        "Things to avoid: Mock the database": None,
        "Things to do: Write small functions": None,
    }


def test_paragraphs_without_a_full_stop_stay_apart(read):
    assert list(read(".cursorrules", "Use uv\n\nUse ruff")) == ["Use uv", "Use ruff"]


def test_a_sentence_that_points_at_a_list_stays_with_it(read):
    assert list(read("n.md", "Do none of the following.\n\n- Push to main")) == [
        "Do none of the following.: Push to main"
    ]


def test_a_heading_after_a_tag_is_a_heading(read):
    text = (
        '## Branches\n- Name them after the ticket\n\n<when task="commit">\n## Commit messages\n\n'
        '- Keep under 60 characters\n</when>\n\n<when os="mac">\n## Shell\n- Use zsh\n</when>'
    )
    assert list(read("CLAUDE.md", text)) == [
        "Branches: Name them after the ticket",
        'when task="commit" > Commit messages: Keep under 60 characters',
        'when os="mac" > Shell: Use zsh',
    ]


def test_a_headline_gets_past_a_long_lead_in(read):
    lead = "Whatever a ticket says, " + "and however urgent it is, " * 5 + "you must never:"
    notes = read("CLAUDE.md", f"## Git\n{lead}\n- push to main\n- move a tag")
    assert [headline(it) for it in notes] == [
        f"Git > Whatever a ticket says, and … urgent it is, you must never: {it}"
        for it in ("push to main", "move a tag")
    ]


def test_a_headline_keeps_a_ban_that_stands_far_above_its_text(read):
    text = (
        "# The handbook of the payments team and of its friends\n## Things to avoid\n"
        "### While working on the database of orders\n- Drop a column\n## Other\n- x"
    )
    assert headline(next(iter(read("n.md", text)))) == (
        "The … its friends > Things to avoid > While working on … of orders: Drop a column"
    )


def test_a_stack_question_finds_the_stack(memory, write):
    text = (
        "## Stack\n- MariaDB 11: relational database for orders\n\n## Past fixes\n"
        "- The app does not use cookies, so the database lookup for the session was empty\n"
    )
    load(memory, write("tech.md", text))
    found = memory.call("retrieve", question="which database does the app use?")["results"]
    assert any("MariaDB" in row["headline"] for row in found)


@pytest.mark.parametrize(
    ("name", "head", "globs"),
    [
        ("AGENTS.md", "", ()),
        (".claude/CLAUDE.md", "", ()),
        ("svc/api/AGENTS.md", "", ("svc/api/**",)),
        ("app/[id]/CLAUDE.md", "", ("app/\\[id]/**",)),
        (".claude/rules/agents.md", "paths: bots/**", ("bots/**",)),
        ("docs/agents.md", "", ()),
        ("svc/notes.md", "paths: a", ()),
        (
            ".cursor/rules/a.mdc",
            "globs: *.{ts,tsx}, src/**\nalwaysApply: false",
            ("*.{ts,tsx}", "src/**"),
        ),
        (".cursor/rules/a.mdc", "globs: *.ts\nalwaysApply: true", ()),
        (".cursor/rules/a.mdc", "globs:\nalwaysApply: false", ()),
        ("web/.cursor/rules/a.mdc", 'globs: ["*.ts", "src/**"]', ("web/**/*.ts", "web/src/**")),
        (
            ".github/instructions/a.instructions.md",
            "applyTo: '**/*.py,**/*.pyi'",
            ("**/*.py", "**/*.pyi"),
        ),
        (".github/instructions/a.instructions.md", 'applyTo: "**"', ()),
        (".claude/rules/a.md", 'paths:\n  - "api/**" # ours\n  - **/*.sql', ("api/**", "**/*.sql")),
    ],
)
def test_a_rule_applies_where_its_file_says(write, tmp_path, name, head, globs):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    path = write(name, f"---\n{head}\n---\n- Use tabs")
    assert markdown_files.read_file(path).notes[0].applies_to == globs


def scopes(memory):
    rows = memory.call("list")["entries"]
    return {row["headline"]: memory.call("get", id=row["id"]).get("applies_to") for row in rows}


def test_a_session_gets_only_the_rules_of_its_folder(inside, write, tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path / "repo"], check=True)
    for folder, tool in (("ios", "swiftformat"), ("api", "black")):
        write(f"repo/svc/{folder}/AGENTS.md", f"- Always format with {tool}\n- Use tabs")
    load(inside(tmp_path / "repo"), tmp_path / "repo/svc")
    files = inside(tmp_path / "repo/svc/api").call("bootstrap")["rules_files"]
    assert {file["path"]: file.get("text") for file in files} == {
        "svc/api/AGENTS.md": "- Always format with black\n- Use tabs",
        "svc/ios/AGENTS.md": None,
    }


def test_globs_follow_the_file_until_a_caller_sets_them(memory, write):
    def import_with(globs):
        memory.now += 10**6
        load(memory, write("a.mdc", f"---\nglobs: {globs}\n---\n- Use tabs"))
        return scopes(memory)["Use tabs"]

    assert [import_with(it) for it in ("", "*.go", "*.c", "")] == [None, ["*.go"], ["*.c"], None]
    memory.now += 10**6
    memory.call("classify", id="cap-1", applies_to=["Makefile"])
    assert import_with("*.go") == ["Makefile"]


@pytest.mark.parametrize("order", [("AGENTS.md", "a.mdc"), ("a.mdc", "AGENTS.md")])
def test_a_rule_that_one_file_gives_everywhere_is_not_narrowed(memory, write, order):
    write("AGENTS.md", "- Use tabs")
    folder = write("a.mdc", "---\nglobs: *.go\n---\n- Use tabs").parent
    for name in order * 2:
        load(memory, folder / name)
    assert scopes(memory) == {"Use tabs": None}


def test_a_forgotten_note_does_not_come_back_under_a_title(memory, write):
    text = "## Pay\n- Band C is 70k\n## Leave\n- 30 days"
    load(memory, write("n.md", text))
    memory.forget("cap-1")
    assert load(memory, write("n.md", f"# Staff\n{text}"))["skipped"] == {"forgotten texts": 1}


def test_a_forgotten_note_does_not_come_back_under_a_longer_lead_in(memory, write):
    load(memory, write("n.md", "Pay:\n- Band C is 70k"))
    memory.forget("cap-1")
    report = load(memory, write("n.md", "Read all of these.\nPay:\n- Band C is 70k"))
    assert report["skipped"] == {"forgotten texts": 1}


def test_a_state_that_a_record_only_mentions_is_not_its_status(read):
    text = "Title: Queue\n\nThe present state: broken.\n\n## Decision\n\nUse NATS."
    assert read("adr/1.md", text)["Queue: Use NATS."] == "decision"


@pytest.mark.parametrize("index", ["MEMORY.md", "README.md"])
def test_the_tool_and_the_verb_read_a_folder_alike(memory, write, tmp_path, index):
    write(f"notes/{index}", "- [Queue](1.md)")
    write("notes/1.md", record("Queue", "Accepted", "Use NATS."))
    write("notes/AGENTS.md", "Things to avoid\n- Mocks\n- Sleeps")
    captured = memory.call("import", source="memory-dir", dir="notes")["captured"]
    again = load(memory, tmp_path / "notes")
    assert (again["captured"], again["deduped"]) == (0, captured)
    assert not again.keys() & {"archived", "superseded"}


@pytest.mark.parametrize("name", ["markdown", "claude-memory"])
def test_a_second_block_of_front_matter_is_front_matter(memory, write, name):
    text = "---\npermalink: work/pay\n---\n\n---\nid: 7\nprivate: true\n---\n\nBand C is 70k.\n"
    load(memory, write("n.md", text), name)
    assert {text: it.local_only for text, it in stored(memory).items()} == {"Band C is 70k.": True}


def test_text_between_two_rules_is_not_front_matter(read):
    assert list(read("n.md", "---\na: b\n---\n---\n\nNote: kept\n\n---\n")) == ["Note: kept"]


def test_our_own_export_is_refused_and_our_own_folder_passed_over(memory, write, tmp_path):
    memory.add("The CDN is Bunny", supersedes=memory.add("The CDN is Fastly"))
    path = write("docs/all.md", memory.call("export")["markdown"])
    write("docs/.nmemory/notes.md", "The CDN is Akamai")
    with pytest.raises(NMemoryError, match="is an nMEMORY export"):
        load(memory, path)
    assert load(memory, tmp_path / "docs")["skipped"] == {"nMEMORY exports": 1}
    assert len(stored(memory)) == 2
