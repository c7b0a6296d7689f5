"""Does the work of `nmemory share`: writes notes as files in `.nmemory/`, and records trust."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from nmemory.context import AUTO, Context
from nmemory.gate.items import IngestItem
from nmemory.records import anchors, ids, limits
from nmemory.records.cycles import farthest_first
from nmemory.records.definitions import EPISTEMICS, Attestation, Capsule
from nmemory.records.errors import NMemoryError, invalid
from nmemory.records.fingerprints import Fingerprint
from nmemory.records.ids import capsule_id, digest, digests, file_text
from nmemory.records.times import local_day
from nmemory.store import capsules, clones, edges, labels, references, team_index
from nmemory.store.transaction import Transaction, text_hash
from nmemory.system import debug, os_calls
from nmemory.system.slash_paths import realpath, relpath, slashed
from nmemory.team import anchor_checks, note_file, shared_folder, stale_files
from nmemory.team.serving import repository_here
from nmemory.team.trust import Trust, file_hash
from nmemory.text.words import fold
from nmemory.workspace.drift import Checkout
from nmemory.workspace.git import Git
from nmemory.workspace.personal import Provenance, personal_among
from nmemory.workspace.repositories import Repository

_LONGEST_TITLE = 48
_ABSOLUTE_PATH = re.compile(r"(?:file://|(?<![\w/:.~*-]))(?:~|/?[A-Z]:)?/[^\s\"'`,;()]+")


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
    """Trust the branch that is checked out too, or no branch at all, and drop the indexes."""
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
    """Let any branch serve these files, as they are now."""
    here, files = require_repository(context), {}
    for name in names:
        with debug.ignoring(NMemoryError, OSError):
            text = note_file.read(here.root, name)
            files[file_hash(name, text_hash(text))] = digest(note_file.body(text))
    Trust(context, tx, here, context.project).remember(tx, files, None)


class ShareResult(NamedTuple):
    """What sharing one note did to the files in `.nmemory/`."""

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


class _FileDraft(NamedTuple):
    """A note's file as it would be written, before the folder is looked at."""

    id: str
    name: str
    values: dict[str, Any]
    text: str
    # The file as a teammate would read it.
    note: note_file.SharedNote
    # The digests of its text and of all earlier versions, as stored and as a file holds them.
    digests: set[str]
    superseded: set[str]


def share(context: Context, note_ids: Sequence[str]) -> list[ShareResult]:
    """Write each of these capsules to a shared file. If one is refused, nothing is written."""
    top = require_repository(context).root
    author = Git(top, context.environ).user_name()
    with context.store.read() as tx:
        numbers = [references.live_capsule(tx, given) for given in dict.fromkeys(note_ids)]
        drafts = [_draft(context, tx, note, top, author) for note in capsules.load(tx, numbers)]
    folder = os.path.join(top, shared_folder.FOLDER)
    if os.path.islink(folder) or (os.path.exists(folder) and not os.path.isdir(folder)):
        raise invalid(f"{folder} is a link or a file, and not a folder.", "Move it away.")
    files: dict[str, list[str]] = {}
    sought = {text for draft in drafts for text in (*draft.digests, *draft.superseded)}
    for name, text in stale_files.files_holding(top, sought):
        files.setdefault(text, []).append(name)
    added = sum(files.keys().isdisjoint(draft.digests | draft.superseded) for draft in drafts)
    if added:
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


def ignored_by_git(context: Context, results: Sequence[ShareResult]) -> list[str]:
    """Return the shared files that git's ignore rules would keep out of a commit."""
    with debug.ignoring(NMemoryError):
        git = Git(require_repository(context).root, context.environ)
        return sorted(git.ignored(result.path for result in results))
    return []


