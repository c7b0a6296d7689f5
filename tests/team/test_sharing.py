"""Writing notes as files, checking them, and forgetting what a file holds."""

import re

import pytest

from conformance.harness import store_bytes
from conformance.repositories import repository
from nmemory.records.errors import NMemoryError
from nmemory.records.fences import EVERYTHING
from nmemory.review import owner_verbs
from nmemory.review.review_queue import ReviewQueue
from nmemory.team import sharing
from tests.team.conftest import APP
from tests.team.test_trust import commit

RETRIES = "Webhooks are retried three times"


def share(caller, *ids):
    return sharing.share(caller.context, ids)


def warnings(top):
    return [it.check.warning for it in sharing.check_all(str(top)).notes]


def test_a_file_reads_well_and_has_nothing_of_this_machine(me, top):
    more = {"kind": "decision", "asked_as": ["Do we resend events?"], "applies_to": ["*.py"]}
    own = me.add(RETRIES, source=f"{top}/app.py", anchor=f"{top}/app.py:3-4", **more)
    (done,) = share(me, own)
    *lines, fingerprint, rule, _, text = (top / done.path).read_text().splitlines()
    assert lines == [
        *("---", "kind: decision", "author: Author", "date: 2026-06-01", "source: app.py"),
        *("anchor: app.py:3-4", "applies_to:", "- '*.py'", "asked_as:", "- Do we resend events?"),
    ]
    assert fingerprint.startswith("fingerprint: ") and (rule, text) == ("---", RETRIES)
    assert done.path.startswith(".nmemory/webhooks-are-retried-three-times-")
    assert share(me, own)[0].status == "unchanged"


@pytest.mark.parametrize(
    ("more", "why"),
    [
        ({"scope": "global"}, "global"),
        ({"local_only": True}, "local-only"),
        ({"staged": True}, "awaiting approval"),
        ({"project_id": "other"}, "belongs to project other"),
        ({"valid_from": "2020-01-01T00:00:00Z", "valid_to": "2021-01-01T00:00:00Z"}, "expired"),
        ({"tags": [f"{n}-{'tag' * 300}" for n in range(20)]}, "16,384"),
    ],
)
def test_one_note_that_may_not_be_shared_stops_all(me, top, more, why):
    with pytest.raises(NMemoryError, match=why):
        share(me, me.add("Money is kept in cents"), me.add(RETRIES, **more))
    assert not (top / ".nmemory").exists()


def test_naming_another_repositorys_project_does_not_share_its_notes(inside, sandbox, top):
    elsewhere = inside(repository(sandbox, "secret", "https://example.com/acme/secret.git"))
    own = elsewhere.add(RETRIES)
    with pytest.raises(NMemoryError, match="another repository's"):
        share(inside(top, elsewhere.context.project), own)


def test_an_author_who_names_the_project_gets_the_note_once(me, inside, top):
    named = inside(top, "shop")
    own = named.add(RETRIES)
    share(named, own)
    reply = named.call("retrieve", terms=["webhooks"])
    assert [it["id"] for it in reply["results"]] == [own] and reply["matched"] == 1


@pytest.mark.parametrize("anchor", ["app.py", "app.py::send", "app.py#L6-L7"])
def test_every_kind_of_anchor_is_checked(me, top, anchor):
    path = top / share(me, me.add(RETRIES, anchor=anchor))[0].path
    assert sharing.check_all(str(top)).notes[0].check.drift == "unchanged"
    (top / "app.py").write_text((top / "app.py").read_text().replace("sleep(1)", "sleep(9)"))
    assert warnings(top) == ["the cited lines have changed"]
    sharing.renew(str(top), path.name)
    assert warnings(top) == [None]


def test_a_handoff_is_never_shared(me):
    session = me.call("session_start")["session_id"]
    me.call("session_finish", session_id=session, handoff="Next, fix the webhooks")
    with pytest.raises(NMemoryError, match="handoff"):
        share(me, me.call("bootstrap")["handoff"]["id"])


@pytest.mark.parametrize(
    "text", [RETRIES, f" {RETRIES}\r\nin a row\r\n", f"---\na: b\n---\n{RETRIES}"]
)
def test_the_author_gets_the_note_once(me, text):
    own = me.add(text, kind="constraint")
    share(me, own)
    assert me.found("webhooks") == [own] and me.call("bootstrap")["constraints_total"] == 1


def test_an_edit_by_a_teammate_stands_beside_the_authors_note(me, top):
    own = me.add(RETRIES)
    path = top / share(me, own)[0].path
    path.write_text(path.read_text().replace(RETRIES, "Failed webhooks go to a queue"))
    found = {it["id"]: it for it in me.call("retrieve", terms=["webhooks"])["results"]}
    assert found.pop(own)["conflicts_with"] == list(found)
    assert share(me, own)[0].status == "edited" and "queue" in path.read_text()


