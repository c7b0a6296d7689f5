"""Checks and masks a record from another store, which is trusted no more than a caller is."""

import re
from dataclasses import replace
from typing import Any, TypeVar, get_args

import orjson

from nmemory.gate.fields import Fields
from nmemory.model.errors import NMemoryError, quoted
from nmemory.model.ids import capsule_key, content_hash
from nmemory.model.records import EvidenceState, Kind, Scope, Tier
from nmemory.model.shared import (
    Record,
    SharedAlias,
    SharedCapsule,
    SharedEdge,
    SharedLabel,
    SharedTurn,
)
from nmemory.model.times import checked_timestamp
from nmemory.text.secret_settings import MARKER
from nmemory.text.taint import scan
from nmemory.text.words import fold

T = TypeVar("T")

# A stamp near the top of its range would leave no room for a later one.
_STAMP = re.compile(r"[0-8][0-9]{16}-[0-9a-z]{1,32}")
_HEX = re.compile(r"[0-9a-f]{1,64}")
_HEXES = {"key", "uid", "source_hash"}
_TIMES = {"at", "created_at", "started_at", "finished_at", "forgotten_at", "valid_from", "valid_to"}
_TEXTS = {
    *("content", "project", "source", "anchor", "fingerprint", "by", "reason", "summary"),
    *("role", "text", "description", "actor", "evidence_ref", "context", "term", "alias"),
}
_CHOICES = {"kind": Kind, "scope": Scope, "tier": Tier, "evidence_state": EvidenceState}


def admit(record: Record, fields: Fields) -> Record:
    """The record as it may be stored. It keeps its key and stamps, so it is known next time."""
    match record:
        case SharedCapsule():
            return _capsule(record, fields)
        case SharedTurn():
            return _turn(record, fields)
        case SharedEdge():
            return _edge(_checked(record, fields))
        case SharedAlias():
            alias = _checked(record, fields)
            return replace(alias, term=fold(alias.term), alias=fold(alias.alias))
    return _checked(record, fields)


def _checked(part: T, fields: Fields) -> T:
    """Each field's name says what it holds, in every type of record."""
    untyped: Any = part
    masked = {}
    for name in untyped.__slots__:
        value = getattr(part, name)
        if value is None:
            continue
        if name in _TEXTS and (text := fields.text(name, value)) != value:
            masked[name] = text
        elif name in _TIMES:
            _need(checked_timestamp(name, value) == value, f"{name} is not in the usual form")
        elif name in _HEXES:
            _need(_HEX.fullmatch(value), f"{name} is not hexadecimal")
        elif name.endswith("stamp"):
            _need(_STAMP.fullmatch(value), f"{name} is not a stamp")
    return replace(untyped, **masked) if masked else part


def _capsule(offered: SharedCapsule, fields: Fields) -> SharedCapsule:
    _need(0 <= offered.confidence <= 1, "its confidence is not from 0 to 1")
    if offered.tombstone:
        tombstone = _checked(offered.tombstone, fields)
        if tombstone.mode == "purged":
            tombstone = replace(tombstone, source=None, anchor=None)
        stub = replace(offered, content=None, attestations=[], labels=[], tombstone=tombstone)
        return _checked(stub, fields)
    text = offered.content or ""
    _need(text and content_hash(text) == offered.source_hash, "its text fails its hash")
    # Only masking parts a key from the text that it was made of.
    was_masked = MARKER in text or MARKER in offered.project
    _need(
        was_masked or offered.key == capsule_key(offered.project, offered.source_hash),
        "its key is not that of its project and text",
    )
    vouched = {each.stamp: _checked(each, fields) for each in offered.attestations}
    _need(
        vouched and all(a.source and (a.anchor or a.anchor_session) for a in vouched.values()),
        "it lacks a source or an anchor",
    )
    by_stamp = sorted(offered.labels, key=lambda label: label.stamp)
    labels = {label.name: _label(label, fields) for label in by_stamp}
    capsule = _checked(offered, fields)
    text = capsule.content or ""
    return replace(
        capsule,
        source_hash=content_hash(text),
        taint=capsule.taint or capsule.authority == "externally-imported" or bool(scan(text)),
        attestations=[vouched[stamp] for stamp in sorted(vouched)],
        labels=[labels[name] for name in sorted(labels)],
    )


def _label(label: SharedLabel, fields: Fields) -> SharedLabel:
    _checked(label, fields)
    if label.name in _CHOICES:
        known = label.value in get_args(_CHOICES[label.name])
        _need(known, f"{quoted(label.value)} is not a known {label.name}")
        return label
    if label.name != "tags":
        return replace(label, value=fields.text(label.name, label.value))
    try:
        tags = orjson.loads(label.value)
    except orjson.JSONDecodeError:
        tags = None
    are_texts = isinstance(tags, list) and all(isinstance(tag, str) for tag in tags)
    _need(are_texts, "its tags are not a list of texts")
    return replace(label, value=fields.tags(tags))


def _turn(offered: SharedTurn, fields: Fields) -> SharedTurn:
    if offered.forgotten_stamp:
        _need(offered.forgotten_at and offered.reason, "it is forgotten with no time or reason")
        return _checked(replace(offered, text=None, hash=None), fields)
    _need(offered.text and content_hash(offered.text) == offered.hash, "its text fails its hash")
    _need(offered.role and not offered.forgotten_at, "it is neither whole nor forgotten")
    turn = _checked(offered, fields)
    return replace(turn, hash=content_hash(turn.text or ""))


def _edge(edge: SharedEdge) -> SharedEdge:
    _need(edge.start != edge.end, "it joins a record to itself")
    _need(edge.start_type == "capsule" or edge.kind == "falsifies", "an outcome can only falsify")
    if edge.kind == "related" and edge.start > edge.end:
        return replace(edge, start=edge.end, end=edge.start)
    return edge


def _need(condition: object, otherwise: str) -> None:
    if not condition:
        raise NMemoryError("invalid_record", otherwise, "Run `nmemory check` on its store.")
