"""The HTML report of a comparison."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field

from ocr_eval_mcp import jobs
from ocr_eval_mcp.fusion.doubts import doubtful_words
from ocr_eval_mcp.fusion.result import Finding, FusionResult
from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.job_types import Options, PageRef
from ocr_eval_mcp.model import Dispute, Page
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.runtime.host import key_of
from ocr_eval_mcp.tools.common.rendering import render
from ocr_eval_mcp.tools.compare.results import Comparison

# In line heights: how much of its line is shown beside a finding.
CONTEXT = 4
MOST_DISPUTES = 200


@dataclass
class Spot[Item: (Finding, Dispute)]:
    item: Item
    box: list[int] | None
    crop: bytes = b""


@dataclass(frozen=True)
class Section:
    number: int
    ref: PageRef
    result: FusionResult
    picture: bytes
    findings: list[Spot[Finding]]
    disputes: list[Spot[Dispute]]


@dataclass
class ComparisonReport:
    pages: list[tuple[PageRef, FusionResult]] = field(default_factory=list)

    def add(self, ref: PageRef, result: FusionResult) -> None:
        self.pages.append((ref, result))

    async def html(self, call: Call, options: Options, result: Comparison) -> bytes:
        sections = await asyncio.gather(*(_section(call, options, at, *page) for at, page in enumerate(self.pages, 1)))
        findings = [(section, at, spot) for section in sections for at, spot in enumerate(section.findings, 1)]
        findings.sort(key=lambda each: -each[2].item.weight)
        ranked = sorted(result.engines, key=lambda each: 2 if each.estimated_wer is None else each.estimated_wer)
        return render("comparison.html", result=result, sections=sections, findings=findings, ranked=ranked)


def _disputes(page: Page) -> Iterable[Dispute]:
    """With one engine there are no disputes, only doubts."""
    if len(page.engines_used) > 1:
        return page.disputes
    return (
        Dispute(word.box, word.text, {page.engines_used[0]: word.text}, 1 - (word.confidence or 0))
        for word in doubtful_words(page)
    )


def _shown(page: Page, box: Box | None) -> list[int] | None:
    edges = page.shown(box)
    return edges if edges and edges[0] < edges[2] and edges[1] < edges[3] else None


def _with_context(box: Box | None) -> Box | None:
    if box is None or box.width > 3 * CONTEXT * box.height:
        return box
    return box._replace(x0=box.x0 - CONTEXT * box.height, x1=box.x1 + CONTEXT * box.height)


async def _section(call: Call, options: Options, number: int, ref: PageRef, result: FusionResult) -> Section:
    page = result.fused
    findings = [Spot(each, _shown(page, each.box)) for each in sorted(result.findings, key=lambda each: -each.weight)]
    riskiest = sorted(_disputes(page), key=lambda each: -each.risk)
    disputes = [Spot(each, box) for each in riskiest if (box := _shown(page, each.box))][:MOST_DISPUTES]
    placed = [spot for spot in findings if spot.box]
    regions = [*(_shown(page, _with_context(spot.item.box)) for spot in placed), *(spot.box for spot in disputes)]
    job = jobs.illustrate(ref, options, list(filter(None, regions)))
    picture, crops = await call.work_once(key_of(ref.digest, "report", ref.number, regions), job)
    for finding, crop in zip(placed, crops, strict=False):
        finding.crop = crop
    for dispute, crop in zip(disputes, crops[len(placed) :], strict=True):
        dispute.crop = crop
    return Section(number, ref, result, picture, findings, disputes)
