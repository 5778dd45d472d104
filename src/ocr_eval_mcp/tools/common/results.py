"""Result models that several tools share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
)

from ocr_eval_mcp.errors import Problem, printable
from ocr_eval_mcp.fusion.doubts import doubtful_words
from ocr_eval_mcp.geometry import enclosing
from ocr_eval_mcp.model import LOW_CONFIDENCE, Block, BlockKind, Line, Page, Word, join_words, mean_confidence, text_of

MOST_DOUBTFUL = 50
# The least that a doubt's context adds to it, if its line has that much.
CONTEXT_CHARS = 4
TELLING_CHARS = 3
BOOKKEEPING = [
    "engine",
    "engines_used",
    "mean_confidence",
    "line_count",
    "low_confidence_count",
    "width",
    "height",
    "rotation",
    "lang",
    "elapsed_s",
]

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
    # With what stands on each side of it in its line.
    context: str | None = optional()
    alternatives: list[str] = []
    bbox: Bbox = None

    @classmethod
    def of(cls, page: Page, line: Line, at: int) -> Doubt:
        word, context = line.words[at], _context(line.words, at)
        return cls(
            text=word.text,
            context=context if context != word.text else None,
            alternatives=list(word.alternatives),
            bbox=page.shown(word.box),
        )

    def in_brief(self, page_text: str) -> Doubt:
        """With its context only if the word does not tell its place, and one alternative that has other letters."""
        tells_place = len(self.text) >= TELLING_CHARS and page_text.count(self.text) == 1
        others = [each for each in self.alternatives if _letters(each) != _letters(self.text)]
        return Doubt(text=self.text, context=None if tells_place else self.context, alternatives=others[:1])


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def _context(words: Sequence[Word], at: int) -> str:
    """Whole words, first from before it, where a label stands."""
    start, stop = at, at + 1
    while len(join_words(words[start:stop])) < len(words[at].text) + CONTEXT_CHARS and stop - start < len(words):
        if start:
            start -= 1
        else:
            stop += 1
    return join_words(words[start:stop])


class PageResult(Result):
    page: int
    engine: str = ""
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
    is_brief: bool = Field(False, exclude=True)

    def in_brief(self) -> PageResult:
        """As one of many pages whose text is all that was asked for."""
        doubts = [doubt.in_brief(self.text) for doubt in self.doubtful]
        return self.model_copy(update={"is_brief": True, "doubtful": doubts})

    # A return type would take the place of the fields in the output schema.
    @model_serializer(mode="wrap")
    def _without_bookkeeping(self, serialise: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        fields = serialise(self)
        if not self.is_brief:
            return fields
        left_out = set(BOOKKEEPING)
        if self.error is None:
            left_out.add("error")
        if self.doubtful_count <= len(self.doubtful):
            left_out.add("doubtful_count")
        brief = {name: value for name, value in fields.items() if name not in left_out}
        return brief | {"doubtful": [doubt.model_dump(exclude_defaults=True) for doubt in self.doubtful]}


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
    sent = {id(word): (line, at) for line in lines for at, word in enumerate(line.words)}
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
            Doubt.of(page, *sent[id(word)])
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
