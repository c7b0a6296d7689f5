"""Implements `nmemory share`: writes notes to files for git, and checks the lines they cite."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from nmemory.context import AUTO, Context
from nmemory.gate.items import IngestItem
from nmemory.records import anchors, ids, limits
from nmemory.records.cycles import farthest_first
from nmemory.records.definitions import EPISTEMICS, Attestation, Capsule
from nmemory.records.errors import NMemoryError, invalid
from nmemory.records.ids import capsule_id, digest, digests, file_text
from nmemory.records.times import instant, local_day, system_clock
from nmemory.store import capsules, clones, edges, labels, references, team_index
from nmemory.store.transaction import Transaction, text_hash
from nmemory.system import debug, os_calls
from nmemory.system.slash_paths import realpath, relpath, slashed
from nmemory.team import note_file, shared_folder, stale_files
from nmemory.team.serving import repository_here
from nmemory.team.shared_folder import Trust, file_hash
from nmemory.text.words import fold
from nmemory.workspace.citing import CitedFiles
from nmemory.workspace.drift import AnchorCheck, Checkout
from nmemory.workspace.git import Git
from nmemory.workspace.line_history import renewed_anchor
from nmemory.workspace.personal import Provenance, personal_among
from nmemory.workspace.repositories import Repository, Roots

_LONGEST_TITLE = 48
_ABSOLUTE_FOLDER = r"(?:file://|(?<![\w/:.*-]))(~|/?[A-Za-z]:|/[^\s/]+)[\\/](?:\S*[\\/])?"
_CORRECT_IT = "Correct the note's anchor, as in src/app.py:12-30, and renew it again."


def require_repository(context: Context) -> Repository:
    """Return the repository that a call runs in, or raise since sharing needs one."""
    if here := repository_here(context):
        return here
    raise NMemoryError(
        "no_repository",
        "This folder is in no git repository, and notes are shared through one.",
        "Run this inside the repository.",
    )


def set_trust(context: Context, *, is_trusted: bool) -> None:
    """Trust the current branch's shared notes, or revoke all trust, and delete their indexes."""
    here = require_repository(context)
    # Under `auto` the notes go with the repository when that is bound to another project.
    project = AUTO if context.repository else context.project
    with context.store.write() as tx:
        context.record_clone(tx)
        if is_trusted:
            trust = Trust(context, tx, here, context.project)
            branches = filter(None, dict.fromkeys([*trust.branches, trust.branch]))
            clones.set_trust(tx, here.clone, project, branches)
            _remember(context, tx, shared_folder.listing(here.root).files)
        else:
            clones.remove_trust(tx, here.clone)
    team_index.delete_all(context.store.path, here.clone)


def _remember(context: Context, tx: Transaction, names: Iterable[str]) -> None:
    """Record the hashes of these shared files as trusted, so they can be read on any branch."""
    here, files = require_repository(context), {}
    for name in names:
        with debug.ignoring(NMemoryError, OSError):
            text = shared_folder.read(here.root, name)
            files[file_hash(name, text_hash(text))] = digest(shared_folder.body(text))
    Trust(context, tx, here, context.project).remember(tx, files, None)


class ShareResult(NamedTuple):
    """What sharing one note did to the files in `.nmemory/`."""

    id: str
    # From the top, as all paths here.
    path: str
    # written; or, for a file that was there and is left alone, unchanged or edited.
    status: str
    # The files of the notes that it superseded: those that were deleted, and those that someone
    # has edited since.
    removed: list[str]
    kept: list[str]


class _FileDraft(NamedTuple):
    """A team note's file before it is written: its name, text and the hashes of its versions."""

    id: str
    name: str
    text: str
    # The digests of its text and of all earlier versions, as stored and as a file holds them.
    digests: set[str]
    superseded: set[str]


