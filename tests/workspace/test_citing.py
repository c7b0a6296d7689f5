"""Anchors as agents write them."""

import random
from contextlib import closing

import pytest

from nmemory.records.anchors import citation, cited_path, is_inside
from nmemory.safety.secrets.masking import mask
from nmemory.store import capsules
from nmemory.workspace.citing import find_definition
from nmemory.workspace.drift import Checkout
from nmemory.workspace.passages import FileText
from tests.support import InProcess

CLIENT = """\
import time

class Client:
    def send(self):
        time.sleep(1)

RETRIES = 3
"""
URL = "https://forge.example/acme/shop/blob"


@pytest.fixture(autouse=True)
def client(repo):
    repo.write("src/client.py", CLIENT)
    with open(repo.top / ".git/config", "a") as config:
        config.write('[remote "origin"]\nurl = git@forge.example:acme/shop.git\n')


def stored(agent, anchor, **more):
    reply = agent.call("ingest", content=f"A note at {anchor}", source="me", anchor=anchor, **more)
    return reply["outcomes"][0]


def checked(agent):
    (result,) = agent.call("retrieve", terms=["note"])["results"]
    return result["anchor_live"], result["anchor_drift"], result.get("anchor_now")


def attestation(agent, number=1):
    with agent.store.read() as tx:
        return capsules.get(tx, number).attestation


@pytest.mark.parametrize(
    "anchor",
    [
        "{top}/src/client.py:4-5",
        "./src/client.py:4-5",
        ".\\src\\client.py:4-5",
        "src/client.py#L4-L5",
        "src/client.py:4:5-5:9",
        "src/client.py::Client.send",
        URL + "/fix/retries/src/client.py#L4-L5",
    ],
)
def test_each_form_is_checked_like_the_plain_one(agent, repo, anchor):
    anchor = anchor.format(top=repo.top)
    assert "warning" not in stored(agent, anchor)
    said = attestation(agent)
    assert (said.anchor, cited_path(said.anchor, said.fingerprint)) == (anchor, "src/client.py")
    # A merge masks every text, and must leave this one whole.
    assert mask(said.fingerprint)[1] == 0
    assert checked(agent) == (True, "unchanged", None)
    repo.write("src/client.py", f"# Retries.\n{CLIENT}")
    assert checked(agent) == (True, "unchanged", "src/client.py:5-6")
    repo.write("src/client.py", CLIENT.replace("(1)", "(2)"))
    assert checked(agent) == (True, "drifted", None)
    (repo.top / "src/client.py").unlink()
    assert checked(agent) == (False, "unknown", None)


def test_a_quoted_line_is_found_in_the_file(agent, repo):
    stored(agent, 'src/client.py: "RETRIES  = 3"')
    repo.write("src/client.py", f"\n{CLIENT}")
    assert checked(agent) == (True, "unchanged", "src/client.py:8")


def test_an_absolute_anchor_is_checked_in_another_clone(agent, repo, tmp_path):
    (tmp_path / "link").symlink_to(repo.top)
    stored(agent, f"{tmp_path}/link/src/client.py:7")
    agent.close()
    moved = repo.top.rename(tmp_path / "elsewhere")
    with closing(InProcess(moved / "memory.sqlite3", "auto")) as other:
        assert checked(other) == (True, "unchanged", None)


def test_an_anchor_that_cannot_be_checked_is_stored_with_the_reason(agent, repo):
    (repo.top / "link.py").symlink_to("src/client.py")
    for anchor, reason in {
        "src/clinet.py:3": "There is no file src/clinet.py",
        "Client.py": "There is no file Client.py",
        f"{repo.top}/lib/client.py#L3": "There is no file lib/client.py",
        "src/nothing.rs": "There is no file src/nothing.rs",
        "src/client.py:99": "no such lines (it has 7)",
        "src/client.py:5-2": "no such lines",
        "src/client.py::Client.close": "does not define Client.close",
        'src/client.py "RETRIES = 4"': "has no line with 'RETRIES = 4'",
        "/opt/other/client.py:3": "is outside",
        "link.py:1": "symbolic link",
        f"{URL}/0123abc/src/client.py#L4": "commit 0123abc, which is not checked out",
    }.items():
        row = stored(agent, anchor)
        assert row["status"] == "captured" and reason in row["warning"], anchor


@pytest.mark.parametrize(
    "path",
    [
        r"..\..\x.py",
        r"src\..\../x.py",
        ".. /x.py",
        r"C:\x.py",
        "c:/x.py",
        "C:x.py",
        r"\x.py",
        r"~\x.py",
        r"\\host\share\x.py",
        r"\\?\C:\x.py",
    ],
)
def test_a_path_that_would_leave_the_repository_on_windows_is_outside_everywhere(agent, path):
    assert not is_inside(path)
    assert cited_path(f"{path}:3", None) is None
    assert "is outside" in stored(agent, f"{path}:3")["warning"]
    assert attestation(agent).fingerprint is None


