import codecs

import pytest

from tests.exchange.stores import dump_of, merge, texts, with_every_record


@pytest.fixture
def dump(other):
    return dump_of(with_every_record(other))


def saved(store, data):
    path = store.db.with_name("dump.jsonl")
    path.write_bytes(data)
    return path


def reversed_records(data):
    first, *records, last = data.splitlines(keepends=True)
    return b"".join([first, *records[::-1], last])


@pytest.mark.parametrize(
    "resave",
    [
        bytes,
        bytes.rstrip,
        reversed_records,
        lambda data: codecs.BOM_UTF8 + data.replace(b"\n", b"\r\n"),
        lambda data: b"\n" + data.replace(b"\n", b" \n\n"),
        lambda data: data + data,
    ],
)
def test_a_dump_reads_back_to_an_equal_store(memory, other, dump, resave):
    merge(memory, saved(memory, resave(dump)))
    assert dump_of(memory) == dump
    assert texts(memory) == texts(other)
    assert memory.call("check")["damage"] == []


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda lines: lines[:5], "line 5: the file ends here"),
        (lambda lines: [*lines[:5], lines[5][:50]], "line 6: Invalid JSON"),
        (lambda lines: [*lines[:3], b"<<<<<<< HEAD\n", *lines[3:]], "line 4: a git conflict"),
        (lambda lines: lines[1:], "line 1: this is no nMEMORY store"),
        (lambda lines: [b"".join(lines).decode().encode("utf-16")], "line 1: the file is UTF-16"),
    ],
)
def test_a_spoiled_dump_names_its_line_and_changes_nothing(memory, dump, spoil, said):
    path = saved(memory, b"".join(spoil(dump.splitlines(keepends=True))))
    assert said in memory.error("merge", **{"from": str(path)})["message"]
    assert len(dump_of(memory).splitlines()) == 2


def test_an_old_dump_of_its_own_revives_nothing(memory):
    memory.add("Kept")
    doomed = memory.add("Doomed")
    path = saved(memory, dump_of(memory))
    memory.forget(doomed)
    for _ in range(2):
        reply = merge(memory, path)
        assert (reply["records_changed"], reply["already_forgotten"]) == (0, 1)
    assert texts(memory) == ["Kept"]


def test_a_record_that_no_reader_takes_is_masked_too(memory):
    memory.add("Staging has a database")
    url = "postgres://app:" + "made-up" + "-pw@db.invalid/x"
    with memory.store.write() as tx:
        tx.run("UPDATE capsules SET content = ?, confidence = 7", (f"Staging is at {url}",))
        tx.run("UPDATE attestations SET source = ?", (url,))
    dump = dump_of(memory)
    assert b"Staging is at postgres://app:" in dump and b"made-up" not in dump
