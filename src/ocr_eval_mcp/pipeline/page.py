"""One page through the whole pipeline. This is what a worker is asked to do."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ocr_eval_mcp.engines.protocol import Canvas
from ocr_eval_mcp.engines.registry import Spec
from ocr_eval_mcp.errors import OcrError, Problem, problem_of
from ocr_eval_mcp.fs.files import Source
from ocr_eval_mcp.fusion.estimates import judge
from ocr_eval_mcp.fusion.result import FusionResult
from ocr_eval_mcp.imaging import decode
from ocr_eval_mcp.imaging.page_image import LineRegion, PageImage, best_channel
from ocr_eval_mcp.job_types import Options, PageRef, WorkerContext
from ocr_eval_mcp.layout.order import in_reading_order
from ocr_eval_mcp.model import Line, Page, mean_confidence
from ocr_eval_mcp.pipeline.language import Languages, page_languages
from ocr_eval_mcp.pipeline.layer import RegionOptions
from ocr_eval_mcp.pipeline.preprocessing import Intake, has_print, take_in
from ocr_eval_mcp.pipeline.script import Script, ScriptFinder, doubtful_regions

POOR_PAGE, UNSURE = 0.75, 0.7
COLOURED = 60
MISSED_SHARE, LINE_ASPECT = 0.1, 3
RETAKE = "Scan it again or retake the photo: flat, sharp and in even light. preprocess=true may help."


def load_page_image(ref: PageRef, options: Options, grey: bool = True) -> PageImage:
    if not ref.is_pdf:
        return decode.load_page_image(ref.source, ref.number, grey)
    from ocr_eval_mcp.pdf import loading

    page = loading.shared_page(ref.source, options.password, ref.number)
    if isinstance(options, RegionOptions):
        from ocr_eval_mcp.pipeline.regions import image_of_regions

        return image_of_regions(page, options, grey)
    return loading.load_page_image(page, options.dpi, grey)


def read_page(
    context: WorkerContext, ref: PageRef, options: Options, specs: Sequence[Spec], tesseract: Spec
) -> list[Page | Problem]:
    """Each engine's reading. They share one intake, whose time counts for each of them."""
    job = _Job(context, ref, options, tesseract)
    started = time.perf_counter()
    if not all(spec.untouched for spec in specs):
        _ = job.intake
    shared = time.perf_counter() - started
    readings: list[Page | Problem] = []
    for spec in specs:
        started = time.perf_counter() - (0 if spec.untouched else shared)
        try:
            readings.append(replace(job.read(spec), elapsed_s=time.perf_counter() - started))
        except (OcrError, OSError, MemoryError) as error:
            readings.append(problem_of(error))
    ref.source.require_unchanged()
    return readings


@dataclass
class _Job:
    context: WorkerContext
    ref: PageRef
    options: Options
    tesseract: Spec

    def __post_init__(self) -> None:
        self.scripts = ScriptFinder(self.tesseract, self.context.scratch, self.options.languages)
        self._examined: dict[tuple[LineRegion, ...], Script] = {}

    @cached_property
    def intake(self) -> Intake:
        def take(page_image: PageImage) -> Intake:
            return take_in(page_image, self.options.preprocess, self.context.threads, self.scripts)

        intake = take(load_page_image(self.ref, self.options))
        if not intake.found.strips:
            page_image = load_page_image(self.ref, self.options, grey=False)
            if page_image.pixels.ndim == 3 and np.ptp(page_image.pixels[::2, ::2], axis=2).max() > COLOURED:
                return take(page_image.changed(best_channel(page_image.pixels), "one colour channel"))
        return intake

    def read(self, spec: Spec) -> Page:
        if spec.untouched:
            page_image = load_page_image(self.ref, self.options, grey=False)
            canvas = Canvas(page_image.pixels, None, self.options.languages, self.context.threads, self.context.scratch)
            return _page(spec, page_image, tuple(_run(spec, canvas)), canvas.languages, [])
        languages = self._languages(spec, self.intake.script)
        lines = self._read_in(spec, languages)
        # Reading doubtful lines a second time only to check a language that was given is not worth it.
        is_checked = not self.options.languages or spec.family == "rapidocr"
        if is_checked and not languages.script.name and (script := self._script_among(lines)).examined:
            first, languages = languages, self._languages(spec, script)
            if languages.within(spec) != first.within(spec):
                lines = self._read_in(spec, languages)
        warnings = languages.warnings(spec, self.tesseract)
        if not warnings and lines and (missed := _missed_lines(self.intake.found.strips, lines)) > MISSED_SHARE:
            warnings = [f"About {missed:.0%} of the print gave no text. Try engine=consensus, or look at the page."]
        page = _page(spec, self.intake.page_image, in_reading_order(lines), languages.codes, warnings)
        return replace(page, unread_script=languages.beyond_rapidocr and bool(spec.probe.lacks(languages.codes[:1])))

    def _languages(self, spec: Spec, script: Script) -> Languages:
        # RapidOCR is about to read every line anyway.
        whole_page = spec.family == "rapidocr" or script.examined
        return page_languages(self.options.languages, self.intake.found, script, whole_page)

    def _read_in(self, spec: Spec, languages: Languages) -> Sequence[Line]:
        page_image, found = self.intake.page_image, self.intake.found
        return _run(
            spec, Canvas(page_image.pixels, found, languages.within(spec), self.context.threads, self.context.scratch)
        )

    def _script_among(self, lines: Sequence[Line]) -> Script:
        """Looks for another script where the engine was unsure or read little, since intake saw only a few lines."""
        found = self.intake.found
        unsure = {
            region for region, confidence in _confidences(found.strips, lines).items() if (confidence or 0) < UNSURE
        }
        suspects = [region for region in found.strips if found.has_read(region) or region in unsure]
        doubtful = tuple(doubtful_regions(found, suspects))
        if doubtful and doubtful not in self._examined:
            self._examined[doubtful] = self.scripts.identify(found, doubtful)
        return self._examined.get(doubtful, Script())


