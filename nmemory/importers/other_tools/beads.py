"""Reads the issues of beads, as `bd export` writes them and `.beads/issues.jsonl` has them.

An issue that can be worked on is a task, which its blockers block. Any other says its status in its
text, so that closing or reopening one is an edit, and the new version supersedes the old.
"""

from pathlib import Path

from pydantic import Field

from nmemory.importers import user_files
from nmemory.importers.documents import ImportedLink, ImportedNote, clean_tags
from nmemory.importers.other_tools.foreign_notes import ForeignExport, ForeignRecord

_UNDER_WAY = ("in_progress", "hooked")
_BLOCKING = ("blocks", "conditional-blocks", "waits-for")
# The program's own bookkeeping.
_NO_ISSUES = ("event", "message", "agent", "role", "rig")
# These can block, but `bd ready` never offers them.
_NO_WORK = ("gate", "molecule", "merge-request")
_HINT = "Write it with `bd export --include-memories -o .beads/issues.jsonl`."


class _Dependency(ForeignRecord):
    depends_on_id: str
    type: str = "blocks"


class _Issue(ForeignRecord):
    id: str
    title: str
    description: str = ""
    design: str = ""
    acceptance_criteria: str = ""
    notes: str = ""
    status: str = "open"
    priority: int = 2
    issue_type: str = "task"
    close_reason: str = ""
    created_at: str = ""
    closed_at: str = ""
    defer_until: str = ""
    ephemeral: bool = False
    is_template: bool = False
    pinned: bool = False
    labels: list[str] = Field([])
    dependencies: list[_Dependency] = Field([])
    comments: list[object] = Field([])

    def needs(self, *types: str) -> list[str]:
        """List the ids of the issues on which this one has a dependency of these types."""
        return [other.depends_on_id for other in self.dependencies if other.type in types]


class _BeadsMemory(ForeignRecord):
    """A note that `bd remember` stored."""

    key: str
    value: str


def read(path: Path) -> ForeignExport:
    if path.is_dir() and not (path := path / "issues.jsonl").exists():
        raise user_files.unreadable(path, "does not exist", _HINT)
    export = ForeignExport(path)
    # beads exports its Dolt database only on request.
    with user_files.reading(path):
        database = path.parent.glob("*dolt/**/.dolt/noms/*")
        if any(file.stat().st_mtime > path.stat().st_mtime + 60 for file in database):
            export.warnings.append(f"{path} is older than the database of beads. {_HINT}")
    issues = _issues_and_memories(export)
    blockers = _blockers(issues)
    waiting = {name: ids for name, ids in blockers.items() if ids and _is_work(issues[name], True)}
    blocking = {blocker for ids in waiting.values() for blocker in ids}
    # The oldest task that nothing blocks is the next action, so the most urgent goes in first.
    by_priority = sorted(issues.values(), key=lambda issue: issue.priority)
    for issue in sorted(by_priority, key=lambda issue: issue.status not in _UNDER_WAY):
        export.notes.append(_note(issue, issue.id in waiting, issue.id in blocking, export))
        export.links += (ImportedLink("blocks", id_, issue.id) for id_ in waiting.get(issue.id, ()))
        export.skipped["comments"] += len(issue.comments)
    return export


def _issues_and_memories(export: ForeignExport) -> dict[str, _Issue]:
    """Return the file's issues by their ids, and add its memories to the export as notes."""
    issues = {}
    for where, value in export.objects_in(user_files.json_lines(export.path)):
        if value.get("_type") == "memory":
            if memory := export.validate(_BeadsMemory, value, where):
                place, key = f"#{memory.key}", f"memory {memory.key}"
                export.notes.append(ImportedNote(memory.value, place, key))
        elif issue := export.validate(_Issue, value, where):
            issue.status = issue.status.lower() or "open"
            if issue.pinned and issue.status == "open":
                issue.status = "pinned"
            if issue.status == "tombstone":
                export.skipped["deleted issues"] += 1
            elif issue.ephemeral or issue.is_template or issue.issue_type in _NO_ISSUES:
                export.skipped["templates and bookkeeping"] += 1
            else:
                issues[issue.id] = issue
    return issues


def _blockers(issues: dict[str, _Issue]) -> dict[str, list[str]]:
    """Map each unclosed issue to the unclosed issues that block it or any of its ancestors."""
    unclosed = {name: issue for name, issue in issues.items() if issue.status != "closed"}
    blockers = {}
    for name in unclosed:
        family = [name]
        for member in family:
            parents = unclosed[member].needs("parent-child")
            family += [parent for parent in parents if parent in unclosed and parent not in family]
        needed = dict.fromkeys(id_ for kin in family for id_ in unclosed[kin].needs(*_BLOCKING))
        blockers[name] = [id_ for id_ in needed if id_ in unclosed and id_ not in family]
    return blockers


def _is_work(issue: _Issue, is_blocked: bool) -> bool:
    """Return whether an issue is open, under way or blocked, and is of a type that is work."""
    is_open = issue.status in ("open", *_UNDER_WAY) or (issue.status == "blocked" and is_blocked)
    return is_open and issue.issue_type not in _NO_WORK


def _note(issue: _Issue, is_blocked: bool, blocks: bool, export: ForeignExport) -> ImportedNote:
    status, priority, is_work = issue.status, str(issue.priority), _is_work(issue, is_blocked)
    state = (issue.defer_until and f"from {issue.defer_until[:10]}") if is_work else status
    parts = {
        "Closed": issue.close_reason if status == "closed" else "",
        "Design": issue.design,
        "Acceptance criteria": issue.acceptance_criteria,
        "Notes": issue.notes,
    }
    lines = [
        f"{issue.id}{state and f' ({state})'}: {issue.title.strip()}",
        issue.description.strip(),
        *(f"{name}: {text.strip()}" for name, text in parts.items() if text.strip()),
    ]
    since = issue.closed_at if status == "closed" else issue.defer_until if is_work else ""
    return ImportedNote(
        content="\n".join(filter(None, lines)),
        place=f"#{issue.id}",
        key=issue.id,
        valid_from=export.read_date(since or issue.created_at, issue.id),
        kind=("epic" if issue.issue_type == "epic" else "task") if is_work else None,
        tags=clean_tags(issue.issue_type, *issue.labels, status=status, priority=priority),
        # Whatever blocks a task is offered as work unless it is archived.
        outdated=blocks and not is_work,
    )
