import json
import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from conformance.test_check import tamper
from nmemory.cli.verbs import entry_point
from nmemory.records.errors import NMemoryError
from nmemory.records.ids import content_hash
from nmemory.store import usage
from tests.support import InProcess

PAGE = 4096
UNLISTED = "PRAGMA writable_schema = ON; DELETE FROM sqlite_master WHERE name ="
REWRITTEN = f"UPDATE capsules SET content = 'x', source_hash = '{content_hash('x')}' WHERE id = 1"


@pytest.fixture(scope="module")
def seed(tmp_path_factory):
    """A store with every sort of record."""
    memory = InProcess(tmp_path_factory.mktemp("seed") / "memory.sqlite3")
    memory.call("session_start")
    memory.call("transcript", turns=[{"role": "user", "text": f"turn {n}"} for n in range(3)])
    notes = [f"Service s{n} keeps its logs in bucket b{n}" for n in range(60)]
    cited = {"source": "user", "anchor": "sess-1:1", "kind": "task", "tags": ["ops"]}
    memory.call("ingest", items=[{"content": note, **cited} for note in notes])
    for start, kind, end in [(1, "blocks", 2), (3, "supersedes", 4), (4, "supersedes", 3)]:
        memory.relate(f"cap-{start}", kind, f"cap-{end}")
    memory.forget("cap-5")
    memory.forget("sess-1:3")
    memory.call("alias", term="logs", alias="journal")
    memory.call("session_finish", handoff="Next: rotate the logs")
    memory.store.note(lambda tx: usage.record_misses(tx, ["kafka"], 0, None))
    memory.close()
    return memory.db


@pytest.fixture
def db(seed, tmp_path):
    return shutil.copyfile(seed, tmp_path / "memory.sqlite3")


@pytest.fixture
def check(db, capsys):
    def run(*flags):
        status = entry_point("check")(["--db", str(db), *flags])
        reply = json.loads(capsys.readouterr().out)
        assert status == (not reply["ok"]) == bool(reply["damage"])
        return reply

    return run


def named(findings):
    return {(found["code"], name) for found in findings for name in found["ids"] or [None]}


def records(db):
    with closing(sqlite3.connect(db)) as connection:
        # Texts are read and hashed as bytes, whether SQLite types them TEXT or BLOB.
        connection.text_factory = bytes
        tables = ("capsules", "attestations", "labels", "edges", "tombstones", "turns", "journal")
        return [connection.execute(f"SELECT * FROM {name}").fetchall() for name in tables]


def overwrite(db, table):
    with closing(sqlite3.connect(db)) as connection:
        sql = "SELECT rootpage FROM sqlite_master WHERE name = ?"
        (root,) = connection.execute(sql, (table,)).fetchone()
    with open(db, "r+b") as file:
        file.seek((root - 1) * PAGE)
        file.write(b"\xff" * PAGE)


def test_a_sound_store_is_left_byte_for_byte(db, check):
    before = db.read_bytes()
    assert check("--repair")["ok"]
    assert db.read_bytes() == before


@pytest.mark.parametrize(
    ("script", "code", "name"),
    [
        ("DELETE FROM search WHERE rowid = 2", "index", "cap-2"),
        ("UPDATE search SET words = 'other' WHERE rowid = 2", "index", "cap-2"),
        ("INSERT INTO search (rowid, words) VALUES (5, 'forgotten')", "index", "cap-5"),
        ("DELETE FROM search_data WHERE id > 10", "index", None),
        ("UPDATE search_data SET block = x'ffffffffff' WHERE id = 10", "index", None),
        ("DELETE FROM search_docsize WHERE id = 2", "index", None),
        ("DELETE FROM turn_search WHERE rowid = 1", "index", None),
        ("UPDATE forms SET capsules = capsules + 1", "index", None),
        ("DROP TABLE search", "derived_schema", "search"),
        ("DROP TABLE search_config", "derived_schema", "search_config"),
        (f"{UNLISTED} 'search'", "derived_schema", "search"),
        ("DROP TABLE state", "derived_schema", "state"),
        ("DROP INDEX state_by_work", "derived_schema", "state_by_work"),
        ("ALTER TABLE forms RENAME capsules TO n", "derived_schema", "forms"),
        (f"{UNLISTED} 'counts'", "derived_pages", None),
        ("DELETE FROM state WHERE id = 7", "state", "cap-7"),
        ("UPDATE state SET barred = NULL", "state", "cap-3"),
        ("UPDATE state SET work = 'ready' WHERE id = 2", "state", "cap-2"),
        ("UPDATE counts SET n = n + 1", "state", None),
        ("DELETE FROM tagged WHERE capsule = 9", "state", "cap-9"),
        ("DELETE FROM loop_edges", "state", "cap-3"),
        ("UPDATE meta SET value = 99 WHERE name = 'edges'", "totals", "edges"),
        ("UPDATE meta SET value = 1 WHERE name = 'stamp'", "totals", "stamp"),
    ],
)
def test_derived_damage_is_named_and_mended(db, check, script, code, name):
    before = records(db)
    tamper(db, script)
    found = named(check()["damage"])
    if script.startswith(("DELETE FROM search_", "UPDATE search_")) and (code, name) not in found:
        # A newer SQLite finds damage inside FTS5 by its own check of the pages.
        code = "derived_pages"
    assert (code, name) in found
    reply = check("--repair")
    assert reply["ok"]
    assert code in reply["repaired"]
    assert records(db) == before


@pytest.mark.parametrize("table", ["search_data", "state", "state_by_project"])
def test_torn_derived_pages_are_mended(db, check, table):
    before = records(db)
    overwrite(db, table)
    assert ("derived_pages", None) in named(check()["damage"])
    assert check("--repair")["ok"]
    assert records(db) == before


