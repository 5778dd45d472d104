"""What a comparison keeps of the pages that it has judged."""

from dataclasses import dataclass

from ocr_eval_mcp.documents.pages import PageTask
from ocr_eval_mcp.documents.reader import Readings
from ocr_eval_mcp.errors import Problem
from ocr_eval_mcp.fusion.doubts import doubtful_words
from ocr_eval_mcp.fusion.result import Estimate, FusionResult
from ocr_eval_mcp.model import Page, Usage, mean_confidence
from ocr_eval_mcp.runtime.cursor import QUOTING, State
from ocr_eval_mcp.text.words import has_digit
from ocr_eval_mcp.tools.common.results import Failure, Result
from ocr_eval_mcp.tools.compare.pooling import PageTally
from ocr_eval_mcp.tools.compare.results import PlacedDispute, PlacedDoubt, PlacedFinding
from ocr_eval_mcp.tools.compare.sampling import subfolder

MOST_DISPUTES, MOST_DOUBTS, MOST_FINDINGS = 100, 50, 500
# A dispute over digits ranks as if it were this much likelier to be wrong.
DIGITS_FIRST = 1.0


@dataclass(frozen=True)
class JudgedPage:
    # Our engines' readings, and why any contestant has none.
    readings: Readings
    result: FusionResult | None


class Checks(Result):
    """Of one text that is checked against its pages."""

    finding_count: int = 0
    # The number of pages, by what kept them from being checked.
    unchecked: dict[str, int] = {}


class CompareState(State):
    group = QUOTING

    plan: list[tuple[bytes, int]] = []
    collection_pages: int = 0
    # For each outside system, its file for each page of the plan.
    systems: dict[str, list[bytes | Problem]] = {}
    with_markup: set[str] = set()
    notes: list[str] = []
    tallies: list[PageTally] = []
    confidences: dict[str, list[float]] = {}
    seconds_by_engine: dict[str, float] = {}
    usages: dict[str, list[Usage]] = {}
    checks: dict[str, Checks] = {}
    findings: list[tuple[int, PlacedFinding]] = []
    dispute_count: int = 0
    disputes: list[PlacedDispute] = []
    doubts: list[PlacedDoubt] = []
    failures: list[Failure] = []
    warnings: list[str] = []
    # For a single page: each engine's text, and the fused one, as far as they are not yet sent.
    texts: dict[str, str] = {}

    def add(self, task: PageTask, judged: JudgedPage) -> None:
        path, number, result = str(task.entry.path), task.number, judged.result
        pages = {name: reading for name, reading in judged.readings.items() if isinstance(reading, Page)}
        failed = {name: reading for name, reading in judged.readings.items() if isinstance(reading, Problem)}
        self.failures += [Failure(path=path, page=number, engine=name, error=each) for name, each in failed.items()]
        for name, page in pages.items():
            self.seconds_by_engine[name] = self.seconds_by_engine.get(name, 0) + page.elapsed_s
            if page.usage:
                self.usages.setdefault(name, []).append(page.usage)
            if (confidence := mean_confidence(page.words)) is not None:
                self.confidences.setdefault(name, []).append(confidence)
            self.warnings += [f"{task.entry.path.name} page {number}, {name}: {each}" for each in page.warnings]
        if result is None:
            return
        tally = PageTally(
            subfolder=subfolder(task.entry),
            words=result.word_count,
            estimates=result.estimates | dict.fromkeys(failed, Estimate(1.0, 1.0, 1.0, result.word_count)),
            fused_error=result.fused_error,
            pairs=result.pairs,
            legibility=result.legibility,
        )
        self.tallies.append(tally)
        self._add_findings(path, number, result)
        self._add_weak_spots(path, number, result.fused)
        if len(self.plan) == 1:
            self.texts = {page.engine: page.text for page in (*pages.values(), result.fused)}

    def _add_findings(self, path: str, number: int, result: FusionResult) -> None:
        for name, obstacle in result.checked.items():
            unchecked = self.checks.setdefault(name, Checks()).unchecked
            if obstacle:
                unchecked[obstacle] = unchecked.get(obstacle, 0) + 1
        for each in result.findings:
            self.checks[each.engine].finding_count += 1
            finding = PlacedFinding(
                engine=each.engine,
                kind=each.kind,
                text=each.text,
                printed=each.printed,
                path=path,
                page=number,
                bbox=result.fused.shown(each.box),
            )
            self.findings.append((each.weight, finding))
        self.findings.sort(key=lambda both: -both[0])
        del self.findings[MOST_FINDINGS:]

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
