"""Getting a page read: from the cache if it is there, else from workers."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from ocr_eval_mcp import jobs
from ocr_eval_mcp.engines.registry import Spec
from ocr_eval_mcp.engines.selection import Route, Selection, engine_name
from ocr_eval_mcp.errors import OcrError, Problem
from ocr_eval_mcp.fusion.result import FusionResult, OutsideText
from ocr_eval_mcp.job_types import Options, PageRef, TextLayer
from ocr_eval_mcp.jobs import Job
from ocr_eval_mcp.model import Page
from ocr_eval_mcp.pipeline.layer import NO_LAYER, Layer
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.runtime.host import key_of

Stored = TypeVar("Stored")
Readings = dict[str, Page | Problem]

_codec: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def good_pages(readings: Readings) -> list[Page]:
    """The readings that succeeded; the first failure if there are none."""
    pages = [page for page in readings.values() if isinstance(page, Page)]
    if not pages:
        raise OcrError.of(next(problem for problem in readings.values() if isinstance(problem, Problem)))
    return pages


class Reader:
    def __init__(self, call: Call, options: Options, engines: Selection) -> None:
        self.call, self.options, self.engines = call, options, engines

    @classmethod
    async def ready(cls, call: Call, options: Options, engine: str | None = None) -> Reader:
        """Fails if the engine cannot be used. Probing runs programs, so it is kept off the event loop."""
        engines = await asyncio.to_thread(Selection, call.registry, options.languages)
        if engine is not None:
            engines.specs(engine)
        return cls(call, options, engines)

    async def read(self, ref: PageRef, engine: str, text_layer: TextLayer = "never") -> Page:
        options = replace(self.options, text_layer=text_layer if ref.is_pdf else "never")
        if engine_name(engine) != "consensus":
            route = self.engines.route(engine)
            key = self._reading_key(ref, options, NO_LAYER, route)
            return await self._cached(ref, key, Page, jobs.read_page(ref, options, route))
        layer = NO_LAYER
        if options.text_layer != "never":
            layer = await self._cached(ref, self._key(ref, options, "layer"), Layer, jobs.read_layer(ref, options))
        if layer.page and not layer.regions:
            return layer.page
        page = await self.consensus(ref, await self.readings(ref, self.engines.usable, layer), layer)
        if layer == NO_LAYER:
            return page
        key = self._key(
            ref, options, "merged", self._fusion_key(ref, page.engines_used, layer), page.text, page.warnings
        )
        return await self._cached(ref, key, Page, jobs.merge_layer(layer, page))

    async def readings(self, ref: PageRef, specs: Sequence[Spec], layer: Layer = NO_LAYER) -> Readings:
        """Each engine's OCR of the page, or of the layer's regions. Each has a job of its own, and fails alone."""
        layer = layer if layer.regions else NO_LAYER
        routes = {spec.name: self.engines.route(spec) for spec in specs}
        keys = {name: self._reading_key(ref, self.options, layer, route) for name, route in routes.items()}
        known = {name: self._recall(ref, key, Page) for name, key in keys.items()}
        sharing = [spec for spec in specs if not known[spec.name] and not spec.untouched]
        prepared = None
        if len(sharing) > 1:
            route = routes[sharing[0].name]
            key = key_of(ref.digest, "prepared", keys[sharing[0].name], ref.source.path)
            prepared = await self.call.work(key, jobs.prepare_page(ref, self.options, layer, route))

        async def read(spec: Spec) -> Page | Problem:
            job = jobs.read_prepared(ref, self.options, layer, routes[spec.name], prepared if spec in sharing else None)
            try:
                return known[spec.name] or await self._work(ref, keys[spec.name], job)
            except OcrError as error:
                return error.problem

        return dict(zip(routes, await asyncio.gather(*map(read, specs)), strict=True))

    async def judge(
        self, ref: PageRef, readings: Readings, texts: Sequence[OutsideText] = (), layer: Layer = NO_LAYER
    ) -> FusionResult:
        pages = good_pages(readings)
        key = key_of(ref.digest, self._fusion_key(ref, [page.engine for page in pages], layer), list(texts))
        return await self._cached(ref, key, FusionResult, jobs.judge_page(ref, self.options, layer, pages, texts))

    async def consensus(self, ref: PageRef, readings: Readings, layer: Layer = NO_LAYER) -> Page:
        fused = (await self.judge(ref, readings, layer=layer)).fused
        notes = [
            f"{name} is not in this consensus: {each.message}"
            for name, each in readings.items()
            if isinstance(each, Problem)
        ]
        if len(fused.engines_used) == 1 and fused.lines:
            notes.append(f"Only {fused.engines_used[0]} read this page well enough to vote, so nothing confirms it.")
        return replace(fused, warnings=(*fused.warnings, *notes))

    def _key(self, ref: PageRef, options: Options, *parts: object) -> str:
        if not ref.is_pdf:
            options = replace(options, dpi=0)
        return key_of(ref.digest, ref.number, options, options.password if ref.is_secret else "", *parts)

    def _reading_key(self, ref: PageRef, options: Options, layer: Layer, route: Route) -> str:
        regions = [[round(edge) for edge in region.box] for region in layer.regions]
        return self._key(ref, options, regions, route.fingerprint)

    def _fusion_key(self, ref: PageRef, engines: Sequence[str], layer: Layer) -> str:
        routes = map(self.engines.route, engines)
        return key_of(ref.digest, "fused", [self._reading_key(ref, self.options, layer, route) for route in routes])

    async def _cached(self, ref: PageRef, key: str, kind: type[Stored], job: Job[Stored]) -> Stored:
        return self._recall(ref, key, kind) or await self._work(ref, key, job)

    def _recall(self, ref: PageRef, key: str, kind: type[Stored]) -> Stored | None:
        if not ref.is_secret and (data := self.call.host.cache.get(key)):
            with contextlib.suppress(ValidationError):
                stored: Stored = _codec(kind).validate_json(data)
                return stored
        return None

    async def _work(self, ref: PageRef, key: str, job: Job[Stored]) -> Stored:
        def keep(value: Stored) -> None:
            if not ref.is_secret and self.call.host.cache.limit:
                self.call.host.cache.put(key, _codec(type(value)).dump_json(value, exclude_defaults=True))

        # A failure names its file, so copies of one file do not share a job.
        return await self.call.work(key_of(ref.digest, key, ref.source.path), job, keep)