def share(context: Context, note_ids: Sequence[str]) -> list[ShareResult]:
    """Write notes to Markdown files in `.nmemory/`. If one is refused, nothing is written."""
    top = require_repository(context).root
    author = Git(top, context.environ).user_name()
    with context.store.read() as tx:
        numbers = [references.live_capsule(tx, given) for given in dict.fromkeys(note_ids)]
        drafts = [_draft(context, tx, note, top, author) for note in capsules.load(tx, numbers)]
    folder = os.path.join(top, shared_folder.FOLDER)
    if os.path.islink(folder) or (os.path.exists(folder) and not os.path.isdir(folder)):
        raise invalid(f"{folder} is a link or a file, and not a folder.", "Move it away.")
    files = stale_files.files_by_text(top)
    if added := sum(files.keys().isdisjoint(draft.digests | draft.superseded) for draft in drafts):
        total = len(shared_folder.listing(top).files) + added
        limits.SHARED_FILES.check(f"Then {shared_folder.FOLDER}", total)
    with context.store.write() as tx:
        clones.record_checkout(tx, top)
    try:
        os.makedirs(folder, exist_ok=True)
        results = [_put(top, draft, files) for draft in drafts]
    except OSError as error:
        problem = f"{folder} cannot be written: {error.strerror}."
        raise invalid(problem, "Check its permissions and disk.") from error
    with context.store.write() as tx:
        written = [result.path for result in results if result.status == "written"]
        _remember(context, tx, map(os.path.basename, written))
    return results


def _draft(
    context: Context, tx: Transaction, capsule: Capsule, top: str, author: str
) -> _FileDraft:
    """Build a note's shared file in memory, or raise if it is private or otherwise unfit."""
    name = capsule_id(capsule.id)

    def refusal(reason: str) -> NMemoryError:
        return invalid(f"{name} cannot be shared: {reason}.", "Reword it, or leave it out.")

    if reason := _why_unshareable(context, tx, capsule):
        raise refusal(reason)
    content, file_name = file_text(capsule.content), _file_name(capsule, author)
    text = note_file.new_text(_front_matter(context, tx, capsule, top, author), content)
    for private in filter(None, (top, (os_calls.home(context.environ) or "").rstrip("/"))):
        if re.search(rf"(?<![\w.]){_folder_pattern(private)}(?![\w-])", text):
            raise refusal(f"it names {private}, which only this machine has")
    try:
        limits.SHARED_FILE.check("It", len(text.encode()))
        note = note_file.parse(text, file_name)
    except NMemoryError as error:
        raise invalid(f"{name} cannot be shared. {error.message}", error.hint) from None
    # An earlier version knew fewer secrets, and what it stored is frozen.
    if note.admitted.masked or note.admitted.content != content:
        raise refusal("it holds a secret or a private part, so it should be forgotten")
    versions = farthest_first([capsule.id], lambda node: edges.targets(tx, "supersedes", node))
    earlier = {old for other in versions if other != capsule.id for old in _digests_of(tx, other)}
    return _FileDraft(name, file_name, text, digests(capsule.content), earlier)


def _front_matter(
    context: Context, tx: Transaction, capsule: Capsule, top: str, author: str
) -> dict[str, Any]:
    """Return the front matter for a note's shared file, with this machine's folders removed."""

    def from_top(text: str) -> str:
        in_checkout = rf"(?:file:///?)?{_folder_pattern(top)}[\\/]+(\S*)"
        return re.sub(in_checkout, lambda path: slashed(path[1]), text)

    attestation, known = capsule.attestation, labels.of_capsule(tx, capsule.id)
    checkout, tied = Checkout(context.roots, tx), labels.tied_places(tx, capsule.id, attestation)
    anchor, fingerprint = _place(checkout, capsule.id, attestation, top)
    home = os_calls.home(context.environ)
    values = {
        "kind": capsule.kind,
        "author": author,
        "date": local_day(attestation.valid_from),
        "valid_to": attestation.valid_to,
        "source": _without_folders(from_top(attestation.source), home),
        "anchor": from_top(anchor) if fingerprint else _without_folders(from_top(anchor), home),
        "confidence": capsule.confidence < IngestItem.confidence and f"{capsule.confidence:g}",
        **{label: from_top(known[label].value) for label in EPISTEMICS if label in known},
        **{label: labels.list_value(known, label) for label in note_file.LISTS},
        "fingerprint": fingerprint,
        **note_file.tied_fields([_place(checkout, capsule.id, place, top) for place in tied]),
    }
    return {field: value for field, value in values.items() if value}


