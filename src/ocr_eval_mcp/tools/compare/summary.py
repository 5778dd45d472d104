"""Pooling the verdicts on sampled pages into the result of compare_engines."""

from __future__ import annotations

from statistics import mean

from ocr_eval_mcp.documents.pages import PageTask
from ocr_eval_mcp.documents.reader import Reader, Readings
from ocr_eval_mcp.errors import OcrError, Problem
from ocr_eval_mcp.fusion.result import FusionResult, doubtful_words
from ocr_eval_mcp.model import Page, mean_confidence
from ocr_eval_mcp.runtime.cursor import QUOTING, State
from ocr_eval_mcp.text.words import has_digit
from ocr_eval_mcp.tools.common.reply import fit
from ocr_eval_mcp.tools.common.results import (
    Bbox,
    Doubt,
    Failure,
    PathText,
    Progress,
    Rate,
    Result,
    Seconds,
)
from ocr_eval_mcp.tools.compare.recommendation import PageTally, pooled, ranking, recommend
from ocr_eval_mcp.tools.compare.sampling import subfolder

MOST_DISPUTES, MOST_DOUBTS, MOST_WARNINGS = 100, 50, 8
# A dispute over digits ranks as if it were this much likelier to be wrong.
DIGITS_FIRST = 1.0


class EngineScore(Result):
    engine: str
    ok: bool = True
    text: str = ""
    mean_confidence: Rate | None = None
    agreement: Rate | None = None
    estimated_wer: Rate | None = None
    pages_won: int | None = None
    pages_failed: int = 0
    elapsed_s: Seconds = 0.0
    error: Problem | None = None


class Similarity(Result):
    a: str
    b: str
    similarity: Rate


class PlacedDoubt(Doubt):
    path: PathText
    page: int
    risk: Rate


class PlacedDispute(Result):
    path: PathText
    page: int
    bbox: Bbox
    chosen: str
    readings: dict[str, str]
    # The chance that `chosen` is wrong.
    risk: Rate


class Comparison(Progress):
    engines: list[EngineScore]
    pairwise: list[Similarity] = []
    average_agreement: Rate | None = None
    consensus_engine: str | None = None
    recommended_engine: str | None = None
    recommendation: str | None = None
    sampled: int = 0
    collection_pages: int | None = None
    consensus_text: str = ""
    consensus_estimated_wer: Rate | None = None
    dispute_count: int = 0
    disputes: list[PlacedDispute] = []
    # The fused text's weakest words, disputed or not.
    doubtful: list[PlacedDoubt] = []
    failure_count: int = 0
    failures: list[Failure] = []
    warnings: list[str] = []


class CompareState(State):
    group = QUOTING

    plan: list[tuple[bytes, int]] = []
    collection_pages: int = 0
    tallies: list[PageTally] = []
    confidences: dict[str, list[float]] = {}
    seconds_by_engine: dict[str, float] = {}
    similarities: list[tuple[str, str, float]] = []
    dispute_count: int = 0
    disputes: list[PlacedDispute] = []
    doubts: list[PlacedDoubt] = []
    failures: list[Failure] = []
    warnings: list[str] = []
    # For a single page: each engine's text, and the fused one, as far as they are not yet sent.
    texts: dict[str, str] = {}

    def add(self, task: PageTask, readings: Readings, verdict: FusionResult | None) -> None:
        path, number = str(task.entry.path), task.number
        for name, reading in readings.items():
            if isinstance(reading, Problem):
                self.failures.append(Failure(path=path, page=number, engine=name, error=reading))
                continue
            self.seconds_by_engine[name] = self.seconds_by_engine.get(name, 0) + reading.elapsed_s
            if (confidence := mean_confidence(reading.words)) is not None:
                self.confidences.setdefault(name, []).append(confidence)
            where = f"{task.entry.path.name} page {number}, {name}"
            self.warnings += [f"{where}: {warning}" for warning in reading.warnings]
        if verdict is None:
            return
        estimates = dict.fromkeys(readings, 1.0) | {name: each.error for name, each in verdict.estimates.items()}
        estimates["consensus"] = verdict.fused_error
        self.tallies.append(PageTally(subfolder=subfolder(task.entry), words=verdict.word_count, estimates=estimates))
        self.similarities += [(pair.a, pair.b, pair.similarity) for pair in verdict.pairs]
        self._add_weak_spots(path, number, verdict.fused)
        if len(self.plan) == 1:
            pages = [*(page for page in readings.values() if isinstance(page, Page)), verdict.fused]
            self.texts = {page.engine: page.text for page in pages}

    def _add_weak_spots(self, path: str, number: int, fused: Page) -> None:
        self.dispute_count += len(fused.disputes)
        self.disputes += [
            PlacedDispute(
                path=path,
                page=number,
                bbox=fused.shown(each.box),
                chosen=each.chosen,
                readings=each.readings,
                risk=each.risk,
            )
            for each in fused.disputes
        ]
        self.disputes.sort(key=lambda each: -each.risk - DIGITS_FIRST * has_digit("".join(each.readings.values())))
        self.doubts += [
            PlacedDoubt(
                path=path,
                page=number,
                text=word.text,
                alternatives=list(word.alternatives),
                bbox=fused.shown(word.box),
                risk=1 - (word.confidence or 0),
            )
            for word in doubtful_words(fused)
        ]
        self.doubts.sort(key=lambda each: (not has_digit(each.text), -each.risk))
        del self.disputes[MOST_DISPUTES:], self.doubts[MOST_DOUBTS:]


