"""Markdown that the released program imported, imported again by this one."""

import json
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.formats.test_released_program import number, released  # noqa: F401

pytestmark = pytest.mark.long

RECORD = "# {}\n\n## Status\n\n{}\n\n## Options\n\n- Never {}\n\n## Decision\n\nWe will use {}.\n"
FILES = {
    "CLAUDE.md": "Things to avoid\n- Mock the database\n\nThings to do\n- Write small functions",
    "api/AGENTS.md": "## Rules\n- Always format with black\n## Style\n- Two spaces",
    "adr/1.md": RECORD.format("1. Orders", "Superseded by ADR 2", "shard", "MongoDB"),
    "adr/2.md": RECORD.format("2. Move", "Accepted", "migrate", "Postgres"),
    "why.md": "## Benefits\n- Always up to date\n## Later\n- [ ] Add a header row",
    "staff.md": "# Staff\n## Pay\nBand C starts at 70k.\n## Leave\nThirty days.",
}


def current(db):
    sql = """SELECT content, ifnull(kind, 'doc'),
            (SELECT nullif(value, '') FROM labels WHERE capsule = id AND name = 'applies_to')
        FROM state JOIN capsules USING (id) WHERE barred IS NULL ORDER BY content"""
    with closing(sqlite3.connect(db)) as connection:
        return connection.execute(sql).fetchall()


def test_it_comes_out_as_a_first_import_would_but_for_what_was_forgotten(sandbox, released):  # noqa: F811
    subprocess.run(["git", "init", "-q", sandbox.cwd], check=True)
    for name, text in FILES.items():
        (sandbox.cwd / name).parent.mkdir(exist_ok=True)
        (sandbox.cwd / name).write_text(text)
    sandbox.run("import", ".", command=released)
    (pay,) = json.loads(sandbox.run("recall", "Band C", command=released).out)["results"]
    sandbox.run("forget", pay["id"], "--reason", "private", command=released)

    (spaces,) = json.loads(sandbox.run("recall", "Two spaces", command=released).out)["results"]
    classify = ("call", "memory_classify", json.dumps({"id": spaces["id"], "kind": "procedure"}))
    sandbox.run(*classify, command=released)

    assert sandbox.json("import", ".")["skipped"] == {"forgotten texts": 1}
    fresh = sandbox.root / "fresh.sqlite3"
    sandbox.run("import", ".", "--db", fresh)
    assert current(sandbox.db) == [
        (text, "procedure" if "Two spaces" in text else kind, globs)
        for text, kind, globs in current(fresh)
        if "70k" not in text
    ]
    start = sandbox.json("bootstrap")
    assert (start["constraints_total"], start["decisions_total"]) == (0, 1)
    events = sandbox.json("digest")["audit_events"]
    sandbox.run("import", ".")
    assert sandbox.json("digest")["audit_events"] == events