def _digests_of(tx: Transaction, number: int) -> set[str]:
    capsule = capsules.get(tx, number)
    return digests(capsule.content) if capsule else {capsules.key_of(tx, number)[: ids.DIGEST]}


def _why_unshareable(context: Context, tx: Transaction, capsule: Capsule) -> str | None:
    now = context.clock()
    if any(capture.origin == "handoff" for capture in capsules.attestations(tx, capsule.id)):
        return "it is a handoff"
    if capsule.local_only:
        return "it is local-only"
    if capsule.scope not in (None, "project"):
        return f"its scope is {capsule.scope}"
    places = (capsule.attestation, *labels.tied_places(tx, capsule.id, capsule.attestation))
    cited = [Provenance(place.source, place.anchor, place.fingerprint) for place in places]
    if personal_among(cited, context.roots, context.environ):
        return "it cites your home folder or a file that git ignores"
    if capsule.project != context.project:
        return f"it belongs to project {capsule.project}, and this is {context.project}"
    is_named = capsule.project not in (context.roots.repository_project, "default")
    if is_named and capsule.project in clones.projects(tx):
        return f"it belongs to project {capsule.project}, which is another repository's"
    if states := capsule.states(now):
        return f"it is {states[0].label}"
    return "it is done" if capsule.is_done(now) else None


def _place(checkout: Checkout, number: int, attestation: Attestation, top: str) -> tuple[str, str]:
    """Return a note's current anchor and its lines' hashes, rewritten to be valid in any clone."""
    anchor, cited = attestation.anchor, anchors.citation(attestation.anchor)
    if attestation.anchor_session or ids.parse_id("cap", anchor):
        # Such an id means something else in every store.
        return "the author's own memory", ""
    place = anchors.placed_fingerprint(anchor, attestation.fingerprint)
    if not place.path and cited and cited.looks_like_file and not cited.repository:
        return f"outside the repository: {os.path.basename(cited.path)}", ""
    if moved := checkout.check_own_file(attestation, number).now:
        now = anchors.plain_citation(moved)
        place = place._replace(path=now.path, line=now.lines[0] if now.lines else place.line)
    # A named project may cite files from a folder of its own.
    files = (os.path.join(realpath(folder), place.path) for folder in checkout.roots.folders)
    path = relpath(next(filter(os.path.lexists, files), f"{top}/{place.path}"), top)
    if not (place.hashes and anchors.is_inside(path)):
        return anchor, ""
    return note_file.written_place(anchor, place._replace(path=path))


def _without_folders(text: str, home: str | None) -> str:
    """Cut each local absolute path in a text to its last name, but keep routes like `/api/x`."""
    text = re.sub(_folder_pattern(home), "~", text) if home and home != "/" else text
    for folder in re.finditer(_ABSOLUTE_FOLDER, text):
        if folder[1].endswith(("~", ":")) or os.path.isdir(folder[1]):
            text = text.replace(folder[0], "", 1)
    return text


def _folder_pattern(folder: str) -> str:
    """Return a pattern for a folder's path, which Windows spells with either slash or case."""
    pattern = r"[\\/]+".join(map(re.escape, folder.split("/")))
    return f"(?i:{pattern})" if anchors.has_drive(folder) else re.escape(folder)


def _file_name(capsule: Capsule, author: str) -> str:
    """Return a shared note's file name: its first words, then hashes of its text and author."""
    words = "-".join(re.findall("[a-z0-9]+", fold(capsule.content[:500]))) + "-"
    title = words[: _LONGEST_TITLE + 1].rpartition("-")[0] or "note"
    further = ids.content_hash(f"{author} {capsule.created_at}")[: shared_folder.FURTHER_DIGITS]
    return f"{title}-{digest(capsule.content)}{further}.md"


