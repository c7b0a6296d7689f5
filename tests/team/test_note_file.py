"""A note's file as people and their editors save it."""

import pytest

from nmemory.team import note_file, shared_folder, sharing

CLEAN = """---
kind: failure_pattern
author: Zoë
date: 2026-03-01
source: the design
tags: [a, b]
applies_to: ["*.py"]
---

Webhooks are retried
three times
"""
NOW = 2 * 10**15


def parsed(top, data):
    (top / ".nmemory").mkdir(exist_ok=True)
    (top / ".nmemory/note.md").write_bytes(data.encode() if isinstance(data, str) else data)
    note = note_file.parse(shared_folder.read(str(top), "note.md"), "note.md", "shop", NOW)
    return note.admitted.content, note.admitted.labels, note.attestation


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n\n" + CLEAN.rstrip(),
        CLEAN.replace("---\n", "--- \n"),
        CLEAN.replace("kind: failure_pattern", "Kind: Failure pattern\n"),
        CLEAN.replace("[a, b]", "a, b").replace('applies_to: ["*.py"]', "Applies-To: *.py"),
        CLEAN.replace("date:", "reviewed: yes\ndate:"),
    ],
)
def test_it_reads_as_a_clean_one(tmp_path, saved):
    assert parsed(tmp_path, saved) == parsed(tmp_path, CLEAN)
    assert parsed(tmp_path, CLEAN)[0] == "Webhooks are retried\nthree times"


@pytest.mark.parametrize(
    ("saved", "why"),
    [
        (CLEAN + "<<<<<<< HEAD\nThree\n=======\nFive\n>>>>>>> main\n", "merge conflict"),
        (CLEAN.replace("date", "<<<<<<< HEAD\ndate"), "merge conflict"),
        (CLEAN.encode("latin-1"), "UTF-8"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.encode("utf-16-le").replace(b"\xeb", b"e"), "UTF-8"),
        (CLEAN + "x" * 17_000, "16,384"),
        (CLEAN.partition("\nWeb")[0], "no text"),
        (CLEAN.replace("---\n\n", "\n"), "never closed"),
        (CLEAN.replace("[a, b]", "[a, b"), "YAML"),
        (CLEAN.replace("[a, b]", "[" * 7_000 + "]" * 7_000), "YAML"),
        (CLEAN.replace("failure_pattern", "order"), "kind"),
        (CLEAN.replace("2026-03-01", "01/03/2026"), "date"),
        (CLEAN.replace("2026-03-01", "7d"), "date"),
        (CLEAN.replace("2026-03-01", "0001-01-01T00:00:00+23:00"), "date"),
        (CLEAN.replace("source: the design", "anchor: ../../etc/passwd.txt:1"), "outside"),
        (CLEAN.replace("source: the design", "anchor: a.py:1\nfingerprint: x"), "fingerprint"),
    ],
    ids=lambda it: it if len(it) < 20 else "",
)
def test_a_bad_one_is_named_with_its_cause(tmp_path, saved, why):
    parsed(tmp_path, CLEAN)
    (tmp_path / ".nmemory/bad.md").write_bytes(saved.encode() if isinstance(saved, str) else saved)
    report = sharing.check_all(str(tmp_path))
    assert [it.path for it in report.notes] == [".nmemory/note.md"]
    assert why in report.skipped[".nmemory/bad.md"]
