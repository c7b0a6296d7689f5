"""Measures the exported page: what it takes to write, and to use in Chromium.

    .venv/bin/python -m benchmarks.page [NOTES ...]

A time in the browser is the CPU time of its main thread, from the action to the next frame.
"""

import statistics
import sys
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks import corpus
from benchmarks.stores import BATCH, Store
from benchmarks.timing import NMEMORY, run, watched
from conformance.browser import chromium

FRAME = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
REPEATS = 5


def fill(folder, size):
    store = Store(folder, [])
    with closing(store.context.store):
        items = [item | {"session_id": None} for item in corpus.items(size)]
        for start in range(0, size, BATCH):
            store.call("ingest", items=items[start : start + BATCH])
        for edge in corpus.edges(size):
            store.call("relate", **edge)
    return store.context.store.path


def milliseconds(browser, file):
    """For each action, its time in one visit to the page."""
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.goto(file.with_name("blank.html").as_uri())
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def used():
        metrics = session.send("Performance.getMetrics")["metrics"]
        return 1000 * next(it["value"] for it in metrics if it["name"] == "TaskDuration")

    def timed(action):
        before = used()
        action()
        page.evaluate(FRAME)
        return used() - before

    def click(selector):
        return partial(page.evaluate, "it => document.querySelector(it).click()", selector)

    page.goto(file.as_uri())
    # The page goes on to prepare its search, and that counts too. The count began with the page.
    page.wait_for_timeout(2000)
    times = {"open": used()}
    for name, action in (
        ("Show more", click("#more")),
        ("open a note", click(".note .id")),
        ("Back", click("[rel=prev]")),
        ("choose a project", click("#filters a")),
    ):
        times[name] = timed(action)
    page.go_back()
    page.focus("#search")
    keys = [timed(partial(page.keyboard.press, key)) for key in corpus.WORDS[25]]
    page.close()
    return times | {"first key of a search": keys[0], "a later key": statistics.median(keys[1:])}


def main(size):
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        command = [NMEMORY, "export", "--all", "--db", fill(folder, size), "--format"]
        for form in ("markdown", "html"):
            seconds, peak = watched([*command, form])
            print(f"{size:,} notes, export as {form}: {seconds:.1f} s, {peak:.0f} MB at most")
        Path(folder, "blank.html").touch()
        file = Path(folder, "memory.html")
        print(f"the file: {file.write_bytes(run([*command, 'html'])) / 1e6:.1f} MB")
        visits = [milliseconds(browser, file) for _ in range(REPEATS)]
        for name in visits[0]:
            print(f"{name}: {statistics.median(visit[name] for visit in visits):.0f} ms")


if __name__ == "__main__":
    for given in sys.argv[1:] or ["5000"]:
        main(int(given))