@pytest.mark.parametrize(
    ("script", "code", "name"),
    [
        ("UPDATE capsules SET content = 'other' WHERE id = 1", "content_hash", "cap-1"),
        ("UPDATE capsules SET content = CAST(x'ff' AS TEXT) WHERE id = 1", "content_hash", "cap-1"),
        ("UPDATE capsules SET project = 'other' WHERE id = 1", "content_hash", "cap-1"),
        ("UPDATE turns SET text = 'other' WHERE id = 2", "content_hash", "sess-1:2"),
        (REWRITTEN, "out_of_band", "cap-1"),
        ("UPDATE journal SET actor = 'other' WHERE seq = 4", "journal_chain", None),
        ("DELETE FROM journal WHERE seq = 1", "journal_chain", None),
        ("DELETE FROM capsules WHERE id = 9", "missing_record", "cap-9"),
        ("DELETE FROM sessions", "missing_record", "sess-1"),
        ("DELETE FROM turns WHERE id = 1", "missing_record", "turns"),
        ("DELETE FROM attestations WHERE capsule = 9", "incomplete", "cap-9"),
        ("DELETE FROM tombstones", "incomplete", "cap-5"),
        ("UPDATE attestations SET valid_from = 'soon'", "bad_record", "attestations.valid_from"),
        ("UPDATE attestations SET by = CAST(x'ff' AS TEXT)", "bad_record", "attestations.by"),
        ("UPDATE labels SET value = '[' WHERE name = 'tags'", "bad_record", "labels.value (tags)"),
        ("UPDATE edges SET stamp = 'x'", "bad_record", "edges.stamp"),
        ("DROP TABLE labels", "schema", "labels"),
    ],
)
def test_canonical_damage_is_named_and_no_repair_hides_it(db, check, script, code, name):
    tamper(db, script)
    assert (code, name) in named(check("--repair")["damage"])


def test_a_file_with_torn_records_is_not_written_to(db, check):
    tamper(db, "DROP TABLE forms")
    overwrite(db, "attestations")
    before = db.read_bytes()
    assert ("sqlite", None) in named(check("--repair")["damage"])
    assert db.read_bytes() == before


def test_a_schema_that_is_no_longer_text_is_named(db, check):
    db.write_bytes(db.read_bytes().replace(b"CREATE TABLE counts", b"CREATE TA\xc2LE counts"))
    assert ("sqlite", None) in named(check("--repair")["damage"])


@pytest.mark.parametrize("length", [50, 100, PAGE, 10 * PAGE + 7, -PAGE])
def test_a_truncated_file_is_named(db, check, length):
    db.write_bytes(db.read_bytes()[:length])
    assert ("sqlite", None) in named(check("--repair")["damage"])


@pytest.mark.parametrize("flips", [25, pytest.param(1_500, marks=pytest.mark.long)])
def test_no_flipped_bit_crashes_it_or_changes_a_text_unseen(seed, db, check, flips):
    sound, chance = seed.read_bytes(), random.Random(flips)
    texts = [row[-1] for row in records(db)[0]]
    used = [at for at, byte in enumerate(sound) if byte]
    for at in chance.sample(used, flips):
        db.write_bytes(sound[:at] + bytes([sound[at] ^ 1 << chance.randrange(8)]) + sound[at + 1 :])
        try:
            ok = check("--repair")["ok"]
        except NMemoryError as error:
            # A bit in SQLite's own list of tables can defeat the repair, which then says so.
            is_in_schema = error.code == "store_damaged" and "database schema" in error.message
            assert error.code == "newer_store" or is_in_schema, at
        else:
            assert not ok or [row[-1] for row in records(db)[0]] == texts, at


def test_it_answers_while_another_process_holds_the_write_lock(db, check):
    with closing(sqlite3.connect(db)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert check()["ok"]


def test_the_reply_counts_all_and_names_the_first_few(db, check):
    tamper(db, "DELETE FROM state")
    found = next(found for found in check()["damage"] if found["ids"])
    assert (len(found["ids"]), found["total"]) == (20, 60)


def test_secrets_misses_and_a_pending_erasure_are_gaps(db, check):
    url = "postgres://app:" + "made-up" + "-pw@db.invalid/x"
    tamper(
        db,
        f"""UPDATE attestations SET source = '{url}' WHERE capsule = 8;
        UPDATE turns SET text = '{url}', hash = '{content_hash(url)}' WHERE id = 1;
        INSERT INTO misses (id, term_hash, term, count, last_at)
            VALUES (7, 7, 'redis', 3, 0), (8, 8, 'bucket', 9, 0);
        INSERT INTO meta VALUES ('erasure', 'pending')""",
    )
    gaps = named(check()["gaps"])
    assert {("secret", "cap-8"), ("secret", "sess-1:1"), ("erasure_pending", None)} <= gaps
    assert {name for code, name in gaps if code == "frequent_miss"} == {"redis"}


def test_it_finds_the_conflicts_that_recall_shows(memory):
    pairs = [
        ("Job timeout is 30 s", "The job timeout is 90 seconds"),
        ("Deploys need a review", "Deploys do not need a review"),
        ("The default branch is master", "The default branch is main"),
        ("缓存保留7天", "缓存保留30天"),
        ("Staging listens on port 8443", "Production listens on port 443"),
    ]
    ids = {memory.add(text) for pair in pairs for text in pair}
    memory.add("Staging listens on port 9443", project_id="other")
    terms = [text for pair in pairs for text in pair]
    results = memory.call("retrieve", terms=terms, token_budget=10**6)["results"]
    shown = {result["id"] for result in results if "conflicts_with" in result}
    assert {name for _, name in named(memory.call("check")["gaps"])} == shown
    assert shown == ids - {"cap-9", "cap-10"}
