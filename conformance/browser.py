"""Chromium, and a host for MCP Apps that runs in it on the official bridge."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests import needs


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        path = shutil.which("chromium")
        if not (path or os.path.exists(playwright.chromium.executable_path)):
            needs.missing("Chromium")
        yield playwright.chromium.launch(executable_path=path)


def ids(view):
    """The ids of the notes that a page or a frame shows."""
    return view.locator(".note > header > .id")


@cache
def _host_script():
    bundle = [needs.npm_file(".bin/esbuild"), "--bundle", Path(__file__).with_name("app_host.js")]
    env = {**os.environ, "NODE_PATH": str(needs.NODE_MODULES)}
    return subprocess.run(bundle, env=env, capture_output=True, check=True, text=True).stdout


def show_in_host(
    page, server, tool, theme="light", calls_tools=True, sends_result=True, **arguments
):
    """Calls a tool and shows the result in its view, as a host would. Gives the view's frame."""

    def result(name, given):
        called = server.result(name.removeprefix("memory_"), given)
        return called.model_dump(mode="json", by_alias=True, exclude_none=True)

    uri = f"ui://nmemory/{'document' if tool == 'export' else tool}"
    html = server.wait(server.client.read_resource, uri).contents[0].text
    if calls_tools:
        page.expose_function("callTool", result)
    page.add_script_tag(content=_host_script())
    sent = result(tool, arguments) if sends_result else None
    page.evaluate("given => host(...given)", [html, theme, arguments, sent])
    return page.frame_locator("iframe")
