"""From the readings of one page to all that is concluded from them."""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations

from rapidfuzz.distance import Levenshtein

from ocr_eval_mcp.fusion import weights as fitted
from ocr_eval_mcp.fusion.ensemble import Ensemble
from ocr_eval_mcp.fusion.estimates import Expected, error_range, expect
from ocr_eval_mcp.fusion.findings import check
from ocr_eval_mcp.fusion.fused import fused_page
from ocr_eval_mcp.fusion.readings import Readings
from ocr_eval_mcp.fusion.result import Estimate, FusionResult, Pair
from ocr_eval_mcp.fusion.tokens import one_line
from ocr_eval_mcp.fusion.voting import ballots, count, model_of
from ocr_eval_mcp.fusion.weights import Weights, score
from ocr_eval_mcp.imaging.ink import Writing
from ocr_eval_mcp.model import Page
from ocr_eval_mcp.text.words import plain


def judge(
    pages: Sequence[Page],
    checked: Collection[str] = (),
    unread: Sequence[Writing] = (),
    weights: Weights | None = None,
) -> FusionResult:
    """The readings named in `checked` also get findings. `unread` is the writing that no engine read."""
    weights = weights or fitted.load()
    readings = Readings(pages)
    ensemble = Ensemble(readings, weights["prior"], unread, checked)
    votes = count(ballots(ensemble), model_of(ensemble), weights)
    expected = expect(ensemble, votes)
    estimates = {}
    for reading, error in expected.errors.items():
        features = expected.spread_features(reading, len(ensemble.voters) > 1)
        below, above = (score(weights[end], features) for end in ("range_below", "range_above"))
        estimates[reading.name] = Estimate(
            error, *error_range(error, below, above), reading.words.total() + round(expected.words)
        )
    checks = {reading.name: check(ensemble, reading) for reading in readings.all if reading.name in checked}
    return FusionResult(
        fused_page(ensemble, votes),
        estimates,
        expected.fused_error,
        list(_pairs(ensemble, expected)),
        round(expected.words),
        [finding for findings, _ in checks.values() for finding in findings],
        {name: obstacle for name, (_, obstacle) in checks.items()},
        readings.legibility,
    )


def _pairs(ensemble: Ensemble, expected: Expected) -> Iterator[Pair]:
    """Similarity is taken slot by slot, so that reading order does not spoil it."""
    readings = ensemble.readings
    texts = {
        each: plain(" ".join(one_line(slot[each.name]) for slot in ensemble.slots if each.name in slot))
        for each in readings.all
    }
    loops = {each: sum(len(one_line(run)) for run in ensemble.network.loops[each.name]) for each in readings.all}
    for a, b in combinations(readings.all, 2):
        edits = Levenshtein.distance(texts[a], texts[b]) + abs(loops[a] - loops[b])
        size = max(1, edits, *(len(texts[each]) + loops[each] for each in (a, b)))
        yield Pair(a.name, b.name, 1 - edits / size, expected.margin(readings.distances[a, b]))
