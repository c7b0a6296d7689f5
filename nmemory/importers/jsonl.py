"""The bulk path: one memory_ingest item a line, streamed and committed in batches."""

from collections.abc import Iterator
from pathlib import Path

import orjson
from pydantic import TypeAdapter

from nmemory.context import Context
from nmemory.gate.items import Admitted, IngestItem, admit
from nmemory.gate.storing import capture
from nmemory.gate.writer import writing
from nmemory.importers import user_files
from nmemory.importers.intake import ACTION, BATCH_ITEMS
from nmemory.importers.report import ImportReport
from nmemory.records.arguments import parse
from nmemory.records.errors import NMemoryError
from nmemory.store import index

_BATCH_BYTES = 2 << 20
_ITEM = TypeAdapter(IngestItem)


def load(context: Context, path: Path, name: str, report: ImportReport) -> None:
    with user_files.reading(path):
        size = path.stat().st_size
    added = held = 0
    for batch, position in _batches(path, context.project, report):
        with writing(context, ACTION) as writer:
            for number, admitted in batch:
                try:
                    done = capture(writer, admitted, repeatable=True)
                except NMemoryError as error:
                    report.refused(f"line {number}", error)
                else:
                    report.stored(admitted, done)
                    added, held = added + done.is_new, max(held, done.number)
        # A pipe has no size.
        report.progress(position / size if size else 0)
    # A large load leaves the index in many segments, and every search would visit each.
    if added > max(BATCH_ITEMS, held // 4):
        with writing(context, ACTION) as writer:
            index.scrub(writer.tx)


def _batches(
    path: Path, project: str, report: ImportReport
) -> Iterator[tuple[list[tuple[int, Admitted]], int]]:
    """Admitted items with their line numbers, and how many bytes have been read so far."""
    batch: list[tuple[int, Admitted]] = []
    position = start = 0
    for number, value, size in user_files.json_lines(path):
        position += size
        if isinstance(value, ValueError):
            report.problem(f"line {number}: {value}.")
            continue
        try:
            batch.append((number, admit(_item(value), project)))
        except NMemoryError as error:
            report.refused(f"line {number}", error)
        if len(batch) >= BATCH_ITEMS or position - start >= _BATCH_BYTES:
            yield batch, position
            batch, start = [], position
    if batch:
        yield batch, position


def _item(value: object) -> IngestItem:
    """What `parse` gives, without its conversions where the line needs none."""
    if isinstance(value, dict) and "" not in value.values():
        try:
            return _ITEM.validate_json(orjson.dumps(value), strict=True)
        except (ValueError, TypeError):
            pass
    return parse(IngestItem, value)
