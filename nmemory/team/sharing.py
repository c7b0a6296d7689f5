"""Writes the user's own capsules as files of the repository."""

import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from nmemory.context import Context
from nmemory.gate.items import IngestItem
from nmemory.records import anchors, limits
from nmemory.records.cycles import farthest_first
from nmemory.records.definitions import EPISTEMICS, Capsule
from nmemory.records.errors import NMemoryError, invalid
from nmemory.records.fingerprints import Fingerprint
from nmemory.records.ids import capsule_id, content_hash, parse_id
from nmemory.records.shared_ids import DIGEST, digest, digests, file_text
from nmemory.records.times import instant, timestamp
from nmemory.store import capsules, clones, edges, labels, references, team_checkouts
from nmemory.store.transaction import Transaction
from nmemory.team import anchor_checks, holders, note_file, shared_folder, trust
from nmemory.text.words import fold
from nmemory.workspace.drift import Checkout
from nmemory.workspace.git import Git

_LONGEST_TITLE = 48
_ABSOLUTE_PATH = re.compile(r"(?:file://|(?<![\w/:.~*-]))~?/[^\s\"'`,;()]+")


class Shared(NamedTuple):
    id: str
    # From the top, as all paths here.
    path: str
    # written, updated, unchanged; or edited, if the file has another text now and was left alone.
    status: str
    # The files of the notes that it superseded: those that were deleted, and those that someone
    # has edited since.
    removed: list[str]
    kept: list[str]
    # The labels in which its file differs. A teammate may have set them, so they stay.
    differing: list[str]
    # What is wrong with its anchor.
    warning: str | None


class _Draft(NamedTuple):
    capsule: Capsule
    name: str
    values: dict[str, Any]
    # The digests of all its earlier versions, as stored and as a file holds them.
    superseded: set[str]

    @property
    def text(self) -> str:
        return note_file.new(self.values, file_text(self.capsule.content))

    @property
    def digests(self) -> set[str]:
        return digests(self.capsule.content)


def share(context: Context, ids: Sequence[str]) -> list[Shared]:
    """If one capsule is refused, nothing is written."""
    top = trust.repository(context).root
    author = Git(top, context.environ).user_name()
    with context.store.read() as tx:
        numbers = [references.live_capsule(tx, given) for given in dict.fromkeys(ids)]
        drafts = [_draft(context, tx, it, top, author) for it in capsules.load(tx, numbers)]
    place = os.path.join(top, shared_folder.FOLDER)
    if os.path.islink(place) or (os.path.exists(place) and not os.path.isdir(place)):
        raise invalid(f"{place} is a link or a file, and not a folder.", "Move it away.")
    files: dict[str, list[str]] = {}
    sought = {text for it in drafts for text in (*it.digests, *it.superseded)}
    for name, text in holders.holding(top, sought):
        files.setdefault(text, []).append(name)
    added = sum(files.keys().isdisjoint(it.digests | it.superseded) for it in drafts)
    if added:
        limits.SHARED_FILES.check(
            f"Then {shared_folder.FOLDER}", len(shared_folder.listing(top).files) + added
        )
    with context.store.write() as tx:
        team_checkouts.record(tx, top)
    try:
        os.makedirs(place, exist_ok=True)
        return [_put(top, draft, files) for draft in drafts]
    except OSError as error:
        raise invalid(
            f"{place} cannot be written: {error.strerror}.", "Check its permissions and disk."
        ) from error


def ignored(context: Context, results: Sequence[Shared]) -> list[str]:
    """The files that git's ignore rules would keep out of a commit."""
    try:
        paths = Git(trust.repository(context).root, context.environ).ignored_files(
            shared_folder.FOLDER
        )
    except NMemoryError:
        return []
    return [it.path for it in results if it.path in paths]


