"""The HTML reports of a comparison and of an evaluation: one file each, with no script and nothing to fetch."""

from __future__ import annotations

import asyncio
import base64
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ocr_eval_mcp import jobs
from ocr_eval_mcp.fusion.result import FusionResult, doubtful_words
from ocr_eval_mcp.job_types import Options, PageRef
from ocr_eval_mcp.model import Dispute
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.runtime.host import key_of
from ocr_eval_mcp.scoring.metrics import align
from ocr_eval_mcp.scoring.normalise import Mode, normalise
from ocr_eval_mcp.tools.compare.summary import Comparison
from ocr_eval_mcp.tools.compare.tool import CompareEngines
from ocr_eval_mcp.tools.evaluate.summary import Evaluation, FileScore

# Words of agreement after which a diff starts a new row, so that its two sides stay level.
ROW_WORDS = 40
Cell = list[tuple[str, bool]]


def _render(template: str, **values: Any) -> bytes:
    import jinja2

    pages = jinja2.Environment(loader=jinja2.PackageLoader("ocr_eval_mcp.formats"), autoescape=True, trim_blocks=True)
    pages.filters["percent"] = lambda rate: "–" if rate is None else f"{rate:.2%}"
    pages.filters["jpeg"] = lambda data: "data:image/jpeg;base64," + base64.b64encode(data).decode()
    return pages.get_template(template).render(values).encode(errors="backslashreplace")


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
        return _render(
            "comparison.html",
            result=result,
            sections=sections,
            names=[each.engine for each in result.engines if each.ok],
        )


@dataclass(frozen=True)
class Scored:
    engine: str
    score: FileScore
    truth: str
    reading: str

    def diff(self, mode: Mode) -> Iterator[tuple[Cell, Cell]]:
        """Rows of the truth beside the reading, each a list of texts that differ or do not."""
        truth, reading = normalise(self.truth, mode).split(), normalise(self.reading, mode).split()
        left: Cell = []
        right: Cell = []
        at = 0
        for span in [*align(truth, reading)[1], None]:
            for word in truth[at : span.start if span else None]:
                left.append((word, False))
                right.append((word, False))
                if len(left) >= ROW_WORDS:
                    yield left, right
                    left, right = [], []
            if span:
                left.append((" ".join(truth[span.start : span.end]), True))
                right.append((" ".join(reading[span.read_start : span.read_end]), True))
                at = span.end
        if left:
            yield left, right


@dataclass
class EvaluationReport:
    entries: list[Scored] = field(default_factory=list)

    def add(self, engine: str, score: FileScore, truth: str, reading: str) -> None:
        self.entries.append(Scored(engine, score, truth, reading))

    def html(self, result: Evaluation) -> bytes:
        worst_first = sorted(
            self.entries, key=lambda each: (each.engine != result.engine, each.engine, -(each.score.cer or 0))
        )
        scale = max((each.cer_interval[1] for each in result.leaderboard or () if each.cer_interval), default=0) or 1
        return _render("evaluation.html", result=result, entries=worst_first, scale=scale)
