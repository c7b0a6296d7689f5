"""Makes an attestation: who vouches for a text now, and what its anchor cites at this moment."""

from nmemory.gate import turn_intake
from nmemory.gate.writer import Writer
from nmemory.records.definitions import Attestation, Origin
from nmemory.records.ids import parse_id
from nmemory.safety.secrets.masking import mask
from nmemory.store import sessions
from nmemory.workspace.drift import is_checkout_of


def attestation(
    writer: Writer, project: str, source: str, anchor: str, origin: Origin
) -> tuple[Attestation, str | None]:
    """One that is valid from now on and has no stamp yet, and any warning about its anchor."""
    said = Attestation(
        source=source,
        anchor=anchor,
        anchor_session=None,
        fingerprint=None,
        valid_from=writer.at,
        valid_to=None,
        origin=origin,
        by=writer.by,
        at=writer.at,
        stamp="",
    )
    is_here = is_checkout_of(writer.context.roots, project)
    if is_here:
        branch, commit = writer.cited_files.head
        said = said._replace(branch=branch and mask(branch)[0], commit=commit)
    head, colon, rest = anchor.partition(":")
    session = parse_id("sess", head)
    if session and sessions.get(writer.tx, session):
        of_turns = turn_intake.fingerprint(writer.tx, anchor)
        said = said._replace(anchor=colon + rest, anchor_session=session, fingerprint=of_turns)
        return said, None
    explain = is_here and origin in ("direct", "proposal")
    taken, warning = writer.cited_files.cite(anchor, explain=explain)
    stored = taken._replace(path=mask(taken.path)[0]).stored()
    return said._replace(fingerprint=stored), warning