def _draft(
    context: Context, tx: Transaction, capsule: Capsule, top: str, author: str
) -> _FileDraft:
    """Prepare a capsule's file, or raise if it must not leave this machine."""
    name = capsule_id(capsule.id)
    if reason := _why_unshareable(context, tx, capsule):
        raise invalid(f"{name} cannot be shared: {reason}.", "Nothing was written.")
    attestation, known = capsule.attestation, labels.of_capsule(tx, capsule.id)
    home = os_calls.home(context.environ)
    checkout = Checkout(context.roots, tx)
    anchor, fingerprint = _anchor(checkout, capsule.id, attestation, top)
    tied = labels.tied_places(tx, capsule.id, attestation)
    values: dict[str, Any] = {
        "kind": capsule.kind,
        "author": author,
        "date": local_day(attestation.valid_from),
        "valid_to": attestation.valid_to,
        "source": _portable(attestation.source, top, home),
        "anchor": anchor if fingerprint else _portable(anchor, top, home),
        "confidence": capsule.confidence < IngestItem.confidence and f"{capsule.confidence:g}",
        **{
            key: _with_slashes(known[key].value, top).replace(f"{top}/", "")
            for key in EPISTEMICS
            if key in known
        },
        **{label: labels.list_value(known, label) for label in note_file.LISTS},
        "fingerprint": fingerprint,
        **note_file.tied_fields([_anchor(checkout, capsule.id, place, top) for place in tied]),
    }
    values = {field: value for field, value in values.items() if value}
    file_name, content = _file_name(capsule, author), file_text(capsule.content)
    text = note_file.new_text(values, content)
    for private in filter(None, (top, (home or "").rstrip("/"))):
        if re.search(rf"(?<![\w.]){re.escape(private)}(?![\w-])", _with_slashes(text, private)):
            raise invalid(
                f"{name} cannot be shared: it names {private}, which only this machine has.",
                "Supersede it with a note that gives paths from the repository's top.",
            )
    try:
        limits.SHARED_FILE.check("It", len(text.encode()))
        note = anchor_checks.parse_note(text, file_name)
    except NMemoryError as error:
        raise invalid(f"{name} cannot be shared. {error.message}", error.hint) from None
    # An earlier version knew fewer secrets, and what it stored is frozen.
    if note.admitted.masked or note.admitted.content != content:
        raise invalid(
            f"{name} cannot be shared: it holds a secret or a private part.",
            "Supersede it with a note that does not, and forget it.",
        )
    versions = farthest_first([capsule.id], lambda node: edges.targets(tx, "supersedes", node))
    earlier = {old for other in versions if other != capsule.id for old in _digests_of(tx, other)}
    return _FileDraft(name, file_name, values, text, note, digests(capsule.content), earlier)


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


def _anchor(checkout: Checkout, number: int, attestation: Attestation, top: str) -> tuple[str, str]:
    """Return the anchor and fingerprint as any clone can check them: from the top, as of now."""
    if attestation.anchor_session or ids.parse_id("cap", attestation.anchor):
        # Such an id means something else in every store.
        return "the author's own memory", ""
    fingerprint = anchors.placed_fingerprint(attestation.anchor, attestation.fingerprint)
    if not (fingerprint.hashes and fingerprint.path):
        return attestation.anchor, ""
    if moved := checkout.check_own_file(attestation, number).now:
        cited = anchors.plain_citation(moved)
        line = cited.lines[0] if cited.lines else 0
        fingerprint = Fingerprint(fingerprint.hashes, cited.path, line)
    # A named project may cite files from a folder of its own.
    folders = map(realpath, checkout.roots.folders)
    places = (os.path.join(folder, fingerprint.path) for folder in folders)
    path = relpath(next(filter(os.path.lexists, places), f"{top}/{fingerprint.path}"), top)
    if not anchors.is_inside(path):
        return attestation.anchor, ""
    fingerprint, written = fingerprint._replace(path=path), anchors.citation(attestation.anchor)
    anchor = attestation.anchor
    if not (written and written.path == path and (written.symbol or written.quote)):
        anchor = anchors.anchor_after_move(fingerprint, path, fingerprint.line)
    return anchor, note_file.fingerprint_text(anchor, fingerprint)


def _with_slashes(text: str, folder: str) -> str:
    """Respell a text's Windows paths with `/`, also where `folder` has a space in its name."""
    if not anchors.has_drive(folder):
        return text
    start = r"[\\/]+".join(map(re.escape, folder.split("/")))
    text = re.sub(start, lambda _: folder, text, flags=re.IGNORECASE)
    return re.sub(rf"(?:{re.escape(folder)}|\b[A-Za-z]:)\S+", lambda path: slashed(path[0]), text)