def test_a_new_version_takes_the_place_of_the_old_file(me, top):
    old = me.add(RETRIES)
    first = share(me, old)[0].path
    new = me.add("Webhooks are retried five times", supersedes=old)
    assert me.found("webhooks") == [new]
    assert share(me, new)[0].removed == [first] and not (top / first).exists()


def test_the_check_follows_moved_lines_and_stops_at_changed_ones(me, top):
    path = top / share(me, me.add(RETRIES, anchor="app.py:3"))[0].path
    app = top / "app.py"
    app.write_bytes(b"# A new first line\r\n" + app.read_bytes().replace(b"\n", b"\r\n"))
    assert warnings(top) == [None]
    assert sharing.renew(str(top), path.name) == "app.py:4"
    app.write_text(app.read_text().replace("RETRIES = 3", "RETRIES = 5"))
    assert warnings(top) == ["the cited lines have changed"]
    sharing.renew(str(top), path.name)
    assert warnings(top) == [None]
    app.unlink()
    assert warnings(top) == ["the cited file is missing"]


def test_a_forget_names_the_file_which_no_longer_brings_the_text_back(me, top, sandbox):
    own = me.add("The zanzibar webhooks are retried")
    path = top / share(me, own)[0].path
    path.write_text(path.read_text() + "Twice.\n")
    assert len(me.found("zanzibar")) == 2
    reply = me.forget(own)
    assert reply["shared_in"] == [str(path)] and str(path) in reply["warning"]
    assert b"zanzibar" not in store_bytes(sandbox.db)
    assert "results" not in me.call("retrieve", terms=["webhooks"])
    assert b"zanzibar" not in store_bytes(sandbox.db)


def test_a_teammates_note_can_be_forgotten_here(me, put, sandbox):
    path = put("note", "The zanzibar password=hunter2hunter2 is old", source="zanzibar wiki")
    (name,) = me.found("zanzibar")
    reply = me.forget(name, "redacted")
    assert (reply["id"], reply["shared_in"]) == (name, [str(path)])
    assert b"zanzibar" not in store_bytes(sandbox.db)
    assert me.found("old") == [] and me.call("get", id=name)["outcome"] == "tombstoned"
    assert me.call("check")["ok"]


def test_a_forget_in_another_project_does_not_silence_a_shared_note(me, put, other):
    put("note", RETRIES)
    other.forget(other.add(RETRIES, project_id="elsewhere"))
    me.call("merge", **{"from": str(other.db)})
    assert len(me.found("webhooks")) == 1


def test_a_forget_from_another_machine_erases_the_index(me, inside, put, sandbox, other):
    put("note", "The zanzibar webhooks are retried")
    assert me.found("webhooks") and b"zanzibar" in store_bytes(sandbox.db)
    other.forget(other.add("The zanzibar webhooks are retried", project_id=me.context.project))
    me.call("merge", **{"from": str(other.db)})
    assert b"zanzibar" not in store_bytes(sandbox.db) and me.found("webhooks") == []


ENDINGS = {
    "supersedes": lambda me, own: me.call(
        "ingest", content="Five times", source="s", anchor="a", supersedes=own
    )["outcomes"][0],
    "topic": lambda me, own: me.call(
        "ingest", content="Five times", source="s", anchor="a", topic="retries"
    )["outcomes"][0],
    "corrects": lambda me, own: me.call("relate", kind="corrects", to=own, **{"from": me.add("5")}),
    "tier": lambda me, own: me.call("classify", id=own, tier="archived"),
    "archive": lambda me, own: owner_verbs.archive(me.context, [own], False).reply(),
    "done": lambda me, own: owner_verbs.done(me.context, [own], False).reply(),
    "approve": lambda me, own: owner_verbs.confirm(
        me.context, [me.add("Five times", supersedes=own, staged=True)]
    ).reply(),
}


@pytest.mark.parametrize("how", ENDINGS)
def test_ending_a_shared_note_names_the_file_that_teammates_still_get(me, top, how):
    own, queue = me.add(RETRIES, kind="task", topic="retries"), ReviewQueue(me.context, EVERYTHING)
    path = share(me, own)[0].path
    assert queue.warning() is None
    assert path in ENDINGS[how](me, own)["warning"] and path in queue.warning()
    (top / path).write_text("Webhooks are no longer retried\n")
    assert queue.warning() is None


def test_review_tells_of_shared_files_that_fail_the_check(me, put):
    put("gone", RETRIES, anchor="gone.py:3")
    put("bad", RETRIES, kind="rumour")
    assert "files to mend: 2" in ReviewQueue(me.context, EVERYTHING).warning()


