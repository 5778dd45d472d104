"""From the judged pages to the whole result of compare_engines."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import mean

from ocr_eval_mcp.engines.selection import Selection
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.model import total_usage
from ocr_eval_mcp.tools.common.spending import spending
from ocr_eval_mcp.tools.compare.pooling import pooled, pooled_fused, pooled_range, ranking
from ocr_eval_mcp.tools.compare.recommendation import Contest, recommend
from ocr_eval_mcp.tools.compare.results import Comparison, EngineScore, Similarity
from ocr_eval_mcp.tools.compare.state import CompareState

MOST_PAGE_WARNINGS = 8


def conclude(state: CompareState, engines: Sequence[str], outside: Sequence[str], selection: Selection) -> Comparison:
    if not state.tallies:
        raise OcrError.of(state.failures[0].error)
    # An engine that was installed between two calls has not read every page.
    ours = [
        name
        for name in engines
        if name in state.seconds_by_engine and all(name in page.estimates for page in state.tallies)
    ]
    theirs = [
        name for name in outside if name in state.checks and any(name in page.estimates for page in state.tallies)
    ]
    ranked = [*ours, *theirs]
    everyday = {spec.family for spec in selection.usable if spec.name in ours}
    can_fuse = len(everyday) > 1 and not theirs
    contest = Contest(state.tallies, ranked, state.collection_pages, theirs, can_fuse, selection.second_engine_hint())
    recommendation, pairwise = recommend(contest), _pairwise(state)
    warnings = [*state.notes, *_check_warnings(state)]
    if len(ranked) > 1 and not theirs and len({selection.registry.get(name).family for name in ours}) == 1:
        warnings.append("These engines are variants of one, and share their mistakes, so the estimates are weak.")
    warnings += state.warnings[:MOST_PAGE_WARNINGS]
    if len(state.warnings) > MOST_PAGE_WARNINGS:
        warnings.append(f"There are {len(state.warnings) - MOST_PAGE_WARNINGS} more warnings like these.")
    winners = [ranking([page], ranked)[0] for page in state.tallies]
    return Comparison(
        finding_count=sum(each.finding_count for each in state.checks.values()),
        findings=[finding for _, finding in state.findings],
        engines=[_score(state, name, name in ranked, pairwise, winners.count(name)) for name in (*engines, *outside)],
        pairwise=pairwise,
        average_agreement=mean(each.similarity for each in pairwise) if pairwise else None,
        consensus_engine=ranking(state.tallies, ranked)[0],
        decisive=recommendation.decisive,
        recommended_engine=recommendation.choice,
        recommendation=recommendation.sentence,
        collection_pages=state.collection_pages,
        consensus_estimated_wer=pooled_fused(state.tallies),
        dispute_count=state.dispute_count,
        disputes=state.disputes,
        doubtful=state.doubts,
        failure_count=len(state.failures),
        failures=state.failures,
        warnings=warnings,
    )


def _pairwise(state: CompareState) -> list[Similarity]:
    values = defaultdict(list)
    for pair in (pair for page in state.tallies for pair in page.pairs):
        values[pair.a, pair.b].append(pair.similarity)
    return [Similarity(a=a, b=b, similarity=mean(each)) for (a, b), each in values.items()]


def _check_warnings(state: CompareState) -> Iterator[str]:
    obstacles = defaultdict(list)
    for name, checks in state.checks.items():
        for obstacle, count in checks.unchecked.items():
            obstacles[obstacle].append(name if len(state.plan) == 1 else f"{name} on {count} page(s)")
    for obstacle, names in obstacles.items():
        yield f"The text of {', '.join(names)} could not be checked: {obstacle}."
    if state.with_markup:
        yield f"Markup was removed from the text of {', '.join(sorted(state.with_markup))}, and is no error."


def _score(state: CompareState, name: str, is_ranked: bool, pairwise: list[Similarity], won: int) -> EngineScore:
    failures = [failure.error for failure in state.failures if failure.engine == name]
    facts = {"engine": name, "ok": is_ranked, "pages_failed": len(failures), "error": next(iter(failures), None)}
    if checks := state.checks.get(name):
        facts |= {"finding_count": checks.finding_count, "pages_unchecked": sum(checks.unchecked.values())}
    if usages := state.usages.get(name):
        facts |= spending(total_usage(usages), len(usages))
    if is_ranked:
        agreements = [each.similarity for each in pairwise if name in (each.a, each.b)]
        confidences = state.confidences.get(name)
        facts |= {
            "mean_confidence": mean(confidences) if confidences else None,
            "agreement": mean(agreements) if agreements else None,
            "estimated_wer": pooled(state.tallies, name),
            "estimated_wer_range": pooled_range(state.tallies, name, state.collection_pages),
            "pages_won": won,
            "elapsed_s": state.seconds_by_engine.get(name, 0.0),
        }
    return EngineScore.model_validate(facts)
