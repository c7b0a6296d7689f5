"""Imports a JSON Lines file of `memory_ingest` items, streamed and committed in batches."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import orjson
from pydantic import TypeAdapter

from nmemory.context import Context
from nmemory.gate.items import Admitted, IngestItem, admit
from nmemory.gate.storing import capture
from nmemory.gate.writer import writing
from nmemory.importers import user_files
from nmemory.importers.intake import ACTION, BATCH_ITEMS, ImportReport
from nmemory.records.arguments import parse
from nmemory.records.errors import NMemoryError
from nmemory.store import index

_Batch = list[tuple[int, Admitted]]
_BATCH_BYTES = 2 << 20
_ITEM = TypeAdapter(IngestItem)


def load(context: Context, path: Path, name: str, report: ImportReport) -> None:
    with user_files.reading(path):
        size = path.stat().st_size
    added = highest_number = 0
    for batch, position in _batches(path, context.project, report):
        with writing(context, ACTION) as writer:
            for number, admitted in batch:
                try:
                    captured = capture(writer, admitted, repeatable=True)
                except NMemoryError as error:
                    report.add_refusal(f"line {number}", error)
                else:
                    report.add_stored(admitted, captured)
                    added += captured.is_new
                    highest_number = max(highest_number, captured.number)
        # A pipe has no size.
        report.progress(position / size if size else 0)
    # A large load leaves the index in many segments, and every search would visit each.
    if added > max(BATCH_ITEMS, highest_number // 4):
        with writing(context, ACTION) as writer:
            index.scrub(writer.tx)


def _batches(path: Path, project: str, report: ImportReport) -> Iterator[tuple[_Batch, int]]:
    """Yield a JSONL file's valid notes in batches, with line numbers and the bytes read so far."""
    batch: _Batch = []
    position = start = 0
    for number, value, size in user_files.json_lines(path):
        position += size
        if isinstance(value, ValueError):
            report.problem(f"line {number}: {value}.")
            continue
        try:
            batch.append((number, admit(_item(value), project)))
        except NMemoryError as error:
            report.add_refusal(f"line {number}", error)
        if len(batch) >= BATCH_ITEMS or position - start >= _BATCH_BYTES:
            yield batch, position
            batch, start = [], position
    if batch:
        yield batch, position


def _item(value: object) -> IngestItem:
    """Validate a parsed JSON line as an IngestItem, by a fast path if it needs no coercion."""
    if isinstance(value, dict) and "" not in value.values():
        with suppress(ValueError, TypeError):
            return _ITEM.validate_json(orjson.dumps(value), strict=True)
    return parse(IngestItem, value)