def test_windows_paths_are_read_with_slashes():
    assert citation(r"C:\work\src\client.py::Client")[:3] == (
        "C:/work/src/client.py",
        None,
        "Client",
    )
    assert citation("file:///c%3A/my%20work/client.py#L4")[:2] == ("c:/my work/client.py", (4, 4))
    assert citation(r"\\host\share\client.py:4").path == "//host/share/client.py"


def test_prose_and_other_places_get_no_warning(agent):
    for anchor in (
        *("standup at 10:30", "10:30", "chat", "localhost:8080", "db.example.com:5432", "v1.2.3"),
        *("PR #12", "acme/shop#12", "n/a", "Node.js", "src", "me@example.com", "turn:4"),
        *(
            "pytest run, see log.txt",
            "2026/03/01 10:30",
            "example.org/a/b.html",
            "shell, 2026-06-01",
        ),
        *(
            "os.path.join",
            "user.message",
            "app.main:create_app",
            "https://forge.example/other/repo/blob/main/src/a.py#L1",
        ),
    ):
        assert "warning" not in stored(agent, anchor), anchor
    assert "warning" not in stored(agent, "theirs/a.py:3", project_id="another")


def test_a_capture_records_the_branch_and_commit_of_its_own_checkout(agent, repo):
    commit = repo.commit()
    stored(agent, "a chat")
    stored(agent, "a chat", project_id="another")
    heads = [(said.branch, said.commit) for said in (attestation(agent), attestation(agent, 2))]
    assert heads == [("main", commit), (None, None)]


@pytest.mark.parametrize(
    ("symbol", "source"),
    [
        ("B.f", "class A:\n  def f(): 1\nclass B:\n»  async def f(\n»    x,\n»  ):\n»    2\n\nf()"),
        ("f", "class A:\n  def f(): 1\n»def f():\n»  '''x'''\n»\n»  2\ndef g(): 3"),
        ("MAX", "use(MAX)\nMAX_2 = 1\n»MAX: int = 3\nx = 1"),
        ("A.send", "export class A {\n  go() {\n    send(1);\n  }\n»  send(x) {\n»    y;\n»  }\n}"),
        ("send", "»export const send = (x) => {\n»  y\n»};\nsend(1)"),
        ("A.Send", "type A struct{}\nfunc (b *B) Send() {}\n»func (a *A) Send() {\n»\tx()\n»}"),
        ("A::new", "pub struct A {}\nimpl B {\n  fn new() {}\n}\nimpl A {\n»  pub fn new() {}\n}"),
        (
            "A.send",
            "class A\n{\n»  public List<B> send(int x)\n»  {\n»    return send(1);\n»  }\n}",
        ),
        ("A#send", "class A\n»  def send\n»    1\n»  end\nend"),
    ],
)
def test_a_definition_is_found_in_most_languages(symbol, source):
    marked = [at for at, line in enumerate(source.split("\n")) if line.startswith("»")]
    assert find_definition(source.replace("»", "").split("\n"), symbol) == (
        marked[0],
        marked[-1] + 1,
    )


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
def test_the_search_near_the_cited_lines_agrees_with_the_whole_search(ending):
    chance = random.Random(1)
    lines = [b"%d,%s" % (n, b"x" * chance.randrange(30)) for n in range(12_000)]
    before, found = FileText(ending.join(lines)), 0
    for shift in (0, 1, 1_500, 9_000):
        after = FileText(b"\xef\xbb\xbf" + ending.join([b"new"] * shift + lines))
        for start in (0, 11_997, *chance.sample(range(11_997), 4)):
            near = after.locate_nearby(before.passage(start, start + 3), start)
            assert near in (None, start + shift)
            found += near is not None
    assert found >= 18 or ending == b"\r"


def test_the_hook_searches_a_large_file_only_near_the_cited_lines(agent, repo):
    rows = [f"{n},abcdef\n" for n in range(40_000)]
    repo.write("rows.csv", "".join(rows))
    stored(agent, "rows.csv:30000-30002")
    hurried = agent.context.roots._replace(is_hurried=True)
    for added, now in ((1, "rows.csv:30001-30003"), (9_000, None)):
        repo.write("rows.csv", "".join(["new\n"] * added + rows))
        with agent.store.read() as tx:
            check = Checkout(hurried, tx).check(capsules.get(tx, 1))
        assert (check.now, check.warning is None) == (now, now is not None)
    assert checked(agent) == (True, "unchanged", "rows.csv:39000-39002")
