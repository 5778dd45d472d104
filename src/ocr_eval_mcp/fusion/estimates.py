"""How wrong each reading is likely to be, with no transcript to check it against."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

from rapidfuzz.distance import Levenshtein

from ocr_eval_mcp.fusion import weights as fitted
from ocr_eval_mcp.fusion.result import FusionResult
from ocr_eval_mcp.fusion.voting import Panel, fuse
from ocr_eval_mcp.fusion.weights import Features, Weights, score
from ocr_eval_mcp.model import Page
from ocr_eval_mcp.text.lexicon import Lexicon
from ocr_eval_mcp.text.plausibility import plausibility
from ocr_eval_mcp.text.words import bag, bag_distance, plain


def alone_features(page: Page, lexicon: Lexicon) -> Features:
    words = bag(page.text)
    odd = sum(count for word, count in words.items() if plausibility(word, lexicon) <= 0)
    doubts = [1 - word.confidence for word in page.words if word.confidence is not None]
    return {"base": 1.0, "odd_words": odd / max(1, words.total()), "doubt": sum(doubts) / max(1, len(doubts))}


def against_features(panel: Panel, fused: Page) -> dict[str, Features]:
    """For each engine. Only its distance from the fused text is its own."""
    best = bag(fused.text)
    size = max(1, best.total())
    shared = {
        "shared_risk": sum((1 - (word.confidence or 0)) * bag(word.text).total() for word in fused.words) / size,
        # Codes and abbreviations have no word list behind them.
        "capitals": sum(count for word, count in best.items() if word.isupper()) / size,
    }
    return {
        engine: {"distance": bag_distance(own, best) / max(1, own.total() + best.total())} | shared
        for engine, own in panel.bags.items()
    }


def alone_model(page: Page, family: str) -> str:
    is_rated = any(word.confidence is not None for word in page.words)
    return f"alone_{'rapidocr' if family == 'rapidocr' else 'rated' if is_rated else 'unrated'}"


def judge(pages: Sequence[Page], families: dict[str, str], weights: Weights | None = None) -> FusionResult:
    weights = weights or fitted.load()
    panel = Panel(pages, families)
    fused = fuse(panel, weights)
    features, estimates = against_features(panel, fused), {}
    for page in pages:
        role = "anchor" if page is panel.anchor else "rival"
        estimates[page.engine] = score(weights[f"error_{role}"], features[page.engine])
    # The fused text is the anchor's with corrections, so it is not expected to be worse.
    fused_error = score(weights["error_fused"], features[panel.anchor.engine])
    estimates["consensus"] = min(fused_error, estimates[panel.anchor.engine])
    if len(panel.voters) == 1:
        # Nothing confirms the anchor, so its own doubt is the evidence, and the others are measured from there.
        model = weights[alone_model(panel.anchor, families[panel.anchor.engine])]
        own = score(model, alone_features(panel.anchor, panel.lexicon)) if fused.lines else 0.0
        distances = {name: each["distance"] for name, each in features.items()}
        estimates = {name: own + distance * (1 - own) for name, distance in distances.items()} | {"consensus": own}
    texts = {page.engine: plain(panel.pairing.text(page.engine)) for page in pages}
    return FusionResult(
        fused,
        {engine: min(1.0, max(0.0, value)) for engine, value in estimates.items()},
        [(a, b, Levenshtein.normalized_similarity(texts[a], texts[b])) for a, b in combinations(texts, 2)],
        max(words.total() for engine, words in panel.bags.items() if engine in panel.voters),
    )