def _confidences(strips: Sequence[LineRegion], lines: Sequence[Line]) -> dict[LineRegion, float | None]:
    """For each strip long enough to be a line, that of the reading in it, or None if there is no reading."""
    boxes = [(line, box) for line in lines if (box := line.words[len(line.words) // 2].box)]
    xs, ys = np.array([(box.mid_x, box.mid_y) for _, box in boxes]).reshape(-1, 2).T
    found: dict[LineRegion, float | None] = {}
    for region in (region for region in strips if region.aspect >= LINE_ASPECT):
        x0, y0, x1, y1 = region.box()
        inside = np.flatnonzero((x0 <= xs) & (xs <= x1) & (y0 <= ys) & (ys <= y1))
        found[region] = mean_confidence(word for at in inside for word in boxes[at][0].words)
    return found


def _missed_lines(strips: Sequence[LineRegion], lines: Sequence[Line]) -> float:
    """The share of the lines' length that gave no words. Unknown, and so 0, without boxes."""
    if not all(word.box and word.confidence is not None for line in lines for word in line.words):
        return 0.0
    confidences = _confidences(strips, lines)
    return sum(region.aspect for region in confidences if confidences[region] is None) / (
        sum(region.aspect for region in strips) or 1
    )


def _run(spec: Spec, canvas: Canvas) -> list[Line]:
    try:
        return [line for line in spec.engine().read(canvas) if line.words]
    except (OcrError, OSError, MemoryError):
        raise
    # A plug-in can fail in any way.
    except Exception as error:
        message = f"The engine {spec.name} failed: {type(error).__name__}: {error}"
        raise OcrError("engine_failed", message, "Check its profile, or use another engine.") from None


def _page(
    spec: Spec, page_image: PageImage, lines: tuple[Line, ...], languages: Sequence[str], warnings: list[str]
) -> Page:
    confidence = mean_confidence(word for line in lines for word in line.words)
    if not lines and has_print(page_image):
        warnings = [*warnings, f"The page has ink on it, but no text was read. {RETAKE}"]
    elif confidence is not None and confidence < POOR_PAGE and not warnings:
        warnings = [f"This page reads poorly, so expect many errors. {RETAKE}"]
    return Page(
        spec.name,
        page_image.width,
        page_image.height,
        lines,
        page_image.to_shown,
        page_image.rotation,
        engines_used=(spec.name,),
        lang="+".join(languages),
        dpi=page_image.dpi,
        applied=page_image.applied,
        warnings=(*page_image.warnings, *warnings),
    )


def judge_page(context: WorkerContext, pages: Sequence[Page], families: dict[str, str]) -> FusionResult:
    started = time.perf_counter()
    verdict = judge(pages, families)
    seconds = time.perf_counter() - started + sum(page.elapsed_s for page in pages)
    return replace(verdict, fused=replace(verdict.fused, elapsed_s=seconds))


def count_pdf_pages(context: WorkerContext, source: Source, password: str) -> tuple[int, bool]:
    from ocr_eval_mcp.pdf import loading

    return loading.count_pages(source, password)
