"""The result of compare_engines."""

from ocr_eval_mcp.errors import Problem
from ocr_eval_mcp.fusion.result import Kind
from ocr_eval_mcp.tools.common.results import Bbox, Doubt, Failure, PathText, Progress, Rate, Result, Seconds, optional
from ocr_eval_mcp.tools.common.spending import Spender


class EngineScore(Spender):
    ok: bool = True
    text: str = ""
    mean_confidence: Rate | None = None
    agreement: Rate | None = None
    estimated_wer: Rate | None = None
    # Meant to hold the true error four times in five.
    estimated_wer_range: list[Rate] | None = None
    pages_won: int | None = None
    pages_failed: int = 0
    # For a text that is checked against the page. Having no findings says nothing of the pages that were unchecked.
    finding_count: int | None = optional()
    pages_unchecked: int | None = optional()
    elapsed_s: Seconds = 0.0
    error: Problem | None = None


class Similarity(Result):
    a: str
    b: str
    similarity: Rate


class PlacedFinding(Result):
    engine: str
    kind: Kind
    text: str
    printed: str
    path: PathText
    page: int
    bbox: Bbox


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
    # The probability that `chosen` is wrong.
    risk: Rate


class Comparison(Progress):
    finding_count: int = 0
    findings: list[PlacedFinding] = []
    engines: list[EngineScore]
    pairwise: list[Similarity] = []
    average_agreement: Rate | None = None
    consensus_engine: str | None = None
    # Whether the evidence separates `consensus_engine` from the runner-up.
    decisive: bool | None = None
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
