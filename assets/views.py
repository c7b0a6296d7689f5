"""Fills a throwaway store, and photographs its exported page and its work graph in Chromium.

.venv/bin/python -m assets.views

It needs pngquant, which makes the pictures a third of their size.
"""

import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from conformance.browser import chromium, show_in_host
from conformance.harness import Sandbox, Server
from nmemory.records.times import DAY, system_clock
from tests.support import InProcess

FILES = {"deploy.toml": "[staging]\nport = 8443\n", "jobs/settle.py": "FORCE = False\n"}
WEB = "example.com/acme/web"
AUTHORITIES = {"user": "user-stated", "agent": "agent-inferred"}
RERUN = (
    "When the nightly settlement job stops half way, it is safe to rerun it with the force flag, "
    "since every transfer has an idempotency key, except during quarter close: ask finance first."
)
ROLLBACK = "To roll back a release:\n1. `make rollback TAG=<previous>`\n2. `make smoke ENV=prod`"


def fill(sandbox):
    for command in ("init -q", "remote add origin https://example.com/acme/api.git"):
        sandbox.run(*command.split(), command=["git"])
    for name, text in FILES.items():
        (sandbox.cwd / name).parent.mkdir(exist_ok=True)
        (sandbox.cwd / name).write_text(text)
    with closing(InProcess(sandbox.db, "auto", cwd=sandbox.cwd)) as memory:
        memory.now = system_clock() - 22 * DAY

        def add(text, kind, source="user", anchor="standup", **more):
            memory.now += DAY
            more["authority_class"] = AUTHORITIES.get(source, "observed-fact")
            return memory.add(text, kind=kind, source=source, anchor=anchor, **more)

        add("Use uv, never pip, in every repository", "constraint", scope="global", tags=["tools"])
        add("The checkout page is rendered on the server", "fact", project_id=WEB)
        design, migrate, export, backfill, release = (
            add(text, "task")
            for text in (
                "Design the invoices table",
                "Write the invoices migration",
                "Add the export endpoint",
                "Backfill last year's invoices",
                "Release billing 2.0",
            )
        )
        disk = add("Double the disk of the main database", "task")
        for start, end in ((design, migrate), (migrate, backfill), (disk, backfill)):
            memory.relate(start, "blocks", end)
        for start in (export, backfill):
            memory.relate(start, "blocks", release)
        memory.relate(add("The invoices design was approved", "fact"), "witnesses", design)
        add(ROLLBACK, "procedure", anchor="runbook", tags=["deploy"], topic="rollback")
        old = add("Staging listens on port 8080", "fact", tags=["deploy"])
        for minutes in (15, 30):
            add(f"Access tokens expire after {minutes} minutes", "fact", tags=["auth"])
        memory.now += 5 * DAY
        add("Staging listens on port 8443", "fact", "config", "deploy.toml:2", supersedes=old)
        add("Refunds above 500 EUR need a second approver", "constraint", "agent", staged=True)
        add(RERUN, "procedure", "code", "jobs/settle.py:1", tags=["billing", "on-call"])
    (sandbox.cwd / "deploy.toml").write_text("[staging]\nport = 9443\n")


def main():
    here = Path(__file__).parent
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        fill(sandbox := Sandbox(folder))
        file = Path(folder, "memory.html")
        file.write_bytes(sandbox.run("export", "--all", "--format", "html").stdout)
        page = browser.new_page(viewport={"width": 1040, "height": 700})
        page.goto(file.as_uri())
        page.screenshot(path=here / "view-document.png")

        page = browser.new_page(viewport={"width": 900, "height": 700})
        with closing(Server(sandbox, "--project", "auto")) as server:
            view = show_in_host(page, server, "visual", "dark", view="dag")
            view.locator(".node").first.wait_for()
            page.locator("iframe").screenshot(path=here / "view-graph.png")
    subprocess.run(["pngquant", "-f", "--ext=.png", "--nofs", *here.glob("view-*.png")], check=True)


if __name__ == "__main__":
    main()
