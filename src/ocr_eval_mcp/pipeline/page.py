"""The stages that a page goes through, and which engine reads it.

Stages import what is slow to load only when they run, so a PDF's own text never waits for an OCR model.
"""

import time
from dataclasses import replace
from typing import TYPE_CHECKING

from ocr_eval_mcp.engines.selection import Route
from ocr_eval_mcp.job_types import Options, PageRef, WorkerContext
from ocr_eval_mcp.model import Page
from ocr_eval_mcp.pipeline.layer import NO_LAYER, Layer
from ocr_eval_mcp.pipeline.page_input import PageInput

if TYPE_CHECKING:
    from ocr_eval_mcp.pipeline.preparation import Preparation


def read_page(context: WorkerContext, ref: PageRef, options: Options, route: Route) -> Page:
    """One reading, in one job. A consensus takes the same stages, with a job for each engine."""
    layer = read_layer(ref, options)
    if layer.page and not layer.regions:
        return layer.page
    reading = read_pixels(context, PageInput(ref, options, layer), route)
    return merge_layer(layer, reading)


def read_layer(ref: PageRef, options: Options) -> Layer:
    if options.text_layer == "never":
        return NO_LAYER
    from ocr_eval_mcp.pipeline.text_layer import layer_of

    started = time.perf_counter()
    layer = layer_of(ref, options)
    ref.source.require_unchanged()
    if layer.page is None:
        return layer
    return replace(layer, page=replace(layer.page, elapsed_s=time.perf_counter() - started))


def read_pixels(context: WorkerContext, given: PageInput, route: Route, prepared: Preparation | None = None) -> Page:
    """OCR by the route's engine or, if the page is in a script that it lacks, by the first fallback that has it."""
    from ocr_eval_mcp.pipeline.fallback import read_by_best
    from ocr_eval_mcp.pipeline.preparation import prepare
    from ocr_eval_mcp.pipeline.reading import run_engine

    started = time.perf_counter() - (prepared.seconds if prepared else 0.0)
    if prepared is None and not route.engine.untouched:
        prepared = prepare(context, given, route)
    page = read_by_best(context, given, route, prepared) if prepared else run_engine(context, given, route, None)
    given.ref.source.require_unchanged()
    return replace(page, elapsed_s=time.perf_counter() - started)


def merge_layer(layer: Layer, reading: Page) -> Page:
    """The reading of the layer's regions joins its text. That of a whole page says why the layer was no use."""
    if layer.regions:
        from ocr_eval_mcp.pipeline.regions import with_regions

        return with_regions(layer, reading)
    if layer.refusal:
        return replace(reading, applied=(f"OCR of the whole page: {layer.refusal}", *reading.applied))
    return reading
