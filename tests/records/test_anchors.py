import pytest

from nmemory.records import anchors
from nmemory.records.anchors import Citation, Fingerprint, Passage, WholeFile, citation, cited_path

FORGE = "forge.example/o/r"


@pytest.mark.parametrize(
    ("anchor", "expected"),
    [
        ("./src//a.py", Citation("src/a.py")),
        ("my notes/a b.md:3-9", Citation("my notes/a b.md", (3, 9))),
        ("a.py#L3-L9", Citation("a.py", (3, 9))),
        ("a.py#L3C2-L9C5", Citation("a.py", (3, 9))),
        ("a.py:3:14", Citation("a.py", (3, 3))),
        ("a.py:L3\u20139", Citation("a.py", (3, 9))),
        ("`a.py:3`", Citation("a.py", (3, 3))),
        ("a.py:3: x = y[1:2] or z:4", Citation("a.py", (3, 3))),
        ("a.py:3 (the retry loop)", Citation("a.py", (3, 3))),
        ("a.py, lines 3-9", Citation("a.py", (3, 9))),
        ('File "/r/a.py", line 3, in f', Citation("/r/a.py", (3, 3))),
        ("file:///r/a%20b.py#L3", Citation("/r/a b.py", (3, 3))),
        ("a.py::Client.send", Citation("a.py", symbol="Client.send")),
        ("t/a.py::T::test_x[1-2]", Citation("t/a.py", symbol="T::test_x")),
        ("a.py:send()", Citation("a.py", symbol="send")),
        ('a.py: "port: 80"', Citation("a.py", quote="port: 80")),
        ("Makefile `url = http://h:80`", Citation("Makefile", quote="url = http://h:80")),
        (f"https://{FORGE}/blob/main/a.py#L3-L9", Citation("main/a.py", (3, 9), repository=FORGE)),
        (f"https://{FORGE}/-/blob/v1/a.py?x=1#L3-9", Citation("v1/a.py", (3, 9), repository=FORGE)),
        (f"https://{FORGE}/src/branch/v1/a.py", Citation("v1/a.py", repository=FORGE)),
        (f"https://{FORGE}/src/v1/a.py#lines-3:9", Citation("v1/a.py", (3, 9), repository=FORGE)),
        (f"https://{FORGE}/pull/12", None),
        ("https://example.invalid/a:1", None),
        ("two\nlines", None),
    ],
)
def test_an_anchor_is_read_as_what_it_cites(anchor, expected):
    assert citation(anchor) == expected


@pytest.mark.parametrize(
    ("anchor", "fingerprint", "path"),
    [
        ("./src/a.py:3", None, "src/a.py"),
        ("Makefile", "file:00", "Makefile"),
        ("/elsewhere/src/a b.py:3", "at:3:lines:1:7:00: src/a b.py", "src/a b.py"),
        ("/elsewhere/src/a.py:3", None, None),
        ("x", "at:3: ../a.py", None),
        ("chat", None, None),
        ("standup at 10:30", None, None),
        (":4-6", "turns:ab,cd", None),
    ],
)
def test_the_cited_path_is_had_from_the_attestation_alone(anchor, fingerprint, path):
    assert cited_path(anchor, fingerprint) == path


@pytest.mark.parametrize(
    ("stored", "parsed"),
    [
        ("file:ab", Fingerprint(WholeFile("ab"))),
        ("lines:2:77:ab:", Fingerprint(Passage(2, 77, "ab"))),
        ("lines:2:77:ab:cd_0of3", Fingerprint(Passage(2, 77, "ab", "cd", "0of3"))),
        ("at:4:lines:2:77:ab: a: b.py", Fingerprint(Passage(2, 77, "ab"), "a: b.py", 4)),
        ("at:0: a.py", Fingerprint(None, "a.py")),
    ],
)
def test_a_fingerprint_reads_as_it_was_written(stored, parsed):
    assert (anchors.parse_fingerprint(stored), parsed.stored()) == (parsed, stored)
