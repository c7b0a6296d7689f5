"""Fixtures for tests/ (in process) and conformance/ (through the real process)."""

import json
import os
import re
import time
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

from conformance import windows
from conformance.harness import Sandbox, Server
from nmemory.system.os_calls import HOME_VARIABLE, IS_WINDOWS
from tests.support import InProcess

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Days are the user's, so the tests choose the zone.
os.environ["TZ"] = "UTC"
if hasattr(time, "tzset"):
    time.tzset()


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the slow sweeps")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--long"):
        items[:] = [item for item in items if not item.get_closest_marker("long")]
    for item in items if IS_WINDOWS else ():
        if reason := windows.reason_to_skip(item.nodeid.removeprefix("conformance/")):
            item.add_marker(pytest.mark.skip(reason))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    # Not in a fixture, since `tmp_path` itself tries to make a symbolic link.
    with pytest.MonkeyPatch.context() as monkeypatch:
        if IS_WINDOWS:
            windows.skip_at_posix_files(monkeypatch)
        return (yield)


def pytest_ignore_collect(collection_path):
    return (
        collection_path.name in (windows.WHOLE_FILES if IS_WINDOWS else ["test_windows.py"]) or None
    )


@pytest.fixture
def memory(tmp_path):
    """A real store file, called in process, with a clock that the test can set."""
    caller = InProcess(tmp_path / "memory.sqlite3")
    yield caller
    caller.close()


@pytest.fixture
def sandbox(tmp_path):
    return Sandbox(tmp_path)


@pytest.fixture
def inside(sandbox):
    """Starts a caller in process, in a folder and under `auto`. All use the sandbox's store."""
    callers = []

    def start(folder, project="auto"):
        home = {HOME_VARIABLE: str(sandbox.home)}
        callers.append(InProcess(sandbox.db, project, cwd=folder, **home))
        return callers[-1]

    yield start
    for caller in callers:
        caller.close()


@pytest.fixture
def launch(sandbox):
    """Starts a server of the test's own in `sandbox`, which takes about a second."""
    started = []

    def start(*args, **options):
        started.append(Server(sandbox, *args, **options))
        return started[-1]

    yield start
    for running in started:
        running.close()


@pytest.fixture(scope="session")
def running_servers(tmp_path_factory):
    """One long-lived server for each protocol era, started when it is first asked for."""
    started = {}

    def afresh(era):
        if era not in started:
            started[era] = Server(Sandbox(tmp_path_factory.mktemp(era)), era=era)
        started[era].start_afresh()
        return started[era]

    yield afresh
    for running in started.values():
        running.close()


@pytest.fixture
def server(running_servers, request, tmp_path_factory):
    """A server on an empty store, in `server.sandbox`. Parametrize it to choose the era."""
    era = getattr(request, "param", "auto")
    if not IS_WINDOWS:
        yield running_servers(era)
        return
    # Windows lets nobody delete an open store, so there each test has a server of its own.
    with closing(Server(Sandbox(tmp_path_factory.mktemp(era)), era=era)) as own:
        own.call("list")
        yield own


@pytest.fixture
def wire(snapshot):
    """Compares a reply with its snapshot, key order included, but for the times in it."""

    def check(reply):
        text = json.dumps(reply, indent=1, ensure_ascii=False)
        text = re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+Z", "<time>", text)
        assert re.sub(r"hmac-sha256:[0-9a-f]+", "<hmac>", text) == snapshot

    return check
