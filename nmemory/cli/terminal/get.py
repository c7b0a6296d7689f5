"""One capsule in full, or the marker that it left."""

from rich.padding import Padding
from rich.text import Text

from nmemory.cli.terminal.screen import facts, joined, kind, moment, passage, plain, put, states
from nmemory.model.replies import Reply, headline


def draw(reply: Reply) -> None:
    if "capsule" in reply:
        _live(reply)
    elif "turns" in reply:
        put(plain(reply["id"], "id"), _turns(reply))
    else:
        _forgotten(reply)


def _live(reply: Reply) -> None:
    capsule, assessed = reply["capsule"], reply.get("epistemics", {})
    classified, valid = reply.get("classification", {}), capsule["freshness"]
    heading = [
        kind(classified),
        capsule["scope"]["project_id"],
        plain("global", "kind") if classified.get("scope") == "global" else None,
        plain("local only", "kind") if reply.get("local_only") else None,
        *states(reply),
    ]
    window = f"from {moment(valid['valid_from'])}"
    window += f" to {moment(valid['valid_to'])}" if valid["valid_to"] else ""
    findings = ", ".join(reply.get("taint_findings", ())) or "marked so when it was stored"
    corrections = ", ".join(reply.get("corrected_by", ()))
    put(
        joined([plain(reply["id"], "id"), joined(heading)], "  "),
        Padding(passage(capsule["content"], "bold"), (1, 0, 1, 2), expand=False),
        facts(
            source=capsule["provenance"]["source"],
            anchor=capsule["provenance"]["anchor"],
            authority=f"{capsule['authority_class']}, confidence {capsule['confidence']:g}",
            stored=joined([plain(moment(reply["created_at"])), reply.get("session_id")]),
            valid=window if valid["valid_to"] or valid["valid_from"] != reply["created_at"] else "",
            tags=", ".join(reply.get("tags", ())),
            evidence=assessed.get("evidence_state"),
            check_by=assessed.get("proof_hint"),
            stale_if=assessed.get("stale_if"),
            tainted=plain(findings, "warn") if capsule["instruction_taint"] else None,
            corrected_by=plain(corrections, "warn") if corrections else None,
            edges=_edges(reply),
            store=reply.get("store"),
            here=(own := reply.get("excluded_here"))
            and plain(f"{own['reason']} as {own['as']}", "warn"),
            turns=_turns(reply),
            history=Text("\n").join(map(_version, reply.get("history", ()))),
        ),
    )


def _forgotten(marker: Reply) -> None:
    kept = marker.get("provenance", {})
    put(
        joined([plain(marker["id"], "id"), plain("forgotten", "bad"), marker["mode"]], "  "),
        facts(
            when=moment(marker["at"]),
            reason=marker["reason"],
            source=kept.get("source"),
            anchor=kept.get("anchor"),
            edges=_edges(marker),
        ),
    )


def _turns(reply: Reply) -> Text:
    lines = [
        plain(f"{turn['turn']} {turn.get('role', '')}: {headline(turn.get('text', '(forgotten)'))}")
        for turn in reply.get("turns", ())
    ]
    more = [plain(f"and {reply['turns_left_out']:,} more")] if "turns_left_out" in reply else []
    return Text("\n").join(lines + more)


def _version(version: Reply) -> Text:
    vouched = [f"{each['by']}, {moment(each['at'])}" for each in version.get("attestations", ())]
    return joined([plain(version["id"], "id"), version.get("headline", "(forgotten)"), *vouched])


def _edges(reply: Reply) -> Text:
    return Text("\n").join(map(edge, reply["relations"]))


def edge(it: Reply) -> Text:
    return joined([plain(it["from"], "id"), plain(it["kind"]), plain(it["to"], "id")], " ")