def _draft(context: Context, tx: Transaction, capsule: Capsule, top: str, author: str) -> _Draft:
    name = capsule_id(capsule.id)
    if reason := _why_not(context, tx, capsule):
        raise invalid(f"{name} cannot be shared: {reason}.", "Nothing was written.")
    said, known, home = capsule.attestation, labels.of(tx, capsule.id), context.variable("HOME")
    anchor, fingerprint = _anchor(context, tx, capsule, top)
    values: dict[str, Any] = {
        "kind": capsule.kind,
        "author": author,
        "date": timestamp(instant(said.valid_from))[:10],
        "valid_to": said.valid_to,
        "source": _portable(said.source, top, home),
        "anchor": anchor if fingerprint else _portable(anchor, top, home),
        "confidence": capsule.confidence < IngestItem.confidence and f"{capsule.confidence:g}",
        **{it: known[it].value.replace(f"{top}/", "") for it in EPISTEMICS if it in known},
        **{it: labels.items(known, it) for it in note_file.LISTS},
        "fingerprint": fingerprint,
    }
    versions = farthest_first([capsule.id], lambda node: edges.targets(tx, "supersedes", node))
    draft = _Draft(
        capsule,
        _file_name(capsule, author),
        {field: value for field, value in values.items() if value},
        {text for it in versions if it != capsule.id for text in _digests_of(tx, it)},
    )
    for private in filter(None, (top, (home or "").rstrip("/"))):
        if re.search(rf"(?<![\w.]){re.escape(private)}(?![\w-])", draft.text):
            raise invalid(
                f"{name} cannot be shared: it names {private}, which only this machine has.",
                "Supersede it with a note that gives paths from the repository's top.",
            )
    try:
        limits.SHARED_FILE.check("It", len(draft.text.encode()))
        as_read = anchor_checks.parsed(draft.text, draft.name).admitted
    except NMemoryError as error:
        raise invalid(f"{name} cannot be shared. {error.message}", error.hint) from None
    # An earlier version knew fewer secrets, and what it stored is frozen.
    if as_read.masked or as_read.content != file_text(capsule.content):
        raise invalid(
            f"{name} cannot be shared: it holds a secret or a private part.",
            "Supersede it with a note that does not, and forget it.",
        )
    return draft


def _digests_of(tx: Transaction, number: int) -> set[str]:
    capsule = capsules.get(tx, number)
    return digests(capsule.content) if capsule else {capsules.key_of(tx, number)[:DIGEST]}


def _why_not(context: Context, tx: Transaction, capsule: Capsule) -> str | None:
    now = context.clock()
    if any(it.origin == "handoff" for it in capsules.attestations(tx, capsule.id)):
        return "it is a handoff"
    if capsule.local_only:
        return "it is local-only"
    if capsule.scope not in (None, "project"):
        return f"its scope is {capsule.scope}"
    if capsule.project != context.project:
        return f"it belongs to project {capsule.project}, and this is {context.project}"
    is_named = capsule.project not in (context.roots.repository_project, "default")
    if is_named and capsule.project in clones.projects(tx):
        return f"it belongs to project {capsule.project}, which is another repository's"
    if states := capsule.states(now):
        return f"it is {states[0].label}"
    return "it is done" if capsule.is_done(now) else None


def _anchor(context: Context, tx: Transaction, capsule: Capsule, top: str) -> tuple[str, str]:
    """The anchor and fingerprint as any clone can check them: from the top, where they are now."""
    said = capsule.attestation
    if said.anchor_session or parse_id("cap", said.anchor):
        # Such an id means something else in every store.
        return "the author's own memory", ""
    taken = anchors.place(said.anchor, said.fingerprint)
    if not (taken.hashes and taken.path):
        return said.anchor, ""
    if moved := Checkout(context.roots, tx).check(capsule).now:
        cited = anchors.plain_citation(moved)
        taken = Fingerprint(taken.hashes, cited.path, cited.lines[0] if cited.lines else 0)
    # A named project may cite files from a folder of its own.
    places = (os.path.join(os.path.realpath(it), taken.path) for it in context.roots.folders)
    path = os.path.relpath(next(filter(os.path.lexists, places), f"{top}/{taken.path}"), top)
    if not anchors.is_inside(path):
        return said.anchor, ""
    taken, written = taken._replace(path=path), anchors.citation(said.anchor)
    is_by_name = written and written.path == path and (written.symbol or written.quote)
    anchor = said.anchor if is_by_name else anchors.spelled(taken, path, taken.line)
    return anchor, note_file.spelled(anchor, taken)


