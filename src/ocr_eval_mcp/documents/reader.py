"""Getting a page read: from the cache if it is there, else from a worker."""

from __future__ import annotations

import asyncio
import contextlib
import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from ocr_eval_mcp.engines.registry import Spec
from ocr_eval_mcp.errors import OcrError, Problem
from ocr_eval_mcp.fusion.result import FusionResult
from ocr_eval_mcp.job_types import Options, PageRef
from ocr_eval_mcp.model import Affine, Page
from ocr_eval_mcp.pipeline.layer import Layer, RegionOptions
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.runtime.host import key_of
from ocr_eval_mcp.text.languages import parse_languages
from ocr_eval_mcp.tools.common.requests import OcrArguments, OnePageArguments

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
    def __init__(self, call: Call, arguments: OcrArguments) -> None:
        self.call, self.registry = call, call.registry
        languages = parse_languages(
            arguments.lang if "lang" in arguments.model_fields_set and arguments.lang else call.settings.lang
        )
        self.options = Options(languages, arguments.dpi, arguments.preprocess, arguments.password)
        self._tesseract = self.registry.get("tesseract")

    @classmethod
    async def ready(cls, call: Call, arguments: OnePageArguments) -> Reader:
        """A reader whose engine is known to be usable. Probing runs programs, so it is kept off the event loop."""
        reader = await asyncio.to_thread(cls, call, arguments)
        await asyncio.to_thread(reader.specs_for, arguments.engine)
        return reader

    def can_fuse(self) -> bool:
        return len({spec.family for spec in self.registry.usable(self.options.languages)}) > 1

    def specs_for(self, engine: str) -> list[Spec]:
        """The engines that a name stands for, once it is sure that they can run."""
        name, languages = engine.strip().lower() or "auto", self.options.languages
        if name == "consensus":
            if not self.can_fuse():
                raise OcrError(
                    "engine_not_available", "consensus needs two engines that can read this.", self.second_engine_hint()
                )
            return self.registry.usable(languages)
        if name == "auto":
            name = "tesseract" if self.registry.get("rapidocr").probe.lacks(languages) else "rapidocr"
            if name == "tesseract" and not self._tesseract.probe.available:
                message = f"Reading {'+'.join(languages)} needs Tesseract."
                raise OcrError("language_not_available", message, self._tesseract.language_hint(languages))
        spec = self.registry.get(name)
        spec.require_ready(languages)
        return [spec]

    def second_engine_hint(self) -> str:
        if not self._tesseract.probe.available:
            return f"Tesseract would be a second engine. {self._tesseract.probe.hint}"
        missing = self._tesseract.probe.lacks(self.options.languages)
        return self._tesseract.language_hint(missing) if missing else "list_engines shows which engines can be used."

    async def read(self, ref: PageRef, engine: str, text_layer: str = "never") -> Page:
        layer = await self._layer(ref, text_layer == "auto") if ref.is_pdf and text_layer != "never" else Layer()
        if layer.page:
            return await self._with_regions(ref, engine, layer, layer.page) if layer.regions else layer.page
        page = await self._ocr(ref, engine)
        if layer.refusal:
            return replace(page, applied=(f"OCR of the whole page: {layer.refusal}", *page.applied))
        return page

    async def _ocr(self, ref: PageRef, engine: str) -> Page:
        return await self.choose(ref, engine, await self.readings(ref, self.specs_for(engine)))

    async def _with_regions(self, ref: PageRef, engine: str, layer: Layer, own: Page) -> Page:
        zoom = (own.dpi or 72) / 72
        upright = Affine(xx=zoom, yy=zoom).then(own.to_shown.inverse())
        reader = copy.copy(self)
        reader.options = RegionOptions(**vars(self.options), regions=layer.regions, upright=upright)
        reading = await reader._ocr(ref, engine)
        key = self._key(ref, reader.options, "with regions", repr(reading.lines), *reading.engines_used)
        page: Page = self._recall(ref, key, Page) or await self.call.work(
            key, "pipeline.layer_jobs:add_regions", layer, reading, keep=self._keeper(ref, key)
        )
        return page

    async def choose(self, ref: PageRef, engine: str, readings: Readings) -> Page:
        """What the engine's name stands for, given the readings of `specs_for` it."""
        name = engine.strip().lower() or "auto"
        if name == "consensus":
            return await self._consensus(ref, readings)
        page = good_pages(readings)[0]
        languages = tuple(code for code in page.lang.split("+") if not self._tesseract.probe.lacks([code]))
        if (
            name == "auto"
            and page.unread_script
            and self._tesseract.probe.available
            and page.lang.startswith(languages[:1])
        ):
            return good_pages(await self.readings(ref, [self._tesseract], replace(self.options, languages=languages)))[
                0
            ]
        return page

    async def _consensus(self, ref: PageRef, readings: Readings) -> Page:
        fused = (await self.verdict(ref, readings)).fused
        notes = [
            f"{name} is not in this consensus: {each.message}"
            for name, each in readings.items()
            if isinstance(each, Problem)
        ]
        if len(fused.engines_used) == 1 and fused.lines:
            notes.append(f"Only {fused.engines_used[0]} read this page well enough to vote, so nothing confirms it.")
        return replace(fused, warnings=(*fused.warnings, *notes))

    async def readings(self, ref: PageRef, specs: Sequence[Spec], options: Options | None = None) -> Readings:
        options = options or self.options
        keys = {spec.name: self._key(ref, options, spec.fingerprint) for spec in specs}
        found: Readings = {name: page for name, key in keys.items() if (page := self._recall(ref, key, Page))}
        if missing := [spec for spec in specs if spec.name not in found]:

            def keep(pages: list[Page | Problem]) -> None:
                for spec, page in zip(missing, pages, strict=True):
                    if isinstance(page, Page):
                        self._store(ref, keys[spec.name], page)

            key = self._key(ref, options, str(ref.source.path), *(spec.name + spec.options for spec in missing))
            pages = await self.call.work(
                key, "pipeline.page:read_page", ref, options, missing, self._tesseract, keep=keep
            )
            found |= {spec.name: page for spec, page in zip(missing, pages, strict=True)}
        return {spec.name: found[spec.name] for spec in specs}

    async def verdict(self, ref: PageRef, readings: Readings) -> FusionResult:
        pages = good_pages(readings)
        specs = [self.registry.get(page.engine) for page in pages]
        key = self._key(ref, self.options, "verdict", *(spec.fingerprint for spec in specs))
        families = {spec.name: spec.family for spec in specs}
        verdict: FusionResult = self._recall(ref, key, FusionResult) or await self.call.work(
            key, "pipeline.page:judge_page", pages, families, keep=self._keeper(ref, key)
        )
        return verdict

    async def _layer(self, ref: PageRef, checked: bool) -> Layer:
        options = Options(dpi=self.options.dpi, password=self.options.password)
        key = self._key(ref, options, "checked layer" if checked else "unchecked layer")
        layer: Layer = self._recall(ref, key, Layer) or await self.call.work(
            key, "pipeline.layer_jobs:read_layer", ref, options, checked, keep=self._keeper(ref, key)
        )
        return layer

    def _key(self, ref: PageRef, options: Options, *engines: str) -> str:
        # Intake asks Tesseract about other scripts, so its packs bear on every engine's reading.
        settings = (options.languages, options.dpi * ref.is_pdf, options.preprocess, options.password * ref.is_secret)
        is_regions = isinstance(options, RegionOptions)
        return key_of(ref.digest, ref.number, settings, is_regions, self._tesseract.fingerprint, *engines)

    def _recall(self, ref: PageRef, key: str, kind: type[Stored]) -> Stored | None:
        if not ref.is_secret and (data := self.call.host.cache.get(key)):
            with contextlib.suppress(ValidationError):
                stored: Stored = _codec(kind).validate_json(data)
                return stored
        return None

    def _store(self, ref: PageRef, key: str, value: Page | FusionResult | Layer) -> None:
        if not ref.is_secret and self.call.host.cache.limit:
            data = _codec(type(value)).dump_json(value, exclude_defaults=True)
            self.call.host.cache.put(key, data)

    def _keeper(self, ref: PageRef, key: str) -> Callable[[Any], None]:
        return lambda value: self._store(ref, key, value)