def _put(top: str, draft: _FileDraft, files: dict[str, list[str]]) -> ShareResult:
    """Write a note's shared file unless one exists, and delete unedited ones that it supersedes."""
    existing = sorted({name for text in draft.digests for name in files.get(text, ())})
    if existing:
        name = existing[0]
        status = "unchanged" if stale_files.texts_in(top, name) & draft.digests else "edited"
    else:
        name, status = draft.name, "written"
        note_file.write(top, name, draft.text)
    result = ShareResult(draft.id, shared_folder.path_of(name), status, [], [])
    outdated = {old for text in draft.superseded for old in files.pop(text, ())} - set(existing)
    for old in sorted(outdated):
        path = shared_folder.path_of(old)
        if stale_files.texts_in(top, old) & draft.superseded:
            os.unlink(os.path.join(top, path))
            result.removed.append(path)
        elif os.path.lexists(os.path.join(top, path)):
            result.kept.append(path)
    return result


class CheckedAnchor(NamedTuple):
    """A shared note's file, with the result of checking whether its cited lines have changed."""

    path: str
    anchor: str
    check: AnchorCheck
    # It cites a file, but has no fingerprint of it.
    is_unchecked: bool


class AnchorReport(NamedTuple):
    """The result of `nmemory share --check`: each shared note's check, and the skipped files."""

    notes: list[CheckedAnchor]
    # Why files are skipped, by path.
    skipped: dict[str, str]

    @property
    def outdated(self) -> int:
        return sum(bool(note.check.warning) for note in self.notes)

    @property
    def failures(self) -> int:
        return self.outdated + len(self.skipped)


def check_all(top: str, only: Sequence[str] = ()) -> AnchorReport:
    """Check the cited lines of all shared notes in a checkout, or of the files named in `only`."""
    listing, checkout, now = shared_folder.listing(top), Checkout(_roots(top)), system_clock()
    report = AnchorReport([], listing.skipped)
    for name in only or listing.files:
        path = shared_folder.path_of(name)
        try:
            note = note_file.parse(shared_folder.read(top, name), name)
        except (NMemoryError, OSError) as error:
            report.skipped[path] = note_file.skip_reason(error)
            continue
        attestation = note.attestation
        # Recall does not offer an expired note, so its lines no longer matter.
        has_ended = attestation.valid_to and instant(attestation.valid_to) < now
        result = checkout.with_ties(checkout.check_own_file(attestation), attestation, note.tied)
        result = AnchorCheck() if has_ended else result
        has_file = result.live is True and attestation.anchor != path
        is_unchecked = not all(place.fingerprint for place in [attestation] * has_file + note.tied)
        report.notes.append(CheckedAnchor(path, attestation.anchor, result, is_unchecked))
    return report


def renew(top: str, name: str) -> str:
    """Update a team note's file to cite its lines as they are now, and return the new anchors."""
    text = shared_folder.read(top, name)
    note = note_file.parse(text, name)
    main, ties = note.attestation, zip_longest(note.tied, note.fingerprints[1:])
    places = [_renewed(top, place, written) for place, written in ties if place]
    changes: dict[str, Any] = note_file.tied_fields(places) if places else {}
    if anchors.cited_path(main.anchor, main.fingerprint) not in (None, shared_folder.path_of(name)):
        places.insert(0, _renewed(top, main, note.fingerprints[0]))
        changes["anchor"], changes["fingerprint"] = places[0]
    if not places:
        raise invalid("Its anchor cites no file of this repository.", _CORRECT_IT)
    note_file.write(top, name, note_file.with_fields(text, changes))
    return ", ".join(anchor for anchor, _ in places)


def _renewed(top: str, place: Attestation, written: str | None) -> tuple[str, str]:
    """Return today's anchor and content hashes for the lines that a team note cites, or raise."""
    taken = anchors.parse_fingerprint(written)
    former = anchors.anchor_after_move(taken, taken.path, taken.line)
    is_edited = taken.path and former != place.anchor
    if not (anchor := place.anchor if is_edited else renewed_anchor(_roots(top), place)):
        raise invalid(
            f"The lines at {place.anchor} have changed, and git could not follow them.",
            "Make sure that the anchor names them, delete its fingerprint, and renew it again.",
        )
    now, warning = CitedFiles(_roots(top)).cite(anchor, explain=True)
    if warning or not now.hashes:
        raise invalid(warning or f"{anchor} is no file of this repository.", _CORRECT_IT)
    return note_file.written_place(anchor, anchors.placed_fingerprint(anchor, now.stored()))


def _roots(top: str) -> Roots:
    return Roots((top,), "default", "default", is_login_folder=False)
