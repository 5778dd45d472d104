"""Getting a page read: from the cache if it is there, else from workers."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ocr_eval_mcp import jobs
from ocr_eval_mcp.documents.corrections.applying import corrected
from ocr_eval_mcp.documents.corrections.store import CorrectionStore
from ocr_eval_mcp.documents.vision import ModelReader, Question, needs_model
from ocr_eval_mcp.engines.registry import Spec
from ocr_eval_mcp.engines.selection import Route, Selection, engine_name
from ocr_eval_mcp.errors import OcrError, Problem
from ocr_eval_mcp.fusion.result import FusionResult, OutsideText
from ocr_eval_mcp.job_types import Options, PageRef, TextLayer
from ocr_eval_mcp.jobs import Job
from ocr_eval_mcp.model import Page, mean_confidence, total_usage
from ocr_eval_mcp.pipeline.layer import NO_LAYER, Layer
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.runtime.host import key_of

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
        self._models: dict[str, ModelReader] = {}

    @classmethod
    async def ready(cls, call: Call, options: Options, engine: str | None = None) -> Reader:
        """Fails if the engine cannot be used. Probing runs programs, so it is kept off the event loop."""
        with_models = engine is None or engine_name(engine) != "auto"
        engines = await asyncio.to_thread(Selection, call.registry, options.languages, with_models)
        if engine is not None:
            engines.specs(engine)
        return cls(call, options, engines)

    async def read(self, ref: PageRef, engine: str, text_layer: TextLayer = "never") -> Page:
        """With the stored corrections."""
        return await self.correct(ref, await self.read_uncorrected(ref, engine, text_layer))

    async def correct(self, ref: PageRef, page: Page) -> Page:
        corrections = CorrectionStore(self.call.settings.corrections_dir).on_page(ref.digest, ref.number)
        return await asyncio.to_thread(corrected, page, corrections) if corrections else page

    async def read_uncorrected(self, ref: PageRef, engine: str, text_layer: TextLayer = "never") -> Page:
        """The engine's own work, which is what gets scored."""
        options = replace(self.options, text_layer=text_layer if ref.is_pdf else "never")
        route = None if engine_name(engine) == "consensus" else self.engines.route(engine)
        if route and not route.engine.vision:
            key = self._reading_key(ref, options, NO_LAYER, route)
            return await self._cached(ref, key, Page, jobs.read_page(ref, options, route))
        layer = NO_LAYER
        if options.text_layer != "never":
            layer = await self._cached(ref, self._key(ref, options, "layer"), Layer, jobs.read_layer(ref, options))
        if layer.page and not layer.regions:
            return layer.page
        if route:
            page = await self._model_page(ref, route.engine, layer, {})
        else:
            page = await self.consensus(ref, await self.readings(ref, self.engines.local, layer), layer)
        if layer == NO_LAYER:
            return page
        sources = self._fusion_key(ref, page.engines_used, layer) if not route else route.fingerprint
        key = self._key(ref, options, "merged", sources, page.text, page.warnings, page.applied)
        return replace(await self._cached(ref, key, Page, jobs.merge_layer(layer, page)), usage=page.usage)

    async def structured(self, ref: PageRef, page: Page) -> Page:
        """A reading with the blocks that Markdown is written from. One without boxes stays as it is."""
        if page.is_generated or not any(word.box for word in page.words):
            return page
        key = self._key(ref, self.options, "structure", page.source, page.to_shown, page.lines)
        found = await self._cached(ref, key, Page, jobs.find_structure(ref, self.options, page))
        return replace(page, lines=found.lines, blocks=found.blocks, elapsed_s=page.elapsed_s + found.elapsed_s)

    async def readings(self, ref: PageRef, specs: Sequence[Spec], layer: Layer = NO_LAYER) -> Readings:
        """Each engine's OCR of the page, or of the layer's regions. Each has a job of its own, and fails alone."""
        readings = await self._local_readings(ref, [spec for spec in specs if not spec.vision], layer)
        readings |= await self._model_readings(ref, [spec for spec in specs if spec.vision], layer, readings)
        return {spec.name: readings[spec.name] for spec in specs}

    async def _local_readings(self, ref: PageRef, specs: Sequence[Spec], layer: Layer) -> Readings:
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

    async def _model_readings(self, ref: PageRef, specs: Sequence[Spec], layer: Layer, local: Readings) -> Readings:
        async def read(spec: Spec) -> Page | Problem:
            try:
                return await self._model_page(ref, spec, layer, local)
            except OcrError as error:
                return error.problem

        return dict(zip((spec.name for spec in specs), await asyncio.gather(*map(read, specs)), strict=True))

    async def _model_page(self, ref: PageRef, spec: Spec, layer: Layer, local: Readings) -> Page:
        if spec.name not in self._models:
            self._models[spec.name] = ModelReader(
                self.call, spec, lambda ref, key, job: self._cached(ref, key, Page, job)
            )
        question = Question(ref, self.options, layer, partial(self._witnesses, ref, layer, local))
        return await self._models[spec.name].read(question)

    async def _witnesses(self, ref: PageRef, layer: Layer, local: Readings) -> list[Page]:
        """What a model is checked against: the readings at hand that stood the page upright, or else that of `auto`."""
        pages = [local.get(spec.name) for spec in self.engines.local if not spec.untouched]
        if rated := [page for page in pages if isinstance(page, Page) and mean_confidence(page.words) is not None]:
            return rated
        route, layer = self.engines.witness(), layer if layer.regions else NO_LAYER
        options = self.options if self.engines.local else replace(self.options, languages=())
        key = self._reading_key(ref, options, layer, route)
        return [await self._cached(ref, key, Page, jobs.read_prepared(ref, options, layer, route, None))]

    async def judge(
        self, ref: PageRef, readings: Readings, texts: Sequence[OutsideText] = (), layer: Layer = NO_LAYER
    ) -> FusionResult:
        pages = good_pages(readings)
        # A model that is asked again may answer otherwise.
        answers = [page.text for page in pages if page.is_generated]
        key = key_of(ref.digest, self._fusion_key(ref, [page.engine for page in pages], layer), list(texts), answers)
        if len(answers) == len(pages):
            # Only a local engine is evidence of what is printed.
            pages = [*await self._witnesses(ref, layer, {}), *pages]
        return await self._cached(ref, key, FusionResult, jobs.judge_page(ref, self.options, layer, pages, texts))

    async def consensus(self, ref: PageRef, readings: Readings, layer: Layer = NO_LAYER) -> Page:
        """Of the local engines' readings, and of the everyday models that the page calls for."""
        models = self.engines.models
        sparing = [spec for spec in models if spec.vision and spec.vision.only_when_doubtful]
        has_page = any(isinstance(each, Page) for each in readings.values())
        if sparing and has_page and not needs_model(await self.judge(ref, readings, layer=layer)):
            models = [spec for spec in models if spec not in sparing]
        answers = await self._model_readings(ref, models, layer, readings)
        # For a few words in a picture, a model's reading is a local engine's.
        readings = readings | {
            name: each for name, each in answers.items() if isinstance(each, Problem) or each.is_generated
        }
        fused = (await self.judge(ref, readings, layer=layer)).fused
        notes = [
            f"{name} is not in this consensus: {each.message}"
            for name, each in readings.items()
            if isinstance(each, Problem)
        ]
        if len(fused.engines_used) == 1 and fused.lines:
            notes.append(f"Only {fused.engines_used[0]} read this page well enough to vote, so nothing confirms it.")
        usage = total_usage(page.usage for page in good_pages(readings))
        return replace(fused, warnings=(*fused.warnings, *notes), markdown=None, usage=usage)

    def _key(self, ref: PageRef, options: Options, *parts: object) -> str:
        if not ref.is_pdf:
            options = replace(options, dpi=0)
        return key_of(ref.digest, ref.number, options, options.password if ref.is_secret else "", *parts)

    def _reading_key(self, ref: PageRef, options: Options, layer: Layer, route: Route) -> str:
        regions = [[round(edge) for edge in region.box] for region in layer.regions]
        return self._key(ref, options, regions, route.fingerprint)

    def _fusion_key(self, ref: PageRef, engines: Sequence[str], layer: Layer) -> str:
        routes = (self.engines.route(self.engines.registry.get(name)) for name in engines)
        return key_of(ref.digest, "fused", [self._reading_key(ref, self.options, layer, route) for route in routes])

    async def _cached[Stored](self, ref: PageRef, key: str, kind: type[Stored], job: Job[Stored]) -> Stored:
        return self._recall(ref, key, kind) or await self._work(ref, key, job)

    def _recall[Stored](self, ref: PageRef, key: str, kind: type[Stored]) -> Stored | None:
        if not ref.is_secret and (data := self.call.host.cache.get(key)):
            with contextlib.suppress(ValidationError):
                stored: Stored = _codec(kind).validate_json(data)
                return stored
        return None

    async def _work[Stored](self, ref: PageRef, key: str, job: Job[Stored]) -> Stored:
        def keep(value: Stored) -> None:
            if not ref.is_secret and self.call.host.cache.limit:
                self.call.host.cache.put(key, _codec(type(value)).dump_json(value, exclude_defaults=True))

        # A failure names its file, so copies of one file do not share a job.
        return await self.call.work(key_of(ref.digest, key, ref.source.path), job, keep)
