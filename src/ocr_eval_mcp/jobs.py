"""Typed handles of all that workers do. A job imports its code only when it runs, so the server never loads it."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Concatenate

if TYPE_CHECKING:
    from ocr_eval_mcp.editing.marks import Edited, Mark, Remains, Window
    from ocr_eval_mcp.editing.matching import Hit
    from ocr_eval_mcp.engines.openai.answer import Answer
    from ocr_eval_mcp.engines.registry import Spec
    from ocr_eval_mcp.engines.selection import Route
    from ocr_eval_mcp.fs.files import Source
    from ocr_eval_mcp.fusion.result import FusionResult, OutsideText
    from ocr_eval_mcp.job_types import Options, PageRef, WorkerContext
    from ocr_eval_mcp.model import Page, Table
    from ocr_eval_mcp.optical.costs import PackedPage
    from ocr_eval_mcp.pipeline.layer import Layer
    from ocr_eval_mcp.scoring.metrics import Score
    from ocr_eval_mcp.scoring.normalise import Mode
    from ocr_eval_mcp.search.locate import Query


_bodies: dict[str, Callable[..., Any]] = {}


@dataclass(frozen=True)
class Job[Result]:
    name: str
    arguments: tuple[Any, ...]

    def run(self, context: WorkerContext) -> Result:
        result: Result = _bodies[self.name](context, *self.arguments)
        return result


def _job[**Arguments, Result](
    body: Callable[Concatenate[WorkerContext, Arguments], Result],
) -> Callable[Arguments, Job[Result]]:
    """Calling the function, less its context, then gives a job to hand to `Call.work`."""
    _bodies[body.__name__] = body

    def handle(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Job[Result]:
        assert not keywords, "a job's arguments are positional"
        return Job(body.__name__, arguments)

    return handle


def load_reading_code() -> None:
    """For a worker that has time before its first page."""
    importlib.import_module("ocr_eval_mcp.pipeline.fallback")


@_job
def count_pdf_pages(context: WorkerContext, source: Source, password: str) -> tuple[int, bool]:
    from ocr_eval_mcp.pdf.loading import count_pages

    return count_pages(source, password)


@_job
def read_page(context: WorkerContext, ref: PageRef, options: Options, route: Route) -> Page:
    from ocr_eval_mcp.pipeline.page import read_page

    return read_page(context, ref, options, route)


@_job
def read_layer(context: WorkerContext, ref: PageRef, options: Options) -> Layer:
    from ocr_eval_mcp.pipeline.page import read_layer

    return read_layer(ref, options)


@_job
def prepare_page(context: WorkerContext, ref: PageRef, options: Options, layer: Layer, route: Route) -> bytes:
    from ocr_eval_mcp.pipeline.page_input import PageInput
    from ocr_eval_mcp.pipeline.preparation import prepare

    return prepare(context, PageInput(ref, options, layer), route).packed()


@_job
def read_prepared(
    context: WorkerContext, ref: PageRef, options: Options, layer: Layer, route: Route, prepared: bytes | None
) -> Page:
    from ocr_eval_mcp.pipeline.page import read_pixels
    from ocr_eval_mcp.pipeline.page_input import PageInput
    from ocr_eval_mcp.pipeline.preparation import Preparation

    return read_pixels(context, PageInput(ref, options, layer), route, Preparation.of(prepared) if prepared else None)


@_job
def picture_for_model(
    context: WorkerContext, ref: PageRef, options: Options, layer: Layer, rotation: int, longest_side: int
) -> bytes:
    from ocr_eval_mcp.pipeline.page_input import PageInput
    from ocr_eval_mcp.pipeline.vision.picture import picture_for_model

    return picture_for_model(PageInput(ref, options, layer), rotation, longest_side)


@_job
def page_of_answer(
    context: WorkerContext,
    ref: PageRef,
    options: Options,
    layer: Layer,
    spec: Spec,
    answer: Answer,
    witnesses: Sequence[Page],
) -> Page:
    from ocr_eval_mcp.pipeline.page_input import PageInput
    from ocr_eval_mcp.pipeline.vision.checking import page_of_answer

    return page_of_answer(context, PageInput(ref, options, layer), spec, answer, witnesses)


@_job
def judge_page(
    context: WorkerContext,
    ref: PageRef,
    options: Options,
    layer: Layer,
    pages: Sequence[Page],
    texts: Sequence[OutsideText],
) -> FusionResult:
    from ocr_eval_mcp.pipeline.judging import judge_page
    from ocr_eval_mcp.pipeline.page_input import PageInput

    return judge_page(PageInput(ref, options, layer), pages, texts)


@_job
def merge_layer(context: WorkerContext, layer: Layer, reading: Page) -> Page:
    from ocr_eval_mcp.pipeline.page import merge_layer

    return merge_layer(layer, reading)


@_job
def find_structure(context: WorkerContext, ref: PageRef, options: Options, page: Page) -> Page:
    from ocr_eval_mcp.pipeline.page_input import PageInput
    from ocr_eval_mcp.pipeline.structure import find_structure

    return find_structure(PageInput(ref, options), page)


@_job
def score(context: WorkerContext, truth: str, pages: Sequence[str], mode: Mode) -> Score:
    from ocr_eval_mcp.scoring.metrics import score

    return score(truth, pages, mode)


@_job
def score_tables(context: WorkerContext, groups: Sequence[tuple[list[Table], list[Table]]], mode: Mode) -> list[float]:
    from ocr_eval_mcp.scoring.teds import table_scores

    return [score for reference, hypothesis in groups for score in table_scores(reference, hypothesis, mode)]


@_job
def match_pages(context: WorkerContext, pages: Sequence[tuple[int, Page]], queries: Sequence[Query]) -> list[list[Hit]]:
    from ocr_eval_mcp.editing.matching import match_pages

    return match_pages(pages, queries)


@_job
def preview_edit(context: WorkerContext, ref: PageRef, options: Options, marks: Sequence[Mark]) -> bytes:
    from ocr_eval_mcp.editing.applying import preview

    return preview(ref, options, marks)


@_job
def commit_edit(context: WorkerContext, ref: PageRef, password: str, marks: Sequence[Mark], name: str) -> Edited:
    from ocr_eval_mcp.editing.applying import commit

    return commit(ref, password, marks, name)


@_job
def erase_page(
    context: WorkerContext, ref: PageRef, options: Options, reading: Page, marks: Sequence[Mark], erased: Sequence[str]
) -> Remains:
    if ref.is_pdf:
        from ocr_eval_mcp.editing.rebuild import rebuild_page

        return rebuild_page(ref, options, reading, marks, erased)
    from ocr_eval_mcp.editing.remains import image_page

    return image_page(reading, marks, erased)


@_job
def bind_pages(context: WorkerContext, pages: Sequence[bytes], password: str) -> bytes:
    from ocr_eval_mcp.editing.rebuild import bind_pages

    return bind_pages(pages, password)


@_job
def searchable_pdf(
    context: WorkerContext, ref: PageRef, options: Options, pages: Sequence[tuple[int, Page]]
) -> tuple[bytes, list[str]]:
    from ocr_eval_mcp.pdf.searchable import searchable_pdf

    return searchable_pdf(ref, options, pages)


@_job
def page_sizes(context: WorkerContext, ref: PageRef, options: Options, numbers: Sequence[int]) -> list[tuple[int, int]]:
    from ocr_eval_mcp.editing.view import page_sizes

    return page_sizes(ref, options, numbers)


@_job
def raster(context: WorkerContext, ref: PageRef, options: Options) -> bytes:
    from ocr_eval_mcp.editing.view import raster

    return raster(ref, options)


@_job
def view(
    context: WorkerContext,
    ref: PageRef,
    options: Options,
    region: Sequence[int],
    boxes: Sequence[tuple[str, Sequence[int]]],
) -> tuple[bytes, tuple[int, int], list[int], float]:
    from ocr_eval_mcp.editing.view import view

    return view(ref, options, region, boxes)


@_job
def illustrate(
    context: WorkerContext, ref: PageRef, options: Options, regions: Sequence[Sequence[int]]
) -> tuple[bytes, list[bytes]]:
    from ocr_eval_mcp.editing.view import illustrate

    return illustrate(ref, options, regions)


@_job
def review_crops(context: WorkerContext, ref: PageRef, options: Options, windows: Sequence[Window]) -> list[bytes]:
    from ocr_eval_mcp.editing.crops import crops

    return crops(ref, options, windows)


@_job
def review_sheets(context: WorkerContext, crops: Sequence[bytes], room: float) -> tuple[list[bytes], int]:
    from ocr_eval_mcp.editing.crops import sheets

    return sheets(crops, room)


@_job
def pack_pages(
    context: WorkerContext, files: Sequence[tuple[str, str]], first: int, count: int, room: float
) -> tuple[list[PackedPage], list[bytes]]:
    from ocr_eval_mcp.optical.pages import pack_pages

    return pack_pages(files, first, count, room)
