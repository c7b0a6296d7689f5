"""The conformance suite in a Windows Python, and a sync between Windows and Linux."""

import pytest

from conformance import windows
from conformance.harness import Sandbox, store_bytes
from conformance.repositories import repository
from tests import wine

pytestmark = pytest.mark.long
FILES = sorted(path.name for path in (wine.ROOT / "conformance").glob("test_*.py"))


@pytest.fixture(scope="module", autouse=True)
def installed():
    wine.install()
    with wine.running():
        yield


@pytest.mark.parametrize("name", FILES)
def test_conformance(name):
    """With `-rP`, pytest shows each test that was skipped on Windows, and why."""
    if reason := windows.WHOLE_FILES.get(name):
        pytest.skip(f"not run on Windows: {reason}")
    arguments = (f"conformance/{name}", "--tb=short", f"--basetemp=C:/{name}")
    done = wine.pytest(*arguments)
    if done.returncode and "The hook gave up" in done.stdout:
        # On a busy machine, Wine can be slower than the hook's deadline.
        done = wine.pytest(*arguments)
    print(done.stdout)
    assert done.returncode == 0, done.stderr


def test_notes_anchors_and_forgets_sync_between_windows_and_linux(tmp_path):
    linux, other = Sandbox(tmp_path / "linux"), Sandbox(tmp_path / "windows")
    remote, code = "https://forge.example/acme/shop.git", "PORT = 8443\nRETRIES = 3\n"
    for side, newline in ((linux, "\n"), (other, "\r\n")):
        side.cwd = repository(side, "shop", remote)
        (side.cwd / "src").mkdir()
        (side.cwd / "src/app.py").write_text(code, newline=newline)
    other.env |= {"NMEMORY_DB": wine.windows_path(other.db), "LANG": "C.UTF-8"}

    def sync():
        linux.run("sync", "--folder", tmp_path / "shared")
        other.run("sync", "--folder", wine.windows_path(tmp_path / "shared"), command=wine.NMEMORY)
        linux.run("sync", "--folder", tmp_path / "shared")

    linux.run("remember", "Staging listens on 8443", "--anchor", "src/app.py:1")
    other.run("remember", "Łódź retries 3 times", "--anchor", r"src\app.py:2", command=wine.NMEMORY)
    sync()
    for found in (
        linux.json("recall", "--path", "src/app.py"),
        other.json("recall", "--path", r"src\app.py", command=wine.NMEMORY),
    ):
        assert {(r["headline"], r["anchor_drift"]) for r in found["results"]} == {
            ("Staging listens on 8443", "unchanged"),
            ("Łódź retries 3 times", "unchanged"),
        }
    linux.run("forget", "cap-1", "--yes")
    sync()
    assert b"Staging" not in store_bytes(other.db) and b"retries" in store_bytes(other.db)