def _portable(text: str, top: str, home: str | None) -> str:
    """A path of this machine becomes one from the top or, if it is outside, just its last name."""

    def shortened(found: re.Match[str]) -> str:
        path = found[0].removeprefix("file://")
        # `/api/users` is a route.
        if not (path.startswith("~/") or os.path.isdir("/".join(path.split("/")[:2]))):
            return found[0]
        return "~" if path.rstrip("/") == home else os.path.basename(path.rstrip("/"))

    text = text.replace(f"file://{top}/", "").replace(f"{top}/", "")
    cited = anchors.citation(text)
    if cited and cited.looks_like_file and not (cited.repository or cited.is_relative):
        return f"outside the repository: {os.path.basename(cited.path)}"
    return _ABSOLUTE_PATH.sub(shortened, text.replace(home, "~") if home and home != "/" else text)


def _file_name(capsule: Capsule, author: str) -> str:
    """The last digits keep it apart from a teammate's file of the very same text."""
    words = "-".join(re.findall("[a-z0-9]+", fold(capsule.content[:500]))) + "-"
    title = words[: _LONGEST_TITLE + 1].rpartition("-")[0] or "note"
    further = content_hash(f"{author} {capsule.created_at}")[: shared_folder.FURTHER_DIGITS]
    return f"{title}-{digest(capsule.content)}{further}.md"


def _put(top: str, draft: _Draft, files: dict[str, list[str]]) -> Shared:
    """`files` has the names of the files that hold each text."""
    found = sorted({name for text in draft.digests for name in files.get(text, ())})
    name = found[0] if found else draft.name
    status = _update(top, name, draft) if found else "written"
    if not found:
        anchor_checks.write(top, name, draft.text)
    outdated = {it for text in draft.superseded for it in files.pop(text, ())}.difference(found)
    removed, kept = list[str](), list[str]()
    for old in sorted(outdated):
        path = shared_folder.path_of(old)
        if holders.texts_in(top, old) & draft.superseded:
            os.unlink(os.path.join(top, path))
            removed.append(path)
        elif os.path.lexists(os.path.join(top, path)):
            kept.append(path)
    differing, warning = list[str](), None
    if status != "edited":
        text = note_file.read(top, name)
        theirs, ours = (anchor_checks.parsed(it, name) for it in (text, draft.text))
        labelled = theirs.admitted.labels
        differing = [it for it, value in ours.admitted.labels.items() if labelled.get(it) != value]
        warning = anchor_checks.check(top, theirs.attestation).warning
    own = capsule_id(draft.capsule.id)
    return Shared(own, shared_folder.path_of(name), status, removed, kept, differing, warning)


def _update(top: str, name: str, draft: _Draft) -> str:
    """Adds the fields that the file lacks, and renews an anchor that holds only in the capsule.

    What a teammate has changed stays.
    """
    try:
        text = note_file.read(top, name)
        in_file = anchor_checks.attestation(text, name)
    except NMemoryError:
        return "edited"
    if digest(note_file.body(text)) not in draft.digests:
        return "edited"
    present = note_file.fields(text)
    changes = {field: value for field, value in draft.values.items() if field not in present}
    changes.pop("fingerprint", None)
    holds = (
        anchor_checks.check(top, anchor_checks.attestation(draft.text, name)).drift == "unchanged"
    )
    if holds and anchor_checks.check(top, in_file).drift != "unchanged":
        changes |= {field: draft.values[field] for field in ("anchor", "fingerprint")}
    if changes:
        anchor_checks.write(top, name, note_file.with_fields(text, changes))
    return "updated" if changes else "unchanged"