def conclude(state: CompareState, names: list[str], reader: Reader, is_summary: bool) -> Comparison:
    if not state.tallies:
        raise OcrError.of(state.failures[0].error)
    working = [
        name
        for name in names
        if name in state.seconds_by_engine and all(name in page.estimates for page in state.tallies)
    ]
    pairs: dict[tuple[str, str], list[float]] = {}
    for a, b, value in state.similarities:
        pairs.setdefault((a, b), []).append(value)
    pairwise = [Similarity(a=a, b=b, similarity=mean(values)) for (a, b), values in pairs.items()]
    everyday = {spec.name: spec.family for spec in reader.engines.usable}
    can_fuse = len({everyday[name] for name in working if name in everyday}) > 1
    choice, sentence = recommend(state.tallies, working, can_fuse, reader.engines.second_engine_hint())
    warnings = state.warnings[:MOST_WARNINGS]
    if len(state.warnings) > MOST_WARNINGS:
        warnings.append(f"There are {len(state.warnings) - MOST_WARNINGS} more warnings like these.")
    if len(working) > 1 and len({reader.engines.registry.get(name).family for name in working}) == 1:
        warnings.append("These engines are variants of one, and share their mistakes, so the estimates are weak.")
    result = Comparison(
        engines=[_engine_score(state, name, working, pairwise) for name in names],
        pairwise=pairwise,
        average_agreement=mean(each.similarity for each in pairwise) if pairwise else None,
        consensus_engine=ranking(state.tallies, working)[0],
        recommended_engine=choice,
        recommendation=sentence,
        collection_pages=state.collection_pages,
        consensus_estimated_wer=pooled(state.tallies, "consensus"),
        dispute_count=state.dispute_count,
        disputes=[] if is_summary else state.disputes,
        doubtful=[] if is_summary else state.doubts,
        failure_count=len(state.failures),
        failures=state.failures,
        warnings=warnings,
    )
    fit(reader.call, result, examples=["disputes", "doubtful", "failures"])
    return result


def _engine_score(state: CompareState, name: str, working: list[str], pairwise: list[Similarity]) -> EngineScore:
    failures = [failure.error for failure in state.failures if failure.engine == name]
    score = EngineScore(engine=name, ok=name in working, pages_failed=len(failures), error=next(iter(failures), None))
    if not score.ok:
        return score
    agreements = [each.similarity for each in pairwise if name in (each.a, each.b)]
    confidences = state.confidences.get(name)
    return EngineScore(
        **score.model_dump(exclude_unset=True),
        mean_confidence=mean(confidences) if confidences else None,
        agreement=mean(agreements) if agreements else None,
        estimated_wer=pooled(state.tallies, name),
        pages_won=sum(ranking([page], working)[0] == name for page in state.tallies),
        elapsed_s=state.seconds_by_engine[name],
    )
