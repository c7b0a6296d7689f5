"""Fixtures for the tests of the page and the views, which run in Chromium."""

from functools import partial

import pytest

from conformance.browser import chromium, show_in_host
from nmemory.export.markdown_export import ExportRequest
from nmemory.export.page import exported_page


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    """A page that must end with no error, and with no request for anything but itself."""
    tab = browser.new_page(viewport={"width": 900, "height": 720}, offline=True)
    faults = []
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    tab.on("request", lambda request: request.is_navigation_request() or faults.append(request))
    yield tab
    tab.close()
    assert not faults


@pytest.fixture
def hosted(server, page):
    return partial(show_in_host, page, server)


@pytest.fixture
def export(memory, page, tmp_path):
    """Writes the page of a caller's store to a file, and unless told otherwise, opens it."""

    def write(*tags, opens=True, of=memory, **arguments):
        file = tmp_path / "memory.html"
        with exported_page(of.context, ExportRequest(**arguments), tags) as (pieces, _):
            file.write_text("".join(pieces))
        if opens:
            page.goto(file.as_uri())

    return write
