"""A result as a caller sees it: labelled as data, with its source and why it matched."""

from nmemory.model.ids import capsule_id, node_id
from nmemory.model.records import EPISTEMICS, Capsule
from nmemory.model.replies import FRAMED, Reply, freshness, headline, optional, provenance, rounded
from nmemory.recall.lanes import Hit
from nmemory.store import conflicts, edges, labels
from nmemory.store.transaction import Transaction
from nmemory.text.excerpts import excerpt
from nmemory.workspace.anchors import Checkout


def envelope(tx: Transaction, capsule: Capsule, hit: Hit, checkout: Checkout, now: int) -> Reply:
    shown = headline(capsule.content)
    anchor = checkout.check(capsule)
    labelled = labels.of(tx, capsule.id)
    return {
        **FRAMED,
        "id": capsule_id(capsule.id),
        "project_id": capsule.project,
        "headline": shown,
        **optional(excerpt=shown.endswith("…") and excerpt(capsule.content, hit.words, shown)),
        "instruction_taint": capsule.taint,
        "authority_class": capsule.authority,
        "confidence": capsule.confidence,
        "decayed_weight": rounded(capsule.decayed_weight(now)),
        "provenance": provenance(capsule),
        "anchor_live": anchor.live,
        "anchor_drift": anchor.drift,
        **optional(anchor_now=anchor.now),
        **{name: labelled[name].value for name in EPISTEMICS if name in labelled},
        "freshness": freshness(capsule),
        "matched_terms": hit.matched_terms,
        **_measures(hit),
        **optional(
            conflicts_with=[capsule_id(other) for other in conflicts.of(tx, capsule, now)],
            corrected_by=[node_id(other) for other in edges.sources(tx, "corrects", capsule.id)],
        ),
    }


def _measures(hit: Hit) -> Reply:
    measures = {
        "support": hit.support,
        "relevance": hit.relevance and rounded(hit.relevance),
        "bm25": hit.bm25 and float(f"{hit.bm25:.3g}"),
        "vector_similarity": hit.similarity and rounded(hit.similarity, 4),
        "fusion_rank": hit.fusion_rank,
    }
    return {name: value for name, value in measures.items() if value is not None}
