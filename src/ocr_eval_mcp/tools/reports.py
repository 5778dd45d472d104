"""The HTML report of a comparison."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field
from typing import Any

from ocr_eval_mcp import jobs
from ocr_eval_mcp.fusion.result import FusionResult, doubtful_words
from ocr_eval_mcp.job_types import Options, PageRef
from ocr_eval_mcp.model import Dispute
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.runtime.host import key_of
from ocr_eval_mcp.tools.common.rendering import render
from ocr_eval_mcp.tools.compare.summary import Comparison
from ocr_eval_mcp.tools.compare.tool import CompareEngines


@dataclass
class ComparisonReport:
    pages: list[tuple[PageRef, FusionResult]] = field(default_factory=list)

    def add(self, ref: PageRef, verdict: FusionResult) -> None:
        self.pages.append((ref, verdict))

    async def html(self, call: Call, request: CompareEngines, result: Comparison) -> bytes:
        options = Options(dpi=request.dpi, password=request.password)

        async def section(ref: PageRef, verdict: FusionResult) -> dict[str, Any]:
            page = verdict.fused
            # With one engine there are no disputes, only doubts.
            doubts = (
                Dispute(word.box, word.text, {page.engines_used[0]: word.text}, 1 - (word.confidence or 0))
                for word in doubtful_words(page)
            )
            disputes = page.disputes if len(page.engines_used) > 1 else doubts
            placed = [
                (each, box)
                for each in disputes
                if (box := page.shown(each.box)) and box[0] < box[2] and box[1] < box[3]
            ]
            placed.sort(key=lambda both: -both[0].risk)
            boxes = [box for _, box in placed]
            picture, crops = await call.work_once(
                key_of(ref.digest, "report", ref.number), jobs.illustrate(ref, options, boxes)
            )
            spots = [(dispute, box, crop) for (dispute, box), crop in zip(placed, crops, strict=True)]
            return {"ref": ref, "page": page, "estimates": verdict.estimates, "picture": picture, "spots": spots}

        sections = await asyncio.gather(*(section(*page) for page in self.pages))
        return render(
            "comparison.html",
            result=result,
            sections=sections,
            names=[each.engine for each in result.engines if each.ok],
        )
