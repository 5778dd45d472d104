"""view_page: a page or a part of it as a picture, so that a vision model can settle a doubt by looking."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from pydantic import Field

from ocr_eval_mcp import jobs
from ocr_eval_mcp.documents.pages import open_document, page_numbers
from ocr_eval_mcp.documents.reader import Reader
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.fusion.doubts import doubtful_words
from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.job_types import PageRef
from ocr_eval_mcp.model import Line, Word
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.runtime.cursor import State
from ocr_eval_mcp.runtime.host import key_of
from ocr_eval_mcp.tools.common.pictures import Illustrated
from ocr_eval_mcp.tools.common.reply import fit
from ocr_eval_mcp.tools.common.requests import OnePageArguments
from ocr_eval_mcp.tools.common.results import Bbox, PathText, Rate, Result, optional


class ViewPage(OnePageArguments):
    path: str = Field(description="An image or PDF.")
    page: int = Field(1, ge=1, description="The page, from 1.")
    bbox: list[int] = Field(
        [],
        max_length=4,
        description="[x0, y0, x1, y1] as in other results, to see only that region. Empty: the whole page.",
    )
    overlay: Literal["none", "boxes", "words", "disputes"] = Field(
        "none",
        description=(
            "What to draw: each line's box, each word's, or numbered disputes (doubtful words if there is one engine)."
        ),
    )


class Drawn(Result):
    label: str
    bbox: list[int]
    text: str
    readings: dict[str, str] | None = optional()


class View(Illustrated):
    path: PathText
    page: int
    width: int | None = None
    height: int | None = None
    bbox: Bbox = None
    # Pixels of the picture for each pixel of the page.
    scale: Rate | None = None
    box_count: int = 0
    disputes: list[Drawn] | None = optional()
    next_cursor: str | None = None


async def _overlay(reader: Reader, ref: PageRef, request: ViewPage) -> list[Drawn]:
    if request.overlay == "none":
        return []
    can_fuse = request.overlay == "disputes" and request.engine in ("auto", "consensus") and reader.engines.can_fuse
    page = (
        await reader.read(ref, "consensus") if can_fuse else await reader.read(ref, request.engine, request.text_layer)
    )
    items: list[tuple[Box | None, str, dict[str, str] | None]]
    if can_fuse:
        items = [(each.box, each.chosen, each.readings) for each in sorted(page.disputes, key=lambda each: -each.risk)]
    else:
        kinds: dict[str, Iterable[Line | Word]] = {
            "boxes": page.lines,
            "words": page.words,
            "disputes": doubtful_words(page),
        }
        items = [(part.box, part.text, None) for part in kinds[request.overlay]]
    region = Box(*(request.bbox or (0, 0, page.width, page.height)))
    placed = [(edges, text, readings) for box, text, readings in items if (edges := page.shown(box))]
    inside = [item for item in placed if min(region.x_overlap(Box(*item[0])), region.y_overlap(Box(*item[0]))) > 0]
    is_numbered = request.overlay == "disputes"
    return [
        Drawn(label=str(at) if is_numbered else "", bbox=edges, text=text, readings=readings)
        for at, (edges, text, readings) in enumerate(inside, 1)
    ]


async def view_page(call: Call, request: ViewPage) -> View:
    path = call.guard.locate(request.path)
    if len(request.bbox) not in (0, 4):
        raise OcrError("invalid_argument", "bbox needs four numbers.", "Give [x0, y0, x1, y1], or leave it out.")
    state, reader = (
        State.resume(call, request, request.cursor),
        await Reader.ready(call, request.options(call.settings), request.engine),
    )
    call.single_page = True

    async def look() -> View:
        document = await open_document(call, path, request.password)
        ref = replace(document, number=page_numbers(str(request.page), document.page_count)[0])
        drawn = await _overlay(reader, ref, request)
        boxes = [(each.label, each.bbox) for each in drawn]
        key = key_of(ref.digest, "view", request.model_dump(exclude={"cursor"}), boxes)
        picture, (width, height), shown, scale = await call.work(
            key, jobs.view(ref, reader.options, request.bbox, boxes)
        )
        result = View(
            pictures=[picture],
            path=str(path),
            page=request.page,
            width=width,
            height=height,
            bbox=shown,
            scale=scale,
            box_count=len(drawn),
            disputes=drawn if request.overlay == "disputes" else None,
        )
        fit(call, result, "disputes")
        return result

    with call.until_deadline():
        return await call.in_time(look())
    return View(path=str(path), page=request.page, next_cursor=state.suspend(call, request))