def _portable(text: str, top: str, home: str | None) -> str:
    """Rewrite this machine's paths in a text: from the top, or if outside to their last name."""

    def shortened(match: re.Match[str]) -> str:
        path = match[0].removeprefix("file://")
        # `/api/users` is a route.
        if not (path.startswith("~/") or os.path.isdir("/".join(path.split("/")[:2]))):
            return match[0]
        return "~" if path.rstrip("/") == home else os.path.basename(path.rstrip("/"))

    text = _with_slashes(_with_slashes(text, top), home or top)
    text = re.sub(rf"(?:file:///?)?{re.escape(top)}/", "", text)
    cited = anchors.citation(text)
    if cited and cited.looks_like_file and not (cited.repository or cited.is_relative):
        return f"outside the repository: {os.path.basename(cited.path)}"
    return _ABSOLUTE_PATH.sub(shortened, text.replace(home, "~") if home and home != "/" else text)


def _file_name(capsule: Capsule, author: str) -> str:
    """Return a new file's name. Its last digits set it apart from a teammate's of that text."""
    words = "-".join(re.findall("[a-z0-9]+", fold(capsule.content[:500]))) + "-"
    title = words[: _LONGEST_TITLE + 1].rpartition("-")[0] or "note"
    further = ids.content_hash(f"{author} {capsule.created_at}")[: shared_folder.FURTHER_DIGITS]
    return f"{title}-{digest(capsule.content)}{further}.md"


def _put(top: str, draft: _FileDraft, files: dict[str, list[str]]) -> ShareResult:
    """Write or update a note's file, and delete those of the notes that it superseded.

    `files` has the names of the files that hold each text.
    """
    existing = sorted({name for text in draft.digests for name in files.get(text, ())})
    name = existing[0] if existing else draft.name
    status = _update(top, name, draft) if existing else "written"
    if not existing:
        anchor_checks.write(top, name, draft.text)
    outdated = {old for text in draft.superseded for old in files.pop(text, ())} - set(existing)
    removed, kept = list[str](), list[str]()
    for old in sorted(outdated):
        path = shared_folder.path_of(old)
        if stale_files.texts_in(top, old) & draft.superseded:
            os.unlink(os.path.join(top, path))
            removed.append(path)
        elif os.path.lexists(os.path.join(top, path)):
            kept.append(path)
    differing, warning = list[str](), None
    if status != "edited":
        theirs = anchor_checks.parse_note(note_file.read(top, name), name)
        ours, labelled = draft.note.admitted.labels, theirs.admitted.labels
        differing = [label for label in ours if labelled.get(label) != ours[label]]
        warning = anchor_checks.check(top, theirs).warning
    path = shared_folder.path_of(name)
    return ShareResult(draft.id, path, status, removed, kept, differing, warning)


def _update(top: str, name: str, draft: _FileDraft) -> str:
    """Add the fields that a file lacks, and renew an anchor that holds only in the capsule.

    What a teammate has changed stays. Return the status for `ShareResult`.
    """
    try:
        text = note_file.read(top, name)
        in_file = anchor_checks.parse_note(text, name)
    except NMemoryError:
        return "edited"
    if digest(note_file.body(text)) not in draft.digests:
        return "edited"
    present = note_file.fields(text)
    changes = {field: value for field, value in draft.values.items() if field not in present}
    changes.pop("fingerprint", None)
    ours, theirs = anchor_checks.check(top, draft.note), anchor_checks.check(top, in_file)
    if ours.drift == "unchanged" and theirs.drift != "unchanged":
        changes |= {field: draft.values[field] for field in ("anchor", "fingerprint")}
    if draft.note.tied and theirs.changed_ties and not ours.changed_ties:
        changes |= {field: draft.values[field] for field in note_file.tied_fields(())}
    elif "also_at" in present:
        changes.pop("also_at_fingerprints", None)
    if changes:
        anchor_checks.write(top, name, note_file.with_fields(text, changes))
    return "updated" if changes else "unchanged"