def test_a_new_version_does_not_delete_an_edit(me, top):
    old = me.add(RETRIES)
    first = share(me, old)[0].path
    (top / first).write_text(f"{RETRIES}, except at quarter close\n")
    (done,) = share(me, me.add("Webhooks are retried five times", supersedes=old))
    assert (done.removed, done.kept) == ([], [first]) and "quarter" in (top / first).read_text()


def test_an_old_version_with_other_line_endings_is_no_edit(me):
    old = me.add(f"{RETRIES}\r\nin a row\r\n")
    first = share(me, old)[0].path
    assert share(me, me.add("Webhooks are retried five times", supersedes=old))[0].removed == [
        first
    ]


def test_sharing_again_leaves_the_file_as_it_is(me, top):
    own = me.add(RETRIES, kind="decision")
    path = top / share(me, own)[0].path
    before = path.read_text()
    me.call("classify", id=own, kind="constraint")
    assert (share(me, own)[0].status, path.read_text()) == ("unchanged", before)


@pytest.mark.parametrize("is_committed", [False, True])
@pytest.mark.parametrize("as_a_release_wrote_it", [False, True])
def test_a_renewal_never_pins_other_lines(me, top, is_committed, as_a_release_wrote_it):
    if is_committed:
        commit(top)
    path = top / share(me, me.add(RETRIES, anchor="app.py:3"))[0].path
    if as_a_release_wrote_it:
        path.write_text(re.sub(r"'?at:3:(\S+)__\w+ app.py'?", r"'\1'", path.read_text()))
    (top / "app.py").write_text("import os\nimport re\n" + APP.replace("3", "5"))
    if not is_committed:
        with pytest.raises(NMemoryError, match="could not follow"):
            sharing.renew(str(top), path.name)
        assert warnings(top) == ["the cited lines have changed"]
        edited = path.read_text().replace("anchor: app.py:3", "anchor: app.py:5")
        path.write_text(re.sub("fingerprint: 'lines.*\n", "", edited))
    assert sharing.renew(str(top), path.name) == "app.py:5"
    assert warnings(top) == [None]


def test_a_renewal_refuses_deleted_lines_and_takes_an_anchor_edited_by_hand(me, top):
    commit(top)
    path = top / share(me, me.add(RETRIES, anchor="app.py:3"))[0].path
    (top / "app.py").write_text(APP.replace("RETRIES = 3\n", ""))
    with pytest.raises(NMemoryError, match="could not follow"):
        sharing.renew(str(top), path.name)
    path.write_text(path.read_text().replace("anchor: app.py:3", "anchor: app.py:5-6"))
    assert sharing.renew(str(top), path.name) == "app.py:5-6"


def test_a_source_names_no_folder_of_this_machine(me, top, sandbox):
    me.environ["HOME"] = str(sandbox.home)
    source = rf"{sandbox.home}/x/a.md ~/x/b.md {sandbox.root}/x/c.md C:\x\d.md /api/users/me"
    (done,) = share(me, me.add(RETRIES, source=f"{source} https://example.com/a/b"))
    shortened = "source: a.md b.md c.md d.md /api/users/me https://example.com/a/b\n"
    assert shortened in (top / done.path).read_text()


def test_a_renewal_keeps_the_line_endings(top, put):
    path = put("note", RETRIES, anchor="app.py:3")
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    sharing.renew(str(top), path.name)
    assert path.read_bytes().count(b"\r\n") == path.read_bytes().count(b"\n") == 6


@pytest.mark.parametrize("field", ["content", "source"])
def test_a_secret_that_an_earlier_version_stored_is_not_shared(me, top, monkeypatch, field):
    said = {"content": RETRIES, "source": "the wiki", field: "Run mysql -u root -pS3cr3tPw9x shop"}
    with monkeypatch.context() as earlier:
        earlier.setattr("nmemory.gate.fields.mask", lambda text, *_, **__: (text, 0))
        own = me.add(said["content"], source=said["source"])
    with pytest.raises(NMemoryError, match="holds a secret"):
        share(me, own)
    assert not (top / ".nmemory").exists()


def test_a_masked_note_is_shared(me, top):
    own = me.add("Run mysql -u root -pS3cr3tPw9x with password=hunter2hunter2 <private>x</private>")
    assert "[masked]" in (top / share(me, own)[0].path).read_text()


@pytest.mark.parametrize("anchor", ["see ~/clients/merger/plan.md", "{outside}/clients/ci"])
def test_an_anchor_brings_no_folder_of_this_machine_into_a_file(me, top, tmp_path, anchor):
    (done,) = share(me, me.add(RETRIES, anchor=anchor.format(outside=tmp_path)))
    assert "clients" not in (top / done.path).read_text()
