"""Result models that several tools share."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from ocr_eval_mcp.errors import Problem, printable
from ocr_eval_mcp.fusion.doubts import doubtful_words
from ocr_eval_mcp.model import LOW_CONFIDENCE, Block, BlockKind, Line, Page, enclosing, mean_confidence, text_of

MOST_DOUBTFUL = 50

Rate = Annotated[float, AfterValidator(lambda value: round(value, 4))]
Seconds = Annotated[float, AfterValidator(lambda value: round(value, 3))]
PathText = Annotated[str, BeforeValidator(lambda path: printable(str(path)))]
Bbox = list[int] | None


def optional() -> Any:
    """A field that is left out of the reply unless it applies."""
    return Field(default=None, exclude_if=lambda value: value is None)


class Result(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Progress(Result):
    pages_done: int = 0
    pages_total: int | None = None
    eta_s: float | None = None
    next_cursor: str | None = None
    hint: str | None = optional()


class Failure(Result):
    path: PathText
    page: int | None = None
    engine: str | None = optional()
    ok: Literal[False] = False
    error: Problem


class PageWarning(Result):
    path: PathText
    page: int | None
    warning: str

    @classmethod
    def of(cls, path: Path, number: int, page: Page) -> list[PageWarning]:
        return [cls(path=str(path), page=number, warning=warning) for warning in page.warnings]


class WordResult(Result):
    text: str
    confidence: Rate | None
    bbox: Bbox


class LineResult(WordResult):
    words: list[WordResult] | None = optional()


class BlockResult(Result):
    kind: BlockKind
    text: str
    bbox: Bbox
    # Of a heading or a list item.
    level: int | None = optional()

    @classmethod
    def of(cls, page: Page, block: Block, lines: Sequence[Line]) -> BlockResult:
        bbox = page.shown(enclosing(line.box for line in lines))
        return cls(kind=block.kind, text=text_of(lines), bbox=bbox, level=block.level or None)


class Doubt(Result):
    text: str
    alternatives: list[str]
    bbox: Bbox


class PageResult(Result):
    page: int
    engine: str
    engines_used: list[str] = []
    ok: bool = True
    text: str = ""
    # The rest of this page's text comes with the next cursor.
    continues: bool | None = optional()
    mean_confidence: Rate | None = None
    line_count: int = 0
    low_confidence_count: int = 0
    doubtful_count: int = 0
    doubtful: list[Doubt] = []
    width: int | None = None
    height: int | None = None
    rotation: int = 0
    source: Literal["ocr", "text_layer"] = "ocr"
    lang: str | None = optional()
    applied: list[str] | None = optional()
    corrections_applied: int | None = optional()
    lines: list[LineResult] | None = optional()
    blocks: list[BlockResult] | None = optional()
    warnings: list[str] = []
    elapsed_s: Seconds = 0.0
    error: Problem | None = None


def line_result(page: Page, line: Line, with_words: bool) -> LineResult:
    words = [
        WordResult(text=word.text, confidence=word.confidence, bbox=page.shown(word.box))
        for word in line.words
        if with_words
    ]
    return LineResult(text=line.text, confidence=line.confidence, bbox=page.shown(line.box), words=words or None)


def page_result(number: int, page: Page, detail: str, lines: Sequence[Line], text: str) -> PageResult:
    """The figures are the whole page's; the text, lines and doubts are those of `lines`."""
    doubts = doubtful_words(page)
    sent = {id(word) for line in lines for word in line.words}
    return PageResult(
        page=number,
        engine=page.engine,
        engines_used=list(page.engines_used),
        text="" if detail == "summary" else text,
        mean_confidence=mean_confidence(page.words),
        line_count=len(page.lines),
        low_confidence_count=sum(
            value is not None and value < LOW_CONFIDENCE for value in (line.confidence for line in page.lines)
        ),
        doubtful_count=len(doubts),
        doubtful=[
            Doubt(text=word.text, alternatives=list(word.alternatives), bbox=page.shown(word.box))
            for word in [word for word in doubts if id(word) in sent and detail != "summary"][:MOST_DOUBTFUL]
        ],
        width=page.width,
        height=page.height,
        rotation=page.rotation,
        source=page.source,
        lang=page.lang or None,
        applied=list(page.applied) or None,
        corrections_applied=page.corrections_applied or None,
        lines=[line_result(page, line, detail == "words") for line in lines] if detail in ("lines", "words") else None,
        warnings=list(page.warnings),
        elapsed_s=page.elapsed_s,
    )
