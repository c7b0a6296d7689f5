"""Fingerprints the places that a note ties together with `also_at`, and renews them."""

from nmemory.gate.writer import Writer
from nmemory.records import tied_places
from nmemory.records.definitions import Attestation
from nmemory.records.errors import invalid, quoted
from nmemory.safety.secrets.masking import mask
from nmemory.store import labels
from nmemory.workspace.drift import Checkout, is_checkout_of

_HOW_TO_GIVE = "Give also_at lines of this repository's files, as in src/app.py:12-30."


def fingerprinted(writer: Writer, given: str, attestation: Attestation, known: int | None) -> str:
    """Return a caller's `also_at` with fingerprints, or raise if a place cannot be checked.

    A place that the `known` note has already is followed, since its line numbers may be old.
    """
    earlier = labels.tied_places(writer.tx, known, attestation) if known else []
    by_anchor, places = {place.anchor: place for place in earlier}, []
    for anchor, _ in tied_places.parse(given):
        if anchor in by_anchor:
            anchor = _followed(writer, by_anchor[anchor]) or anchor
        fingerprint, warning = _cite(writer, anchor)
        if not fingerprint:
            problem = f"also_at {quoted(anchor)} cannot be checked."
            raise invalid(f"{problem} {warning or 'It names no file.'}", _HOW_TO_GIVE)
        places.append((anchor, fingerprint))
    return tied_places.to_label(places)


def renew(writer: Writer, number: int, project: str, attestation: Attestation) -> str | None:
    """Accept a note's tied places as they are now. Return a warning if one cannot be followed."""
    old = labels.tied_places(writer.tx, number, attestation)
    if not (old and is_checkout_of(writer.context.roots, project)):
        return None
    checkout, lost = Checkout(writer.context.roots, writer.tx), []
    places = {place: (place.anchor, place.fingerprint) for place in old}
    changed = [place for place in old if checkout.check_own_file(place, number).warning]
    for place in changed:
        anchor = _followed(writer, place)
        if anchor and (fingerprint := _cite(writer, anchor)[0]):
            places[place] = anchor, fingerprint
        else:
            lost.append(quoted(place.anchor))
    if len(lost) < len(changed):
        writer.label(number, {"also_at": tied_places.to_label(places.values())})
    advice = "Store the note again, with also_at as it is now."
    return f"The tied lines at {', '.join(lost)} cannot be followed. {advice}" if lost else None


def _followed(writer: Writer, place: Attestation) -> str | None:
    # Most writes renew nothing, and this loads subprocess.
    from nmemory.workspace.renewed_lines import renewed_anchor

    return renewed_anchor(writer.context.roots, place)


def _cite(writer: Writer, anchor: str) -> tuple[str | None, str | None]:
    """Return an anchor's stored fingerprint, or None and why it cannot be checked as given."""
    cited, warning = writer.cited_files.cite(anchor, explain=True)
    stored = cited._replace(path=mask(cited.path)[0]).stored()
    return stored if cited.hashes and not warning else None, warning
