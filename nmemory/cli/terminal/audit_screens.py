"""Draws the findings of `check` and of `git-scan`."""

from collections.abc import Iterator

from rich.text import Text

from nmemory.cli.output import in_verbs
from nmemory.cli.terminal import screen
from nmemory.cli.terminal.screen import and_more, display, joined, literal, say, spaced, titled
from nmemory.records.ids import capsule_id
from nmemory.records.replies import counted
from nmemory.records.times import local_day
from nmemory.review.git_scan import Scan
from nmemory.safety.secrets.masking import mask
from nmemory.upkeep.check import Audit
from nmemory.workspace.line_history import State, Trace

_STYLES: dict[State, str] = {"moved": "good", "drifted": "warn", "missing": "bad"}
_DIFF_STYLES = {"+": "good", "-": "bad"}


def draw_check(audit: Audit) -> None:
    """Print whether `nmemory check` found damage, then each finding with its notes and remedy."""
    verdict = literal("damaged", "bad") if audit.damage else literal("no damage", "good")
    display(joined([verdict, None if audit.capsules is None else counted(audit.capsules, "note")]))
    display(screen.labelled(repaired=", ".join(audit.repaired or ()), head=audit.journal_head))
    for finding in (*audit.damage, *(audit.gaps or ())):
        headlines = audit.headlines_of(finding)
        notes = (titled(name, text) for name, text in headlines.items())
        bare = literal(" ".join(name for name in finding.ids if name not in headlines), "id")
        rest = spaced(bare, and_more(finding.total - len(finding.ids)))
        is_for_review = finding.code.endswith(("_source", "conflict"))
        remedy = "`nmemory review` settles these." if is_for_review else in_verbs(finding.remedy)
        code = literal(finding.code, "bad" if finding in audit.damage else "warn")
        lines = joined([*notes, rest, f"→ {remedy}"], "\n")
        display("", spaced(code, literal(finding.summary)), lines)
    say(audit.warning, "warn")


def draw_git_scan(scan: Scan, limit: int) -> None:
    """Print the notes whose cited code moved, changed or is gone, `limit` of each, and totals."""
    counts = [f"{scan.unchanged} unchanged"]
    for state, style in _STYLES.items():
        results = [(note, trace) for note, trace in scan.found.items() if trace.state == state]
        for note, trace in results[:limit]:
            title = titled(capsule_id(note.number), note.headline)
            anchors = " → ".join(filter(None, [note.attestation.anchor, trace.anchor_now]))
            display(spaced(literal(state, style), title), literal(f"  {anchors}", "dim"))
            display(*change_lines(trace), "")
        counts.append(f"{len(results)} {state}" + (" (raise --limit)" if results[limit:] else ""))
    say(" · ".join(counts))


def change_lines(trace: Trace) -> Iterator[Text]:
    """Yield the commit that changed a note's cited lines, and the diff."""
    if (commit := trace.edit and trace.edit.commit) and commit.id:
        date, subject = local_day(commit.time), mask(commit.subject)[0]
        yield literal(f"  changed by {commit.id[:10]} on {date}: {subject}")
    elif commit:
        yield literal("  changed in the working tree, not committed")
    for line in trace.diff:
        yield literal(f"    {line.expandtabs(4)}", _DIFF_STYLES.get(line[:1], "dim"))
