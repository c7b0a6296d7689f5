import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmemory.capture.extract import candidates

KINDS = {
    "task": [
        "TODO: rotate the keys",
        "- [ ] ask about the quota?",
        "We need to bump the driver",
        "Don't forget to tag the release",
        "Precisamos trocar o certificado",
    ],
    "epic": ["Epic: offline mode", "Épico: modo offline"],
    "brainstorm": ["What if we cached the index?", "Idea: drop the queue", "Que tal usar redis?"],
    "doc": ["Docs: the wire format", "Documentação: formato do arquivo"],
    "procedure": [
        "Steps: build, then sign",
        "Run make lint before pushing",
        "Before a release, bump the version",
        "Rode os testes antes do push",
    ],
    "constraint": [
        "**Rule:** one writer at a time",
        "Never push to main",
        "Workers must not touch the schema",
        "Don’t edit generated files",
        "Não use sudo",
    ],
    "capability": ["Capability: renders PDF", "Use when the cache is cold"],
    "failure_pattern": ["Gotcha: the clock drifts", "The build fails on arm64", "O deploy quebra"],
    "decision": ["We chose SQLite over Postgres", "Decidimos usar uv", "We decided to never fork"],
    "fact": [
        "Staging listens on port 8443",
        "Build times are kept in ci/times.json",
        "The cache is always warm by noon",
        "A porta do proxy é 8080",
    ],
}


@pytest.mark.parametrize(
    ("text", "kind"), [(text, kind) for kind, texts in KINDS.items() for text in texts]
)
def test_a_cue_gives_its_kind(text, kind):
    assert [candidate.kind for candidate in candidates(text)] == [kind]


@pytest.mark.parametrize(
    "text",
    [
        "Thanks, that looks good",
        "Is the port 8443?",
        "Why did we decide, or have we decided?",
        "We have not decided anything",
        "A hash of each word that went with it",
        "Todo mundo gostou",
        "Never mind then",
        "TODO",
        "```\nNever push to main\n```",
        "~~~~\n~~~\nNever push to main",
        "text\n\n    run make now",
    ],
)
def test_without_a_cue_there_is_no_candidate(text):
    assert list(candidates(text)) == []


def test_statements_are_cut_and_lose_their_prefixes():
    text = (
        "## We chose uv\r\n"
        "> 1. Run `a; b. c` first; never skip it, e.g. on CI. The API is at v1.2.\n"
        "    - Avoid sudo here\n"
        "- a list\n"
        "    - Avoid root here\n"
        "[10:32] sam: TODO: fix login\n"
        "User: We need to ship"
    )
    assert [candidate.content for candidate in candidates(text)] == [
        "We chose uv",
        "Run `a; b. c` first",
        "never skip it, e.g. on CI.",
        "The API is at v1.2.",
        "Avoid root here",
        "TODO: fix login",
        "We need to ship",
    ]


PIECES = [
    "never ",
    "TODO: ",
    "we chose ",
    "- ",
    "[ ] ",
    "```",
    "\n",
    "; ",
    ". ",
    "`",
    "?",
    "x1 is ",
]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4)).map("".join))
def test_candidates_are_verbatim_and_in_order(text):
    position = 0
    for candidate in candidates(text):
        position = text.index(candidate.content, position) + len(candidate.content)
        assert len(candidate.content.split()) >= 2
