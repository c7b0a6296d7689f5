"""What an import shows while it runs, with a path or without."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from nmemory.importers.report import ImportReport


@contextmanager
def progress(report: ImportReport, title: str) -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=1)
        report.progress = lambda share: bar.update(task, completed=share)
        yield
