"""What a worker is asked to do with a PDF page's own text."""

from __future__ import annotations

import time
from dataclasses import replace
from functools import lru_cache

from ocr_eval_mcp.fs.files import Source
from ocr_eval_mcp.job_types import Options, PageRef, WorkerContext
from ocr_eval_mcp.model import Page
from ocr_eval_mcp.pdf import loading
from ocr_eval_mcp.pipeline.font_check import Key
from ocr_eval_mcp.pipeline.layer import Layer
from ocr_eval_mcp.pipeline.regions import with_regions
from ocr_eval_mcp.pipeline.text_layer import checked_layer, unchecked_layer


@lru_cache(maxsize=1)
def _verified_glyphs(source: Source) -> set[Key]:
    return set()


def read_layer(context: WorkerContext, ref: PageRef, options: Options, checked: bool) -> Layer:
    started = time.perf_counter()
    page = loading.shared_page(ref.source, options.password, ref.number)
    if checked:
        layer = checked_layer(page, options.dpi, _verified_glyphs(ref.source))
    else:
        layer = unchecked_layer(page, options.dpi)
    ref.source.require_unchanged()
    if layer.page is None:
        return layer
    return replace(layer, page=replace(layer.page, elapsed_s=time.perf_counter() - started))


def add_regions(context: WorkerContext, layer: Layer, reading: Page) -> Page:
    return with_regions(layer, reading)
