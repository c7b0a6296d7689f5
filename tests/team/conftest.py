import pytest

from conformance.repositories import git, repository
from nmemory.team import sharing

APP = "import time\n\nRETRIES = 3\nBACKOFF_SECONDS = 2\n\ndef send():\n    time.sleep(1)\n"


@pytest.fixture
def top(sandbox):
    folder = repository(sandbox, "shop", "https://example.com/acme/shop.git")
    git(folder, "config", "user.name", "Author")
    (folder / "app.py").write_text(APP)
    return folder


@pytest.fixture
def me(inside, top):
    """A caller in the repository, which it trusts."""
    caller = inside(top)
    sharing.set_trust(caller.context, is_trusted=True)
    return caller


@pytest.fixture
def put(top):
    """Writes a note's file, as a teammate's commit would."""

    def write(name, text, **fields):
        (top / ".nmemory").mkdir(exist_ok=True)
        header = "".join(f"{field}: {value}\n" for field, value in fields.items())
        path = top / ".nmemory" / f"{name}.md"
        path.write_text(f"---\n{header}---\n\n{text}\n" if fields else text)
        return path

    return write
